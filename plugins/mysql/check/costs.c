/* costs.c - the selected tables that cannot be followed, or only at a cost or a risk */
#include "check/check.h"

#include "reader/source.h"

#include <strings.h>

enum {
	NAMES_SHOWN = 5,
};

bool check_selects(const struct checkup *checkup, struct table_name name)
{
	return checkup->options->selects(
		checkup->options, name.database, name.name, instar_same(name.database, checkup->server->database));
}

bool check_is_cascaded(const struct schema_table *table)
{
	for (size_t i = 0; i < table->foreign_key_count; i++) {
		if (table->foreign_keys[i].on_delete != ACTION_NONE || table->foreign_keys[i].on_update != ACTION_NONE)
			return true;
	}
	return false;
}

static bool has_rows_elsewhere(const struct schema_table *table)
{
	static const char *const engines[] = { "federated", "connect", "spider" };

	for (size_t i = 0; i < INSTAR_COUNT(engines); i++) {
		if (table->storage_engine && strcasecmp(table->storage_engine, engines[i]) == 0)
			return true;
	}
	return false;
}

static bool is_keyless(const struct schema_table *table)
{
	return !table->key.count && table_is_innodb(table);
}

static bool stays_locked(const struct schema_table *table)
{
	return !table->key.count && !table_is_innodb(table) && !engine_merges(table);
}

static bool has_inexact_key(const struct schema_table *table)
{
	for (const struct schema_column *column = table->columns; column < table->columns + table->column_count;
		column++) {
		if (instar_ids_contain(&table->key, column->id) && !cell_has_exact_literals(&column->type))
			return true;
	}
	return false;
}

static const struct {
	bool (*holds_for)(const struct schema_table *table);
	enum instar_finding_kind kind;
	const char *text;
	const char *fix;
} costs[] = {
	{ engine_merges, INSTAR_FINDING_PROBLEM, "A MERGE table's rows change with no trace in the log",
		"Exclude it. Its members can be followed." },
	{ has_rows_elsewhere, INSTAR_FINDING_WARNING,
		"Changes that are made where a table's rows lie are not in the log", "Exclude it." },
	{ is_keyless, INSTAR_FINDING_WARNING,
		"A table with no primary key is copied in one piece, and a target may scan it for each change",
		"Give it a primary key." },
	{ stays_locked, INSTAR_FINDING_WARNING,
		"A table with no primary key that is not InnoDB holds its writers back for all of its copy",
		"Give it a primary key." },
	{ has_inexact_key, INSTAR_FINDING_WARNING,
		"A table whose key cannot be compared exactly in SQL is copied in one piece", NULL },
	{ check_is_cascaded, INSTAR_FINDING_WARNING,
		"The log has no rows for cascades, so a target that cannot repeat one has the table copied again",
		NULL },
};

void check_costs(struct checkup *checkup, const struct schema *schema)
{
	for (size_t cost = 0; cost < INSTAR_COUNT(costs); cost++) {
		struct instar_buffer names = { 0 };
		const struct schema_table *table;
		size_t count = 0;

		for (size_t i = 0; (table = schema_table_at(schema, i)); i++) {
			if (costs[cost].holds_for(table) &&
				check_selects(checkup, (struct table_name){ table->database, table->name }) &&
				count++ < NAMES_SHOWN)
				instar_buffer_printf(
					&names, "%s%s.%s", names.length ? ", " : "", table->database, table->name);
		}
		if (count > NAMES_SHOWN)
			instar_buffer_printf(&names, " and %zu more", count - NAMES_SHOWN);
		if (count)
			checkup_add(checkup, costs[cost].kind, costs[cost].fix, "%s: %s.", costs[cost].text,
				instar_buffer_text(&names));
		instar_buffer_free(&names);
	}
}
