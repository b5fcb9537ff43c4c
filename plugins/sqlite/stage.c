/* stage.c - the engine's stage as a virtual table, read in place
 *
 * A virtual table has a fixed number of columns, so there is one for each width in use. */
#include "sqlite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STAGE_PREFIX "_instar_stage_"

struct stage_table {
	sqlite3_vtab base;
	struct instar_sql_connection *connection;
};

struct stage_cursor {
	sqlite3_vtab_cursor base;
	struct instar_sql_connection *connection;
	size_t row;
};

static int connect_table(
	sqlite3 *db, void *connection, int count, const char *const *words, sqlite3_vtab **result, char **message)
{
	unsigned long width = strtoul(words[0] + strlen(STAGE_PREFIX), NULL, 10);
	struct instar_buffer sql = { 0 };

	(void)count;
	(void)message;
	instar_buffer_put(&sql, "CREATE TABLE stage (c0");
	for (unsigned long i = 1; i < width; i++)
		instar_buffer_printf(&sql, ", c%lu", i);
	instar_buffer_put(&sql, ")");
	int code = sqlite3_declare_vtab(db, instar_buffer_text(&sql));
	instar_buffer_free(&sql);
	if (code != SQLITE_OK)
		return code;

	struct stage_table *table = instar_zalloc(sizeof(*table));
	table->connection = connection;
	*result = &table->base;
	return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

/* A scan is priced so that the planner makes only one, as the outer loop. */
static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *info)
{
	(void)table;
	info->estimatedCost = 1e12;
	info->estimatedRows = 1000;
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
	struct stage_cursor *cursor = instar_zalloc(sizeof(*cursor));

	cursor->connection = ((struct stage_table *)table)->connection;
	*result = &cursor->base;
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	free(cursor);
	return SQLITE_OK;
}

static int rewind_cursor(
	sqlite3_vtab_cursor *cursor, int plan, const char *plan_text, int count, sqlite3_value **values)
{
	(void)plan;
	(void)plan_text;
	(void)count;
	(void)values;
	((struct stage_cursor *)cursor)->row = 0;
	return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *cursor)
{
	((struct stage_cursor *)cursor)->row++;
	return SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *base)
{
	const struct stage_cursor *cursor = (struct stage_cursor *)base;

	return !cursor->connection->stage || cursor->row >= cursor->connection->stage->row_count;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
	const struct stage_cursor *cursor = (struct stage_cursor *)base;
	const struct instar_stage *stage = cursor->connection->stage;

	if ((size_t)column < stage->column_count)
		sqlite_give_value(context, &cursor->connection->value, &stage->columns[column]->source_type,
			&stage->rows[cursor->row][stage->picks[column]]);
	return SQLITE_OK;
}

static int give_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
	*id = (sqlite3_int64)((struct stage_cursor *)cursor)->row;
	return SQLITE_OK;
}

/* With no xCreate it exists under the module's name, and in no schema. */
static const sqlite3_module stage_module = {
	.xConnect = connect_table,
	.xBestIndex = plan_scan,
	.xDisconnect = disconnect_table,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = rewind_cursor,
	.xNext = advance,
	.xEof = at_end,
	.xColumn = give_column,
	.xRowid = give_row_id,
};

void sqlite_stage_phrase(struct instar_buffer *sql, size_t column_count)
{
	instar_buffer_printf(sql, STAGE_PREFIX "%zu AS s", column_count);
}

int sqlite_stage_offer(
	struct instar_sql_connection *connection, const struct instar_stage *stage, struct instar_error *err)
{
	char name[64];

	connection->stage = stage;
	if (instar_map_put(&connection->stage_widths, stage->column_count, connection))
		return 0;
	snprintf(name, sizeof(name), STAGE_PREFIX "%zu", stage->column_count);
	return sqlite3_create_module(connection->db, name, &stage_module, connection) == SQLITE_OK
		? 0
		: sqlite_fail(connection, err);
}
