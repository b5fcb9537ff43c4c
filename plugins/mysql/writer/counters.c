/* counters.c - make the columns AUTO_INCREMENT that are so on the source, and raise their counters
 *
 * The stream is none the worse: it gives every value, and its sql_mode keeps a 0. */
#include "writer/counters.h"

#include "ddl/syntax.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	COLUMN_NAME = 0,
	COLUMN_EXTRA = 5,
	INDEX_NAME = 2,
	INDEX_POSITION = 3,
	INDEX_COLUMN = 4,
};

/* A table as the server has it. */
struct counted {
	const char *name; /* quoted */
	struct instar_target_table *described;
	const char *counting; /* its AUTO_INCREMENT column, or NULL */
};

const json_t *counters_of(const struct handover *handover, const struct instar_target_table *table)
{
	char id[sizeof("18446744073709551615")];

	snprintf(id, sizeof(id), "%" PRIu64, table->id);
	return json_object_get(json_object_get(handover->counters, "tables"), id);
}

const char *counters_column(const struct instar_target_table *table, const json_t *entry)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct instar_target_column *column = &table->columns[i];

		if (column->role == INSTAR_FOLLOWING && column->source_id == instar_json_id(entry, "column"))
			return column->name;
	}
	return NULL;
}

int counters_run(struct handover *handover, const char *sql, struct instar_error *err)
{
	return server_execute(&handover->connection->server, sql, err);
}

static int find_counting(struct server *server, struct instar_arena *arena, const char *table, const char **name,
	struct instar_error *err)
{
	struct server_rows rows;

	*name = NULL;
	if (server_query(server, instar_arena_printf(arena, "SHOW COLUMNS FROM %s", table), arena, &rows, err) < 0)
		return -1;
	for (size_t i = 0; i < rows.row_count; i++) {
		const char *extra = server_cell(&rows, i, COLUMN_EXTRA);

		if (extra && strstr(extra, "auto_increment"))
			*name = server_cell(&rows, i, COLUMN_NAME);
	}
	return 0;
}

/* The clauses that give the column an index which starts with it. Unless `anyway`, NULL if it has one. */
static int plan_index(struct server *server, struct instar_arena *arena, const char *table, const char *column,
	bool anyway, const char **clauses, struct instar_error *err)
{
	struct server_rows rows;
	bool is_taken = false;

	*clauses = NULL;
	if (server_query(server, instar_arena_printf(arena, "SHOW INDEX FROM %s", table), arena, &rows, err) < 0)
		return -1;
	for (size_t i = 0; i < rows.row_count; i++) {
		if (!anyway && server_number(&rows, i, INDEX_POSITION) == 1 &&
			instar_same(server_cell(&rows, i, INDEX_COLUMN), column))
			return 0;
		is_taken |= instar_same(server_cell(&rows, i, INDEX_NAME), COUNTER_INDEX);
	}
	*clauses = instar_arena_printf(arena, "%sADD INDEX " COUNTER_INDEX " (%s)",
		is_taken ? "DROP INDEX " COUNTER_INDEX ", " : "", server_name(arena, NULL, column));
	return 0;
}

static const struct instar_target_column *column_called(const struct instar_target_table *table, const char *name)
{
	for (size_t i = 0; table && i < table->column_count; i++) {
		if (instar_same(table->columns[i].name, name))
			return &table->columns[i];
	}
	return NULL;
}

/* A table has one such column at the most. */
static int put_conversion(struct handover *handover, const struct counted *table,
	const struct instar_target_column *column, struct instar_buffer *sql, struct instar_error *err)
{
	const struct instar_target_column *former = column_called(table->described, table->counting);
	const char *index;

	if (plan_index(&handover->connection->server, &handover->arena, table->name, column->name, false, &index, err) <
		0)
		return -1;
	if (index)
		instar_buffer_printf(sql, "%s, ", index);
	if (former) {
		instar_buffer_put(sql, "MODIFY ");
		statement_put_column(sql, former);
		instar_buffer_put(sql, ", ");
	}
	instar_buffer_put(sql, "MODIFY ");
	statement_put_column(sql, column);
	instar_buffer_put(sql, " AUTO_INCREMENT, ");
	return 0;
}

static int read_counter(
	struct handover *handover, const struct instar_target_table *table, uint64_t *next, struct instar_error *err)
{
	struct server *server = &handover->connection->server;
	struct instar_arena *arena = &handover->arena;
	struct server_rows rows;
	int rc = server_query(server,
		instar_arena_printf(arena,
			"SELECT auto_increment FROM information_schema.tables WHERE table_schema = %s AND table_name = %s",
			server_text(arena, table->namespace ? table->namespace : server->database),
			server_text(arena, table->name)),
		arena, &rows, err);

	*next = server_number(&rows, 0, 0);
	return rc;
}

static int alter(struct handover *handover, const struct counted *table, const struct instar_target_column *column,
	uint64_t next, struct instar_error *err)
{
	struct instar_buffer sql = { 0 };
	int rc = 0;

	instar_buffer_printf(&sql, "ALTER TABLE %s ", table->name);
	if (!instar_same(table->counting, column->name))
		rc = put_conversion(handover, table, column, &sql, err);
	instar_buffer_printf(&sql, "AUTO_INCREMENT = %" PRIu64, next);
	if (rc == 0)
		rc = counters_run(handover, instar_buffer_text(&sql), err);
	instar_buffer_free(&sql);
	return rc;
}

static bool can_count(struct instar_arena *arena, const struct instar_target_column *column)
{
	struct column_type type = target_type_of(arena, column);

	return column_type_is_integer(&type) || type.code == TYPE_FLOAT || type.code == TYPE_DOUBLE;
}

static int raise_table(struct handover *handover, const struct instar_target_table *table, struct instar_error *err)
{
	struct instar_arena *arena = &handover->arena;
	const json_t *counter = json_object_get(counters_of(handover, table), "counter");
	const char *name = counter ? counters_column(table, counter) : NULL;
	struct counted counted = { .name = server_name(arena, table->namespace, table->name) };
	uint64_t own_next;

	if (!name)
		return 0;
	if (target_describe(handover->connection, arena, table->namespace, table->name, &counted.described, err) < 0 ||
		find_counting(&handover->connection->server, arena, counted.name, &counted.counting, err) < 0 ||
		read_counter(handover, table, &own_next, err) < 0)
		return -1;
	const struct instar_target_column *column = column_called(counted.described, name);
	uint64_t next = strtoull(instar_json_text(counter, "next"), NULL, 10);
	bool counts = instar_same(counted.counting, name);

	if (!column || !can_count(arena, column) || (counts && own_next >= next))
		return 0;
	/* The server would number the rows that have NULL there, also those that come after `resume`. */
	if (!counts && !column->not_null) {
		instar_fail(err, INSTAR_HALT, "column \"%s\" allows NULL, and so cannot be AUTO_INCREMENT", name);
		return instar_hint(err,
			"Rebuild the table with \"instar resync\", or make the column NOT NULL. Then quiesce again.");
	}
	return alter(handover, &counted, column, next, err);
}

/* A table that fails keeps no other from its turn. */
static int raise_tables(struct handover *handover, struct instar_error *err)
{
	struct instar_error later;
	int rc = 0;

	for (size_t i = 0; i < handover->table_count; i++) {
		struct instar_error *failure = rc == 0 ? err : &later;

		if (raise_table(handover, handover->tables[i], failure) < 0)
			rc = instar_context(failure, "table \"%s\"", handover->tables[i]->name);
		instar_arena_free(&handover->arena);
	}
	return rc;
}

int counters_raise(struct instar_target *target, const char *counters, const struct instar_target_table *const *tables,
	size_t table_count, struct instar_error *err)
{
	json_t *parsed = instar_json_parse(counters);
	struct handover handover = {
		.connection = instar_sql_connection_of(target),
		.counters = parsed,
		.tables = tables,
		.table_count = table_count,
	};
	/* Readers of the target queue behind a statement that waits. */
	int rc = counters_run(&handover, "SET lock_wait_timeout = 10", err);

	if (rc == 0)
		rc = sequences_raise(&handover, err);
	if (rc == 0)
		rc = raise_tables(&handover, err);
	instar_arena_free(&handover.arena);
	json_decref(parsed);
	return rc;
}

int counters_add_index(struct instar_sql_connection *connection, const char *statement, struct instar_error *err)
{
	struct server *server = &connection->server;
	struct instar_arena arena = { 0 };
	const struct language language = { .mariadb = server->flavor.mariadb, .version = server->flavor.version };
	const struct syntax *syntax = syntax_parse(&arena, &language, statement, strlen(statement));
	const char *column;
	const char *clauses;
	int rc = -1;

	if (syntax->verb == VERB_ALTER_TABLE) {
		const char *table = server_name(&arena, syntax->names[0].database, syntax->names[0].name);

		if (find_counting(server, &arena, table, &column, err) == 0 && column &&
			plan_index(server, &arena, table, column, true, &clauses, err) == 0)
			rc = server_execute(
				server, instar_arena_printf(&arena, "ALTER TABLE %s %s", table, clauses), err);
	}
	instar_arena_free(&arena);
	return rc;
}
