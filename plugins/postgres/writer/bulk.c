/* bulk.c - run statements, with a stage as one array of text for each column
 *
 * Arrays need no temporary table, take one round trip, and let the planner count the rows. */
#include "writer/writer.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdlib.h>

enum {
	TEXT_OID = 25
};

void bulk_stage_phrase(struct instar_buffer *sql, size_t column_count)
{
	for (size_t i = 0; i < column_count; i++)
		instar_buffer_printf(sql, "%sunnest($%zu::text[])", i ? ", " : "ROWS FROM (", i + 1);
	for (size_t i = 0; i < column_count; i++)
		instar_buffer_printf(sql, "%sc%zu", i ? ", " : ") AS s (", i);
	instar_buffer_put(sql, ")");
}

static void put32(struct instar_buffer *data, uint32_t number)
{
	uint32_t big_endian = htonl(number);

	instar_buffer_add(data, &big_endian, sizeof(big_endian));
}

/* In the binary form of an array: dimensions, flags, element type, length, lower bound, then the elements. */
static void put_column(struct instar_buffer *data, const struct instar_stage *stage, size_t column)
{
	const uint32_t header[] = { 1, 1, TEXT_OID, (uint32_t)stage->row_count, 1 };

	for (size_t i = 0; i < INSTAR_COUNT(header); i++)
		put32(data, header[i]);
	for (size_t row = 0; row < stage->row_count; row++) {
		const struct instar_value *value = &stage->rows[row][stage->picks[column]];

		put32(data, value->state == INSTAR_PRESENT ? value->length : UINT32_MAX);
		if (value->state == INSTAR_PRESENT)
			instar_buffer_add(data, value->data, value->length);
	}
}

/* The extended protocol takes one statement only, whatever the text holds. */
static bool send_statement(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage)
{
	if (!stage)
		return PQsendQueryParams(connection->server, sql, 0, NULL, NULL, NULL, NULL, 0);
	struct instar_arena arena = { 0 };
	const char **values = INSTAR_NEW(&arena, const char *, stage->column_count);
	int *lengths = INSTAR_NEW(&arena, int, stage->column_count);
	int *formats = INSTAR_NEW(&arena, int, stage->column_count);

	instar_buffer_clear(&connection->data);
	for (size_t i = 0; i < stage->column_count; i++) {
		size_t start = connection->data.length;

		put_column(&connection->data, stage, i);
		lengths[i] =
			connection->data.length - start > INT_MAX ? INT_MAX : (int)(connection->data.length - start);
		formats[i] = 1;
	}
	for (size_t i = 0; i < stage->column_count; i++)
		values[i] = i ? values[i - 1] + lengths[i - 1] : connection->data.data;
	bool is_sent =
		PQsendQueryParams(connection->server, sql, (int)stage->column_count, NULL, values, lengths, formats, 0);
	instar_arena_free(&arena);
	instar_buffer_clear(&connection->data);
	return is_sent;
}

/* A statement's results end with NULL. An error that ends the session may follow the first. */
static PGresult *take_result(PGconn *server)
{
	PGresult *last = NULL;

	for (PGresult *result; PQstatus(server) == CONNECTION_OK && (result = PQgetResult(server)); last = result)
		PQclear(last);
	return last;
}

PGresult *bulk_query(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
	struct instar_error *err)
{
	PGresult *result = send_statement(connection, sql, stage) ? take_result(connection->server) : NULL;

	if (pg_succeeded(result))
		return result;
	pg_fail(connection->server, result, err);
	PQclear(result);
	return NULL;
}

int64_t bulk_run(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
	struct instar_error *err)
{
	PGresult *result = bulk_query(connection, sql, stage, err);
	int64_t changed = result ? strtoll(PQcmdTuples(result), NULL, 10) : -1;

	PQclear(result);
	return changed;
}

int bulk_send(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
	struct instar_error *err)
{
	if (PQenterPipelineMode(connection->server) && send_statement(connection, sql, stage))
		return 0;
	return pg_fail(connection->server, NULL, err);
}

int bulk_receive(struct instar_sql_connection *connection, int64_t *counts, size_t count, struct instar_error *err)
{
	PGconn *server = connection->server;
	bool is_synced = PQpipelineSync(server);
	int rc = is_synced ? 0 : pg_fail(server, NULL, err);

	for (size_t i = 0; i < count; i++) {
		PGresult *result = is_synced ? take_result(server) : NULL;

		if (rc == 0 && !pg_succeeded(result))
			rc = pg_fail(server, result, err);
		counts[i] = rc == 0 ? strtoll(PQcmdTuples(result), NULL, 10) : -1;
		PQclear(result);
	}
	if (is_synced)
		PQclear(PQgetResult(server));
	if (!PQexitPipelineMode(server) && rc == 0)
		rc = pg_fail(server, NULL, err);
	return rc;
}
