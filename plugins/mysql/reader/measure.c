/* measure.c - a table's size, by the server's statistics */
#include "reader/copier.h"

static int64_t estimate(const struct server_rows *rows, size_t column)
{
	return server_cell(rows, 0, column) ? (int64_t)server_number(rows, 0, column) : -1;
}

int measure_table(struct instar_copier *copier, const struct instar_table *table, struct instar_table_size *size,
	struct instar_error *err)
{
	struct server *server = &copier->server;
	struct instar_arena arena = { 0 };
	struct server_rows rows;
	/* MySQL waits for a second at the least. */
	const char *sql = instar_arena_printf(&arena,
		"%sSELECT table_rows, data_length FROM information_schema.tables WHERE table_schema = %s AND table_name = %s",
		server->flavor.mariadb ? "SET STATEMENT lock_wait_timeout = 0 FOR " : "",
		server_text(&arena, table->namespace), server_text(&arena, table->name));
	int rc = server_query(server, sql, &arena, &rows, err);

	if (rc < 0 && snapshot_fail(server, err) == INSTAR_CHUNK_BUSY)
		rc = 0;
	*size = (struct instar_table_size){ .rows = estimate(&rows, 0), .bytes = estimate(&rows, 1) };
	instar_arena_free(&arena);
	return rc;
}
