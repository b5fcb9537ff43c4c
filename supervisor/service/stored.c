/* stored.c - the pipelines that the state directory holds */
#include "service/reload.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* No pipeline's name has a dot. */
static int may_be_pipeline(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

struct instar_names stored_pipelines(struct instar_arena *arena)
{
	struct dirent **entries = NULL;
	int found = scandir(".", &entries, may_be_pipeline, alphasort);
	struct instar_names names = { INSTAR_NEW(arena, const char *, found > 0 ? (size_t)found : 0), 0 };

	for (int i = 0; i < found; i++) {
		if (access(instar_arena_printf(arena, "%s/" HISTORY_FILE, entries[i]->d_name), F_OK) == 0)
			names.items[names.count++] = instar_arena_text(arena, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return names;
}

bool stored_is_gone(const char *path)
{
	return access(path, F_OK) < 0 && errno == ENOENT;
}

void stored_check(struct pipeline *pipeline)
{
	struct instar_arena arena = { 0 };
	const char *name = pipeline->config->name;

	if (!pipeline->is_being_removed && !pipeline->successor && !child_is_resting(&pipeline->reader) &&
		(stored_is_gone(instar_arena_printf(&arena, "%s/" HISTORY_FILE, name)) ||
			stored_is_gone(instar_arena_printf(&arena, "%s/" JOURNAL_FOLDER, name)))) {
		child_set_trouble(&pipeline->reader, STATE_HALTED,
			instar_arena_printf(&arena,
				"the pipeline's files in state_dir have been deleted. Stop the service, delete what is left of "
				"their folder, start the service, and run: instar resync %s",
				name));
		child_restart(&pipeline->reader);
	}
	instar_arena_free(&arena);
}

json_t *stored_abandoned(const struct service *service)
{
	struct instar_arena arena = { 0 };
	struct instar_names names = stored_pipelines(&arena);
	json_t *abandoned = json_array();

	for (size_t i = 0; !service->is_stopping && i < names.count; i++) {
		const struct pipeline *pipeline = service_pipeline(service, names.items[i]);

		if (!pipeline || json_is_null(pipeline->successor))
			json_array_append_new(abandoned, json_string(names.items[i]));
	}
	instar_arena_free(&arena);
	return abandoned;
}

void stored_put_warning(struct instar_buffer *text, const char *abandoned)
{
	instar_buffer_printf(text,
		"Pipeline %s has left the configuration, but its state is still there. Its slot, if it has one, holds "
		"log on the source until the disk is full. To be rid of both, put it back in the file, reload, and run: "
		"instar remove %s",
		abandoned, abandoned);
}
