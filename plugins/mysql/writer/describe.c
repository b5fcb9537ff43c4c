/* describe.c - what a table on the target looks like now */
#include "writer/writer.h"

#include "values/labels.h"
#include "writer/counters.h"

#include <mysqld_error.h>
#include <string.h>

enum {
	COLUMN_NAME = 0,
	COLUMN_TYPE = 1,
	COLUMN_COLLATION = 2,
	COLUMN_NULLABLE = 3,
};

enum {
	INDEX_NON_UNIQUE = 1,
	INDEX_NAME = 2,
	INDEX_COLUMN = 4,
};

static int show(struct instar_sql_connection *connection, struct instar_arena *arena, const char *what,
	const char *namespace, const char *name, struct server_rows *rows, struct instar_error *err)
{
	instar_buffer_clear(&connection->sql);
	instar_buffer_put(&connection->sql, what);
	server_put_name(&connection->sql, namespace, name);
	return server_query(&connection->server, instar_buffer_text(&connection->sql), arena, rows, err);
}

static const char *text_at(const struct server_rows *rows, size_t row, size_t column)
{
	const char *cell = server_cell(rows, row, column);

	return cell ? cell : "";
}

/* A step may add that index first, and must not count as done for that. */
static const char *without_counter_index(struct instar_arena *arena, const char *definition)
{
	const char *line = strstr(definition, ",\n  KEY `" COUNTER_INDEX "` (");
	const char *end = line ? strchr(line + strlen(",\n"), '\n') : NULL;

	if (!end)
		return definition;
	return instar_arena_printf(arena, "%.*s%s", (int)(line - definition), definition, end - (end[-1] == ','));
}

int target_definition(struct instar_sql_connection *connection, struct instar_arena *arena, const char *namespace,
	const char *name, const char **text, struct instar_error *err)
{
	static const char counter[] = " AUTO_INCREMENT=";
	struct server_rows rows;
	struct instar_error failure; /* `err` may hold the one that the caller is undoing a plan for */

	*text = "";
	if (show(connection, arena, "SHOW CREATE TABLE ", namespace, name, &rows, &failure) < 0) {
		unsigned int code = mysql_errno(connection->server.mysql);

		if (code == ER_NO_SUCH_TABLE || code == ER_BAD_DB_ERROR)
			return 0;
		*err = failure;
		return target_explain(connection, err);
	}
	*text = without_counter_index(arena, text_at(&rows, 0, 1));
	/* Rows change the counter, and none of our DDL changes what follows it. */
	const char *options = strstr(*text, "\n) ENGINE=");
	const char *end = options ? strstr(options, counter) : NULL;
	if (end)
		*text = instar_arena_bytes(arena, *text, (size_t)(end - *text));
	return 0;
}

static struct instar_target_column column_at(
	struct instar_arena *arena, const struct flavor *flavor, const struct server_rows *rows, size_t row)
{
	const char *collation = server_cell(rows, row, COLUMN_COLLATION);
	struct instar_target_column column = {
		.slot = (uint32_t)row + 1,
		.name = text_at(rows, row, COLUMN_NAME),
		.type = text_at(rows, row, COLUMN_TYPE),
		.holds.kind = INSTAR_OTHER,
		.not_null = instar_same(text_at(rows, row, COLUMN_NULLABLE), "NO"),
	};
	struct column_type type;

	if (!column_type_parse(arena,
		    collation ? instar_arena_printf(arena, "%s COLLATE %s", column.type, collation) : column.type,
		    &type))
		return column;
	column.holds = target_type_settled(arena, flavor, type);
	column.type = column.holds.native;
	/* Another engine may have a type of that name which holds more. */
	column.holds.native = NULL;
	return column;
}

static void read_indexes(struct instar_arena *arena, const struct server_rows *rows, struct instar_target_table *table)
{
	table->key.items = INSTAR_NEW(arena, uint32_t, rows->row_count);
	for (size_t row = 0; row < rows->row_count; row++) {
		if (!instar_same(text_at(rows, row, INDEX_NAME), "PRIMARY")) {
			table->has_unique_index |= instar_same(text_at(rows, row, INDEX_NON_UNIQUE), "0");
			continue;
		}
		table->key_name = "PRIMARY";
		for (size_t i = 0; i < table->column_count; i++) {
			if (instar_same(table->columns[i].name, text_at(rows, row, INDEX_COLUMN))) {
				table->key.items[table->key.count++] = table->columns[i].slot;
				break;
			}
		}
	}
}

static int restore_labels(struct instar_sql_connection *connection, struct instar_arena *arena, const char *namespace,
	const char *name, struct server_rows *columns, struct instar_error *err)
{
	for (size_t row = 0; row < columns->row_count && columns->column_count > COLUMN_TYPE; row++) {
		struct shown_column column = { namespace, name, text_at(columns, row, COLUMN_NAME),
			text_at(columns, row, COLUMN_TYPE) };

		if (labels_restore_type(&connection->server, &column, arena, err) < 0)
			return -1;
		columns->cells[row * columns->column_count + COLUMN_TYPE] = instar_value_of(column.type);
	}
	return 0;
}

/* With any other engine, rows would not commit with the checkpoint. */
static int check_engine(const char *name, const char *definition, struct instar_error *err)
{
	if (strstr(definition, "\n) ENGINE=InnoDB"))
		return 0;
	instar_fail(err, INSTAR_HALT, "\"%s\" on the target is not an InnoDB table", name);
	return instar_hint(err, "Drop it, or convert it with ALTER TABLE ... ENGINE = InnoDB.");
}

int target_describe(struct instar_sql_connection *connection, struct instar_arena *arena, const char *namespace,
	const char *name, struct instar_target_table **described, struct instar_error *err)
{
	struct server_rows columns;
	struct server_rows indexes;
	const char *definition;

	*described = NULL;
	if (target_definition(connection, arena, namespace, name, &definition, err) < 0)
		return -1;
	if (!definition[0])
		return 0;
	if (check_engine(name, definition, err) < 0 ||
		show(connection, arena, "SHOW FULL COLUMNS FROM ", namespace, name, &columns, err) < 0 ||
		restore_labels(connection, arena, namespace, name, &columns, err) < 0 ||
		show(connection, arena, "SHOW INDEX FROM ", namespace, name, &indexes, err) < 0)
		return -1;

	struct instar_target_table *table = INSTAR_NEW(arena, struct instar_target_table, 1);
	table->columns = INSTAR_NEW(arena, struct instar_target_column, columns.row_count);
	for (size_t row = 0; row < columns.row_count; row++) {
		if (!instar_same(text_at(&columns, row, COLUMN_NAME), FILLER_COLUMN))
			table->columns[table->column_count++] =
				column_at(arena, &connection->server.flavor, &columns, row);
	}
	read_indexes(arena, &indexes, table);
	*described = table;
	return 0;
}
