/* pipeline.c - a pipeline's life in the supervisor: its folder and its set of workers */
#include "service/service.h"

#include "base/files.h"
#include "base/log.h"
#include "service/alerts.h"
#include "service/lag.h"
#include "service/notes.h"
#include "service/succession.h"

#include <instar/fault.h>

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

size_t pipeline_child_count(const struct pipeline *pipeline)
{
	return pipeline->config ? 1 + pipeline->config->target_count : 0;
}

struct child *pipeline_child(struct pipeline *pipeline, size_t index)
{
	return index ? &pipeline->writers[index - 1] : &pipeline->reader;
}

static int open_history(struct pipeline *pipeline, const char *name, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	int rc = -1;

	pipeline->record.has_new_folder = access(name, F_OK) < 0 && errno == ENOENT;
	if (files_make_folder(instar_arena_printf(&arena, "%s/" JOURNAL_FOLDER, name), err) == 0 &&
		files_make_folder(instar_arena_printf(&arena, "%s/" CHUNK_FOLDER, name), err) == 0)
		rc = history_open(&pipeline->history, instar_arena_printf(&arena, "%s/" HISTORY_FILE, name), err);
	instar_arena_free(&arena);
	return rc < 0 ? -1 : notes_recall(pipeline, err);
}

struct pipeline *pipeline_open(struct service *service, json_t *configured, struct instar_error *err)
{
	struct pipeline *pipeline = instar_zalloc(sizeof(*pipeline));

	pipeline->service = service;
	if (open_history(pipeline, config_pipeline_from_json(&pipeline->arena, configured)->name, err) < 0) {
		json_decref(configured);
		pipeline_close(pipeline);
		return NULL;
	}
	succession_complete(pipeline, configured);
	if (pipeline_save_notes(pipeline, err) == 0)
		return pipeline;
	pipeline_close(pipeline);
	return NULL;
}

void pipeline_close(struct pipeline *pipeline)
{
	for (size_t i = 0; i < pipeline_child_count(pipeline); i++)
		child_free(pipeline_child(pipeline, i));
	instar_arena_free(&pipeline->arena);
	json_decref(pipeline->configured);
	json_decref(pipeline->record.report);
	json_decref(pipeline->record.complete);
	history_close(&pipeline->history);
	json_decref(pipeline->notes);
	json_decref(pipeline->successor);
	free(pipeline);
}

bool pipeline_is_changing(struct pipeline *pipeline)
{
	for (size_t i = 0; i < pipeline_child_count(pipeline); i++) {
		if (pipeline_child(pipeline, i)->is_ending)
			return true;
	}
	return pipeline->successor != NULL;
}

static void save_or_log(struct pipeline *pipeline)
{
	struct instar_error err;

	if (pipeline_save_notes(pipeline, &err) < 0)
		log_line(LEVEL_ERROR, pipeline->config->name, "%s", err.message);
}

static bool should_run(const struct child *child)
{
	enum mode mode = child->pipeline->mode;

	/* Through a quiesce the reader goes on, so that the source can free its log. */
	return !succession_ends(child) && (mode == MODE_RUN || (mode == MODE_QUIESCE && !child->target));
}

static void observe(struct pipeline *pipeline)
{
	enum state state = status_of_pipeline(pipeline);

	lag_observe(pipeline);
	alerts_observe(pipeline, state);
	if (state == pipeline->logged_state)
		return;
	log_line(LEVEL_INFO, pipeline->config->name, "%s", policy_state_name(state));
	pipeline->logged_state = state;
	notes_refresh(pipeline);
}

bool pipeline_settle(struct pipeline *pipeline)
{
	json_t *successor = pipeline->successor;
	bool awaits_an_end = false;

	for (size_t i = 0; i < pipeline_child_count(pipeline); i++) {
		struct child *child = pipeline_child(pipeline, i);

		child_settle(child, should_run(child));
		awaits_an_end |= child->pid && succession_ends(child);
	}
	if (!successor)
		observe(pipeline);
	if (!successor || awaits_an_end)
		return true;
	save_or_log(pipeline);
	pipeline->successor = NULL;
	if (json_is_null(successor))
		return false;
	succession_complete(pipeline, successor);
	save_or_log(pipeline);
	return pipeline_settle(pipeline);
}

void pipeline_broadcast(struct pipeline *pipeline, const char *topic, const json_t *change)
{
	struct instar_buffer prefix = { 0 };
	struct instar_error ignored; /* whoever misses it asks */

	instar_buffer_printf(&prefix, "%s %s", pipeline->config->name, topic);
	sockets_send(pipeline->service->broadcasts, instar_buffer_text(&prefix), change, &ignored);
	instar_buffer_free(&prefix);
}

int pipeline_command(struct pipeline *pipeline, enum command command, struct instar_error *err)
{
	/* From the notes, since a writer that has just been started may not have met the change again yet. */
	uint64_t quiesced_at = command == COMMAND_RESUME ? instar_json_id(pipeline->notes, "quiesced_at") : 0;
	enum mode before = pipeline->mode;

	if (before != MODE_STOP)
		instar_json_set_int(pipeline->notes, "before_stop", before);
	pipeline->mode = policy_next_mode(before, (enum mode)instar_json_int(pipeline->notes, "before_stop"), command);
	if (pipeline->mode == MODE_RUN && quiesced_at) {
		if (history_set_verdict(&pipeline->history, quiesced_at, "", VERDICT_ADOPT, err) < 0)
			return -1;
		json_object_del(pipeline->notes, "quiesced_at");
	}
	if (pipeline->mode == MODE_RUN && before != MODE_RUN)
		json_object_del(pipeline->notes, QUIESCE_ALERTED);
	if (instar_fault("resume-store", err) < 0 || pipeline_save_notes(pipeline, err) < 0 ||
		instar_fault("resume-stored", err) < 0) {
		pipeline->mode = before;
		return -1;
	}
	for (size_t i = 0; (command == COMMAND_RESUME || before == MODE_STOP) && i < pipeline_child_count(pipeline);
		i++) {
		struct child *child = pipeline_child(pipeline, i);

		/* It may have been told to quiesce, and not yet have said so. */
		if (quiesced_at && child->target)
			child_restart(child);
		child_resume(child);
	}
	pipeline_broadcast(pipeline, TOPIC_WRITERS, NULL);
	return 0;
}
