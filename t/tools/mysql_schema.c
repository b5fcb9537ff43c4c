/* mysql_schema.c - the mysql plugin's schema on its own: mysql_schema URL
 *
 * Answers each line of JSON with one. This program is the host, and the URL's database is followed.
 *   {"run": STATEMENT, ...}                       applies it, in a session that the other members describe
 *   {"adopt": DEFINITION, "table": NAME}          takes SHOW CREATE's word; with "apart", in a schema of its own
 *   {"read": NAME}                                gives the values that the server has in each column
 *   {"restart": true}                             opens the schema again, from what the host has kept */
#include "schema/schema.h"
#include "values/cell.h"

#include <instar/json.h>
#include <stdio.h>
#include <stdlib.h>

struct instar_stream {
	struct instar_map tables; /* each as JSON */
	struct instar_arena arena;
};

struct probe {
	struct server server;
	struct charsets *charsets;
	struct schema *schema;
	struct instar_stream host;
	struct instar_error err;
};

static const struct instar_table *table_at(struct instar_stream *host, size_t index)
{
	return index < host->tables.count ? instar_table_from_json(&host->arena, host->tables.entries[index].value)
					  : NULL;
}

static int open_schema(struct probe *probe, struct instar_stream *stream, struct schema **schema)
{
	const struct instar_host host = { .stream = stream, .table_at = table_at };
	const struct schema_options options = {
		.flavor = probe->server.flavor,
		.charsets = probe->charsets,
		.default_database = probe->server.database,
		.next_id = *schema ? schema_next_id(*schema) : 1,
	};

	schema_close(*schema);
	if (schema_open(&options, &host, schema, &probe->err) < 0)
		return -1;
	schema_follow(*schema, probe->server.database);
	return 0;
}

static void take_change(struct instar_stream *host, const struct instar_change *change, json_t *reply)
{
	json_t *entries = json_array();

	for (size_t i = 0; i < change->table_count; i++) {
		const struct instar_table_change *table = &change->tables[i];
		json_t *entry = instar_table_change_to_json(table);

		if (table->after)
			json_object_set_new(entry, "after", instar_table_to_json(table->after));
		json_array_append_new(entries, entry);
		if (host)
			json_decref(instar_map_remove(&host->tables, table->table_id));
		if (host && table->after)
			instar_map_put(&host->tables, table->table_id, instar_table_to_json(table->after));
	}
	json_object_set_new(reply, "changes", entries);
}

static void run(struct probe *probe, const json_t *request, json_t *reply)
{
	static const char *const kinds[] = {
		[STATEMENT_OTHER] = "other", [STATEMENT_DDL] = "ddl", [STATEMENT_DML] = "dml"
	};
	const json_t *statement = json_object_get(request, "run");
	const char *collation = instar_json_text(request, "server_collation");
	const struct statement_context context = {
		.database = probe->server.database,
		.sql_mode = instar_json_id(request, "sql_mode"),
		.server_version = probe->server.flavor.version,
		.connection_collation = collation_named(probe->charsets, "utf8mb4_bin"),
		.server_collation = collation ? collation_named(probe->charsets, collation) : NULL,
		.explicit_defaults_for_timestamp = instar_json_int(request, "explicit_defaults") != 0,
		.uses_temporary_table = instar_json_int(request, "uses_temporary_table") != 0,
		.may_be_idle = instar_json_int(request, "may_be_idle") != 0,
		.time_zone = instar_json_text(request, "time_zone"),
		.time = instar_json_int(request, "time"),
		.error_code = (uint32_t)instar_json_int(request, "error_code"),
	};
	struct statement_outcome outcome;
	json_t *names = json_array();

	schema_run(probe->schema, &context, json_string_value(statement), json_string_length(statement),
		&probe->host.arena, &outcome);
	for (size_t i = 0; i < outcome.name_count; i++)
		json_array_append_new(names, json_pack("[ss?]", outcome.names[i].database, outcome.names[i].name));
	json_object_set_new(reply, "names", names);
	instar_json_set_text(reply, "kind", kinds[outcome.kind]);
	instar_json_set_text(reply, "problem", outcome.problem);
	take_change(&probe->host, &outcome.change, reply);
}

static int adopt(struct probe *probe, const json_t *request, json_t *reply)
{
	struct table_name name = { probe->server.database, instar_json_text(request, "table") };
	struct instar_change change = { 0 };
	struct schema *apart = NULL;

	if (instar_json_flag(request, "apart") && open_schema(probe, &(struct instar_stream){ 0 }, &apart) < 0)
		return -1;
	int rc = schema_adopt(apart ? apart : probe->schema, name, instar_json_text(request, "adopt"),
		&probe->host.arena, &change, &probe->err);
	take_change(apart ? NULL : &probe->host, &change, reply);
	schema_close(apart);
	return rc;
}

static int list_values(struct probe *probe, const struct schema_column *column, const struct server_rows *rows,
	size_t place, json_t *values)
{
	struct cell_column cell = cell_column_of(&column->type, probe->charsets);
	struct instar_buffer text = { 0 };
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < rows->row_count; i++) {
		const struct instar_value *value = &rows->cells[i * rows->column_count + place];

		instar_buffer_clear(&text);
		if (value->data)
			rc = cell_from_result(&cell, value->data, value->length, &text, &probe->err);
		json_array_append_new(
			values, value->data ? json_stringn(instar_buffer_text(&text), text.length) : json_null());
	}
	instar_buffer_free(&text);
	return rc;
}

static int read_values(struct probe *probe, const char *name, json_t *reply)
{
	const struct schema_table *table = schema_find(probe->schema, probe->server.database, name);
	struct instar_buffer sql = { 0 };
	struct server_rows rows;
	size_t count = 0;

	if (!table)
		return instar_fail(&probe->err, INSTAR_HALT, "table %s is not known", name);
	for (; count < table->column_count && !table->columns[count].internal; count++) {
		instar_buffer_put(&sql, count ? ", " : "SELECT ");
		cell_put_selection(&sql, &table->columns[count].type, table->columns[count].name);
	}
	instar_buffer_put(&sql, " FROM ");
	server_put_name(&sql, table->database, table->name);
	int rc = server_query(&probe->server, instar_buffer_text(&sql), &probe->host.arena, &rows, &probe->err);
	instar_buffer_free(&sql);

	json_t *columns = json_object();
	json_object_set_new(reply, "columns", columns);
	for (size_t i = 0; rc == 0 && i < count; i++) {
		json_t *values = json_array();

		json_object_set_new(
			columns, instar_arena_printf(&probe->host.arena, "%u", table->columns[i].id), values);
		rc = list_values(probe, &table->columns[i], &rows, i, values);
	}
	return rc;
}

static void answer(struct probe *probe, const json_t *request)
{
	json_t *reply = json_object();
	int rc = 0;

	if (json_object_get(request, "run"))
		run(probe, request, reply);
	else if (json_object_get(request, "adopt"))
		rc = adopt(probe, request, reply);
	else if (json_object_get(request, "read"))
		rc = read_values(probe, instar_json_text(request, "read"), reply);
	else
		rc = open_schema(probe, &probe->host, &probe->schema);
	if (rc < 0)
		instar_json_set_text(reply, "error",
			instar_arena_printf(&probe->host.arena, "%s. %s", probe->err.message, probe->err.detail));
	puts(instar_json_dump(&probe->host.arena, reply));
	fflush(stdout);
	json_decref(reply);
	instar_arena_free(&probe->host.arena);
}

static int start(struct probe *probe, const struct instar_settings *settings)
{
	if (server_connect(settings, SERVER_PLAIN, &probe->server, &probe->err) < 0 ||
		charsets_load(&probe->server, settings, &probe->charsets, &probe->err) < 0 ||
		server_execute(&probe->server, "SET character_set_results = binary", &probe->err) < 0)
		return -1;
	return open_schema(probe, &probe->host, &probe->schema);
}

int main(int argc, char **argv)
{
	const struct instar_settings settings = { (const char *[]){ "url" },
		(const char *[]){ argc > 1 ? argv[1] : "" }, 1 };
	struct probe probe = { 0 };
	json_t *request;
	int rc = start(&probe, &settings);

	if (rc < 0)
		fprintf(stderr, "%s\n", probe.err.message);
	while (rc == 0 && (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL))) {
		answer(&probe, request);
		json_decref(request);
	}
	for (size_t i = 0; i < probe.host.tables.count; i++)
		json_decref(probe.host.tables.entries[i].value);
	instar_map_free(&probe.host.tables);
	schema_close(probe.schema);
	charsets_free(probe.charsets);
	server_close(&probe.server);
	return rc == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
