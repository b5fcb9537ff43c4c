/* history.c - record, in a table of changes, the deletion of the rows that a copy no longer found */
#include "private.h"

static void phrase_columns(
	const struct phrase *phrase, const struct instar_target_table *table, const struct instar_value *replacements)
{
	const char *separator = "";

	for (size_t i = 0; i < table->column_count; i++) {
		const struct instar_target_column *column = &table->columns[i];

		if (!instar_target_column_is_written(column))
			continue;
		phrase_put(phrase, separator);
		separator = ", ";
		if (replacements && replacements[i].state == INSTAR_PRESENT)
			phrase->dialect->literal(phrase->sql, &column->source_type,
				instar_arena_bytes(phrase->arena, replacements[i].data, replacements[i].length));
		else
			phrase_name(phrase, column->name);
	}
}

int instar_sql_record_losses(struct instar_target *target, const struct instar_losses *losses, struct instar_error *err)
{
	const struct instar_target_table *table = losses->table;
	const struct instar_target_column *position = instar_target_role(table, INSTAR_MARK_POSITION);
	const struct instar_target_column *op = instar_target_role(table, INSTAR_MARK_OP);
	struct phrase phrase = phrase_start(target);
	const char *position_name = phrase_column_of(&phrase, NULL, position->name);

	phrase_put(&phrase, "INSERT INTO ");
	phrase_table(&phrase, table);
	phrase_put(&phrase, " (");
	phrase_columns(&phrase, table, NULL);
	phrase_put(&phrase, ") SELECT ");
	phrase_columns(&phrase, table, losses->marks);
	phrase_put(&phrase, " FROM (SELECT t.*, row_number() OVER (PARTITION BY ");
	phrase_slots(&phrase, table, &losses->key);
	instar_buffer_printf(phrase.sql, " ORDER BY %s DESC) AS _instar_age FROM ", position_name);
	phrase_table(&phrase, table);
	instar_buffer_printf(phrase.sql, " AS t) AS latest WHERE _instar_age = 1 AND %s <> 'delete' AND %s < ",
		phrase_column_of(&phrase, NULL, op->name), position_name);
	phrase.dialect->literal(phrase.sql, &position->source_type, losses->since);
	target->has_written = true;
	int64_t added = session_run(target, NULL, err);
	instar_arena_free(&target->scratch);
	return added < 0 ? -1 : 0;
}
