/* inspect.c - ask the server for the definitions of the tables that are unknown, lost, doubted or perhaps gone */
#include "reader/source.h"

#include "values/labels.h"

#include <mysqld_error.h>
#include <string.h>

struct inspection {
	struct instar_source *source;
	struct instar_arena arena;
	struct instar_buffer sql;
	struct instar_map listed; /* the known tables that the server has too */
	bool is_blocked;
};

bool inspect_matters(struct instar_source *source, struct table_name name)
{
	return source_selects(source, name) || parents_include(source, name);
}

static bool has_finding(const struct survey *survey, struct table_name name)
{
	for (size_t i = 0; i < survey->finding_count; i++) {
		if (instar_same(survey->findings[i].name.name, name.name) &&
			instar_same(survey->findings[i].name.database, name.database))
			return true;
	}
	return false;
}

static void add_finding(struct survey *survey, struct table_name name, const char *definition)
{
	survey->findings = instar_resize(survey->findings, (survey->finding_count + 1) * sizeof(*survey->findings));
	survey->findings[survey->finding_count++] = (struct finding){
		.name = { instar_arena_text(&survey->arena, name.database),
			instar_arena_text(&survey->arena, name.name) },
		.definition = instar_arena_text(&survey->arena, definition),
		.is_doubted = name_list_has(&survey->doubted, name),
	};
}

static int explain(struct inspection *inspection, struct table_name name, struct instar_error *err)
{
	struct instar_source *source = inspection->source;
	unsigned int code = mysql_errno(source->control.mysql);

	if (code == ER_NO_SUCH_TABLE || code == ER_BAD_DB_ERROR) {
		add_finding(&source->survey, name, NULL);
		return 0;
	}
	if (code == ER_LOCK_WAIT_TIMEOUT || code == ER_LOCK_DEADLOCK) {
		inspection->is_blocked = true;
		return 0;
	}
	/* If the connection has failed, the next query says so. */
	if (!inspect_matters(source, name))
		return 0;
	return instar_context(err, "%s%s%s", name.database, name.name ? "." : "", name.name ? name.name : "");
}

/* This waits for a statement that is changing the table, which a listing does not; so only this proves it gone. */
static int describe(struct inspection *inspection, struct table_name name, struct instar_error *err)
{
	struct instar_source *source = inspection->source;
	struct server_rows rows;

	if (inspection->is_blocked)
		return 0;
	instar_buffer_clear(&inspection->sql);
	instar_buffer_put(&inspection->sql, name.name ? "SHOW CREATE TABLE " : "SHOW CREATE DATABASE ");
	server_put_name(&inspection->sql, name.name ? name.database : NULL, name.name ? name.name : name.database);
	if (server_query(&source->control, instar_buffer_text(&inspection->sql), &inspection->arena, &rows, err) < 0)
		return explain(inspection, name, err);
	/* A view has more columns. */
	const char *definition = rows.column_count == 2 ? server_cell(&rows, 0, 1) : NULL;
	if (definition && name.name &&
		labels_restore(&source->control, name.database, name.name, &inspection->arena, &definition, err) < 0)
		return explain(inspection, name, err);
	add_finding(&source->survey, name, definition);
	return 0;
}

static int inspect_listed(
	struct inspection *inspection, struct table_name name, const char *kind, struct instar_error *err)
{
	struct instar_source *source = inspection->source;
	const struct schema_table *table = schema_find(source->schema, name.database, name.name);

	if (!instar_same(kind, "BASE TABLE") && !instar_same(kind, "SYSTEM VERSIONED")) {
		add_finding(&source->survey, name, NULL);
		source->survey.findings[source->survey.finding_count - 1].is_no_table = true;
		return 0;
	}
	if (table)
		instar_map_put(&inspection->listed, table->id, source);
	if (table && !table->lost && !source->is_afresh && !name_list_has(&source->survey.doubted, name))
		return 0;
	return describe(inspection, name, err);
}

static int doubt_other_engines(struct inspection *inspection, const char *database, struct instar_error *err)
{
	struct instar_source *source = inspection->source;
	struct server_rows rows;

	instar_buffer_clear(&inspection->sql);
	instar_buffer_put(&inspection->sql,
		"SELECT table_name, engine = 'InnoDB' FROM information_schema.tables"
		" WHERE engine IS NOT NULL AND table_schema = ");
	server_put_text(&inspection->sql, database, strlen(database));
	if (server_query(&source->control, instar_buffer_text(&inspection->sql), &inspection->arena, &rows, err) < 0)
		return explain(inspection, (struct table_name){ .database = database }, err);
	for (size_t i = 0; i < rows.row_count; i++) {
		const struct schema_table *table = schema_find(source->schema, database, server_cell(&rows, i, 0));

		if (table && engine_cascades(table) != (server_number(&rows, i, 1) != 0))
			survey_doubt(source, table->id);
	}
	return 0;
}

static int inspect_database(struct inspection *inspection, const char *database, struct instar_error *err)
{
	struct server *server = &inspection->source->control;
	struct server_rows rows;

	if (requirements_check_database(inspection->source, database, err) < 0 ||
		describe(inspection, (struct table_name){ .database = database }, err) < 0)
		return -1;
	if (inspection->source->survey.doubts_engines && doubt_other_engines(inspection, database, err) < 0)
		return -1;
	instar_buffer_clear(&inspection->sql);
	instar_buffer_put(&inspection->sql, "SHOW FULL TABLES FROM ");
	server_put_name(&inspection->sql, NULL, database);
	if (server_query(server, instar_buffer_text(&inspection->sql), &inspection->arena, &rows, err) < 0)
		return explain(inspection, (struct table_name){ .database = database }, err);
	for (size_t i = 0; i < rows.row_count; i++) {
		if (inspect_listed(inspection, (struct table_name){ database, server_cell(&rows, i, 0) },
			    server_cell(&rows, i, 1), err) < 0)
			return -1;
	}
	return 0;
}

/* A listing also leaves out what the user may not read, and that must not pass in silence. */
static int inspect_unlisted(struct inspection *inspection, struct instar_error *err)
{
	struct instar_source *source = inspection->source;
	const struct name_list *suspects = &source->survey.suspects;
	const struct schema_table *table;

	for (size_t i = 0; (table = schema_table_at(source->schema, i)); i++) {
		if (!instar_map_get(&inspection->listed, table->id) &&
			describe(inspection, (struct table_name){ table->database, table->name }, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < suspects->count; i++) {
		struct table_name name = suspects->names[i];

		if (!schema_find(source->schema, name.database, name.name) && !has_finding(&source->survey, name) &&
			describe(inspection, name, err) < 0)
			return -1;
	}
	return 0;
}

static int inspect_all(struct inspection *inspection, struct instar_error *err)
{
	struct instar_source *source = inspection->source;
	const struct name_list *databases = &source->survey.databases;
	struct server_rows rows;

	if (server_execute(&source->control, "SET lock_wait_timeout = 1", err) < 0 ||
		server_query(&source->control, "SHOW DATABASES", &inspection->arena, &rows, err) < 0)
		return -1;
	for (size_t i = 0; i < rows.row_count; i++)
		survey_follows(source, server_cell(&rows, i, 0));
	for (size_t i = 0; i < databases->count; i++) {
		if (inspect_database(inspection, databases->names[i].database, err) < 0)
			return -1;
	}
	return inspect_unlisted(inspection, err);
}

int inspect_server(struct instar_source *source, struct instar_error *err)
{
	struct inspection inspection = { .source = source };
	int rc = inspect_all(&inspection, err);

	instar_arena_free(&inspection.arena);
	instar_buffer_free(&inspection.sql);
	instar_map_free(&inspection.listed);
	if (rc < 0 || inspection.is_blocked)
		return rc;
	name_list_clear(&source->survey.suspects);
	name_list_clear(&source->survey.doubted);
	source->survey.doubts_engines = false;
	return 1;
}
