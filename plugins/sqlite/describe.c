/* describe.c - what an SQLite table looks like now */
#include "sqlite.h"

#include <stdlib.h>
#include <string.h>

static int query_about(struct instar_sql_connection *connection, struct instar_arena *arena, const char *before,
	const char *name, const char *after, struct instar_sql_result *result, struct instar_error *err)
{
	struct instar_buffer sql = { 0 };

	instar_buffer_put(&sql, before);
	instar_buffer_quote(&sql, '\'', name);
	instar_buffer_put(&sql, after);
	int rc = sqlite_query(connection, instar_buffer_text(&sql), NULL, arena, result, err);
	instar_buffer_free(&sql);
	return rc;
}

/* So that a column which somebody else added keeps its default through a rebuild. */
static struct instar_default default_of(struct instar_arena *arena, const char *expression)
{
	if (!expression)
		return (struct instar_default){ 0 };
	if (sqlite3_stricmp(expression, "CURRENT_TIMESTAMP") == 0)
		return (struct instar_default){ INSTAR_DEFAULT_NOW, NULL };
	if (strspn(expression, "-+.0123456789") == strlen(expression))
		return (struct instar_default){ INSTAR_DEFAULT_VALUE, expression };
	if (expression[0] != '\'')
		return (struct instar_default){ 0 };
	return (struct instar_default){ INSTAR_DEFAULT_VALUE, instar_unquote(arena, expression) };
}

int sqlite_describe(struct instar_sql_connection *connection, struct instar_arena *arena, const char *namespace,
	const char *name, struct instar_target_table **described, struct instar_error *err)
{
	enum {
		NAME,
		TYPE,
		NOT_NULL,
		KEY_POSITION,
		DEFAULT
	};
	struct instar_sql_result columns;
	struct instar_sql_result unique;

	(void)namespace;
	*described = NULL;
	if (query_about(connection, arena, "SELECT name, type, \"notnull\", pk, dflt_value FROM pragma_table_info(",
		    name, ") ORDER BY cid", &columns, err) < 0 ||
		query_about(connection, arena, "SELECT 1 FROM pragma_index_list(", name,
			") WHERE \"unique\" AND origin <> 'pk'", &unique, err) < 0)
		return -1;
	if (!columns.row_count)
		return 0;

	struct instar_target_table *table = INSTAR_NEW(arena, struct instar_target_table, 1);
	table->columns = INSTAR_NEW(arena, struct instar_target_column, columns.row_count);
	table->key.items = INSTAR_NEW(arena, uint32_t, columns.row_count);
	table->has_unique_index = unique.row_count > 0;
	for (size_t i = 0; i < columns.row_count; i++) {
		const char **cells = columns.cells + i * columns.column_count;
		unsigned long key_position = strtoul(cells[KEY_POSITION], NULL, 10);

		if (instar_same(cells[NAME], "_instar_filler"))
			continue;
		table->columns[table->column_count++] = (struct instar_target_column){
			.slot = (uint32_t)i + 1,
			.name = cells[NAME],
			.type = cells[TYPE],
			.holds = sqlite_type_of(cells[TYPE]),
			.not_null = cells[NOT_NULL][0] == '1',
			.preset = default_of(arena, cells[DEFAULT]),
		};
		if (key_position) {
			table->key.items[key_position - 1] = (uint32_t)i + 1;
			table->key.count++;
		}
	}
	*described = table;
	return 0;
}

int sqlite_attachments(struct instar_sql_connection *connection, struct instar_arena *arena, const char *name,
	struct instar_sql_result *statements, struct instar_error *err)
{
	return query_about(connection, arena,
		"SELECT sql FROM sqlite_schema WHERE type IN ('index', 'trigger') AND sql IS NOT NULL AND tbl_name = ",
		name, " COLLATE NOCASE", statements, err);
}
