/* locate.c - find the target's table for a source table that is new, back again or renamed by hand */
#include "writer/rivals.h"

/* A table of the right name that instar has no record of. Returns whether its rows are to go, or -1. */
static int adopt(struct writer *writer, struct table_job *job, const struct instar_target_table *described,
	bool is_inherited, struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, job->time);
	enum existing_rows_policy policy = job->resync ? EXISTING_REPAIR : writer->config->existing_rows;

	if (rivals_take_table(writer, job, err) < 0)
		return -1;
	int has_rows = writer->plugin->has_rows(writer->target, described, err);
	if (has_rows < 0)
		return -1;
	instar_plan_observe(&planner, described, job->draft);
	if (!has_rows)
		return 0;
	if (is_inherited || (policy == EXISTING_HALT && !writer->worker->pipeline->source.snapshot)) {
		job->draft->keeps_rows = is_inherited;
		job->lacks_rows = true;
		return 0;
	}
	if (policy == EXISTING_HALT) {
		instar_fail(err, INSTAR_HALT, "table \"%s\" holds rows that instar did not write", described->name);
		return instar_hint(err,
			"To make them the source's, set \"existing_rows\" to repair or replace, or resync the table.");
	}
	job->change.rows_added = true;
	return policy == EXISTING_REPLACE && job->draft->write_mode == INSTAR_UPSERT;
}

/* For a table that the binding has none for, or no longer. Returns whether its rows are to go, or -1. */
static int find_table(struct writer *writer, struct table_jobs *jobs, struct table_job *job, struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, job->time);
	struct instar_binding *draft = job->draft;
	struct instar_target_table *described;

	*draft = (struct instar_binding){ .table.id = job->change.table_id,
		.write_mode = writer->config->rules.write_mode,
		.need = draft->need,
		.need_since = draft->need_since,
		.copy = draft->copy,
		.copied = draft->copied };
	instar_plan_name_table(&planner, job->change.after, &draft->table);
	int is_inherited = claim_name(writer, jobs, job, err);
	/* A creation that is not applied needs no name, until a row comes. */
	if (is_inherited < 0 && err->kind == INSTAR_HALT && job->is_first_sight && job->is_ddl &&
		job->manner == MANNER_LEAVE)
		return 0;
	if (is_inherited < 0 || tables_describe(writer, &draft->table, &described, err) < 0)
		return -1;
	return described ? adopt(writer, job, described, is_inherited, err) : 0;
}

bool locate_is_renamed(const struct instar_target_table *from, const struct instar_target_table *to)
{
	return from && (!instar_same(from->name, to->name) || !instar_same(from->namespace, to->namespace));
}

/* A rename that is ignored leaves the rows going to the old table. During a quiesce, the operator has had the say. */
static bool goes_by_new_name(const struct writer *writer, const struct table_job *job)
{
	const struct instar_table *before = job->change.before;
	const struct instar_table *after = job->change.after;

	if (!job->draft->exists || jobs_evolves(writer, job))
		return false;
	if (job->has_vanished)
		return true;
	return job->is_adopted && before &&
		(!instar_same(before->name, after->name) || !instar_same(before->namespace, after->namespace));
}

/* The table is now the one of its new name, if somebody has made one. */
static int follow_rename_by_hand(
	struct writer *writer, struct table_jobs *jobs, struct table_job *job, struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, job->time);
	struct instar_target_table *table = &job->draft->table;
	struct instar_target_table *described;

	instar_plan_name_table(&planner, job->change.after, table);
	if (!locate_is_renamed(&job->known, table))
		return 0;
	if (claim_name(writer, jobs, job, err) < 0 || tables_describe(writer, table, &described, err) < 0)
		return -1;
	job->has_vanished = !described;
	if (described)
		instar_plan_observe(&planner, described, job->draft);
	else
		job->change.before = NULL;
	return 0;
}

/* With no `before`, the planner mends every difference; and the rows that were missed need a copy. */
static void take_as_new(struct writer *writer, struct table_job *job)
{
	struct instar_table_change *change = &job->change;
	bool is_created = job->is_ddl && !instar_table_is_visible(change->before);
	bool has_missed_rows = job->draft->detached || job->resync || job->has_new_rules;

	if (!is_created && !job->is_first_sight && !has_missed_rows && job->draft->exists)
		return;
	change->before = NULL;
	change->rows_added |= has_missed_rows;
	if (job->is_first_sight && !is_created && writer->worker->pipeline->source.snapshot)
		change->rows_added = true;
	if (job->is_first_sight && !change->rows_added) {
		job->draft->copied = true;
		job->lacks_rows = !is_created;
	}
}

int locate_table(struct writer *writer, struct table_jobs *jobs, struct table_job *job, struct instar_error *err)
{
	take_as_new(writer, job);
	if (goes_by_new_name(writer, job) && follow_rename_by_hand(writer, jobs, job, err) < 0)
		return -1;
	if (job->has_vanished && job->change.before)
		return instar_fail(err, INSTAR_HALT, "table \"%s\" is gone from the target", job->known.name);
	return !job->draft->exists || job->has_vanished ? find_table(writer, jobs, job, err) : 0;
}
