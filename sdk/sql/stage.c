/* stage.c - rows as a relation that statements read */
#include "private.h"

#include <stdio.h>

enum {
	FEWEST_LOADED_VALUES = 500 /* worth the round trips of the bulk path, where others can be queued */
};

const struct instar_target_column stage_counter = {
	.type = "bigint",
	.holds = { .kind = INSTAR_INT, .size = 64 },
	.source_type = { .kind = INSTAR_INT, .size = 64 },
};

struct instar_stage stage_start(struct instar_target *target, size_t most_rows, size_t most_columns)
{
	return (struct instar_stage){
		.rows = INSTAR_NEW(&target->scratch, const struct instar_value *, most_rows),
		.picks = INSTAR_NEW(&target->scratch, size_t, most_columns),
		.columns = INSTAR_NEW(&target->scratch, const struct instar_target_column *, most_columns),
	};
}

void stage_pick(struct instar_stage *stage, const struct instar_target_column *column, size_t position)
{
	stage->picks[stage->column_count] = position;
	stage->columns[stage->column_count++] = column;
}

void stage_pick_key(struct instar_stage *stage, const struct instar_target_table *table)
{
	for (size_t i = 0; i < table->key.count; i++) {
		const struct instar_target_column *column = instar_target_slot(table, table->key.items[i]);

		stage_pick(stage, column, (size_t)(column - table->columns));
	}
}

void stage_pick_written(
	struct instar_stage *stage, const struct instar_target_table *table, const struct instar_value *image)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (instar_target_column_is_written(&table->columns[i]) &&
			(!image || image[i].state != INSTAR_UNCHANGED))
			stage_pick(stage, &table->columns[i], i);
	}
}

void stage_phrase_value(const struct phrase *phrase, const struct instar_stage *stage, size_t index)
{
	char name[32];

	snprintf(name, sizeof(name), "s.c%zu", index);
	phrase->dialect->cast(phrase->sql, name, stage->columns[index], false);
}

void stage_phrase_key(const struct phrase *phrase, const struct instar_stage *stage, size_t first, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct instar_target_column *column = stage->columns[first + i];
		const char *name = phrase_column_of(phrase, "t", column->name);

		instar_buffer_printf(phrase->sql, "%s%s = ", i ? " AND " : "", name);
		stage_phrase_value(phrase, stage, first + i);
		if (phrase->dialect->tell_keys_apart)
			phrase->dialect->tell_keys_apart(
				phrase->sql, name, instar_arena_printf(phrase->arena, "s.c%zu", first + i), column);
	}
}

static bool is_staged(const struct instar_stage *stage, size_t first, const struct instar_target_column *column)
{
	for (size_t i = first; i < stage->column_count; i++) {
		if (stage->columns[i] == column)
			return true;
	}
	return false;
}

void stage_phrase_set(const struct phrase *phrase, const struct instar_target_table *table,
	const struct instar_stage *stage, size_t first)
{
	phrase_put(phrase, " SET ");
	for (size_t i = 0; phrase->dialect->stamps_updates && i < table->column_count; i++) {
		const struct instar_target_column *column = &table->columns[i];
		enum instar_kind kind = column->source_type.kind;

		if (column->role != INSTAR_FOLLOWING || (kind != INSTAR_TIMESTAMP && kind != INSTAR_TIMESTAMPTZ) ||
			instar_ids_contain(&table->key, column->slot) || is_staged(stage, first, column))
			continue;
		const char *name = phrase_column_of(phrase, "t", column->name);
		instar_buffer_printf(phrase->sql, "%s = %s, ", name, name);
	}
}

void stage_phrase_from(const struct phrase *phrase, const struct instar_stage *stage)
{
	phrase_put(phrase, " FROM ");
	phrase->dialect->stage(phrase->sql, stage->column_count);
}

void stage_phrase_subject(
	const struct phrase *phrase, const struct instar_target_table *table, const struct instar_stage *stage)
{
	if (phrase->dialect->join) {
		phrase->dialect->stage(phrase->sql, stage->column_count);
		phrase_put(phrase, phrase->dialect->join);
	}
	phrase_table(phrase, table);
	phrase_put(phrase, " AS t");
}

static void phrase_into(
	const struct phrase *phrase, const struct instar_target_table *table, const struct instar_stage *stage)
{
	phrase_table(phrase, table);
	for (size_t i = 0; i < stage->column_count; i++) {
		phrase_put(phrase, i ? ", " : " (");
		phrase_name(phrase, stage->columns[i]->name);
	}
	phrase_put(phrase, stage->column_count ? ")" : "");
}

void stage_phrase_insert(
	const struct phrase *phrase, const struct instar_target_table *table, const struct instar_stage *stage)
{
	phrase_put(phrase, "INSERT INTO ");
	phrase_into(phrase, table, stage);
	phrase_put(phrase, phrase->dialect->insert_option ? phrase->dialect->insert_option : "");
	phrase_put(phrase, stage->column_count ? " SELECT " : " SELECT NULL");
	for (size_t i = 0; i < stage->column_count; i++) {
		phrase_put(phrase, i ? ", " : "");
		stage_phrase_value(phrase, stage, i);
	}
	stage_phrase_from(phrase, stage);
}

void stage_phrase_is_missing(
	const struct phrase *phrase, const struct instar_target_table *table, const struct instar_stage *stage)
{
	phrase_put(phrase, " WHERE NOT EXISTS (SELECT 1 FROM ");
	phrase_table(phrase, table);
	phrase_put(phrase, " AS t WHERE ");
	stage_phrase_key(phrase, stage, 0, table->key.count);
	phrase_put(phrase, ")");
}

void stage_phrase_any_missing(
	const struct phrase *phrase, const struct instar_target_table *table, const struct instar_stage *stage)
{
	phrase_put(phrase, "SELECT 1");
	stage_phrase_from(phrase, stage);
	stage_phrase_is_missing(phrase, table, stage);
	phrase_put(phrase, " LIMIT 1");
}

bool stage_is_worth_loading(const struct instar_target *target, const struct instar_stage *stage)
{
	bool is_small = stage->column_count && stage->row_count * stage->column_count < FEWEST_LOADED_VALUES;

	return target->dialect->load && !(is_small && queue_is_open(target));
}

int stage_insert(struct instar_target *target, const struct instar_target_table *table,
	const struct instar_stage *stage, struct instar_error *err)
{
	struct expectation expectation = { table->id, table->name, stage->row_count, .inserts = true };
	struct phrase phrase = phrase_start(target);

	if (!stage->row_count)
		return 0;
	if (!stage_is_worth_loading(target, stage)) {
		stage_phrase_insert(&phrase, table, stage);
		return queue_run(target, stage, expectation, err);
	}
	phrase_into(&phrase, table, stage);
	if (session_begin(target, err) < 0)
		return -1;
	return queue_check(&expectation,
		target->dialect->load(target->connection, instar_buffer_text(phrase.sql), stage, err), err);
}
