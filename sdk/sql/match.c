/* match.c - change, read and check the rows of a table by columns that need not be its key */
#include "private.h"

#include <instar/value.h>

static struct instar_stage stage_for(
	struct instar_target *target, const struct instar_matches *matches, const struct instar_ids *sets)
{
	size_t count = matches->slots.count;
	struct instar_stage stage = stage_start(target, 0, count + (sets ? sets->count : 0));

	stage.rows = matches->rows;
	stage.row_count = matches->row_count;
	for (size_t i = 0; i < count; i++)
		stage_pick(&stage, instar_target_slot(matches->table, matches->slots.items[i]), i);
	for (size_t i = 0; sets && i < sets->count; i++)
		stage_pick(&stage, instar_target_slot(matches->table, sets->items[i]), count + i);
	return stage;
}

void match_phrase_live(const struct phrase *phrase, const struct instar_target_table *table, const char *alias)
{
	const struct instar_target_column *mark = instar_target_role(table, INSTAR_MARK_DELETED);

	if (mark)
		instar_buffer_printf(phrase->sql, " AND NOT %s", phrase_column_of(phrase, alias, mark->name));
}

/* For a statement that has `s` beside `t`. */
static void phrase_joined(
	const struct phrase *phrase, const struct instar_matches *matches, const struct instar_stage *stage)
{
	for (size_t i = 0; i < matches->slots.count; i++) {
		instar_buffer_printf(phrase->sql, " %s %s = ", i ? "AND" : "WHERE",
			phrase_column_of(phrase, "t", stage->columns[i]->name));
		stage_phrase_value(phrase, stage, i);
	}
	match_phrase_live(phrase, matches->table, "t");
}

static void phrase_among(
	const struct phrase *phrase, const struct instar_matches *matches, const struct instar_stage *stage)
{
	phrase_put(phrase, " WHERE (");
	phrase_slots(phrase, matches->table, &matches->slots);
	phrase_put(phrase, ") IN (SELECT ");
	for (size_t i = 0; i < matches->slots.count; i++) {
		phrase_put(phrase, i ? ", " : "");
		stage_phrase_value(phrase, stage, i);
	}
	stage_phrase_from(phrase, stage);
	phrase_put(phrase, ")");
	match_phrase_live(phrase, matches->table, "t");
}

static void phrase_subject(const struct phrase *phrase, const char *verb, const struct instar_target_table *table)
{
	phrase_put(phrase, verb);
	phrase_table(phrase, table);
	phrase_put(phrase, " AS t");
}

static void phrase_update(const struct phrase *phrase, const struct instar_matches *matches,
	const struct instar_stage *stage, const struct instar_target_column *mark)
{
	size_t first = matches->slots.count;
	const char *alias = phrase->dialect->join ? "t" : NULL;

	phrase_put(phrase, "UPDATE ");
	stage_phrase_subject(phrase, matches->table, stage);
	stage_phrase_set(phrase, matches->table, stage, first);
	if (mark) {
		instar_buffer_printf(phrase->sql, "%s = ", phrase_column_of(phrase, alias, mark->name));
		phrase->dialect->literal(phrase->sql, &mark->source_type, "t");
	}
	for (size_t i = first; i < stage->column_count; i++) {
		instar_buffer_printf(phrase->sql, "%s%s = ", i > first ? ", " : "",
			phrase_column_of(phrase, alias, stage->columns[i]->name));
		stage_phrase_value(phrase, stage, i);
	}
	if (!phrase->dialect->join)
		stage_phrase_from(phrase, stage);
	phrase_joined(phrase, matches, stage);
}

int64_t instar_sql_amend(struct instar_target *target, const struct instar_matches *matches,
	const struct instar_ids *sets, struct instar_error *err)
{
	const struct instar_target_column *mark = sets ? NULL : instar_target_role(matches->table, INSTAR_MARK_DELETED);
	struct instar_stage stage = stage_for(target, matches, sets);
	struct phrase phrase = phrase_start(target);

	witness_forget(target, matches->table->id);
	if (sets || mark) {
		phrase_update(&phrase, matches, &stage, mark);
	} else if (phrase.dialect->join) {
		phrase_put(&phrase, "DELETE t FROM ");
		stage_phrase_subject(&phrase, matches->table, &stage);
		phrase_joined(&phrase, matches, &stage);
	} else {
		phrase_subject(&phrase, "DELETE FROM ", matches->table);
		phrase_among(&phrase, matches, &stage);
	}
	target->has_written = true;
	int64_t changed = session_run(target, &stage, err);
	instar_arena_free(&target->scratch);
	return changed;
}

/* Text may hold a NUL, at which a result's cell would end. */
static bool comes_as_hex(const struct instar_target_column *column)
{
	return column->source_type.kind == INSTAR_TEXT || column->source_type.kind == INSTAR_BYTES;
}

static void phrase_read(const struct phrase *phrase, const struct instar_target_column *column)
{
	const char *name = phrase_column_of(phrase, "t", column->name);

	if (!comes_as_hex(column)) {
		phrase_put(phrase, name);
		return;
	}
	instar_buffer_printf(phrase->sql, "CASE WHEN %s IS NOT NULL THEN lower(", name);
	phrase->dialect->hex(phrase->sql, name, column);
	phrase_put(phrase, ") END");
}

static struct instar_value value_of_cell(
	struct instar_arena *arena, const struct instar_target_column *column, const char *cell)
{
	if (!cell || !comes_as_hex(column))
		return instar_value_of(cell);
	struct instar_value value = instar_value_of(instar_arena_printf(arena, "\\x%s", cell));
	struct instar_buffer text = { 0 };

	if (column->source_type.kind == INSTAR_BYTES)
		return value;
	instar_value_bytes(&text, &value);
	value.data = instar_arena_bytes(arena, instar_buffer_text(&text), text.length);
	value.length = (uint32_t)text.length;
	instar_buffer_free(&text);
	return value;
}

void match_phrase_selection(
	const struct phrase *phrase, const struct instar_target_table *table, const struct instar_ids *slots)
{
	for (size_t i = 0; i < slots->count; i++) {
		phrase_put(phrase, i ? ", " : "SELECT ");
		phrase_read(phrase, instar_target_slot(table, slots->items[i]));
	}
}

int match_read(struct instar_target *target, const struct instar_target_table *table, const struct instar_stage *stage,
	struct instar_arena *arena, struct instar_found *found, struct instar_error *err)
{
	struct instar_sql_result result;
	size_t width = found->slots.count;

	if (session_query(target, stage, arena, &result, err) < 0)
		return -1;
	found->row_count = result.row_count;
	found->values = INSTAR_NEW(arena, struct instar_value, result.row_count * width);
	for (size_t i = 0; i < result.row_count * width; i++)
		found->values[i] =
			value_of_cell(arena, instar_target_slot(table, found->slots.items[i % width]), result.cells[i]);
	return 0;
}

int instar_sql_find(struct instar_target *target, const struct instar_matches *matches, struct instar_arena *arena,
	struct instar_found *found, struct instar_error *err)
{
	struct instar_stage stage = stage_for(target, matches, NULL);
	struct phrase phrase = phrase_start(target);

	match_phrase_selection(&phrase, matches->table, &found->slots);
	phrase_subject(&phrase, " FROM ", matches->table);
	phrase_among(&phrase, matches, &stage);
	if (found->limit)
		instar_buffer_printf(phrase.sql, " LIMIT %zu", found->limit);
	int rc = match_read(target, matches->table, &stage, arena, found, err);
	instar_arena_free(&target->scratch);
	return rc;
}

int instar_sql_has_orphans(struct instar_target *target, const struct instar_matches *matches,
	const struct instar_target_table *parent, const struct instar_ids *referenced, struct instar_error *err)
{
	struct instar_stage stage = stage_for(target, matches, NULL);
	struct phrase phrase = phrase_start(target);
	struct instar_arena arena = { 0 };
	struct instar_sql_result result;

	phrase_subject(&phrase, "SELECT 1 FROM ", matches->table);
	if (matches->rows) {
		phrase_among(&phrase, matches, &stage);
	} else {
		phrase_put(&phrase, " WHERE 1 = 1");
		match_phrase_live(&phrase, matches->table, "t");
	}
	for (size_t i = 0; i < referenced->count; i++)
		instar_buffer_printf(
			phrase.sql, " AND %s IS NOT NULL", phrase_column_of(&phrase, "t", stage.columns[i]->name));
	phrase_put(&phrase, " AND NOT EXISTS (SELECT 1 FROM ");
	phrase_table(&phrase, parent);
	phrase_put(&phrase, " AS p");
	for (size_t i = 0; i < referenced->count; i++)
		instar_buffer_printf(phrase.sql, " %s %s = %s", i ? "AND" : "WHERE",
			phrase_column_of(&phrase, "p", instar_target_slot(parent, referenced->items[i])->name),
			phrase_column_of(&phrase, "t", stage.columns[i]->name));
	match_phrase_live(&phrase, parent, "p");
	phrase_put(&phrase, ") LIMIT 1");
	int rc = session_query(target, matches->rows ? &stage : NULL, &arena, &result, err);
	instar_arena_free(&target->scratch);
	instar_arena_free(&arena);
	return rc < 0 ? -1 : result.row_count > 0;
}

int instar_sql_scan(struct instar_target *target, const struct instar_target_table *table, struct instar_arena *arena,
	struct instar_found *found, struct instar_error *err)
{
	size_t width = table->column_count;
	struct instar_target_column *columns = INSTAR_NEW(arena, struct instar_target_column, width);
	struct phrase phrase = phrase_start(target);
	struct instar_sql_result result;

	for (size_t i = 0; i < width; i++) {
		columns[i] = table->columns[i];
		columns[i].source_type = columns[i].holds;
		phrase_put(&phrase, i ? ", " : "SELECT ");
		phrase_read(&phrase, &columns[i]);
	}
	phrase_subject(&phrase, " FROM ", table);
	int rc =
		target->dialect->query(target->connection, instar_buffer_text(&target->sql), NULL, arena, &result, err);
	instar_arena_free(&target->scratch);
	if (rc < 0)
		return -1;
	found->row_count = result.row_count;
	found->values = INSTAR_NEW(arena, struct instar_value, result.row_count * width);
	for (size_t i = 0; i < result.row_count * width; i++)
		found->values[i] = value_of_cell(arena, &columns[i % width], result.cells[i]);
	return 0;
}
