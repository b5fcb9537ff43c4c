/* pipeline.c - a pipeline's life in the supervisor: its folder, its notes and its set of workers */
#include "service/service.h"

#include "base/files.h"
#include "base/log.h"

#include <stdlib.h>

size_t pipeline_child_count(const struct pipeline *pipeline)
{
	return pipeline->config ? 1 + pipeline->config->target_count : 0;
}

struct child *pipeline_child(struct pipeline *pipeline, size_t index)
{
	return index ? &pipeline->writers[index - 1] : &pipeline->reader;
}

json_t *pipeline_target_notes(const struct child *writer)
{
	return json_object_get(json_object_get(writer->pipeline->notes, "targets"), writer->target->name);
}

int pipeline_save_notes(struct pipeline *pipeline, struct instar_error *err)
{
	for (size_t i = 0; i < pipeline->config->target_count; i++) {
		const struct child *writer = &pipeline->writers[i];
		json_t *progress = json_copy(writer->facts);

		json_object_del(progress, "wants");
		json_object_set_new(pipeline_target_notes(writer), "progress", progress);
	}
	json_object_set_new(pipeline->notes, "mode", json_integer(pipeline->mode));
	return history_remember(&pipeline->history, PIPELINE_NOTES, pipeline->notes, err);
}

static void let_go_of_configuration(struct pipeline *pipeline)
{
	for (size_t i = 0; i < pipeline_child_count(pipeline); i++)
		child_free(pipeline_child(pipeline, i));
	instar_arena_free(&pipeline->arena);
	json_decref(pipeline->configured);
	pipeline->config = NULL;
}

/* Takes `configured`. The notes of targets that it does not have are dropped, and so is their hold on the journal. */
static void configure(struct pipeline *pipeline, json_t *configured)
{
	const json_t *known = json_object_get(pipeline->notes, "targets");
	json_t *targets = json_object();

	let_go_of_configuration(pipeline);
	pipeline->configured = configured;
	pipeline->config = config_pipeline_from_json(&pipeline->arena, configured);
	pipeline->writers = INSTAR_NEW(&pipeline->arena, struct child, pipeline->config->target_count);
	pipeline->knows_journal = false;
	child_init(&pipeline->reader, pipeline, NULL);
	for (size_t i = 0; i < pipeline->config->target_count; i++) {
		const struct target_config *target = &pipeline->config->targets[i];
		json_t *notes = json_incref(json_object_get(known, target->name));

		if (!notes)
			notes = json_pack(
				"{sb s[] s{}}", "from_start", pipeline->history.is_new, "resyncs", "progress");
		json_object_set_new(targets, target->name, notes);
		child_init(&pipeline->writers[i], pipeline, target);
		json_object_update(pipeline->writers[i].facts, json_object_get(notes, "progress"));
	}
	json_object_set_new(pipeline->notes, "targets", targets);
}

static int open_history(struct pipeline *pipeline, const char *name, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	int rc = -1;

	if (files_make_folder(instar_arena_printf(&arena, "%s/" JOURNAL_FOLDER, name), err) == 0 &&
		files_make_folder(instar_arena_printf(&arena, "%s/" CHUNK_FOLDER, name), err) == 0)
		rc = history_open(&pipeline->history, instar_arena_printf(&arena, "%s/" HISTORY_FILE, name), err);
	instar_arena_free(&arena);
	pipeline->notes = rc == 0 ? history_recall(&pipeline->history, PIPELINE_NOTES, err) : NULL;
	if (json_is_null(pipeline->notes))
		pipeline->notes = json_pack("{s[]}", "excluded");
	return pipeline->notes ? 0 : -1;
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
	pipeline->mode = (enum mode)instar_json_int(pipeline->notes, "mode");
	configure(pipeline, configured);
	if (pipeline_save_notes(pipeline, err) == 0)
		return pipeline;
	pipeline_close(pipeline);
	return NULL;
}

void pipeline_close(struct pipeline *pipeline)
{
	let_go_of_configuration(pipeline);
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

bool pipeline_settle(struct pipeline *pipeline)
{
	bool has_processes = false;

	for (size_t i = 0; i < pipeline_child_count(pipeline); i++) {
		struct child *child = pipeline_child(pipeline, i);

		/* Through a quiesce the reader goes on, so that the source can free its log. */
		child_settle(child,
			!pipeline->successor &&
				(pipeline->mode == MODE_RUN || (pipeline->mode == MODE_QUIESCE && !child->target)));
		has_processes |= child->pid != 0;
	}
	if (pipeline->successor && !has_processes) {
		json_t *successor = pipeline->successor;

		save_or_log(pipeline);
		pipeline->successor = NULL;
		if (json_is_null(successor))
			return false;
		configure(pipeline, successor);
		save_or_log(pipeline);
		return pipeline_settle(pipeline);
	}
	enum state state = status_of_pipeline(pipeline);
	if (state != pipeline->logged_state && !pipeline->successor) {
		log_line(LEVEL_INFO, pipeline->config->name, "%s", policy_state_name(state));
		pipeline->logged_state = state;
	}
	return true;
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

	pipeline->mode = policy_next_mode(before, command);
	if (pipeline->mode == MODE_RUN && quiesced_at) {
		if (history_set_verdict(&pipeline->history, quiesced_at, "", VERDICT_ADOPT, err) < 0)
			return -1;
		json_object_del(pipeline->notes, "quiesced_at");
	}
	if (pipeline_save_notes(pipeline, err) < 0) {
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
