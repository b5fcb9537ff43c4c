/* errand.c - set an errand up, in the command's process or in one of its own */
#include "errand/errand.h"

#include "base/files.h"

#include <signal.h>

/* Adds the tables that `instar exclude` has named. */
static int take_exclusions(struct errand *errand, struct pipeline_config *pipeline)
{
	json_t *notes = history_recall(errand->history, PIPELINE_NOTES, &errand->err);

	if (!notes)
		return -1;
	json_t *exclude = instar_names_to_json(&pipeline->source.exclude);
	json_array_extend(exclude, json_object_get(notes, "excluded"));
	pipeline->source.exclude = instar_names_from_json(&errand->arena, exclude);
	json_decref(exclude);
	json_decref(notes);
	return 0;
}

enum status errand_run(struct errand *errand, const char *state_dir, const struct pipeline_config *pipeline)
{
	struct pipeline_config config = *pipeline;
	struct history history = { 0 };
	enum status status = STATUS_FAILED;

	signal(SIGPIPE, SIG_IGN);
	errand->pipeline = &config;
	errand->state_dir = state_dir;
	errand->folder = instar_arena_printf(&errand->arena, "%s/%s", state_dir, config.name);
	int has_run = history_open_to_read(
		&history, instar_arena_printf(&errand->arena, "%s/" HISTORY_FILE, errand->folder), &errand->err);
	errand->history = has_run > 0 ? &history : NULL;
	if (has_run == 0 || (has_run > 0 && take_exclusions(errand, &config) == 0))
		status = errand->invocation->command->errand(errand);
	history_close(&history);
	instar_arena_free(&errand->arena);
	errand->history = NULL;
	errand->pipeline = NULL;
	return status;
}

/* The result is the error as it lies in memory, then the output: the service is the same build. */
int errand_main(void)
{
	struct instar_arena arena = { 0 };
	struct invocation invocation;
	struct errand errand = { .invocation = &invocation };
	json_t *setup = worker_take_setup(&errand.err);
	struct instar_names words;
	enum status status = STATUS_FAILED;

	if (!setup)
		return exit_with(STATUS_USAGE, &errand.err);
	/* A terminal sends these to the whole group; the supervisor decides what follows. */
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	errand.brief = json_object_get(setup, "brief");
	if (words_split(&arena, instar_json_text(setup, "line"), &words, &errand.err) == 0 &&
		commands_parse(words.items, words.count, &invocation, &errand.err) == 0)
		status = errand_run(&errand, instar_json_text(setup, "state_dir"),
			config_pipeline_from_json(&arena, json_object_get(setup, "pipeline")));
	if (files_write(ERRAND_RESULT_FD, errand.output.data, errand.output.length, sizeof(errand.err)) < 0 ||
		files_write(ERRAND_RESULT_FD, (const char *)&errand.err, sizeof(errand.err), 0) < 0)
		status = STATUS_FAILED;
	instar_buffer_free(&errand.output);
	instar_arena_free(&arena);
	json_decref(setup);
	return status;
}
