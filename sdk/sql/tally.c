/* tally.c - count the rows that a table should have, and find where it has others
 *
 * A tally is a temporary table of hashes. Both sides are first summed by ranges of the hash, in one pass with a small
 * result; only the ranges that differ are then counted hash by hash, into a second table. */
#include "private.h"

#include <inttypes.h>
#include <stdlib.h>

#define RANGE_OF_HASH "hash % 4093"
/* Small enough for the sum of any table's to fit a bigint. */
#define PART_OF_HASH "(hash % 2147483647)"

static const char *tally_name(struct instar_target *target, uint64_t table_id)
{
	return instar_arena_printf(&target->scratch, "_instar_tally_%" PRIx64, table_id);
}

static const char *unbalanced_name(struct instar_target *target, uint64_t table_id)
{
	return instar_arena_printf(&target->scratch, "_instar_unbalanced_%" PRIx64, table_id);
}

static int run_on(
	struct instar_target *target, const char *verb, const char *name, const char *rest, struct instar_error *err)
{
	return session_statement(target, instar_arena_printf(&target->scratch, "%s%s%s", verb, name, rest), err);
}

int tally_close(struct instar_target *target, uint64_t table_id, struct instar_error *err)
{
	instar_map_remove(&target->keys_tallied, table_id);
	if (session_drop_temporary(target, tally_name(target, table_id), err) < 0)
		return -1;
	return session_drop_temporary(target, unbalanced_name(target, table_id), err);
}

int tally_open(struct instar_target *target, const struct instar_comparison *comparison, struct instar_error *err)
{
	static const char create[] = "CREATE TEMPORARY TABLE ";
	uint64_t id = comparison->table->id;

	if (tally_close(target, id, err) < 0 ||
		run_on(target, create, tally_name(target, id), " (hash bigint, copies integer)", err) < 0 ||
		run_on(target, create, unbalanced_name(target, id), " (hash bigint PRIMARY KEY, surplus bigint)", err) <
			0)
		return -1;
	if (comparison->by_key)
		instar_map_put(&target->keys_tallied, id, target);
	return 0;
}

int tally_add(struct instar_target *target, const struct instar_target_table *table, const struct instar_stage *stage,
	size_t identity_count, struct instar_error *err)
{
	struct phrase phrase = phrase_start(target);

	if (!stage->row_count)
		return 0;
	instar_buffer_printf(phrase.sql, "INSERT INTO %s SELECT ", tally_name(target, table->id));
	digest_phrase_staged(&phrase, stage, 0, identity_count);
	phrase_put(&phrase, ", ");
	if (stage->column_count > identity_count)
		stage_phrase_value(&phrase, stage, identity_count);
	else
		phrase_put(&phrase, "1");
	stage_phrase_from(&phrase, stage);
	return session_run(target, stage, err) < 0 ? -1 : 0;
}

static void phrase_row_hash(
	struct instar_target *target, const struct phrase *phrase, const struct instar_comparison *comparison)
{
	struct instar_stage identity = digest_identity(target, comparison, 0);

	digest_phrase_stored(phrase, &identity, 0, identity.column_count);
}

static void phrase_live_rows(const struct phrase *phrase, const struct instar_target_table *table)
{
	phrase_put(phrase, " FROM ");
	phrase_table(phrase, table);
	phrase_put(phrase, " AS t WHERE 1 = 1");
	match_phrase_live(phrase, table, "t");
}

static void phrase_both_sides(
	struct instar_target *target, const struct phrase *phrase, const struct instar_comparison *comparison)
{
	instar_buffer_printf(phrase->sql, " FROM (SELECT hash, copies AS wanted, 0 AS held FROM %s UNION ALL SELECT ",
		tally_name(target, comparison->table->id));
	phrase_row_hash(target, phrase, comparison);
	phrase_put(phrase, ", 0, 1");
	phrase_live_rows(phrase, comparison->table);
	phrase_put(phrase, ") AS sides");
}

static int find_unequal_ranges(struct instar_target *target, const struct instar_comparison *comparison,
	struct instar_sql_result *ranges, struct instar_error *err)
{
	struct phrase phrase = phrase_start(target);

	phrase_put(&phrase, "SELECT " RANGE_OF_HASH);
	phrase_both_sides(target, &phrase, comparison);
	phrase_put(
		&phrase, " GROUP BY 1 HAVING sum(held - wanted) <> 0 OR sum((held - wanted) * " PART_OF_HASH ") <> 0");
	return session_query(target, NULL, &target->scratch, ranges, err);
}

static int count_ranges(struct instar_target *target, const struct instar_comparison *comparison,
	const struct instar_sql_result *ranges, struct instar_error *err)
{
	/* A key is noted as often as its row is written. */
	const char *surplus =
		comparison->by_key ? "sum(held) - CASE WHEN sum(wanted) > 0 THEN 1 ELSE 0 END" : "sum(held - wanted)";
	struct phrase phrase = phrase_start(target);

	instar_buffer_printf(
		phrase.sql, "INSERT INTO %s SELECT hash, %s", unbalanced_name(target, comparison->table->id), surplus);
	phrase_both_sides(target, &phrase, comparison);
	for (size_t i = 0; i < ranges->row_count; i++)
		instar_buffer_printf(phrase.sql, "%s%s", i ? ", " : " WHERE " RANGE_OF_HASH " IN (", ranges->cells[i]);
	phrase_put(&phrase, ") GROUP BY hash HAVING 1 = 0");
	if (!comparison->may_keep)
		instar_buffer_printf(phrase.sql, " OR %s > 0", surplus);
	if (!comparison->may_lack && !comparison->by_key)
		instar_buffer_printf(phrase.sql, " OR %s < 0", surplus);
	return session_run(target, NULL, err) < 0 ? -1 : 0;
}

static int sum_up(
	struct instar_target *target, uint64_t table_id, struct instar_balance *balance, struct instar_error *err)
{
	struct phrase phrase = phrase_start(target);
	struct instar_sql_result sums;

	instar_buffer_printf(phrase.sql,
		"SELECT coalesce(sum(CASE WHEN surplus < 0 THEN -surplus END), 0),"
		" coalesce(sum(CASE WHEN surplus > 0 THEN surplus END), 0) FROM %s",
		unbalanced_name(target, table_id));
	if (session_query(target, NULL, &target->scratch, &sums, err) < 0)
		return -1;
	balance->missing = strtoull(sums.cells[0], NULL, 10);
	balance->stray = strtoull(sums.cells[1], NULL, 10);
	return 0;
}

/* A subquery, since as a join some servers would work a row's hash out anew for each unbalanced one. */
void tally_phrase_surplus_of(struct instar_target *target, const struct phrase *phrase, uint64_t table_id)
{
	instar_buffer_printf(
		phrase->sql, "(SELECT u.surplus FROM %s AS u WHERE u.hash = ", unbalanced_name(target, table_id));
}

static void phrase_surplus_condition(struct instar_target *target, const struct phrase *phrase,
	const struct instar_comparison *comparison, const char *test)
{
	phrase_put(phrase, " AND ");
	tally_phrase_surplus_of(target, phrase, comparison->table->id);
	phrase_row_hash(target, phrase, comparison);
	instar_buffer_printf(phrase->sql, ") %s", test);
}

static int list_strays(struct instar_target *target, const struct instar_comparison *comparison,
	struct instar_arena *arena, struct instar_found *strays, struct instar_error *err)
{
	struct phrase phrase = phrase_start(target);

	match_phrase_selection(&phrase, comparison->table, &strays->slots);
	phrase_live_rows(&phrase, comparison->table);
	phrase_surplus_condition(target, &phrase, comparison, "> 0");
	instar_buffer_printf(phrase.sql, " LIMIT %zu", strays->limit);
	return match_read(target, comparison->table, NULL, arena, strays, err);
}

int tally_balance(struct instar_target *target, const struct instar_comparison *comparison, struct instar_arena *arena,
	struct instar_balance *balance, struct instar_error *err)
{
	struct instar_sql_result ranges;

	if (comparison->may_keep && (comparison->by_key || comparison->may_lack))
		return 0;
	if (find_unequal_ranges(target, comparison, &ranges, err) < 0)
		return -1;
	if (!ranges.row_count)
		return 0;
	if (count_ranges(target, comparison, &ranges, err) < 0 ||
		sum_up(target, comparison->table->id, balance, err) < 0)
		return -1;
	if (!balance->stray || !balance->strays.limit || !balance->strays.slots.count)
		return 0;
	return list_strays(target, comparison, arena, &balance->strays, err);
}

int tally_remove_unbalanced(
	struct instar_target *target, const struct instar_comparison *comparison, struct instar_error *err)
{
	struct phrase phrase = phrase_start(target);

	witness_forget(target, comparison->table->id);
	ddl_phrase_removal(&phrase, comparison->table);
	phrase_surplus_condition(target, &phrase, comparison, "<> 0");
	target->has_written = true;
	return session_run(target, NULL, err) < 0 ? -1 : 0;
}
