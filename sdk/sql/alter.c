/* alter.c - run a plan, or print it */
#include "private.h"

#include <instar/fault.h>

static bool is_bookkeeping(const struct instar_step *step)
{
	return step->kind == INSTAR_TRACK_KEYS || step->kind == INSTAR_SWEEP || step->kind == INSTAR_FORGET_KEYS;
}

static int run_statements(
	struct instar_target *target, const struct instar_step *step, bool clearing, struct instar_error *err)
{
	struct instar_target_table seen_keys = session_seen_keys(target, step->table);
	struct phrase phrase = phrase_start(target);
	const char *statements[MOST_STATEMENTS + 1];

	ddl_statements(&phrase, step, &seen_keys, clearing, statements);
	for (size_t i = 0; statements[i]; i++) {
		if (session_statement(target, statements[i], err) < 0)
			return -1;
	}
	return 0;
}

/* Until the copy brings the source's values, converted ones serve readers better than none. */
static int retype_stale(struct instar_target *target, const struct instar_step *step, struct instar_error *err)
{
	if (session_savepoint(target, err) < 0)
		return -1;
	if (session_resolve(target, run_statements(target, step, false, err), err) == 0)
		return 0;
	return err->kind == INSTAR_RETRY ? -1 : run_statements(target, step, true, err);
}

static int rebuild(struct instar_target *target, const struct instar_step *step, struct instar_error *err)
{
	struct instar_sql_result attachments = { 0 };

	if (target->dialect->attachments &&
		target->dialect->attachments(
			target->connection, &target->scratch, step->table->name, &attachments, err) < 0)
		return -1;
	if (run_statements(target, step, false, err) < 0)
		return -1;
	for (size_t i = 0; i < attachments.row_count; i++) {
		if (session_statement(target, attachments.cells[i], err) < 0)
			return -1;
	}
	return 0;
}

static int index_seen_keys(struct instar_target *target, const struct instar_step *sweep, struct instar_error *err)
{
	struct instar_target_table seen_keys = session_seen_keys(target, sweep->table);
	struct instar_target_index index = ddl_sweep_index(&target->scratch, sweep->table, &seen_keys);
	struct instar_step step = { .kind = INSTAR_CREATE_INDEX, .table = &seen_keys, .index = &index };

	return session_statement(target, ddl_statement(target, step), err);
}

static int run_step(struct instar_target *target, const struct instar_step *step, struct instar_error *err)
{
	if (step->kind == INSTAR_RETYPE_COLUMN && step->column->stale)
		return retype_stale(target, step, err);
	if (step->kind == INSTAR_REBUILD_TABLE)
		return rebuild(target, step, err);
	if (step->kind == INSTAR_SWEEP && index_seen_keys(target, step, err) < 0)
		return -1;
	return run_statements(target, step, false, err);
}

static size_t count_leading_fills(const struct instar_plan *plan)
{
	size_t count = 0;

	while (count < plan->step_count && plan->steps[count].kind == INSTAR_FILL_COLUMN &&
		plan->steps[count].table == plan->steps[0].table)
		count++;
	return count;
}

/* Together, so that each row is written once. */
static int run_fills(
	struct instar_target *target, const struct instar_step *steps, size_t count, struct instar_error *err)
{
	struct phrase phrase = phrase_start(target);

	ddl_phrase_fills(&phrase, steps, count);
	return session_run(target, NULL, err) < 0 ? -1 : 0;
}

static int run_plan(struct instar_target *target, const struct instar_plan *plan, struct instar_error *err)
{
	const struct instar_dialect *dialect = target->dialect;

	if (dialect->before_plan && dialect->before_plan(target->connection, plan, err) < 0)
		return -1;
	size_t fills = count_leading_fills(plan);
	if (fills && run_fills(target, plan->steps, fills, err) < 0)
		return -1;
	for (size_t i = fills; i < plan->step_count; i++) {
		if (run_step(target, &plan->steps[i], err) < 0 || instar_fault("ddl-step", err) < 0)
			return -1;
	}
	return dialect->after_plan ? dialect->after_plan(target->connection, plan, err) : 0;
}

static int run_in_savepoint(struct instar_target *target, const struct instar_plan *plan, struct instar_error *err)
{
	return session_savepoint(target, err) < 0 ? -1 : session_resolve(target, run_plan(target, plan, err), err);
}

int instar_sql_alter(struct instar_target *target, const struct instar_plan *plan, struct instar_error *err)
{
	int rc = instar_sql_settle(target, err);

	witness_forget_all(target);
	if (rc == 0)
		rc = target->dialect->definition ? reversible_alter(target, plan, err)
						 : run_in_savepoint(target, plan, err);
	instar_arena_free(&target->scratch);
	return rc;
}

void instar_sql_render(const struct instar_dialect *dialect, const struct instar_plan *plan, struct instar_buffer *text)
{
	struct instar_arena arena = { 0 };
	struct instar_buffer sql = { 0 };
	struct phrase phrase = { dialect, &sql, &arena };

	for (size_t i = 0; i < plan->step_count; i++) {
		const char *statements[MOST_STATEMENTS + 1];

		if (is_bookkeeping(&plan->steps[i]))
			continue;
		ddl_statements(&phrase, &plan->steps[i], NULL, false, statements);
		for (size_t j = 0; statements[j]; j++)
			instar_buffer_printf(text, "%s%s;", text->length ? " " : "", statements[j]);
	}
	instar_buffer_free(&sql);
	instar_arena_free(&arena);
}
