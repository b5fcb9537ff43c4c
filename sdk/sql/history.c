/* history.c - record, in a table of changes, the deletion of the rows that a copy no longer found */
#include "private.h"

/* The marks come from the stage, and the other values from the key's last change. */
static void phrase_values(const struct phrase *phrase, const struct instar_losses *losses,
	const struct instar_ids *written, struct instar_stage *stage)
{
	for (size_t i = 0; i < written->count; i++) {
		const struct instar_target_column *column = instar_target_slot(losses->table, written->items[i]);

		phrase_put(phrase, i ? ", " : "");
		if (column->role == INSTAR_FOLLOWING) {
			phrase_put(phrase, phrase_column_of(phrase, "latest", column->name));
			continue;
		}
		stage_pick(stage, column, (size_t)(column - losses->table->columns));
		stage_phrase_value(phrase, stage, stage->column_count - 1);
	}
}

static struct instar_ids written_slots(struct instar_arena *arena, const struct instar_target_table *table)
{
	struct instar_ids slots = { INSTAR_NEW(arena, uint32_t, table->column_count), 0 };

	for (size_t i = 0; i < table->column_count; i++) {
		if (instar_target_column_is_written(&table->columns[i]))
			slots.items[slots.count++] = table->columns[i].slot;
	}
	return slots;
}

int instar_sql_record_losses(struct instar_target *target, const struct instar_losses *losses, struct instar_error *err)
{
	const struct instar_target_table *table = losses->table;
	const struct instar_target_column *position = instar_target_role(table, INSTAR_MARK_POSITION);
	const struct instar_target_column *op = instar_target_role(table, INSTAR_MARK_OP);
	struct instar_ids written = written_slots(&target->scratch, table);
	struct instar_stage stage = stage_start(target, 1, written.count);
	struct phrase phrase = phrase_start(target);
	const char *position_name = phrase_column_of(&phrase, NULL, position->name);

	stage.rows[stage.row_count++] = losses->marks;
	phrase_put(&phrase, "INSERT INTO ");
	phrase_table(&phrase, table);
	phrase_put(&phrase, " (");
	phrase_slots(&phrase, table, &written);
	phrase_put(&phrase, ") SELECT ");
	phrase_values(&phrase, losses, &written, &stage);
	stage_phrase_from(&phrase, &stage);
	phrase_put(&phrase, ", (SELECT t.*, row_number() OVER (PARTITION BY ");
	phrase_slots(&phrase, table, &losses->key);
	instar_buffer_printf(phrase.sql, " ORDER BY %s DESC) AS _instar_age FROM ", position_name);
	phrase_table(&phrase, table);
	instar_buffer_printf(phrase.sql, " AS t) AS latest WHERE _instar_age = 1 AND %s <> 'delete' AND %s < ",
		phrase_column_of(&phrase, NULL, op->name), position_name);
	phrase.dialect->literal(phrase.sql, &position->source_type, losses->since);
	target->has_written = true;
	int64_t added = session_run(target, &stage, err);
	instar_arena_free(&target->scratch);
	return added < 0 ? -1 : 0;
}
