/* copier.c - select a chunk's rows, and spell their values as the stream does
 *
 * It does not check the table's definition. A statement that changed it is logged before the chunk's marker, and the
 * host then discards the chunk, or its error. */
#include "reader/copier.h"

#include "reader/token.h"
#include "values/cell.h"

#include <stdlib.h>

/* A key of prefixes is sorted outside its index, by no more than max_sort_length. One may hold 2019-02-31. */
static const char session_settings[] =
	"SET character_set_results = binary, lock_wait_timeout = 1, max_sort_length = 8192,"
	" sql_mode = 'ALLOW_INVALID_DATES'";

struct selection {
	const struct instar_chunk_request *request;
	bool is_locked;
	struct instar_arena arena;
	struct column_type *types;
	struct cell_column *cells;
	struct instar_value *values;
	size_t *starts;
	struct instar_buffer text;
	struct instar_buffer sql;
};

void copier_close(struct instar_copier *copier)
{
	if (copier->charsets)
		charsets_free(copier->charsets);
	server_close(&copier->server);
	server_close(&copier->locker);
	free(copier);
}

int copier_open(const struct instar_settings *settings, struct instar_copier **opened, struct instar_error *err)
{
	struct instar_copier *copier = instar_zalloc(sizeof(*copier));
	struct server *server = &copier->server;

	copier->settings = settings;
	if (server_connect(settings, SERVER_PLAIN, server, err) < 0 ||
		place_query_server_id(server, &copier->server_id, err) < 0 ||
		charsets_load(server, settings, &copier->charsets, err) < 0 ||
		server_execute(server, session_settings, err) < 0 ||
		server_execute(server, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", err) < 0) {
		copier_close(copier);
		return -1;
	}
	*opened = copier;
	return 0;
}

static int check_server(const struct instar_copier *copier, const char *text, struct instar_error *err)
{
	struct token token;
	struct point from;

	if (!text)
		return 0;
	int rc = token_parse(text, &token, &from, err);

	point_free(&token.done);
	point_free(&from);
	if (rc == 0 && token.server_id != copier->server_id)
		return instar_fail(err, INSTAR_RETRY, "\"url\" leads to more than one server");
	return rc;
}

static int read_types(struct instar_copier *copier, struct selection *selection, struct instar_error *err)
{
	const struct instar_table *table = selection->request->table;

	selection->types = INSTAR_NEW(&selection->arena, struct column_type, table->column_count);
	selection->cells = INSTAR_NEW(&selection->arena, struct cell_column, table->column_count);
	selection->values = INSTAR_NEW(&selection->arena, struct instar_value, table->column_count);
	selection->starts = INSTAR_NEW(&selection->arena, size_t, table->column_count);
	for (size_t i = 0; i < table->column_count; i++) {
		if (!column_type_parse(&selection->arena, table->columns[i].type.native, &selection->types[i]))
			return instar_fail(
				err, INSTAR_HALT, "column \"%s\" has a type that is unknown", table->columns[i].name);
		selection->cells[i] = cell_column_of(&selection->types[i], copier->charsets);
	}
	return 0;
}

static size_t key_position(const struct instar_table *table, size_t part)
{
	return (size_t)(instar_table_column(table, table->key.items[part]) - table->columns);
}

/* So many parts of the key are equal to the given one's, but for the last, which has this relation to it. */
static void put_comparison(
	struct selection *selection, const struct instar_value *key, size_t parts, const char *relation)
{
	const struct instar_table *table = selection->request->table;

	for (size_t part = 0; part < parts; part++) {
		size_t position = key_position(table, part);

		instar_buffer_put(&selection->sql, part ? " AND " : "");
		server_put_name(&selection->sql, "t", table->columns[position].name);
		instar_buffer_put(&selection->sql, part + 1 < parts ? " = " : relation);
		cell_put_literal(&selection->sql, &selection->types[position], &key[part]);
	}
}

/* Spelled out part by part, since MariaDB uses no index for a comparison of rows. */
static void put_range(struct selection *selection)
{
	const struct instar_chunk_request *request = selection->request;
	const struct instar_table *table = request->table;

	for (size_t part = 0; request->key_count && part < table->key.count; part++) {
		instar_buffer_put(&selection->sql, part ? " OR " : " WHERE ");
		put_comparison(selection, request->keys, part + 1, " > ");
	}
	for (size_t part = 0; part < table->key.count; part++) {
		instar_buffer_put(&selection->sql, part ? ", " : " ORDER BY ");
		server_put_name(&selection->sql, "t", table->columns[key_position(table, part)].name);
	}
	instar_buffer_printf(&selection->sql, " LIMIT %zu", request->row_limit);
}

static bool has_exact_key(const struct selection *selection)
{
	const struct instar_table *table = selection->request->table;

	for (size_t part = 0; part < table->key.count; part++) {
		if (!cell_has_exact_literals(&selection->types[key_position(table, part)]))
			return false;
	}
	return true;
}

static void put_query(struct selection *selection)
{
	const struct instar_chunk_request *request = selection->request;
	const struct instar_table *table = request->table;
	struct instar_buffer *sql = &selection->sql;

	/* MariaDB would queue it behind the writers that are waiting for our own lock. */
	instar_buffer_put(sql, selection->is_locked ? "SELECT HIGH_PRIORITY " : "SELECT ");
	for (size_t i = 0; i < table->column_count; i++) {
		instar_buffer_put(sql, i ? ", " : "");
		if (table->columns[i].omitted)
			instar_buffer_put(sql, "NULL");
		else
			cell_put_selection(sql, &selection->types[i], table->columns[i].name);
	}
	instar_buffer_put(sql, " FROM ");
	server_put_name(sql, table->namespace, table->name);
	instar_buffer_put(sql, " AS t");
	/* Where no literal can say which row comes next, the first chunk has them all. */
	if (!has_exact_key(selection)) {
		instar_buffer_put(sql, request->row_limit && request->key_count ? " LIMIT 0" : "");
		return;
	}
	if (request->row_limit) {
		put_range(selection);
		return;
	}
	for (size_t i = 0; i < request->key_count; i++) {
		instar_buffer_put(sql, i ? " OR " : " WHERE ");
		put_comparison(selection, &request->keys[i * table->key.count], table->key.count, " = ");
	}
}

static int take_row(struct selection *selection, MYSQL_ROW row, const unsigned long *lengths, struct instar_error *err)
{
	const struct instar_chunk_request *request = selection->request;
	const struct instar_table *table = request->table;

	instar_buffer_clear(&selection->text);
	for (size_t i = 0; i < table->column_count; i++) {
		selection->starts[i] = selection->text.length;
		if (row[i] && cell_from_result(&selection->cells[i], row[i], lengths[i], &selection->text, err) < 0)
			return instar_context(err, "column \"%s\"", table->columns[i].name);
		selection->values[i] = (struct instar_value){
			.length = (uint32_t)(selection->text.length - selection->starts[i]),
			.state = row[i] ? INSTAR_PRESENT : INSTAR_NULL,
		};
	}
	const char *text = instar_buffer_text(&selection->text);
	for (size_t i = 0; i < table->column_count; i++)
		selection->values[i].data = row[i] ? text + selection->starts[i] : NULL;
	return request->row(request->chunk, selection->values, err);
}

static int select_rows(struct server *server, struct selection *selection, struct instar_error *err)
{
	int outcome = INSTAR_CHUNK_READ;

	put_query(selection);
	if (mysql_real_query(server->mysql, selection->sql.data, selection->sql.length) != 0)
		return snapshot_fail(server, err);
	MYSQL_RES *result = mysql_use_result(server->mysql);
	if (!result)
		return snapshot_fail(server, err);
	for (MYSQL_ROW row; outcome == INSTAR_CHUNK_READ && (row = mysql_fetch_row(result));) {
		if (take_row(selection, row, mysql_fetch_lengths(result), err) < 0)
			outcome = -1;
	}
	if (outcome == INSTAR_CHUNK_READ && mysql_errno(server->mysql))
		outcome = snapshot_fail(server, err);
	mysql_free_result(result);
	return outcome;
}

static int read_selection(struct instar_copier *copier, struct selection *selection, struct instar_buffer *snapshot,
	struct instar_error *err)
{
	char position[INSTAR_POSITION_SIZE];
	struct place place = { 0 };

	if (check_server(copier, selection->request->token, err) < 0 || read_types(copier, selection, err) < 0)
		return -1;
	int outcome = snapshot_take(copier, selection->request, &place, err);
	selection->is_locked = copier->is_locked;
	if (outcome == INSTAR_CHUNK_READ)
		outcome = select_rows(&copier->server, selection, err);
	place_to_position(place, 0, position);
	instar_buffer_put(snapshot, position);
	/* After a failure, the host closes the copier. */
	return outcome < 0 || snapshot_release(copier, err) < 0 ? -1 : outcome;
}

int copier_read_chunk(struct instar_copier *copier, const struct instar_chunk_request *request,
	struct instar_buffer *snapshot, struct instar_error *err)
{
	struct selection selection = { .request = request };
	int outcome = read_selection(copier, &selection, snapshot, err);

	instar_arena_free(&selection.arena);
	instar_buffer_free(&selection.text);
	instar_buffer_free(&selection.sql);
	if (outcome < 0)
		instar_context(err, "cannot copy table %s.%s", request->table->namespace, request->table->name);
	return outcome;
}
