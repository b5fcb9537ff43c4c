/* load.c - insert a stage by COPY: in binary as far as its values allow, and the rest as text */
#include "writer/writer.h"

#include <limits.h>
#include <stdlib.h>

enum {
	PIECE_BYTES = 64 * 1024
};

struct load {
	struct instar_sql_connection *connection;
	const char *into;
	const struct instar_stage *stage;
	binary_encoder *encoders; /* of each column; NULL for text */
	size_t row;               /* the next to be sent */
	int64_t inserted;
};

static void put_text_value(struct instar_buffer *data, struct instar_value value)
{
	static const char escapes[UCHAR_MAX + 1] = { ['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r' };

	if (value.state != INSTAR_PRESENT) {
		instar_buffer_put(data, "\\N");
		return;
	}
	char *out = instar_buffer_reserve(data, 2 * (size_t)value.length);
	for (uint32_t i = 0; i < value.length; i++) {
		char c = value.data[i];

		if (escapes[(unsigned char)c]) {
			*out++ = '\\';
			c = escapes[(unsigned char)c];
		}
		*out++ = c;
	}
	data->length = (size_t)(out - data->data);
}

static bool put_row(const struct load *load)
{
	struct instar_buffer *data = &load->connection->data;
	const struct instar_stage *stage = load->stage;

	if (load->encoders)
		return binary_put_row(data, load->encoders, stage, load->row);
	for (size_t column = 0; column < stage->column_count; column++) {
		if (column)
			instar_buffer_char(data, '\t');
		put_text_value(data, stage->rows[load->row][stage->picks[column]]);
	}
	instar_buffer_char(data, '\n');
	return true;
}

/* In pieces, or libpq would hold a large value once more. */
static bool send_data(struct instar_sql_connection *connection)
{
	const size_t largest = 2 * (size_t)PIECE_BYTES;
	struct instar_buffer *data = &connection->data;

	for (size_t sent = 0; sent < data->length; sent += largest) {
		size_t size = data->length - sent < largest ? data->length - sent : largest;

		if (PQputCopyData(connection->server, data->data + sent, (int)size) != 1)
			return false;
	}
	instar_buffer_clear(data);
	return true;
}

static bool send_rows(struct load *load)
{
	/* A signature, flags and the length of an extension; and a count of -1 fields. */
	static const char header[19] = "PGCOPY\n\377\r\n";
	static const char trailer[2] = { -1, -1 };
	struct instar_buffer *data = &load->connection->data;

	instar_buffer_clear(data);
	if (load->encoders)
		instar_buffer_add(data, header, sizeof(header));
	for (; load->row < load->stage->row_count && put_row(load); load->row++) {
		if (data->length >= PIECE_BYTES && !send_data(load->connection))
			return false;
	}
	if (load->encoders)
		instar_buffer_add(data, trailer, sizeof(trailer));
	return send_data(load->connection);
}

static int copy(struct load *load, struct instar_error *err)
{
	struct instar_buffer *sql = &load->connection->data;
	PGconn *server = load->connection->server;

	instar_buffer_clear(sql);
	instar_buffer_printf(sql, "COPY %s FROM STDIN%s", load->into, load->encoders ? " (FORMAT binary)" : "");
	PGresult *result = PQexec(server, instar_buffer_text(sql));
	if (PQresultStatus(result) == PGRES_COPY_IN) {
		PQclear(result);
		PQputCopyEnd(server, send_rows(load) ? NULL : "cannot send the rows");
		result = PQgetResult(server);
	}
	int rc = pg_succeeded(result) ? 0 : pg_fail(server, result, err);
	load->inserted += strtoll(PQcmdTuples(result), NULL, 10);
	PQclear(result);
	PQclear(PQgetResult(server));
	return rc;
}

/* The server cannot tell a bigint's bytes from a double's, and somebody may have altered the table since it was
 * described. So it is asked for the types of an INSERT, which also locks the table until the commit. */
static PGresult *describe_columns(const struct load *load)
{
	struct instar_buffer *sql = &load->connection->data;

	instar_buffer_clear(sql);
	instar_buffer_printf(sql, "INSERT INTO %s" INSERT_AS_COPY_DOES " VALUES", load->into);
	for (size_t i = 0; i < load->stage->column_count; i++)
		instar_buffer_printf(sql, "%s$%zu", i ? ", " : " (", i + 1);
	instar_buffer_char(sql, ')');
	PGresult *result = PQprepare(load->connection->server, "", instar_buffer_text(sql), 0, NULL);
	if (!pg_succeeded(result))
		return result;
	PQclear(result);
	return PQdescribePrepared(load->connection->server, "");
}

static int copy_in_binary(struct load *load, struct instar_error *err)
{
	size_t count = load->stage->column_count;
	PGresult *described = describe_columns(load);
	int rc = pg_succeeded(described) ? 0 : pg_fail(load->connection->server, described, err);
	bool has_encoders = rc == 0;

	load->encoders = instar_zalloc(count * sizeof(*load->encoders));
	for (size_t i = 0; has_encoders && i < count; i++) {
		load->encoders[i] = binary_encoder_for(PQparamtype(described, (int)i), load->stage->columns[i]);
		has_encoders = load->encoders[i] != NULL;
	}
	PQclear(described);
	if (has_encoders)
		rc = copy(load, err);
	free(load->encoders);
	load->encoders = NULL;
	return rc;
}

int64_t load_stage(struct instar_sql_connection *connection, const char *into, const struct instar_stage *stage,
	struct instar_error *err)
{
	struct load load = { .connection = connection, .into = into, .stage = stage };

	if (stage->column_count && copy_in_binary(&load, err) < 0)
		return -1;
	return load.row < stage->row_count && copy(&load, err) < 0 ? -1 : load.inserted;
}
