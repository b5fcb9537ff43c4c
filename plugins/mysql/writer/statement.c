/* statement.c - the steps of a plan that MySQL and MariaDB spell in their own way */
#include "writer/writer.h"

#include <string.h>

static void put_table(struct instar_buffer *sql, const char *before, const struct instar_target_table *table)
{
	instar_buffer_put(sql, before);
	server_put_name(sql, table->namespace, table->name);
}

void statement_put_column(struct instar_buffer *sql, const struct instar_target_column *column)
{
	struct instar_arena arena = { 0 };
	struct column_type type = target_type_of(&arena, column);

	server_put_name(sql, NULL, column->name);
	instar_buffer_printf(
		sql, " %s %s", column->type, instar_target_column_refuses_null(column) ? "NOT NULL" : "NULL");
	literal_put_default(sql, &type, column);
	instar_arena_free(&arena);
}

static void put_parts(struct instar_buffer *sql, const struct instar_target_table *table,
	const struct instar_ids *slots, const uint32_t *prefixes)
{
	for (size_t i = 0; i < slots->count; i++) {
		instar_buffer_put(sql, i ? ", " : " (");
		server_put_name(sql, NULL, instar_target_slot(table, slots->items[i])->name);
		if (prefixes && prefixes[i])
			instar_buffer_printf(sql, "(%u)", prefixes[i]);
	}
	instar_buffer_char(sql, ')');
}

/* Rows are found by whole values. Two keys that differ only beyond a prefix are a conflict, and never one row. */
void statement_put_key(struct instar_buffer *sql, const struct instar_target_table *table)
{
	struct instar_arena arena = { 0 };

	instar_buffer_put(sql, "PRIMARY KEY");
	put_parts(sql, table, &table->key, sizes_of_prefixes(&arena, table, &table->key));
	instar_arena_free(&arena);
}

static void create_table(struct instar_buffer *sql, const struct instar_target_table *table)
{
	put_table(sql, "CREATE TABLE ", table);
	for (size_t i = 0; i < table->column_count; i++) {
		instar_buffer_put(sql, i ? ", " : " (");
		statement_put_column(sql, &table->columns[i]);
	}
	if (!table->column_count)
		instar_buffer_put(sql, " (" FILLER_COLUMN " tinyint");
	if (table->key.count) {
		instar_buffer_put(sql, ", ");
		statement_put_key(sql, table);
	}
	instar_buffer_put(sql, ") ENGINE = InnoDB ROW_FORMAT = DYNAMIC");
}

/* Both sides are fitted, so that the reverse step gives a column its type back. */
static void reshape_table(struct instar_buffer *sql, const struct instar_step *step)
{
	struct instar_arena arena = { 0 };
	struct instar_target_table from = sizes_fit_discarded(&arena, step->table);
	struct instar_target_table into = sizes_fit_discarded(&arena, step->into);

	reshape_put(sql, &from, &into);
	instar_arena_free(&arena);
}

static void start_index(struct instar_buffer *sql, const char *kind, const struct instar_step *step)
{
	instar_buffer_printf(sql, "CREATE %sINDEX ", kind);
	server_put_name(sql, NULL, step->index->name);
	put_table(sql, " ON ", step->table);
}

/* A part that starts with a parenthesis is code from the table's owner. */
static bool has_expression(const char *parts)
{
	bool is_quoted = false;
	char previous = '\0';

	for (; *parts; parts++) {
		is_quoted ^= *parts == '`';
		if (!is_quoted && *parts == '(' && (previous == '(' || previous == ','))
			return true;
		if (*parts != ' ')
			previous = *parts;
	}
	return false;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static void create_native_index(struct instar_buffer *sql, const struct instar_step *step)
{
	const struct instar_index *shape = &step->index->shape;
	const char *parts = strchr(shape->native, '(');
	const char *kind = shape->unique ? "UNIQUE " : "";

	if (!parts || !shape->columns.count || has_expression(parts))
		return;
	if (starts_with(shape->native, "FULLTEXT "))
		kind = "FULLTEXT ";
	if (starts_with(shape->native, "SPATIAL ")) {
		if (!instar_target_column_refuses_null(instar_target_slot(step->table, shape->columns.items[0])))
			return;
		kind = "SPATIAL ";
	}
	start_index(sql, kind, step);
	instar_buffer_printf(sql, " %s", parts);
}

/* On prefixes it is not unique, since it would refuse rows that the source has. */
static void create_index(struct instar_buffer *sql, const struct instar_step *step)
{
	const struct instar_index *shape = &step->index->shape;
	struct instar_arena arena = { 0 };
	const uint32_t *prefixes = sizes_of_prefixes(&arena, step->table, &shape->columns);
	bool is_unique = shape->unique;

	for (size_t i = 0; prefixes && i < shape->columns.count; i++)
		is_unique &= !prefixes[i];
	if (prefixes) {
		start_index(sql, is_unique ? "UNIQUE " : "", step);
		put_parts(sql, step->table, &shape->columns, prefixes);
	}
	instar_arena_free(&arena);
}

bool statement_put(struct instar_buffer *sql, const struct instar_step *step)
{
	switch (step->kind) {
	case INSTAR_CREATE_TABLE:
		create_table(sql, step->table);
		return true;
	case INSTAR_RENAME_TABLE:
		put_table(sql, "RENAME TABLE ", step->table);
		put_table(sql, " TO ", step->into);
		return true;
	case INSTAR_RESHAPE_TABLE:
		reshape_table(sql, step);
		return true;
	case INSTAR_DROP_INDEX:
		instar_buffer_put(sql, "DROP INDEX ");
		server_put_name(sql, NULL, step->index->name);
		put_table(sql, " ON ", step->table);
		return true;
	case INSTAR_CREATE_INDEX:
		if (step->index->shape.native)
			create_native_index(sql, step);
		else
			create_index(sql, step);
		return true;
	default:
		return false;
	}
}
