/* labels.c - the labels of ENUM and SET that a table's definition does not show
 *
 * The servers describe tables in utf8mb3, so an emoji in a label looks like a question mark. Row events hold only
 * numbers. The one way to the true labels is to store those numbers in a column of the same type. */
#include "values/labels.h"

#include "column_type.h"

#include <string.h>

#define SCRATCH_TABLE "_instar_labels"

static int find_doubtful(struct server *server, const char *database, const char *table, struct instar_arena *arena,
	struct server_rows *columns, struct instar_error *err)
{
	struct instar_buffer sql = { 0 };

	instar_buffer_put(&sql,
		"SELECT COLUMN_NAME, COLUMN_TYPE FROM information_schema.COLUMNS"
		" JOIN information_schema.CHARACTER_SETS USING (CHARACTER_SET_NAME)"
		" WHERE DATA_TYPE IN ('enum', 'set') AND COLUMN_TYPE LIKE '%?%' AND MAXLEN > 3 AND TABLE_SCHEMA = ");
	server_put_text(&sql, database, strlen(database));
	instar_buffer_put(&sql, " AND TABLE_NAME = ");
	server_put_text(&sql, table, strlen(table));
	int rc = server_query(server, instar_buffer_text(&sql), arena, columns, err);

	instar_buffer_free(&sql);
	return rc;
}

static int read_labels(struct server *server, const struct shown_column *column, const struct column_type *type,
	struct instar_arena *arena, struct server_rows *labels, struct instar_error *err)
{
	struct instar_buffer sql = { 0 };
	int rc = -1;

	server_put_name(&sql, column->database, SCRATCH_TABLE);
	const char *scratch = instar_arena_bytes(arena, sql.data, sql.length);

	instar_buffer_clear(&sql);
	instar_buffer_printf(&sql, "CREATE TEMPORARY TABLE %s (n int AUTO_INCREMENT PRIMARY KEY) SELECT ", scratch);
	instar_buffer_quote(&sql, '`', column->name);
	instar_buffer_put(&sql, " AS label FROM ");
	server_put_name(&sql, column->database, column->table);
	instar_buffer_put(&sql, " LIMIT 0");
	if (server_execute(server, instar_buffer_text(&sql), err) < 0)
		goto cleanup;

	instar_buffer_clear(&sql);
	instar_buffer_printf(&sql, "INSERT INTO %s (label) VALUES ", scratch);
	for (size_t i = 0; i < type->labels.count; i++)
		instar_buffer_printf(&sql, type->code == TYPE_SET ? "%s(1 << %zu)" : "%s(1 + %zu)", i ? ", " : "", i);
	const char *query =
		instar_arena_printf(arena, "SELECT CONVERT(label USING utf8mb4) FROM %s ORDER BY n", scratch);

	if (server_execute(server, instar_buffer_text(&sql), err) == 0 &&
		server_query(server, query, arena, labels, err) == 0)
		rc = server_execute(server, instar_arena_printf(arena, "DROP TEMPORARY TABLE %s", scratch), err);
cleanup:
	instar_buffer_free(&sql);
	return rc;
}

/* A column's line starts with its name and its type. */
static const char *line_start(struct instar_arena *arena, const char *name, const char *type)
{
	struct instar_buffer line = { 0 };

	instar_buffer_put(&line, "\n  ");
	instar_buffer_quote(&line, '`', name);
	const char *start = instar_arena_printf(arena, "%s %s", instar_buffer_text(&line), type);

	instar_buffer_free(&line);
	return start;
}

static const char *type_with_labels(struct instar_arena *arena, enum type_code code, const struct server_rows *labels)
{
	struct instar_buffer sql = { 0 };

	instar_buffer_put(&sql, code == TYPE_SET ? "set(" : "enum(");
	for (size_t i = 0; i < labels->row_count; i++) {
		server_put_text(&sql, labels->cells[i].data, labels->cells[i].length);
		instar_buffer_char(&sql, i + 1 < labels->row_count ? ',' : ')');
	}
	const char *type = instar_arena_bytes(arena, sql.data, sql.length);

	instar_buffer_free(&sql);
	return type;
}

int labels_restore_type(
	struct server *server, struct shown_column *column, struct instar_arena *arena, struct instar_error *err)
{
	struct column_type type;
	struct server_rows labels;

	if (!strchr(column->type, '?') || !column_type_parse(arena, column->type, &type) || !type.labels.count)
		return 0;
	if (read_labels(server, column, &type, arena, &labels, err) < 0)
		return instar_hint(err,
			"A question mark in a label may stand for an emoji. To find out, instar needs the "
			"privilege CREATE TEMPORARY TABLES on the database.");
	column->type = type_with_labels(arena, type.code, &labels);
	return 0;
}

static int restore_column(struct server *server, struct shown_column *column, struct instar_arena *arena,
	const char **definition, struct instar_error *err)
{
	const char *shown = line_start(arena, column->name, column->type);
	const char *place = strstr(*definition, shown);

	if (!place)
		return instar_fail(err, INSTAR_RETRY, "its definition has changed meanwhile");
	if (labels_restore_type(server, column, arena, err) < 0)
		return -1;
	*definition = instar_arena_printf(arena, "%.*s%s%s", (int)(place - *definition), *definition,
		line_start(arena, column->name, column->type), place + strlen(shown));
	return 0;
}

int labels_restore(struct server *server, const char *database, const char *table, struct instar_arena *arena,
	const char **definition, struct instar_error *err)
{
	struct server_rows columns;

	if (!strchr(*definition, '?'))
		return 0;
	if (find_doubtful(server, database, table, arena, &columns, err) < 0)
		return -1;
	for (size_t i = 0; i < columns.row_count; i++) {
		struct shown_column column = { database, table, server_cell(&columns, i, 0),
			server_cell(&columns, i, 1) };

		if (restore_column(server, &column, arena, definition, err) < 0)
			return instar_context(err, "cannot read the labels of %s.%s.%s", database, table, column.name);
	}
	return 0;
}
