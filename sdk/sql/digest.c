/* digest.c - hashes of the same columns in a stage and in its table, which the server works out */
#include "private.h"

/* A column that waits for a copy is to get the source's values in old rows too. */
bool digest_spares(const struct instar_comparison *comparison, const struct instar_target_column *column)
{
	return comparison->spares_late && column->late && !column->stale;
}

struct instar_stage digest_identity(
	struct instar_target *target, const struct instar_comparison *comparison, size_t most_rows)
{
	const struct instar_target_table *table = comparison->table;
	struct instar_stage stage = stage_start(target, most_rows, table->column_count + 1);

	if (comparison->by_key)
		stage_pick_key(&stage, table);
	for (size_t i = 0; !comparison->by_key && i < table->column_count; i++) {
		const struct instar_target_column *column = &table->columns[i];

		if (column->role == INSTAR_FOLLOWING && !digest_spares(comparison, column))
			stage_pick(&stage, column, i);
	}
	return stage;
}

void digest_phrase_stored(const struct phrase *phrase, const struct instar_stage *stage, size_t first, size_t count)
{
	struct instar_operand *operands = INSTAR_NEW(phrase->arena, struct instar_operand, count);

	for (size_t i = 0; i < count; i++) {
		operands[i].column = stage->columns[first + i];
		operands[i].expression = phrase_column_of(phrase, "t", operands[i].column->name);
	}
	phrase->dialect->digest(phrase->sql, operands, count);
}

void digest_phrase_staged(const struct phrase *phrase, const struct instar_stage *stage, size_t first, size_t count)
{
	struct instar_operand *operands = INSTAR_NEW(phrase->arena, struct instar_operand, count);
	struct instar_buffer value = { 0 };

	for (size_t i = 0; i < count; i++) {
		operands[i].column = stage->columns[first + i];
		instar_buffer_clear(&value);
		phrase->dialect->cast(
			&value, instar_arena_printf(phrase->arena, "s.c%zu", first + i), operands[i].column, true);
		operands[i].expression = instar_arena_bytes(phrase->arena, value.data, value.length);
	}
	instar_buffer_free(&value);
	phrase->dialect->digest(phrase->sql, operands, count);
}
