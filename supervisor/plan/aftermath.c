/* aftermath.c - what follows a migration's statements: the copies that they call for, and the next rows */
#include "plan/plan.h"

static void blame_statement(struct trial *trial, uint64_t table_id)
{
	json_t *outcome = instar_map_get(&trial->touched, table_id);

	trial->outcome = outcome ? outcome : trial->outcome;
}

static json_t *report_copy(struct trial *trial, const struct instar_binding *binding)
{
	const struct instar_target_table *table = &binding->table;
	json_t *copy = report_object(report_object(trial->plan->report, "copies"), binding->source_name);
	json_t *share = report_object(report_object(copy, "targets"), trial->worker.target->name);

	instar_json_set_id(copy, "id", table->id);
	for (size_t i = 0; binding->need == INSTAR_NEED_COLUMNS && i < table->column_count; i++) {
		if (table->columns[i].stale)
			report_add(share, "columns", "%s", table->columns[i].name);
	}
	return share;
}

static int take_copy(struct writer *writer, uint64_t table_id, struct instar_error *err)
{
	struct instar_event begin = { .kind = INSTAR_EVENT_COPY_BEGIN, .table_id = table_id };

	begin.copy = ++writer->checkpoint.place.batch;
	struct instar_event end = begin;
	end.kind = INSTAR_EVENT_COPY_END;
	if (copying_apply(writer, &begin, err) < 0 || copying_apply(writer, &end, err) < 0)
		return -1;
	return progress_commit(writer, err);
}

int aftermath_copy(struct trial *trial, bool is_reported, struct instar_error *err)
{
	struct writer *writer = &trial->writer;

	for (size_t i = 0; i < writer->tables.count; i++) {
		const struct bound_table *bound = writer->tables.entries[i].value;
		uint64_t id = writer->tables.entries[i].id;

		if (bound->binding->need == INSTAR_NEED_NOTHING || bound->binding->detached)
			continue;
		json_t *share = is_reported ? report_copy(trial, bound->binding) : NULL;
		blame_statement(trial, id);
		if (take_copy(writer, id, err) < 0)
			return -1;
		stand_in_tell(&trial->stand_in, share);
		instar_arena_free(&writer->scratch);
	}
	return 0;
}

/* The target's server, not the writer, refuses such a row. */
static int check_unwritten(const struct bound_table *bound, struct instar_error *err)
{
	for (size_t i = 0; i < bound->shape->column_count; i++) {
		const struct instar_target_column *column = &bound->shape->columns[i];

		if (column->role == INSTAR_KEPT && column->not_null && column->preset.kind == INSTAR_NO_DEFAULT) {
			instar_fail(
				err, INSTAR_HALT, "column \"%s\" refuses NULL, and is no longer written", column->name);
			return instar_hint(err, "Let it be NULL on the target, or give it a default there.");
		}
	}
	return 0;
}

static void warn_of_limits(struct trial *trial, const struct bound_table *bound)
{
	for (size_t i = 0; bound->limits && i < bound->shape->column_count; i++) {
		const struct column_limit *limit = &bound->limits[i];
		const struct instar_target_column *column = &bound->shape->columns[i];

		if (limit->type || limit->refuses_null)
			report_add(trial->outcome, "notes",
				"Column \"%s\" of %s is %s%s here, and cannot hold every value of the source's; "
				"\"on_bad_value\" decides on the others.",
				column->name, bound->binding->source_name, column->type,
				limit->refuses_null ? " NOT NULL" : "");
	}
}

int aftermath_write(struct trial *trial, struct instar_error *err)
{
	struct writer *writer = &trial->writer;

	while (trial->touched.count) {
		uint64_t id = trial->touched.entries[0].id;
		struct bound_table *bound = instar_map_get(&writer->tables, id);

		trial->outcome = instar_map_remove(&trial->touched, id);
		if (!bound || bound->binding->detached)
			continue;
		if (prepare_table(writer, bound, err) < 0 ||
			(!writer->plugin->abilities->is_log && check_unwritten(bound, err) < 0)) {
			instar_context(err, "at its next row");
			return failure_blame(id, err);
		}
		warn_of_limits(trial, bound);
		instar_arena_free(&writer->scratch);
	}
	return 0;
}

static json_t *estimate(int64_t number)
{
	return number < 0 ? json_null() : json_integer(number);
}

/* A table is measured under the name that it has today. One that the migration makes has no size yet. */
void aftermath_measure(struct plan *plan)
{
	const struct instar_reader *reader = &plan->source.reader;
	json_t *copies = report_object(plan->report, "copies");
	struct instar_copier *copier = NULL;
	struct instar_error err;
	const char *name;
	json_t *copy;

	if (json_object_size(copies) && reader->measure &&
		reader->copier_open(&plan->errand->pipeline->source.connector.settings, &copier, &err) < 0) {
		instar_context(&err, "The tables cannot be measured");
		report_add_error(plan->report, "notes", &err);
		copier = NULL;
	}
	json_object_foreach (copies, name, copy) {
		const struct instar_table *table = catalog_table(&plan->today, instar_json_id(copy, "id"));
		struct instar_table_size size;

		if (!table || !copier || reader->measure(copier, table, &size, &err) < 0)
			size = (struct instar_table_size){ -1, -1 };
		json_object_del(copy, "id");
		json_object_set_new(copy, "rows", estimate(size.rows));
		json_object_set_new(copy, "bytes", estimate(size.bytes));
	}
	if (copier)
		reader->copier_close(copier);
}
