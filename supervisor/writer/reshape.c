/* reshape.c - bring each table of a change in line on the target: look, plan, alter, and store the binding */
#include "writer/writer.h"

static bool is_log(const struct writer *writer)
{
	return writer->plugin->abilities->is_log;
}

enum manner reshape_usual_manner(const struct writer *writer)
{
	if (writer->config->on_ddl == DDL_PROCESS || is_log(writer))
		return MANNER_APPLY;
	return writer->config->on_ddl == DDL_HALT ? MANNER_CHECK : MANNER_LEAVE;
}

static bool is_manual(const struct table_job *job)
{
	return job->manner == MANNER_CHECK || job->manner == MANNER_ASK;
}

/* Whether the table's shape is to follow the source's, by our hands or by others'. */
static bool evolves(const struct writer *writer, const struct table_job *job)
{
	if (is_log(writer) || job->resync)
		return true;
	return job->manner != MANNER_LEAVE && writer->config->rules.evolution != INSTAR_EVOLVE_NONE;
}

/* Every table of a change is looked at before any is altered, since they may share a type. */
static int look(struct writer *writer, struct table_job *job, struct instar_error *err)
{
	const struct bound_table *bound = instar_map_get(&writer->tables, job->change.table_id);
	struct instar_planner planner = tables_planner(writer, job->time);
	struct instar_binding blank = { .table.id = job->change.table_id,
		.write_mode = writer->config->rules.write_mode };
	struct instar_target_table *described;

	job->draft = instar_binding_draft(&writer->scratch, bound ? bound->binding : &blank);
	job->known = instar_binding_draft(&writer->scratch, job->draft)->table;
	job->is_first_sight = !bound;
	job->resync = resync_due(writer, job->change.table_id, job->is_ddl);
	/* A table that is done by hand is compared with the plan, not taken for the truth. */
	if (!job->draft->exists || is_log(writer) || (is_manual(job) && !job->resync))
		return 0;
	if (tables_describe(writer, &job->known, &described, err) < 0)
		return -1;
	job->has_vanished = !described;
	if (described)
		job->missing = instar_plan_observe(&planner, described, job->draft);
	return 0;
}

static int forget_keys(struct writer *writer, const struct table_job *job, struct instar_error *err)
{
	struct instar_step step = { .kind = INSTAR_FORGET_KEYS, .table = &job->known };

	job->draft->table.tracks_keys = false;
	return job->known.tracks_keys
		? tables_alter(writer, &(struct instar_plan){ .steps = &step, .step_count = 1 }, err)
		: 0;
}

static int detach(struct writer *writer, struct table_job *job, struct instar_error *err)
{
	const struct instar_table *table = job->change.after;

	bool destroys = job->change.truncated || job->change.rows_removed;

	if ((job->draft->detached && !destroys) || (job->is_first_sight && !table->selected))
		return 0;
	job->draft->missed_destruction |= destroys;
	job->draft->detached = true;
	job->draft->source_name = instar_arena_printf(&writer->scratch, "%s.%s", table->namespace, table->name);
	return forget_keys(writer, job, err) < 0 ? -1 : tables_store(writer, job->draft, err);
}

static int drop(struct writer *writer, struct table_job *job, struct instar_error *err)
{
	const struct instar_rules *rules = &writer->config->rules;
	struct instar_planner planner = tables_planner(writer, job->time);
	struct instar_binding *draft = job->draft;
	struct instar_plan plan = { 0 };
	bool is_kept = !job->is_ddl || job->manner == MANNER_LEAVE || rules->evolution != INSTAR_MIRROR ||
		draft->write_mode != INSTAR_UPSERT || rules->keep_destroyed;

	if (job->is_first_sight || draft->retired)
		return 0;
	if (is_manual(job) && job->is_ddl && manual_check_drop(writer, job, is_kept, err) < 0)
		return -1;
	if (forget_keys(writer, job, err) < 0)
		return -1;
	if (is_kept && draft->exists && !job->has_vanished && !is_log(writer)) {
		draft->retired = true;
		draft->detached = true;
		return tables_store(writer, draft, err);
	}
	if (draft->exists && !job->has_vanished && !is_manual(job))
		instar_plan_steps(&planner, &draft->table, NULL, false, &plan);
	return tables_alter(writer, &plan, err) < 0 ? -1 : tables_forget(writer, draft->table.id, err);
}

/* A table of the right name that instar has no record of. Returns whether its rows are to go, or -1. */
static int adopt(struct writer *writer, struct table_job *job, const struct instar_target_table *described,
	bool is_inherited, struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, job->time);
	enum existing_rows_policy policy = job->resync ? EXISTING_REPAIR : writer->config->existing_rows;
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

/* Returns whether the table is to be emptied, or -1. */
static int follow_rows(struct writer *writer, const struct table_job *job, struct instar_error *err)
{
	const struct instar_table_change *change = &job->change;
	struct instar_binding *draft = job->draft;
	bool destroys = change->truncated || change->rows_removed;
	bool holds_state = draft->exists && !is_log(writer) && draft->write_mode != INSTAR_APPEND;
	bool is_refused =
		destroys && job->is_ddl && (job->manner == MANNER_LEAVE || writer->config->rules.keep_destroyed);
	bool was_missed = draft->missed_destruction && !job->resync && writer->config->on_destroy != DESTROY_APPLY;
	/* Somebody may have emptied the table by hand. */
	int keeps = holds_state && (is_refused || was_missed)
		? writer->plugin->has_rows(writer->target, &draft->table, err)
		: 0;

	if (keeps < 0)
		return -1;
	if (keeps && was_missed && writer->config->on_destroy == DESTROY_HALT) {
		instar_fail(err, INSTAR_HALT,
			"rows were destroyed on the source, and this target's \"on_destroy\" is halt");
		return instar_hint(
			err, "Copying the table again would remove them here too. To agree, empty it or resync it.");
	}
	draft->missed_destruction = false;
	if (keeps && job->manner == MANNER_APPLY && evolves(writer, job))
		instar_binding_keep_rows(draft);
	draft->keeps_rows = keeps || (draft->keeps_rows && !change->truncated);
	draft->table.tracks_keys &= !keeps;
	if (change->rows_added || (change->rows_removed && !keeps))
		instar_binding_require(draft, INSTAR_NEED_ROWS);
	return holds_state && change->truncated && !is_refused;
}

static int check_columns_remain(const struct table_job *job, struct instar_error *err)
{
	for (size_t i = 0; job->missing && job->change.before && i < job->known.column_count; i++) {
		const struct instar_target_column *column = &job->known.columns[i];

		if (instar_same(column->name, job->missing) &&
			instar_table_column(job->change.after, column->source_id))
			return instar_fail(
				err, INSTAR_HALT, "column \"%s\" is gone from the target's table", job->missing);
	}
	return 0;
}

/* With no key, a copy replaces every row, and what was kept goes with them. With one, it cannot tell the rows that
 * were kept from those whose deletion was missed. */
static bool copy_would_harm(const struct writer *writer, const struct table_job *job)
{
	const struct instar_binding *draft = job->draft;

	if (draft->need != INSTAR_NEED_ROWS || draft->need_since || job->resync || is_log(writer) ||
		draft->write_mode == INSTAR_APPEND)
		return false;
	if (instar_table_is_keyed(job->change.after))
		return draft->keeps_rows && draft->detached;
	return draft->keeps_rows ||
		(draft->write_mode == INSTAR_UPSERT && instar_target_role(&draft->table, INSTAR_KEPT));
}

/* Plans by the evolution mode. Returns whether the table is to be emptied, or -1. */
static int evolve(
	struct writer *writer, struct table_job *job, const struct instar_target_table **from, struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, job->time);

	struct instar_binding *draft = job->draft;
	enum instar_fate fate;

	planner.rebuilds = job->resync != 0;
	planner.is_by_hand = is_manual(job) && !job->resync;
	draft->keeps_rows &= !job->resync;
	if (check_columns_remain(job, err) < 0 || instar_plan_evolve(&planner, &job->change, draft, &fate, err) < 0)
		return -1;
	if (*from && copy_would_harm(writer, job))
		fate = INSTAR_ROWS_SET_ASIDE;
	if (fate != INSTAR_ROWS_SET_ASIDE)
		return fate == INSTAR_ROWS_GO;

	if (!is_manual(job) && claim_set_aside(writer, *from, job->time, err) < 0)
		return -1;
	*from = is_manual(job) ? *from : NULL;
	*draft = (struct instar_binding){ .table.id = job->change.table_id };
	instar_binding_require(draft, INSTAR_NEED_ROWS);
	return instar_plan_evolve(&planner, &job->change, draft, &fate, err);
}

/* Follows by name. Where `evolution` is none, the one alteration is to let a column that is no longer written be NULL.
 */
static int leave(
	struct writer *writer, struct table_job *job, const struct instar_target_table **from, struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, job->time);
	struct instar_binding *draft = job->draft;

	if (instar_plan_rebind(&planner, &job->change, &job->known, draft, err) < 0)
		return -1;
	if (draft->write_mode != planner.rules->write_mode)
		return instar_fail(
			err, INSTAR_HALT, "\"write_mode\" has changed, and the table may not be altered for it");
	if (copy_would_harm(writer, job))
		return instar_fail(
			err, INSTAR_HALT, "it needs a copy, which cannot spare the rows or columns that were kept");
	struct instar_target_table *as_it_is = &instar_binding_draft(&writer->scratch, draft)->table;
	as_it_is->tracks_keys = (*from)->tracks_keys;
	*from = as_it_is;
	for (size_t i = 0; job->manner == MANNER_APPLY && i < draft->table.column_count; i++) {
		struct instar_target_column *column = &draft->table.columns[i];
		const struct instar_target_column *old = instar_target_slot(&job->known, column->slot);

		if (column->role == INSTAR_KEPT && old && old->role == INSTAR_FOLLOWING &&
			!instar_ids_contain(&job->known.key, column->slot)) {
			column->not_null = false;
			column->preset = (struct instar_default){ 0 };
		}
	}
	return 0;
}

static bool is_renamed(const struct instar_target_table *from, const struct instar_target_table *to)
{
	return from && (!instar_same(from->name, to->name) || !instar_same(from->namespace, to->namespace));
}

/* A rename that is ignored leaves the rows going to the old table. During a quiesce, the operator has had the say. */
static bool goes_by_new_name(const struct writer *writer, const struct table_job *job)
{
	const struct instar_table *before = job->change.before;
	const struct instar_table *after = job->change.after;

	if (!job->draft->exists || evolves(writer, job))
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
	if (!is_renamed(&job->known, table))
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

static int store(struct writer *writer, struct table_job *job, struct instar_error *err)
{
	const struct instar_table *table = job->change.after;
	struct instar_binding *draft = job->draft;

	draft->source_name = instar_arena_printf(&writer->scratch, "%s.%s", table->namespace, table->name);
	draft->table.version = table->version;
	draft->rules_digest = tables_digest(writer, table, draft->exists);
	draft->lacks_rows |= job->lacks_rows;
	draft->detached = false;
	draft->retired = false;
	if (resync_last(writer, table->id) > draft->resync)
		draft->resync = resync_last(writer, table->id);
	return tables_store(writer, draft, err);
}

static int reshape(struct writer *writer, struct table_jobs *jobs, struct table_job *job, struct instar_error *err)
{
	struct instar_planner planner = tables_planner(writer, job->time);
	struct instar_binding *draft = job->draft;
	struct instar_plan plan = { 0 };
	int empty = 0;

	take_as_new(writer, job);
	if (goes_by_new_name(writer, job) && follow_rename_by_hand(writer, jobs, job, err) < 0)
		return -1;
	if (job->has_vanished && job->change.before)
		return instar_fail(err, INSTAR_HALT, "table \"%s\" is gone from the target", job->known.name);
	if (!draft->exists || job->has_vanished)
		empty = find_table(writer, jobs, job, err);
	if (empty < 0)
		return -1;

	/* The first copy creates missing tables whatever the policies. */
	bool creates = !draft->exists && (!job->is_ddl || evolves(writer, job));
	bool by_hand = is_manual(job) && !job->resync && (job->is_ddl || !creates);
	const struct instar_target_table *from =
		draft->exists ? &instar_binding_draft(&writer->scratch, draft)->table : NULL;
	int rc = follow_rows(writer, job, err);
	if (rc < 0)
		return -1;
	empty |= rc;
	rc = 0;
	if (creates || (draft->exists && evolves(writer, job)))
		rc = evolve(writer, job, &from, err);
	else if (draft->exists)
		rc = leave(writer, job, &from, err);
	if (rc < 0 || (is_renamed(from, &draft->table) && claim_name(writer, jobs, job, err) < 0))
		return -1;
	empty |= rc;

	if (by_hand) {
		if (manual_check(writer, job, from, empty, err) < 0 ||
			(!draft->table.tracks_keys && forget_keys(writer, job, err) < 0))
			return -1;
	} else if (draft->exists) {
		if (creates || evolves(writer, job)) {
			instar_binding_defer(draft, from);
			plan.source = job->change.after;
		}
		instar_plan_steps(&planner, from, &draft->table, empty, &plan);
	}
	return tables_alter(writer, &plan, err) < 0 ? -1 : store(writer, job, err);
}

static int follow(struct writer *writer, struct table_jobs *jobs, struct table_job *job, struct instar_error *err)
{
	if (!instar_table_is_visible(job->change.after))
		return drop(writer, job, err);
	return tables_follows(writer, job->change.after) ? reshape(writer, jobs, job, err) : detach(writer, job, err);
}

/* Names are let go of before they are taken. */
static int turn_of(const struct writer *writer, const struct table_job *job)
{
	if (!tables_follows(writer, job->change.after))
		return 0;
	return job->draft->exists ? 1 : 2;
}

static int blame(const struct table_job *job, struct instar_error *err)
{
	if (!err->table_id)
		err->table_id = job->change.table_id;
	return -1;
}

int reshape_all(struct writer *writer, struct table_jobs *jobs, struct instar_error *err)
{
	enum {
		TURNS = 3
	};

	if (tables_settle(writer, err) < 0)
		return -1;
	for (size_t i = 0; i < jobs->count; i++) {
		if (look(writer, &jobs->items[i], err) < 0)
			return blame(&jobs->items[i], err);
	}
	for (int turn = 0; turn < TURNS; turn++) {
		for (size_t i = 0; i < jobs->count; i++) {
			struct table_job *job = &jobs->items[i];

			if (job->is_done || turn_of(writer, job) != turn)
				continue;
			job->is_done = true;
			if (follow(writer, jobs, job, err) < 0)
				return blame(job, err);
		}
	}
	return 0;
}

int reshape_one(struct writer *writer, struct table_job job, struct instar_error *err)
{
	return reshape_all(writer, &(struct table_jobs){ &job, 1 }, err);
}
