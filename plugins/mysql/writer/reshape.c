/* reshape.c - the one ALTER TABLE that takes a table from one shape to another */
#include "writer/writer.h"

struct alteration {
	struct instar_buffer *sql;
	const struct instar_target_table *from;
	const struct instar_target_table *into;
	bool has_clause;
};

static void start_clause(struct alteration *alteration, const char *words, const char *name)
{
	if (!alteration->has_clause) {
		instar_buffer_put(alteration->sql, "ALTER TABLE ");
		server_put_name(alteration->sql, alteration->from->namespace, alteration->from->name);
	}
	instar_buffer_printf(alteration->sql, "%s %s", alteration->has_clause ? "," : "", words);
	if (name)
		server_put_name(alteration->sql, NULL, name);
	alteration->has_clause = true;
}

/* A column's new type may call for other prefixes. */
static bool changes_key(const struct instar_target_table *from, const struct instar_target_table *into)
{
	if (!instar_ids_equal(&from->key, &into->key))
		return true;
	for (size_t i = 0; i < into->key.count; i++) {
		const struct instar_target_column *old = instar_target_slot(from, into->key.items[i]);

		if (!old || !instar_same(old->type, instar_target_slot(into, old->slot)->type))
			return true;
	}
	return false;
}

static bool is_redefined(const struct instar_target_column *old, const struct instar_target_column *column)
{
	return !instar_same(old->type, column->type) || !instar_default_equal(&old->preset, &column->preset) ||
		instar_target_column_refuses_null(old) != instar_target_column_refuses_null(column);
}

static void put_column(struct alteration *alteration, const struct instar_target_column *column, bool is_placed)
{
	const struct instar_target_column *old = instar_target_slot(alteration->from, column->slot);
	struct instar_buffer *sql = alteration->sql;

	if (old && !is_placed && !is_redefined(old, column)) {
		if (instar_same(old->name, column->name))
			return;
		start_clause(alteration, "RENAME COLUMN ", old->name);
		instar_buffer_put(sql, " TO ");
		server_put_name(sql, NULL, column->name);
		return;
	}
	start_clause(alteration, old ? "CHANGE COLUMN " : "ADD COLUMN", old ? old->name : NULL);
	instar_buffer_char(sql, ' ');
	statement_put_column(sql, column);
	if (is_placed && column == alteration->into->columns) {
		instar_buffer_put(sql, " FIRST");
	} else if (is_placed) {
		instar_buffer_put(sql, " AFTER ");
		server_put_name(sql, NULL, column[-1].name);
	}
}

/* From the left, a column is placed unless it is the first of the old ones that are left, or none is left. */
static void put_columns(struct alteration *alteration)
{
	const struct instar_target_table *from = alteration->from;
	const struct instar_target_table *into = alteration->into;
	size_t next = 0;

	for (size_t i = 0; i < into->column_count; i++) {
		const struct instar_target_column *due = NULL;

		while (next < from->column_count) {
			due = instar_target_slot(into, from->columns[next].slot);
			if (due && due >= &into->columns[i])
				break;
			due = NULL;
			next++;
		}
		put_column(alteration, &into->columns[i], due && due != &into->columns[i]);
	}
}

void reshape_put(
	struct instar_buffer *sql, const struct instar_target_table *from, const struct instar_target_table *into)
{
	struct alteration alteration = { sql, from, into, false };
	bool has_new_key = changes_key(from, into);

	if (has_new_key && from->key_name)
		start_clause(&alteration, "DROP PRIMARY KEY", NULL);
	for (size_t i = 0; i < from->column_count; i++) {
		if (!instar_target_slot(into, from->columns[i].slot))
			start_clause(&alteration, "DROP COLUMN ", from->columns[i].name);
	}
	if (!from->column_count && into->column_count)
		start_clause(&alteration, "DROP COLUMN " FILLER_COLUMN, NULL);
	if (from->column_count && !into->column_count)
		start_clause(&alteration, "ADD COLUMN " FILLER_COLUMN " tinyint", NULL);
	put_columns(&alteration);
	if (has_new_key && into->key.count) {
		start_clause(&alteration, "ADD ", NULL);
		statement_put_key(sql, into);
	}
}
