/* compare.c - the engine's instar_comparer: have the server say which of some rows a table lacks
 *
 * The rows are staged just as if they were to be written, so each type compares by what it would become. */
#include "private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int start(struct instar_target *target, struct instar_error *err)
{
	return instar_sql_settle(target, err) < 0 ? -1 : session_savepoint(target, err);
}

static int finish(struct instar_target *target, int outcome, struct instar_error *err)
{
	instar_arena_free(&target->scratch);
	return session_resolve(target, outcome, err);
}

/* The stage's last column becomes this number. */
static void add_numbered(struct instar_target *target, struct instar_stage *stage,
	const struct instar_target_table *table, const struct instar_value *image, int64_t number)
{
	struct instar_value *values = INSTAR_NEW(&target->scratch, struct instar_value, table->column_count + 1);

	memcpy(values, image, table->column_count * sizeof(*values));
	values[table->column_count] = instar_value_of(instar_arena_printf(&target->scratch, "%" PRId64, number));
	stage->rows[stage->row_count++] = values;
}

static void number_rows(struct instar_target *target, struct instar_stage *stage,
	const struct instar_target_table *table, const struct instar_expected_row *rows, size_t count)
{
	stage_pick(stage, &stage_counter, table->column_count);
	for (size_t i = 0; i < count; i++)
		add_numbered(target, stage, table, rows[i].image, (int64_t)i);
}

static bool is_spared(const struct instar_comparison *comparison, const struct instar_target_column *column)
{
	return digest_spares(comparison, column) && !instar_ids_contain(&comparison->table->key, column->slot);
}

static void pick_values(struct instar_stage *stage, const struct instar_comparison *comparison, bool spared)
{
	const struct instar_target_table *table = comparison->table;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct instar_target_column *column = &table->columns[i];

		if (column->role == INSTAR_FOLLOWING && !instar_ids_contain(&table->key, column->slot) &&
			is_spared(comparison, column) == spared)
			stage_pick(stage, column, i);
	}
}

static void phrase_unequal(const struct phrase *phrase, const struct instar_stage *stage, size_t first, size_t count)
{
	digest_phrase_stored(phrase, stage, first, count);
	phrase_put(phrase, " <> ");
	digest_phrase_staged(phrase, stage, first, count);
}

static void phrase_changed(const struct phrase *phrase, const struct instar_comparison *comparison,
	const struct instar_stage *stage, size_t index)
{
	phrase_unequal(phrase, stage, index, 1);
	if (is_spared(comparison, stage->columns[index]))
		instar_buffer_printf(
			phrase->sql, " AND %s IS NOT NULL", phrase_column_of(phrase, "t", stage->columns[index]->name));
}

/* Selects the number of each row that differs, and the index of its first column that does, or -1 if it is missing.
 * The stage has the key, the other columns, from `first_spared` on the spared ones, and the number. */
static void phrase_differing(const struct phrase *phrase, const struct instar_comparison *comparison,
	const struct instar_stage *stage, size_t first_spared)
{
	size_t count = stage->column_count - 1;
	const char *key = phrase_column_of(phrase, "t", stage->columns[0]->name);

	instar_buffer_printf(phrase->sql, "SELECT s.c%zu, CASE WHEN %s IS NULL THEN -1", count, key);
	for (size_t i = 0; i < count; i++) {
		phrase_put(phrase, " WHEN ");
		phrase_changed(phrase, comparison, stage, i);
		instar_buffer_printf(phrase->sql, " THEN %zu", i);
	}
	phrase_put(phrase, " ELSE 0 END");
	stage_phrase_from(phrase, stage);
	phrase_put(phrase, " LEFT JOIN ");
	phrase_table(phrase, comparison->table);
	phrase_put(phrase, " AS t ON ");
	stage_phrase_key(phrase, stage, 0, comparison->table->key.count);
	match_phrase_live(phrase, comparison->table, "t");
	instar_buffer_printf(phrase->sql, " WHERE %s IS NULL OR ", key);
	phrase_unequal(phrase, stage, 0, first_spared);
	for (size_t i = first_spared; i < count; i++) {
		phrase_put(phrase, " OR ");
		phrase_changed(phrase, comparison, stage, i);
	}
}

static int match_by_key(struct instar_target *target, const struct instar_comparison *comparison,
	struct instar_expected_row *rows, size_t count, struct instar_error *err)
{
	struct instar_stage stage = digest_identity(target, comparison, count);
	struct phrase phrase = phrase_start(target);
	struct instar_sql_result result;

	pick_values(&stage, comparison, false);
	size_t first_spared = stage.column_count;
	pick_values(&stage, comparison, true);
	number_rows(target, &stage, comparison->table, rows, count);
	phrase_differing(&phrase, comparison, &stage, first_spared);
	if (session_query(target, &stage, &target->scratch, &result, err) < 0)
		return -1;
	for (size_t i = 0; i < result.row_count; i++) {
		struct instar_expected_row *row = &rows[strtoull(result.cells[2 * i], NULL, 10)];
		long index = strtol(result.cells[2 * i + 1], NULL, 10);

		row->likeness = index < 0 ? INSTAR_MISSING : INSTAR_CHANGED;
		row->column = index < 0 ? NULL : stage.columns[index];
	}
	return comparison->table->tracks_keys ? dml_note_keys(target, comparison->table, &stage, err) : 0;
}

static int match_by_balance(struct instar_target *target, const struct instar_comparison *comparison,
	struct instar_expected_row *rows, size_t count, struct instar_error *err)
{
	struct instar_stage stage = digest_identity(target, comparison, count);
	size_t identity_count = stage.column_count;
	struct phrase phrase = phrase_start(target);
	struct instar_sql_result result;

	number_rows(target, &stage, comparison->table, rows, count);
	instar_buffer_printf(phrase.sql, "SELECT s.c%zu, ", identity_count);
	tally_phrase_surplus_of(target, &phrase, comparison->table->id);
	digest_phrase_staged(&phrase, &stage, 0, identity_count);
	phrase_put(&phrase, ")");
	stage_phrase_from(&phrase, &stage);
	if (session_query(target, &stage, &target->scratch, &result, err) < 0)
		return -1;
	for (size_t i = 0; i < result.row_count; i++) {
		const char *surplus = result.cells[2 * i + 1];

		if (surplus)
			rows[strtoull(result.cells[2 * i], NULL, 10)].likeness =
				surplus[0] == '-' ? INSTAR_MISSING : INSTAR_CHANGED;
	}
	return 0;
}

static int match(struct instar_target *target, const struct instar_comparison *comparison,
	struct instar_expected_row *rows, size_t count, struct instar_error *err)
{
	for (size_t i = 0; i < count; i++)
		rows[i].likeness = INSTAR_ALIKE;
	if (!count || start(target, err) < 0)
		return count ? -1 : 0;
	return finish(target,
		(comparison->by_key ? match_by_key : match_by_balance)(target, comparison, rows, count, err), err);
}

static int expect(struct instar_target *target, const struct instar_comparison *comparison,
	const struct instar_expected_row *rows, size_t count, struct instar_error *err)
{
	if (start(target, err) < 0)
		return -1;
	struct instar_stage stage = digest_identity(target, comparison, count);
	size_t identity_count = stage.column_count;

	stage_pick(&stage, &stage_counter, comparison->table->column_count);
	for (size_t i = 0; i < count; i++)
		add_numbered(target, &stage, comparison->table, rows[i].image, rows[i].is_withdrawn ? -1 : 1);
	return finish(target, tally_add(target, comparison->table, &stage, identity_count, err), err);
}

static int open_tally(
	struct instar_target *target, const struct instar_comparison *comparison, struct instar_error *err)
{
	return start(target, err) < 0 ? -1 : finish(target, tally_open(target, comparison, err), err);
}

static int balance(struct instar_target *target, const struct instar_comparison *comparison, struct instar_arena *arena,
	struct instar_balance *found, struct instar_error *err)
{
	return start(target, err) < 0 ? -1 : finish(target, tally_balance(target, comparison, arena, found, err), err);
}

static int remove_unbalanced(
	struct instar_target *target, const struct instar_comparison *comparison, struct instar_error *err)
{
	return start(target, err) < 0 ? -1 : finish(target, tally_remove_unbalanced(target, comparison, err), err);
}

static int close_tally(struct instar_target *target, uint64_t table_id, struct instar_error *err)
{
	return start(target, err) < 0 ? -1 : finish(target, tally_close(target, table_id, err), err);
}

const struct instar_comparer instar_sql_comparer = {
	.open_tally = open_tally,
	.expect = expect,
	.balance = balance,
	.match = match,
	.remove_unbalanced = remove_unbalanced,
	.close_tally = close_tally,
};
