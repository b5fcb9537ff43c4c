/* keyless.c - apply a net effect to a table whose rows are known only by their values
 *
 * One statement, and so one pass over the table, deletes the right number of copies of every row. */
#include "private.h"

#include <inttypes.h>
#include <string.h>

static void phrase_row_id(const struct phrase *phrase, const char *prefix, bool numbered)
{
	for (size_t i = 0; phrase->dialect->row_id[i]; i++) {
		phrase_put(phrase, i ? ", " : "");
		if (prefix)
			instar_buffer_printf(
				phrase->sql, "%s%s%s", prefix, phrase->dialect->row_id[i], numbered ? " AS " : "");
		if (numbered)
			instar_buffer_printf(phrase->sql, "id%zu", i);
	}
}

static void phrase_same(const struct phrase *phrase, const struct instar_stage *stage, size_t index)
{
	struct instar_buffer value = { 0 };

	phrase->dialect->cast(&value, instar_arena_printf(phrase->arena, "s.c%zu", index), stage->columns[index], true);
	phrase->dialect->same(
		phrase->sql, phrase_column_of(phrase, "t", stage->columns[index]->name), instar_buffer_text(&value));
	instar_buffer_free(&value);
}

/* The stage's last two columns are the row's number and how many copies of it go. A late column is NULL in rows that
 * are older than it, so those match too, after the ones that match exactly. */
static int64_t run_delete(
	struct instar_target *target, const struct net *net, const struct instar_stage *stage, struct instar_error *err)
{
	struct phrase phrase = phrase_start(target);
	size_t count = net->identity_count;
	size_t late = 0;

	if (target->dialect->delete_copies)
		return session_begin(target, err) < 0
			? -1
			: target->dialect->delete_copies(target->connection, net->table, stage, err);
	phrase_put(&phrase, "DELETE FROM ");
	phrase_table(&phrase, net->table);
	phrase_put(&phrase, " WHERE (");
	phrase_row_id(&phrase, "", false);
	phrase_put(&phrase, ") IN (SELECT ");
	phrase_row_id(&phrase, NULL, true);
	phrase_put(&phrase, " FROM (SELECT ");
	phrase_row_id(&phrase, "t.", true);
	phrase_put(&phrase, ", ");
	stage_phrase_value(&phrase, stage, count + 1);
	instar_buffer_printf(phrase.sql, " AS wanted, row_number() OVER (PARTITION BY s.c%zu", count);
	for (size_t i = 0; i < count; i++) {
		if (stage->columns[i]->late)
			instar_buffer_printf(phrase.sql, "%s %s IS NULL", late++ ? "," : " ORDER BY",
				phrase_column_of(&phrase, "t", stage->columns[i]->name));
	}
	phrase_put(&phrase, ") AS copy");
	stage_phrase_from(&phrase, stage);
	phrase_put(&phrase, ", ");
	phrase_table(&phrase, net->table);
	phrase_put(&phrase, " AS t WHERE 1 = 1");
	for (size_t i = 0; i < count; i++) {
		phrase_put(&phrase, " AND (");
		phrase_same(&phrase, stage, i);
		if (stage->columns[i]->late)
			instar_buffer_printf(
				phrase.sql, " OR %s IS NULL", phrase_column_of(&phrase, "t", stage->columns[i]->name));
		phrase_put(&phrase, ")");
	}
	phrase_put(&phrase, ") AS found WHERE copy <= wanted)");
	return session_run(target, stage, err);
}

static const struct instar_value *counted(struct instar_target *target, const struct net *net, size_t index)
{
	size_t count = net->table->column_count;
	struct instar_value *values = INSTAR_NEW(&target->scratch, struct instar_value, count + 2);

	memcpy(values, net->entries[index].identity, count * sizeof(*values));
	values[count] = instar_value_of(instar_arena_printf(&target->scratch, "%zu", index));
	values[count + 1] =
		instar_value_of(instar_arena_printf(&target->scratch, "%" PRId64, -net->entries[index].surplus));
	return values;
}

static int apply_deletes(struct instar_target *target, const struct net *net, struct instar_error *err)
{
	const struct instar_target_table *table = net->table;
	struct instar_stage stage = stage_start(target, net->count, table->column_count + 2);
	bool one_by_one = false; /* through a late column, two rows of one stage could claim the same old row */
	size_t expected = 0;

	stage_pick_written(&stage, table, NULL);
	for (size_t i = 0; i < stage.column_count; i++)
		one_by_one |= stage.columns[i]->late;
	stage_pick(&stage, &stage_counter, table->column_count);
	stage_pick(&stage, &stage_counter, table->column_count + 1);
	for (size_t i = 0; i < net->count; i++) {
		if (net->entries[i].surplus < 0) {
			stage.rows[stage.row_count++] = counted(target, net, i);
			expected += (size_t)-net->entries[i].surplus;
		}
		if (!stage.row_count || (!one_by_one && i + 1 < net->count))
			continue;
		if (queue_check_count(net, run_delete(target, net, &stage, err), expected, err) < 0)
			return -1;
		stage.row_count = 0;
		expected = 0;
	}
	return 0;
}

int keyless_apply(struct instar_target *target, const struct net *net, struct instar_error *err)
{
	size_t added = 0;

	if (apply_deletes(target, net, err) < 0)
		return -1;
	for (size_t i = 0; i < net->count; i++)
		added += net->entries[i].surplus > 0 ? (size_t)net->entries[i].surplus : 0;

	struct instar_stage stage = stage_start(target, added, net->table->column_count);
	stage_pick_written(&stage, net->table, NULL);
	for (size_t i = 0; i < net->count; i++) {
		for (int64_t copy = 0; copy < net->entries[i].surplus; copy++)
			stage.rows[stage.row_count++] = net->entries[i].identity;
	}
	return stage_insert(target, net->table, &stage, err);
}
