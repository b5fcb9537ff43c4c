/* copying.c - take the copies that a table is waiting for */
#include "writer/writer.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>

static bool holds_state(const struct writer *writer, const struct instar_binding *binding)
{
	return binding->exists && !writer->plugin->abilities->is_log && binding->write_mode != INSTAR_APPEND;
}

static int run_step(struct writer *writer, enum instar_step_kind kind, const struct instar_target_table *table,
	struct instar_error *err)
{
	return progress_part_rows_from_ddl(writer, err) < 0 ? -1 : tables_run_step(writer, kind, table, err);
}

static int begin(
	struct writer *writer, struct bound_table *bound, const struct instar_event *event, struct instar_error *err)
{
	const struct instar_table *source = catalog_table(&writer->catalog, event->table_id);
	char position[INSTAR_POSITION_SIZE];

	instar_position_text(&writer->origin, position);
	if (instar_table_is_keyed(source) && ghosts_announce(writer, bound, err) < 0)
		return -1;
	if (bound->binding->exists && prepare_table(writer, bound, err) < 0)
		return -1;
	struct instar_binding *draft = instar_binding_draft(&writer->scratch, bound->binding);
	bool replaces = draft->need == INSTAR_NEED_ROWS && holds_state(writer, draft) && instar_table_is_keyed(source);
	int has_rows = replaces ? writer->plugin->has_rows(writer->target, &draft->table, err) : 1;
	bool was_tracking = draft->table.tracks_keys;

	if (has_rows < 0)
		return -1;
	draft->copy = event->copy;
	draft->copy_position = draft->write_mode == INSTAR_APPEND ? position : NULL;
	draft->need_again = INSTAR_NEED_NOTHING;
	draft->copied |= instar_table_is_keyed(source);
	draft->table.tracks_keys = replaces && has_rows && !draft->keeps_rows;
	if ((draft->table.tracks_keys || was_tracking) &&
		run_step(writer, draft->table.tracks_keys ? INSTAR_TRACK_KEYS : INSTAR_FORGET_KEYS, &draft->table,
			err) < 0)
		return -1;
	if (tables_store(writer, draft, err) < 0)
		return -1;
	bound->is_blank = !has_rows;
	return 0;
}

static int start_again(struct writer *writer, const struct bound_table *bound, struct instar_error *err)
{
	struct instar_binding *draft = instar_binding_draft(&writer->scratch, bound->binding);

	log_line(LEVEL_INFO, writer->worker->pipeline->name,
		"target %s: a chunk of %s is gone or damaged; the table is copied again", writer->config->name,
		draft->source_name);
	if (draft->table.tracks_keys && run_step(writer, INSTAR_FORGET_KEYS, &draft->table, err) < 0)
		return -1;
	instar_binding_require(draft, draft->need);
	return tables_store(writer, draft, err);
}

/* Returns 1 if every row was there, 0 if not. */
static int apply_file(struct writer *writer, struct batch_file *file, uint64_t count, struct instar_error *err)
{
	struct instar_batch batch;
	struct instar_event event;
	enum batch_file_result result;

	while ((result = batch_file_read(file, &batch, err)) == BATCH_FILE_READ) {
		if (worker_must_stop())
			return instar_fail(err, INSTAR_RETRY, "stopped inside a chunk");
		for (; instar_batch_next(&batch, &event) > 0; count--) {
			writer->origin.ordinal++;
			if (rows_apply(writer, &event, true, err) < 0)
				return -1;
			instar_arena_free(&writer->scratch);
		}
	}
	return result == BATCH_FILE_FAILED ? -1 : count == 0;
}

static int take_chunk(
	struct writer *writer, struct bound_table *bound, const struct instar_event *event, struct instar_error *err)
{
	const struct instar_table *source = catalog_table(&writer->catalog, event->table_id);
	struct batch_file file = { 0 };
	char path[CHUNK_PATH_SIZE];
	int rc = 1;

	/* The reader lets go of a chunk, and reads on, when it hears that this is committed. */
	progress_touch(writer);
	writer->must_commit = true;
	batch_file_chunk_path(path, writer->worker->pipeline->name, writer->checkpoint.place.batch, event->table_id);
	if (event->count && batch_file_open(&file, path, O_RDONLY, err) < 0)
		return errno == ENOENT ? start_again(writer, bound, err) : -1;
	/* With no key, the one chunk is the whole table. */
	if (!instar_table_is_keyed(source) && holds_state(writer, bound->binding) &&
		tables_run_step(writer, INSTAR_EMPTY_TABLE, &bound->binding->table, err) < 0)
		rc = -1;
	/* That changes no shape, and commits with the rows. */
	writer->has_altered = false;
	if (rc > 0 && !instar_table_is_keyed(source) && ghosts_announce(writer, bound, err) < 0)
		rc = -1;
	if (rc > 0 && event->count)
		rc = apply_file(writer, &file, event->count, err);
	batch_file_close(&file);
	if (rc == 0)
		return start_again(writer, bound, err);
	return rc < 0 ? -1 : 0;
}

static int end(struct writer *writer, struct bound_table *bound, struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, writer->origin.time);
	const struct instar_binding *binding = bound->binding;
	struct instar_binding *draft = instar_binding_draft(&writer->scratch, binding);
	struct instar_plan plan = { 0 };

	instar_binding_end_copy(draft);
	if (binding->need == INSTAR_NEED_ROWS)
		draft->lacks_rows = writer->config->on_bad_value == BAD_VALUE_SET_ASIDE;
	if (binding->table.tracks_keys)
		instar_plan_add(
			&planner, &plan, (struct instar_step){ .kind = INSTAR_SWEEP, .table = &binding->table });
	if (binding->exists)
		instar_plan_steps(&planner, &binding->table, &draft->table, false, &plan);
	if (plan.step_count && progress_part_rows_from_ddl(writer, err) < 0)
		return -1;
	writer->must_commit = true;
	if (tables_alter(writer, &plan, err) < 0 || ghosts_record(writer, draft, err) < 0)
		return -1;
	return tables_store(writer, draft, err);
}

int copying_apply(struct writer *writer, const struct instar_event *event, struct instar_error *err)
{
	struct bound_table *bound = instar_map_get(&writer->tables, event->table_id);
	int rc = 0;

	if (!bound || bound->binding->detached || bound->binding->need == INSTAR_NEED_NOTHING)
		return 0;
	if (event->kind == INSTAR_EVENT_COPY_BEGIN)
		rc = begin(writer, bound, event, err);
	else if (event->copy == bound->binding->copy)
		rc = event->kind == INSTAR_EVENT_CHUNK ? take_chunk(writer, bound, event, err)
						       : end(writer, bound, err);
	return rc < 0 ? failure_blame(event->table_id, err) : rc;
}
