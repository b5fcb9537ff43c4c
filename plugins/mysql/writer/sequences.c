/* sequences.c - give a MariaDB target the source's sequences, and the defaults that draw on them */
#include "writer/counters.h"

/* A sequence goes where the tables of its database have gone. */
static const char *database_for(const struct handover *handover, const char *database)
{
	const char *own = handover->connection->server.database;

	for (size_t i = 0; i < handover->table_count; i++) {
		const struct instar_target_table *table = handover->tables[i];

		if (instar_same(instar_json_text(counters_of(handover, table), "database"), database))
			return table->namespace ? table->namespace : own;
	}
	return instar_same(database, instar_json_text(handover->counters, "database")) ? own : database;
}

static const char *name_for(struct handover *handover, const json_t *sequence)
{
	return server_name(&handover->arena, database_for(handover, instar_json_text(sequence, "database")),
		instar_json_text(sequence, "name"));
}

/* SETVAL passes over a value that would take the sequence back. */
static int raise_sequence(
	struct handover *handover, const json_t *sequence, bool is_on_source, struct instar_error *err)
{
	struct instar_arena *arena = &handover->arena;
	const char *origin = instar_json_text(sequence, "database");
	const char *database = database_for(handover, origin);
	const char *name = name_for(handover, sequence);
	const char *options = instar_json_text(sequence, "options");
	const char *statements[] = {
		instar_arena_printf(arena, "CREATE DATABASE IF NOT EXISTS %s", server_name(arena, NULL, database)),
		instar_arena_printf(arena, "CREATE SEQUENCE IF NOT EXISTS %s %s", name, options),
		instar_arena_printf(arena, "ALTER SEQUENCE %s %s", name, options),
		instar_arena_printf(arena, "DO SETVAL(%s, %s)", name, instar_json_text(sequence, "value")),
	};

	if (is_on_source && instar_same(database, origin))
		return 0;
	for (size_t i = 0; i < INSTAR_COUNT(statements); i++) {
		if (counters_run(handover, statements[i], err) < 0)
			return instar_context(err, "sequence %s", name);
	}
	return 0;
}

/* A column that allows NULL could be kept with its default when the source drops it, and must be NULL from then on. */
static bool refuses_null(const struct instar_target_table *table, const char *name)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (instar_same(table->columns[i].name, name))
			return table->columns[i].not_null;
	}
	return false;
}

static int set_defaults(struct handover *handover, const struct instar_target_table *table, struct instar_error *err)
{
	struct instar_arena *arena = &handover->arena;
	const json_t *defaults = json_object_get(counters_of(handover, table), "defaults");

	for (size_t i = 0; i < json_array_size(defaults); i++) {
		const json_t *entry = json_array_get(defaults, i);
		const char *column = counters_column(table, entry);

		if (!column || !refuses_null(table, column))
			continue;
		const char *sql = instar_arena_printf(arena, "ALTER TABLE %s ALTER COLUMN %s SET DEFAULT NEXTVAL(%s)",
			server_name(arena, table->namespace, table->name), server_name(arena, NULL, column),
			name_for(handover, entry));
		if (counters_run(handover, sql, err) < 0)
			return instar_context(err, "table \"%s\"", table->name);
	}
	return 0;
}

int sequences_raise(struct handover *handover, struct instar_error *err)
{
	struct server *server = &handover->connection->server;
	const json_t *sequences = json_object_get(handover->counters, "sequences");
	struct server_rows identity;

	if (!server->flavor.mariadb || !json_array_size(sequences))
		return 0;
	if (server_query(server, SERVER_IDENTITY_QUERY, &handover->arena, &identity, err) < 0)
		return -1;
	bool is_on_source = instar_same(server_cell(&identity, 0, 0), instar_json_text(handover->counters, "server"));
	for (size_t i = 0; i < json_array_size(sequences); i++) {
		if (raise_sequence(handover, json_array_get(sequences, i), is_on_source, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < handover->table_count; i++) {
		if (set_defaults(handover, handover->tables[i], err) < 0)
			return -1;
	}
	return 0;
}
