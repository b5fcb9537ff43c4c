/* cases_values.c - every kind of type with its edge values, by each way that a value can reach a target */
#include "conform/script.h"

#include <string.h>

enum {
	EDGE_ROWS = INSTAR_COUNT(script_samples[0].values),
	LARGE_VALUE_BYTES = 300 * 1000,
};

/* Row by row; each column ends with NULLs. */
struct edges {
	const char *rows[EDGE_ROWS][SCRIPT_MOST_COLUMNS];
};

/* Values that test_for() finds go to `on_bad_value`, and never reach the writer. */
static void gather_edges(struct kit *kit, struct instar_target *target, size_t index, struct edges *edges)
{
	const struct instar_writer *writer = &kit->plugin.writer;
	const struct script_sample *sample = &script_samples[index];
	struct instar_target_column column = { .holds = sample->type, .source_type = sample->type };
	instar_value_test test = NULL;

	if (!target_is_log(kit) && writer->test_for) {
		column.type = writer->type_for(target, &kit->arena, KIT_ENGINE, &sample->type);
		test = writer->test_for(KIT_ENGINE, &column);
	}
	for (size_t row = 0; sample->values[row]; row++) {
		struct instar_value value = instar_value_of(sample->values[row]);

		if (!test || test(&column, &value))
			edges->rows[row][index + 1] = sample->values[row];
		else
			report_remark("The writer declares that %s refuses %s.", column.type,
				report_value(&kit->arena, &value));
	}
}

static struct script_table *table_of_every_type(struct script *script, const char *ending)
{
	struct script_table *table = script_table(script, ending);

	script_add_column(table, "id", "int32", NULL);
	for (size_t i = 0; i < script_sample_count; i++) {
		const char *type = script_samples[i].type.native;

		script_add_column(table, instar_arena_printf(&script->kit->arena, "a_%s", type), type, NULL);
	}
	return table;
}

static void try_keyed(struct script *script, struct edges *edges)
{
	struct script_table *table = table_of_every_type(script, "types");
	const char *values[SCRIPT_MOST_COLUMNS];

	script_set_key(table, 0, 1);
	script_change(script, table, &(struct instar_table_change){ .discovered = true });
	for (size_t row = 0; row < EDGE_ROWS; row++)
		script_plant(script, table, edges->rows[row]);
	stream_check_columns(script, table, "a copy brings the edge values of");

	for (size_t row = 0; row < EDGE_ROWS; row++) {
		memcpy(values, edges->rows[(row + 1) % EDGE_ROWS], sizeof(values));
		values[0] = edges->rows[row][0];
		script_update(script, table, values[0], values);
		values[0] = instar_arena_printf(&script->kit->arena, "%zu", EDGE_ROWS + row);
		script_insert(script, table, values);
	}
	stream_check(script, "inserts and updates bring them too");
	stream_drop(script, table);
}

static void try_keyless(struct script *script, struct edges *edges)
{
	struct script_table *table = table_of_every_type(script, "keyless");

	script_change(script, table, NULL);
	for (size_t row = 0; row < 2 * EDGE_ROWS; row++)
		script_insert(script, table, edges->rows[row % EDGE_ROWS]);
	stream_check(script, "a table with no key takes equal rows");
	for (size_t row = 0; row < EDGE_ROWS; row++) {
		if (row % 2)
			script_update(script, table, edges->rows[row][0], ROW("-1"));
		else
			script_delete(script, table, edges->rows[row][0]);
	}
	stream_check(script, "and one of two is found by its values, whatever their types");
	stream_drop(script, table);
}

static void try_large(struct script *script)
{
	struct script_table *table = script_table(script, "large");
	char *large = memset(INSTAR_NEW(&script->kit->arena, char, LARGE_VALUE_BYTES + 1), 'a', LARGE_VALUE_BYTES);

	large[0] = '\\';
	large[1] = 'x';
	script_add_column(table, "id", "int32", NULL);
	script_add_column(table, "words", "text", NULL);
	script_add_column(table, "image", "bytes", NULL);
	script_set_key(table, 0, 1);
	script_change(script, table, NULL);
	script_insert(script, table, ROW("1", large, large));
	stream_check(script, "large values arrive whole");
	stream_drop(script, table);
}

void cases_of_values(struct script *script)
{
	struct kit *kit = script->kit;
	struct edges edges = { 0 };
	struct instar_target *target = NULL;

	if (target_open(kit, true, &target) < 0) {
		report_check(kit, -1, "an observer opens as the service starts");
		return;
	}
	for (size_t i = 0; i < script_sample_count; i++)
		gather_edges(kit, target, i, &edges);
	kit->plugin.writer.close(target);
	for (size_t row = 0; row < EDGE_ROWS; row++)
		edges.rows[row][0] = instar_arena_printf(&kit->arena, "%zu", row);
	try_keyed(script, &edges);
	try_keyless(script, &edges);
	try_large(script);
}
