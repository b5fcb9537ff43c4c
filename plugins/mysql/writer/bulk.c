/* bulk.c - get rows to the server by INSERTs of many rows: into their table, or into a temporary one as the stage
 *
 * LOAD DATA LOCAL would turn errors into warnings. Here the mode is strict, and a warning is an error too. */
#include "writer/writer.h"

#include "writer/counters.h"

#include <mysqld_error.h>
#include <string.h>

enum {
	PIECE_BYTES = 1024 * 1024,
	PIECE_WARNINGS = 10000, /* the protocol counts them in 16 bits */
	PACKET_HEADER = 16,
};

static int fail_warned(struct instar_sql_connection *connection, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	struct server_rows rows;

	if (server_query(&connection->server, "SHOW WARNINGS LIMIT 1", &arena, &rows, err) == 0) {
		const char *message = server_cell(&rows, 0, 2);

		instar_fail(err, INSTAR_HALT, "the target would not store a row as it is: %s", message ? message : "");
	}
	instar_arena_free(&arena);
	return -1;
}

/* No strict session can write the empty value of an ENUM. A lenient one warns once for each. */
static int send_piece(
	struct instar_sql_connection *connection, size_t length, unsigned int empty_enums, struct instar_error *err)
{
	struct server *server = &connection->server;
	int rc = 0;

	if (length + PACKET_HEADER > connection->largest_packet) {
		instar_fail(err, INSTAR_HALT, "a row takes %zu bytes, and the target's max_allowed_packet is %zu",
			length, connection->largest_packet);
		return instar_hint(err, "Raise it with SET GLOBAL.");
	}
	if (empty_enums && server_execute(server, "SET sql_mode = '" LENIENT_MODE "'", err) < 0)
		return -1;
	if (mysql_real_query(server->mysql, connection->sql.data, length) != 0) {
		server_fail(server, err);
		rc = target_explain(connection, err);
	} else if (mysql_warning_count(server->mysql) != empty_enums) {
		rc = fail_warned(connection, err);
	}
	if (empty_enums && server_execute(server, "SET sql_mode = '" STRICT_MODE "'", err) < 0)
		return -1;
	return rc;
}

/* Returns how many empty values of an ENUM it has. */
static unsigned int put_row(
	struct instar_buffer *sql, const struct instar_stage *stage, const struct column_type *types, size_t row)
{
	unsigned int empty_enums = 0;

	instar_buffer_char(sql, '(');
	for (size_t i = 0; i < stage->column_count; i++) {
		const struct instar_value *value = &stage->rows[row][stage->picks[i]];

		if (i)
			instar_buffer_char(sql, ',');
		literal_put(sql, &types[i], &stage->columns[i]->source_type, value);
		empty_enums += types[i].code == TYPE_ENUM && value->state == INSTAR_PRESENT && !value->length &&
			!instar_names_contain(&types[i].labels, "");
	}
	instar_buffer_put(sql, "),");
	return empty_enums;
}

/* The buffer holds the start of the statement. A row that makes a piece too long starts the next. */
static int send_rows(struct instar_sql_connection *connection, const struct instar_stage *stage,
	const struct column_type *types, struct instar_error *err)
{
	struct instar_buffer *sql = &connection->sql;
	size_t longest = connection->largest_packet / 2 < PIECE_BYTES ? connection->largest_packet / 2 : PIECE_BYTES;
	size_t first = sql->length;
	unsigned int empty_enums = 0;

	for (size_t row = 0; row < stage->row_count; row++) {
		size_t start = sql->length;
		unsigned int more = put_row(sql, stage, types, row);

		if (start > first && (sql->length > longest || empty_enums > PIECE_WARNINGS)) {
			if (send_piece(connection, start - 1, empty_enums, err) < 0)
				return -1;
			memmove(sql->data + first, sql->data + start, sql->length - start);
			sql->length -= start - first;
			empty_enums = 0;
		}
		empty_enums += more;
	}
	return stage->row_count ? send_piece(connection, sql->length - 1, empty_enums, err) : 0;
}

/* No trigger can drop a row here. */
int64_t bulk_load(struct instar_sql_connection *connection, const char *into, const struct instar_stage *stage,
	struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	struct column_type *types = INSTAR_NEW(&arena, struct column_type, stage->column_count);

	for (size_t i = 0; i < stage->column_count; i++)
		types[i] = target_type_of(&arena, stage->columns[i]);
	instar_buffer_clear(&connection->sql);
	instar_buffer_printf(&connection->sql, "INSERT INTO %s VALUES ", into);
	int rc = send_rows(connection, stage, types, err);
	instar_arena_free(&arena);
	return rc < 0 ? -1 : (int64_t)stage->row_count;
}

/* Its columns have the types of those that they are headed for, so that values compare and convert as there. Making
 * a temporary table commits nothing. */
int bulk_stage(struct instar_sql_connection *connection, const struct instar_stage *stage, struct instar_error *err)
{
	struct instar_buffer *sql = &connection->sql;
	struct instar_arena arena = { 0 };
	const struct instar_target_column *columns = sizes_fit_stage(&arena, stage);

	instar_buffer_clear(sql);
	instar_buffer_put(sql, "CREATE TEMPORARY TABLE " STAGE_TABLE);
	for (size_t i = 0; i < stage->column_count; i++)
		instar_buffer_printf(sql, "%sc%zu %s NULL", i ? ", " : " (", i, columns[i].type);
	instar_arena_free(&arena);
	instar_buffer_put(sql, ") ENGINE = InnoDB");
	if (server_execute(&connection->server, "DROP TEMPORARY TABLE IF EXISTS " STAGE_TABLE, err) < 0 ||
		server_execute(&connection->server, instar_buffer_text(sql), err) < 0)
		return -1;
	return bulk_load(connection, STAGE_TABLE, stage, err) < 0 ? -1 : 0;
}

int64_t bulk_run(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
	struct instar_error *err)
{
	static const char drop_index[] = "DROP INDEX ";
	MYSQL *mysql = connection->server.mysql;

	if (stage && bulk_stage(connection, stage, err) < 0)
		return -1;
	if (server_execute(&connection->server, sql, err) == 0)
		return (int64_t)mysql_affected_rows(mysql);
	if (mysql_errno(mysql) == ER_WRONG_AUTO_KEY && counters_add_index(connection, sql, err) == 0 &&
		server_execute(&connection->server, sql, err) == 0)
		return 0;
	/* MySQL has no IF EXISTS for it. */
	if (mysql_errno(mysql) == ER_CANT_DROP_FIELD_OR_KEY && strncmp(sql, drop_index, strlen(drop_index)) == 0)
		return 0;
	return target_explain(connection, err);
}
