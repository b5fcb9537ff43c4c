/* path.c - make paths absolute, and comparable */
#include "config/path.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The parent of a link is that of the folder it leads to. */
static void go_up(struct instar_buffer *path)
{
	char real[PATH_MAX];

	if (realpath(instar_buffer_text(path), real)) {
		instar_buffer_clear(path);
		instar_buffer_put(path, real);
	}
	const char *slash = strrchr(instar_buffer_text(path), '/');
	path->length = slash ? (size_t)(slash - path->data) : 0;
}

static void walk(struct instar_buffer *path, const char *steps)
{
	while (*steps) {
		size_t length = strcspn(steps, "/");

		if (length == 2 && steps[0] == '.' && steps[1] == '.') {
			go_up(path);
		} else if (length > 1 || (length == 1 && steps[0] != '.')) {
			instar_buffer_char(path, '/');
			instar_buffer_add(path, steps, length);
		}
		steps += length + strspn(steps + length, "/");
	}
}

char *config_path_absolute(struct instar_arena *arena, const char *folder, const char *path)
{
	struct instar_buffer whole = { 0 };

	if (path[0] != '/')
		walk(&whole, folder);
	walk(&whole, path);
	char *absolute = instar_arena_text(arena, whole.length ? instar_buffer_text(&whole) : "/");
	instar_buffer_free(&whole);
	return absolute;
}

const char *config_path_resolved(struct instar_arena *arena, const char *path)
{
	char *existing = instar_arena_text(arena, path);
	char real[PATH_MAX];

	while (!realpath(existing, real)) {
		char *slash = strrchr(existing, '/');

		if (!slash)
			return path;
		*slash = '\0';
	}
	return instar_arena_printf(arena, "%s%s", real, path + strlen(existing));
}
