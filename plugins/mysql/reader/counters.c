/* counters.c - read the counters, as JSON:
 *
 *   server, database    which server this is, and the URL's database
 *   tables              by id: its database, its counter {column, next}, and defaults [{column, database, name}]
 *   sequences           [{database, name, options, value}], the last two as CREATE SEQUENCE and SETVAL take them
 *
 * Numbers are text, since JSON's do not reach 2^64. */
#include "reader/counters.h"

#include "ddl/parser.h"
#include "reader/source.h"

#include <instar/json.h>

#include <inttypes.h>
#include <string.h>

struct reading {
	const struct instar_source_options *options;
	struct server server;
	struct instar_arena arena; /* for one table */
	struct name_list sequences;
	json_t *counters;
};

static int ask_about(struct reading *reading, const char *start, const struct instar_table *table,
	struct server_rows *rows, struct instar_error *err)
{
	struct instar_arena *arena = &reading->arena;

	return server_query(&reading->server,
		instar_arena_printf(arena, "%s WHERE table_schema = %s AND table_name = %s", start,
			server_text(arena, table->namespace), server_text(arena, table->name)),
		arena, rows, err);
}

static json_t *column_entry(const struct instar_table *table, const char *name)
{
	json_t *entry = json_object();

	for (size_t i = 0; i < table->column_count; i++) {
		if (instar_same(table->columns[i].name, name))
			instar_json_set_id(entry, "column", table->columns[i].id);
	}
	return entry;
}

static void note_default(struct reading *reading, json_t *defaults, json_t *entry, const char *text)
{
	struct parser p = parser_start(&reading->arena, &(struct language){ .mariadb = true }, text, strlen(text));
	struct table_name sequence = take(&p, "NEXTVAL (") ? parse_table_name(&p) : (struct table_name){ 0 };

	if (sequence.database && take(&p, ")") && sees_end(&p)) {
		instar_json_set_text(entry, "database", sequence.database);
		instar_json_set_text(entry, "name", sequence.name);
		json_array_append(defaults, entry);
		name_list_add(&reading->sequences, sequence);
	}
}

/* The session has asked MySQL for the engine's own figure, and not for a cached one. */
static int read_table(struct reading *reading, const struct instar_table *table, struct instar_error *err)
{
	json_t *own = json_pack("{s[]}", "defaults");
	struct server_rows status;
	struct server_rows columns;

	json_object_set_new(json_object_get(reading->counters, "tables"),
		instar_arena_printf(&reading->arena, "%" PRIu64, table->id), own);
	instar_json_set_text(own, "database", table->namespace);
	if (ask_about(reading, "SELECT auto_increment FROM information_schema.tables", table, &status, err) < 0 ||
		ask_about(reading,
			"SELECT column_name, extra LIKE '%auto_increment%', column_default FROM information_schema.columns",
			table, &columns, err) < 0)
		return -1;
	for (size_t i = 0; i < columns.row_count; i++) {
		json_t *entry = column_entry(table, server_cell(&columns, i, 0));

		if (server_number(&columns, i, 1)) {
			instar_json_set_text(
				entry, "next", server_cell(&status, 0, 0) ? server_cell(&status, 0, 0) : "1");
			json_object_set(own, "counter", entry);
		} else if (reading->server.flavor.mariadb && server_cell(&columns, i, 2)) {
			note_default(reading, json_object_get(own, "defaults"), entry, server_cell(&columns, i, 2));
		}
		json_decref(entry);
	}
	return 0;
}

/* An application may draw on a sequence that is no column's default. */
static int find_selected_sequences(struct reading *reading, struct instar_error *err)
{
	const struct instar_source_options *options = reading->options;
	struct server_rows rows;

	if (server_query(&reading->server,
		    "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type = 'SEQUENCE'",
		    &reading->arena, &rows, err) < 0)
		return -1;
	for (size_t i = 0; i < rows.row_count; i++) {
		struct table_name name = { server_cell(&rows, i, 0), server_cell(&rows, i, 1) };

		if (options->selects(
			    options, name.database, name.name, instar_same(name.database, reading->server.database)))
			name_list_add(&reading->sequences, name);
	}
	return 0;
}

/* No value from next_not_cached_value on has been handed out. The answer becomes SQL on the target, and a default may
 * name a table of text that has taken a sequence's place; so it is made of numbers only. */
static int read_sequence(struct reading *reading, struct table_name name, struct instar_error *err)
{
	struct instar_arena *arena = &reading->arena;
	struct server_rows rows;
	const char *sql = instar_arena_printf(arena,
		"SELECT CONCAT_WS(' ', 'INCREMENT BY', increment DIV 1, 'MINVALUE', CAST(minimum_value AS DECIMAL(20)),"
		" 'MAXVALUE', CAST(maximum_value AS DECIMAL(20)), 'START WITH', CAST(start_value AS DECIMAL(20)),"
		" 'CACHE', cache_size DIV 1, IF(cycle_option, 'CYCLE', 'NOCYCLE')),"
		" CONCAT_WS(', ', CAST(next_not_cached_value AS DECIMAL(20)), 0, cycle_count DIV 1) FROM %s",
		server_name(arena, name.database, name.name));

	if (server_query(&reading->server, sql, arena, &rows, err) < 0)
		return -1;
	json_array_append_new(json_object_get(reading->counters, "sequences"),
		json_pack("{ss ss ss ss}", "database", name.database, "name", name.name, "options",
			server_cell(&rows, 0, 0), "value", server_cell(&rows, 0, 1)));
	return 0;
}

static int read_all(
	struct reading *reading, const struct instar_table *const *tables, size_t table_count, struct instar_error *err)
{
	struct server *server = &reading->server;
	struct server_rows identity;

	if (server_connect(reading->options->settings, SERVER_PLAIN, server, err) < 0 ||
		server_execute(server, "SET lock_wait_timeout = 10", err) < 0 ||
		server_query(server, SERVER_IDENTITY_QUERY, &reading->arena, &identity, err) < 0)
		return -1;
	instar_json_set_text(reading->counters, "server", server_cell(&identity, 0, 0));
	instar_json_set_text(reading->counters, "database", server->database);
	for (size_t i = 0; i < table_count; i++) {
		instar_arena_free(&reading->arena);
		if (read_table(reading, tables[i], err) < 0)
			return -1;
	}
	if (server->flavor.mariadb && find_selected_sequences(reading, err) < 0)
		return -1;
	for (size_t i = 0; i < reading->sequences.count; i++) {
		if (read_sequence(reading, reading->sequences.names[i], err) < 0)
			return -1;
	}
	return 0;
}

int counters_read(const struct instar_source_options *options, const struct instar_table *const *tables,
	size_t table_count, struct instar_buffer *counters, struct instar_error *err)
{
	struct reading reading = { .options = options, .counters = json_pack("{s{} s[]}", "tables", "sequences") };
	int rc = read_all(&reading, tables, table_count, err);

	if (rc == 0)
		instar_buffer_put(counters, instar_json_dump(&reading.arena, reading.counters));
	json_decref(reading.counters);
	name_list_clear(&reading.sequences);
	instar_arena_free(&reading.arena);
	server_close(&reading.server);
	return rc;
}
