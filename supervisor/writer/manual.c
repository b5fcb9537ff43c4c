/* manual.c - targets whose DDL is done by hand: say what is to be done, and see whether it has been */
#include "writer/writer.h"

const char *manual_script(
	struct writer *writer, const struct instar_target_table *from, const struct instar_target_table *to, bool empty)
{
	struct instar_planner planner = tables_planner(writer, 0);
	struct instar_buffer script = { 0 };
	struct instar_plan plan = { 0 };

	if (writer->plugin->abilities->is_log)
		return "";
	instar_plan_steps(&planner, from, to, empty, &plan);
	writer->plugin->render(&plan, &script);
	const char *text = instar_arena_text(&writer->scratch, instar_buffer_text(&script));
	instar_buffer_free(&script);
	return text;
}

static int fail(const struct writer *writer, const struct table_job *job, const char *differences, const char *script,
	struct instar_error *err)
{
	const char *setting = writer->config->on_ddl == DDL_HALT ? "on_ddl" : "on_destroy";

	if (job->manner == MANNER_ASK)
		instar_fail(err, INSTAR_HALT, "its schema has changed, and this target's \"%s\" is halt", setting);
	else
		instar_fail(
			err, INSTAR_HALT, "the target's table does not fit, and this target's \"%s\" is halt", setting);
	return instar_detail(err, "%s%s%s", differences, script[0] ? "This would make it fit: " : "", script);
}

int manual_check_drop(struct writer *writer, const struct table_job *job, bool is_kept, struct instar_error *err)
{
	struct instar_target_table *described;

	if (tables_describe(writer, job->draft->exists && !is_kept ? &job->known : NULL, &described, err) < 0)
		return -1;
	if (!described && job->manner != MANNER_ASK)
		return 0;
	return fail(writer, job, described ? "The target still has the table. " : "",
		described ? manual_script(writer, &job->known, NULL, false) : "", err);
}

/* Only the indexes that instar made are its to drop later, and a column that may have other values needs a copy. */
static void accept(struct writer *writer, const struct table_job *job, const struct instar_target_table *from,
	const struct instar_target_table *described)
{
	struct instar_planner planner = tables_planner(writer, job->time);
	struct instar_target_table *table = &job->draft->table;

	table->indexes = from
		? instar_binding_draft(&writer->scratch, &(struct instar_binding){ .table = *from })->table.indexes
		: NULL;
	table->index_count = from ? from->index_count : 0;
	instar_plan_observe(&planner, described, job->draft);
	instar_plan_doubt_new_columns(&planner, from, job->draft);
}

int manual_check(struct writer *writer, struct table_job *job, const struct instar_target_table *from, bool empty,
	struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, job->time);
	const struct instar_target_table *wanted = job->draft->exists ? &job->draft->table : NULL;
	struct instar_target_table *described;
	struct instar_target_table *old;
	struct instar_buffer differences = { 0 };

	if (tables_describe(writer, wanted, &described, err) < 0 || tables_describe(writer, from, &old, err) < 0)
		return -1;
	int has_rows = described && empty ? writer->plugin->has_rows(writer->target, wanted, err) : 0;
	if (has_rows < 0)
		return -1;
	if (wanted && !described && !writer->plugin->abilities->is_log)
		instar_buffer_printf(&differences, "The target has no table \"%s\". ", wanted->name);
	if (described)
		instar_plan_fits(&planner, from, wanted, described, &differences);
	if (old && wanted &&
		(!instar_plan_same_name(&planner, from->name, wanted->name) ||
			!instar_same(from->namespace, wanted->namespace)))
		instar_buffer_printf(&differences, "The target still has table \"%s\". ", from->name);
	if (has_rows)
		instar_buffer_put(&differences, "It still has rows. ");

	int rc = 0;
	if (differences.length || job->manner == MANNER_ASK) {
		struct instar_target_table start = from ? *from : (struct instar_target_table){ 0 };

		start.key_name = old ? old->key_name : NULL;
		/* What a copy has yet to fill cannot be constrained at once. */
		instar_binding_defer(job->draft, from);
		rc = fail(writer, job, instar_buffer_text(&differences),
			wanted ? manual_script(writer, from ? &start : NULL, wanted, empty) : "", err);
	} else if (described) {
		accept(writer, job, from, described);
	}
	instar_buffer_free(&differences);
	return rc;
}
