/* reversible.c - run a plan by statements that can each be taken back, where DDL commits by itself */
#include "private.h"

static const char *statement_of(struct instar_target *target, enum instar_step_kind kind,
	const struct instar_target_table *table, const struct instar_target_table *into)
{
	return ddl_statement(target, (struct instar_step){ .kind = kind, .table = table, .into = into });
}

/* The same table under a name that the next flush drops. */
static struct instar_target_table discarded(struct instar_target *target, const struct instar_target_table *table)
{
	struct instar_target_table renamed = *table;

	renamed.name = instar_arena_printf(
		&target->scratch, INSTAR_DISCARDED_PREFIX "%s_%u", target->epoch, target->discards++);
	return renamed;
}

static int create_table(
	struct instar_target *target, const struct instar_target_table *table, bool discards, struct instar_error *err)
{
	const struct undoable action = {
		.statement = statement_of(target, INSTAR_CREATE_TABLE, table, NULL),
		.undo = statement_of(target, INSTAR_DROP_TABLE, table, NULL),
		.table = table,
		.discards = discards,
	};

	return undo_run(target, &action, err);
}

/* For the steps whose reverse is the same step the other way. */
static int turn_into(struct instar_target *target, enum instar_step_kind kind, const struct instar_target_table *table,
	const struct instar_target_table *into, bool discards, struct instar_error *err)
{
	const struct undoable action = {
		.statement = statement_of(target, kind, table, into),
		.undo = statement_of(target, kind, into, table),
		.table = into,
		.discards = discards,
	};

	return undo_run(target, &action, err);
}

static int drop_table(struct instar_target *target, const struct instar_target_table *table, struct instar_error *err)
{
	struct instar_target_table into = discarded(target, table);
	const char *text;

	if (target->dialect->definition(
		    target->connection, &target->scratch, table->namespace, table->name, &text, err) < 0)
		return -1;
	return text[0] ? turn_into(target, INSTAR_RENAME_TABLE, table, &into, true, err) : 0;
}

static int change_index(struct instar_target *target, struct instar_step step, struct instar_error *err)
{
	struct undoable action = { .statement = ddl_statement(target, step), .table = step.table };

	step.kind = step.kind == INSTAR_CREATE_INDEX ? INSTAR_DROP_INDEX : INSTAR_CREATE_INDEX;
	action.undo = ddl_statement(target, step);
	return undo_run(target, &action, err);
}

static const char *copy_statement(
	struct instar_target *target, const struct instar_target_table *from, const struct instar_target_table *into)
{
	struct phrase phrase = phrase_start(target);

	for (int side = 0; side < 2; side++) {
		phrase_put(&phrase, side ? ") SELECT " : "INSERT INTO ");
		if (!side) {
			phrase_table(&phrase, into);
			phrase_put(&phrase, " (");
		}
		for (size_t i = 0; i < from->column_count; i++) {
			phrase_put(&phrase, i ? ", " : "");
			phrase_name(&phrase, from->columns[i].name);
		}
	}
	phrase_put(&phrase, " FROM ");
	phrase_table(&phrase, from);
	return instar_arena_text(&target->scratch, instar_buffer_text(phrase.sql));
}

/* The DDL that follows would commit the emptying, and may yet fail. So the rows are kept in another table. */
static int empty_ahead_of_ddl(struct instar_target *target, const struct instar_step *step, struct instar_error *err)
{
	struct instar_target_table kept = discarded(target, step->table);
	const struct undoable action = { .undo = copy_statement(target, &kept, step->table), .table = step->table };

	if (create_table(target, &kept, true, err) < 0 ||
		session_statement(target, copy_statement(target, step->table, &kept), err) < 0 ||
		session_statement(target, ddl_statement(target, *step), err) < 0)
		return -1;
	return undo_commit_rows(target, &action, err);
}

static int empty_table(
	struct instar_target *target, const struct instar_step *step, bool is_last, struct instar_error *err)
{
	if (is_last || !step->table->column_count || instar_target_role(step->table, INSTAR_MARK_DELETED))
		return session_statement(target, ddl_statement(target, *step), err);
	return empty_ahead_of_ddl(target, step, err);
}

/* The copy has brought every row that is to stay, so a sweep is right even if its end is met again. */
static int sweep(struct instar_target *target, const struct instar_step *step,
	const struct instar_target_table *seen_keys, struct instar_error *err)
{
	struct instar_target_index index = ddl_sweep_index(&target->scratch, step->table, seen_keys);
	const char *statements[MOST_STATEMENTS + 1];

	if (change_index(target,
		    (struct instar_step){ .kind = INSTAR_CREATE_INDEX, .table = seen_keys, .index = &index }, err) < 0)
		return -1;
	struct phrase phrase = phrase_start(target);
	ddl_statements(&phrase, step, seen_keys, false, statements);
	return session_statement(target, statements[0], err);
}

static bool is_retyped_stale(const struct instar_step *step, const struct instar_target_column *column)
{
	const struct instar_target_column *old = instar_target_slot(step->table, column->slot);

	return old && column->stale && !instar_same(old->type, column->type) &&
		!instar_ids_contain(&step->into->key, column->slot);
}

/* Whether a new column takes the place of the old one, whose values a conversion there and back would change. */
static bool is_replaced(const struct instar_step *step, const struct instar_target_column *column, bool replaces_all)
{
	if (!is_retyped_stale(step, column))
		return false;
	const struct instar_target_column *old = instar_target_slot(step->table, column->slot);
	return replaces_all || instar_type_compare(&old->holds, &column->holds) > INSTAR_WIDER_TYPE;
}

static uint32_t last_slot(const struct instar_target_table *table, uint32_t last)
{
	for (size_t i = 0; i < table->column_count; i++)
		last = table->columns[i].slot > last ? table->columns[i].slot : last;
	return last;
}

/* The step's new shape, in which the columns that go are still there, each after the one that it followed. */
static struct instar_target_table with_discarded(
	struct instar_target *target, const struct instar_step *step, bool replaces_all)
{
	const struct instar_target_table *from = step->table;
	struct instar_target_table into = *step->into;
	uint32_t slot = last_slot(from, last_slot(&into, 0));
	size_t place = 0;

	into.key_name = into.key.count ? "" : NULL;
	into.columns =
		INSTAR_NEW(&target->scratch, struct instar_target_column, into.column_count + from->column_count);
	for (size_t i = 0; i < into.column_count; i++) {
		into.columns[i] = step->into->columns[i];
		if (is_replaced(step, &into.columns[i], replaces_all))
			into.columns[i].slot = ++slot;
	}
	for (size_t i = 0; i < from->column_count; i++) {
		const struct instar_target_column *stays = instar_target_slot(&into, from->columns[i].slot);

		if (stays) {
			place = (size_t)(stays - into.columns) + 1;
			continue;
		}
		for (size_t j = into.column_count++; j > place; j--)
			into.columns[j] = into.columns[j - 1];
		into.columns[place] = from->columns[i];
		into.columns[place++].name =
			instar_arena_printf(&target->scratch, INSTAR_DISCARDED_PREFIX "%u", target->discards++);
	}
	return into;
}

/* Until the copy brings the source's values, converted ones serve readers better than none. */
static int convert(struct instar_target *target, const struct instar_target_table *table,
	const struct instar_target_column *column, struct instar_error *err)
{
	struct phrase phrase = phrase_start(target);

	phrase_put(&phrase, "UPDATE ");
	phrase_table(&phrase, table);
	phrase_put(&phrase, " AS t");
	stage_phrase_set(&phrase, table, &(struct instar_stage){ 0 }, 0);
	phrase_name(&phrase, column->name);
	phrase_put(&phrase, " = ");
	phrase_name(&phrase, instar_target_slot(table, column->slot)->name);
	return session_run(target, NULL, err) < 0 && err->kind == INSTAR_RETRY ? -1 : 0;
}

static int try_reshape(
	struct instar_target *target, const struct instar_step *step, bool replaces_all, struct instar_error *err)
{
	struct instar_target_table into = with_discarded(target, step, replaces_all);
	bool discards = into.column_count > step->into->column_count;

	if (turn_into(target, INSTAR_RESHAPE_TABLE, step->table, &into, discards, err) < 0)
		return -1;
	for (size_t i = 0; i < step->into->column_count; i++) {
		const struct instar_target_column *column = &step->into->columns[i];

		if (is_replaced(step, column, replaces_all) && convert(target, &into, column, err) < 0)
			return -1;
	}
	return 0;
}

static int reshape(struct instar_target *target, const struct instar_step *step, struct instar_error *err)
{
	if (try_reshape(target, step, false, err) == 0)
		return 0;
	for (size_t i = 0; err->kind != INSTAR_RETRY && i < step->into->column_count; i++) {
		const struct instar_target_column *column = &step->into->columns[i];

		if (is_replaced(step, column, true) != is_replaced(step, column, false))
			return try_reshape(target, step, true, err);
	}
	return -1;
}

static int run_step(
	struct instar_target *target, const struct instar_step *step, bool is_last, struct instar_error *err)
{
	struct instar_target_table seen_keys = session_seen_keys(target, step->table);

	switch (step->kind) {
	case INSTAR_CREATE_TABLE:
		return create_table(target, step->table, false, err);
	case INSTAR_DROP_TABLE:
		return drop_table(target, step->table, err);
	case INSTAR_RENAME_TABLE:
		return turn_into(target, INSTAR_RENAME_TABLE, step->table, step->into, false, err);
	case INSTAR_EMPTY_TABLE:
		return empty_table(target, step, is_last, err);
	case INSTAR_RESHAPE_TABLE:
		return reshape(target, step, err);
	case INSTAR_DROP_INDEX:
	case INSTAR_CREATE_INDEX:
		return change_index(target, *step, err);
	case INSTAR_TRACK_KEYS:
		return drop_table(target, &seen_keys, err) < 0 ? -1 : create_table(target, &seen_keys, false, err);
	case INSTAR_SWEEP:
		return sweep(target, step, &seen_keys, err);
	case INSTAR_FORGET_KEYS:
		return drop_table(target, &seen_keys, err);
	default:
		return instar_fail(err, INSTAR_HALT, "a target whose DDL commits must alter a table all at once");
	}
}

int reversible_alter(struct instar_target *target, const struct instar_plan *plan, struct instar_error *err)
{
	size_t depth = json_array_size(target->undo);
	bool has_ddl = plan->step_count > 1 || (plan->step_count && plan->steps[0].kind != INSTAR_EMPTY_TABLE);
	int rc = 0;

	if (has_ddl && target->has_written)
		return instar_fail(err, INSTAR_RETRY, "a schema change would commit rows ahead of their checkpoint");
	if (target->dialect->before_plan)
		rc = target->dialect->before_plan(target->connection, plan, err);
	for (size_t i = 0; rc == 0 && i < plan->step_count; i++)
		rc = run_step(target, &plan->steps[i], i + 1 == plan->step_count, err);

	struct instar_error undoing;
	if (rc < 0 && err->kind != INSTAR_RETRY && undo_back_to(target, depth, &undoing) < 0) {
		*err = undoing;
		err->kind = INSTAR_RETRY; /* so that nothing is flushed; the next writer meets it when it opens */
	}
	return rc;
}
