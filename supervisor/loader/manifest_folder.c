/* manifest_folder.c - find the folder of plugins, and list what is in it */
#include "loader/manifest.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char suffix[] = ".so";

static void drop_last_name(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash)
		*slash = '\0';
}

const char *manifest_folder(struct instar_arena *arena, const char *configured)
{
	char path[PATH_MAX] = "";
	struct stat status;

	if (configured)
		return configured;
	/* Without /proc, the empty path leads to /lib/instar/plugins. */
	if (readlink("/proc/self/exe", path, sizeof(path) - 1) < 0)
		path[0] = '\0';
	drop_last_name(path);
	const char *beside = instar_arena_printf(arena, "%s/plugins", path);
	if (stat(beside, &status) == 0 && S_ISDIR(status.st_mode))
		return beside;
	drop_last_name(path);
	return instar_arena_printf(arena, "%s/lib/instar/plugins", path);
}

static int is_library(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && instar_same(dot, suffix);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct instar_names manifest_names(struct instar_arena *arena, const char *folder)
{
	struct dirent **entries = NULL;
	int found = scandir(folder, &entries, is_library, NULL);
	size_t count = found > 0 ? (size_t)found : 0;
	struct instar_names names = { INSTAR_NEW(arena, const char *, count), count };

	for (size_t i = 0; i < count; i++) {
		const char *file = entries[i]->d_name;

		names.items[i] = instar_arena_bytes(arena, file, strlen(file) - strlen(suffix));
		free(entries[i]);
	}
	free(entries);
	qsort(names.items, count, sizeof(*names.items), compare_names);
	return names;
}
