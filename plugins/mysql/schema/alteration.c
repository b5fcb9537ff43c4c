/* alteration.c - a table's definition after the clauses of one CREATE TABLE or ALTER TABLE
 *
 * As in the server, clauses do not run one after another: options come first, then columns, then keys. */
#include "schema/private.h"

#include <string.h>

static const char *engine_called(const char *name)
{
	static const char *const names[][2] = {
		{ "innodb", "innodb" },
		{ "innobase", "innodb" },
		{ "myisam", "myisam" },
		{ "aria", "aria" },
		{ "maria", "aria" },
		{ "memory", "memory" },
		{ "heap", "memory" },
		{ "merge", "mrg_myisam" },
		{ "mrg_myisam", "mrg_myisam" },
		{ "blackhole", "blackhole" },
		{ "csv", "csv" },
		{ "archive", "archive" },
		{ "rocksdb", "rocksdb" },
	};

	for (size_t i = 0; i < INSTAR_COUNT(names); i++) {
		if (same_name(name, names[i][0]))
			return names[i][1];
	}
	return name;
}

bool table_is_innodb(const struct schema_table *table)
{
	return instar_same(table->storage_engine, "innodb");
}

static bool is_given(const struct encoding *encoding)
{
	return encoding->charset || encoding->collation;
}

static void alter_options(struct alteration *alteration, const char *database_collation)
{
	const struct table_options *options = &alteration->syntax->options;
	const struct encoding *encoding = is_given(&options->encoding) ? &options->encoding : &options->conversion;
	struct schema_table *table = alteration->table;
	const struct collation *collation =
		resolve_encoding(alteration->edit, encoding, table->collation, database_collation);

	table->collation = collation ? collation->name : NULL;
	if (options->engine)
		table->storage_engine = engine_called(options->engine);
}

static void alter_versioning(struct alteration *alteration)
{
	struct schema_table *table = alteration->table;

	for (const struct clause *clause = alteration->syntax->clauses; clause; clause = clause->next) {
		if (clause->kind == CLAUSE_ADD_VERSIONING || clause->column.versioned)
			table->versioned = true;
		else if (clause->kind == CLAUSE_DROP_VERSIONING)
			table->versioned = false;
	}
}

/* An application-time period makes its columns NOT NULL. */
static void alter_period(struct alteration *alteration)
{
	struct schema_table *table = alteration->table;

	if (clause_about(alteration->syntax, CLAUSE_DROP_PERIOD, table->period_name)) {
		table->period_name = NULL;
		table->period.count = 0;
	}
	for (const struct clause *clause = alteration->syntax->clauses; clause; clause = clause->next) {
		if (clause->kind != CLAUSE_ADD_PERIOD)
			continue;
		table->period_name = clause->name;
		table->period = columns_among(alteration->edit->arena, table, &clause->period);
	}
	for (size_t i = 0; i < table->period.count; i++) {
		struct schema_column *column = column_numbered(table, table->period.items[i]);

		if (column)
			column->nullable = false;
		else
			edit_fail(alteration->edit, "period \"%s\" has lost a column", table->period_name);
	}
}

/* NULL after a failure, or if the table takes after a database that is not known. */
static struct schema_table *alter(struct alteration *alteration, const char *database_collation)
{
	struct edit *edit = alteration->edit;

	alteration->syntax = settle_conditions(edit->arena, alteration->syntax, alteration->old);
	alter_options(alteration, database_collation);
	if (!alteration->table->collation)
		return NULL;
	alter_versioning(alteration);
	alter_columns(alteration);
	if (!edit->problem)
		alter_period(alteration);
	if (!edit->problem)
		alter_indexes(alteration);
	if (!edit->problem)
		alter_foreign_keys(alteration);
	return edit->problem ? NULL : alteration->table;
}

/* MySQL's generated invisible primary key is not among the clauses: the server logs CREATE TABLE anew, with it. */
struct schema_table *define_table(struct edit *edit, const struct syntax *syntax, const char *database_collation,
	const struct schema_table *namesake)
{
	const char *engine = edit->schema->options.default_engine;
	struct table_name name = edit_name(edit, syntax->names[0]);
	const struct schema_table empty = {
		.database = name.database,
		.name = name.name,
		.storage_engine = engine_called(engine ? engine : "innodb"),
		.collation = database_collation,
		.last_column_id = namesake ? namesake->last_column_id : 0,
	};
	struct alteration alteration = {
		.edit = edit, .syntax = syntax, .old = &empty, .namesake = namesake, .table = edit_copy(edit, &empty)
	};

	return alter(&alteration, database_collation);
}

struct schema_table *redefine_table(struct edit *edit, const struct syntax *syntax, const struct schema_table *old)
{
	const struct schema_table *home = edit_find(edit, (struct table_name){ old->database, NULL });
	struct alteration alteration = { .edit = edit, .syntax = syntax, .old = old, .table = edit_copy(edit, old) };
	struct schema_table *table = alter(&alteration, home && !home->lost ? home->collation : NULL);

	if (!table)
		edit_fail(edit, "the default character set of database \"%s\" is not known", old->database);
	return table;
}
