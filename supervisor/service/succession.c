/* succession.c - find the workers that a new configuration concerns, and carry the others over into it */
#include "service/succession.h"

#include "service/notes.h"

#include <sys/stat.h>
#include <xxhash.h>

uint64_t succession_library_stamp(const struct child *child)
{
	const struct connector_config *connector =
		child->target ? &child->target->connector : &child->pipeline->config->source.connector;
	struct stat file = { 0 };

	stat(connector->library, &file);
	const int64_t marks[] = { (int64_t)file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec };
	return XXH64(marks, sizeof(marks), 0);
}

/* The part of a pipeline's configuration that one worker acts on; `target` is NULL for the reader. */
static json_t *concern_of(const json_t *configured, const char *target)
{
	const json_t *targets = json_object_get(configured, "targets");
	json_t *concern = json_deep_copy(configured);
	json_t *source = json_object_get(concern, "source");
	struct instar_arena arena = { 0 };

	json_object_del(concern, "targets");
	if (!target) {
		json_object_set_new(
			concern, "demands", config_demands_to_json(config_pipeline_from_json(&arena, configured)));
		instar_arena_free(&arena);
		return concern;
	}
	json_object_del(concern, "journal_limit");
	json_object_del(source, "settings");
	json_object_del(source, "copy_workers");
	for (size_t i = 0; i < json_array_size(targets); i++) {
		if (instar_same(instar_json_text(json_array_get(targets, i), "name"), target))
			json_object_set(concern, "target", json_array_get(targets, i));
	}
	return concern;
}

static bool is_outdated_by(const struct child *child, const json_t *configured)
{
	const char *target = child->target ? child->target->name : NULL;
	json_t *before = concern_of(child->pipeline->configured, target);
	json_t *after = concern_of(configured, target);
	bool is_same = json_equal(before, after);

	json_decref(before);
	json_decref(after);
	return !is_same || (child->record.starts && child->record.library_stamp != succession_library_stamp(child));
}

void succession_offer(struct pipeline *pipeline, json_t *configured)
{
	bool has_changed = pipeline->successor || !json_equal(configured, pipeline->configured);

	for (size_t i = 0; !json_is_null(configured) && i < pipeline_child_count(pipeline); i++) {
		struct child *child = pipeline_child(pipeline, i);

		child->record.is_outdated |= is_outdated_by(child, configured);
		has_changed |= child->record.is_outdated;
	}
	json_decref(pipeline->successor);
	pipeline->successor = has_changed ? configured : NULL;
	if (!has_changed)
		json_decref(configured);
}

bool succession_ends(const struct child *child)
{
	return child->record.is_outdated || json_is_null(child->pipeline->successor);
}

/* `former` has the children as they were. */
static void carry_over(struct child *writer, const struct target_config *target, struct pipeline *pipeline,
	const struct pipeline *former)
{
	for (size_t i = 0; former->config && i < former->config->target_count; i++) {
		if (!former->writers[i].record.is_outdated &&
			instar_same(former->config->targets[i].name, target->name)) {
			child_move(writer, &former->writers[i]);
			writer->target = target;
			return;
		}
	}
	child_init(writer, pipeline, target);
	notes_restore(writer);
}

/* The notes of a target that has gone are dropped, and so is its hold on the journal. */
static void prune_notes(struct pipeline *pipeline)
{
	json_t *targets = json_object();

	for (size_t i = 0; i < pipeline->config->target_count; i++)
		json_object_set(
			targets, pipeline->config->targets[i].name, pipeline_target_notes(&pipeline->writers[i]));
	json_object_set_new(pipeline->notes, "targets", targets);
}

static void carry_reader_over(struct pipeline *pipeline, bool is_first)
{
	struct child *reader = &pipeline->reader;
	bool is_outdated = reader->record.is_outdated;

	if (is_outdated)
		child_free(reader);
	if (is_outdated || is_first) {
		child_init(reader, pipeline, NULL);
		notes_restore(reader);
	}
	/* A new writer must not start before the reader holds the journal for it, and has said where that ends now. */
	pipeline->knows_journal &= child_is_resting(reader);
	pipeline->recovered_end = pipeline->end;
	pipeline_broadcast(pipeline, TOPIC_READER, NULL);
}

void succession_complete(struct pipeline *pipeline, json_t *configured)
{
	struct pipeline former = *pipeline;

	pipeline->arena = (struct instar_arena){ 0 };
	pipeline->configured = configured;
	pipeline->config = config_pipeline_from_json(&pipeline->arena, configured);
	pipeline->writers = INSTAR_NEW(&pipeline->arena, struct child, pipeline->config->target_count);
	for (size_t i = 0; i < pipeline->config->target_count; i++)
		carry_over(&pipeline->writers[i], &pipeline->config->targets[i], pipeline, &former);
	prune_notes(pipeline);
	carry_reader_over(pipeline, !former.config);
	/* One that has gone may have held the others back. */
	pipeline_broadcast(pipeline, TOPIC_WRITERS, NULL);

	for (size_t i = 0; former.config && i < former.config->target_count; i++) {
		if (former.writers[i].record.is_outdated)
			child_free(&former.writers[i]);
	}
	instar_arena_free(&former.arena);
	json_decref(former.configured);
}
