/* summary.c - the report of a `verify`, as text for people */
#include "verify/verify.h"

#include "verify/words.h"

#include <instar/value.h>

#include <inttypes.h>
#include <string.h>

size_t summary_count(const json_t *target, const char *state)
{
	const json_t *tables = json_object_get(target, "tables");
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(tables); i++)
		count += instar_same(instar_json_text(json_array_get(tables, i), "state"), state);
	return count;
}

/* Anything but a number is quoted as in JSON, so that a row stays on its line. */
static void put_value(struct instar_buffer *text, const json_t *value)
{
	const char *spelling = json_string_value(value);

	if (!spelling)
		instar_buffer_put(text, "NULL");
	else if (spelling[0] && !spelling[strspn(spelling, "-.0123456789")])
		instar_buffer_put(text, spelling);
	else
		instar_json_string(text, spelling, strlen(spelling));
}

static void put_row(struct instar_buffer *text, const json_t *row)
{
	const char *separator = "";
	const char *name;
	json_t *value;

	instar_buffer_printf(text, "    %-8s ", instar_json_text(row, "difference"));
	json_object_foreach (json_object_get(row, "key"), name, value) {
		instar_buffer_printf(text, "%s%s=", separator, name);
		put_value(text, value);
		separator = ", ";
	}
	if (instar_json_text(row, "column"))
		instar_buffer_printf(text, " (in %s)", instar_json_text(row, "column"));
	instar_buffer_char(text, '\n');
}

/* Returns their sum. */
static uint64_t put_counts(struct instar_buffer *text, const json_t *table)
{
	uint64_t sum = 0;

	for (enum difference difference = 0; difference < DIFFERENCE_COUNT; difference++) {
		uint64_t count = instar_json_id(table, difference_name(difference));

		if (count)
			instar_buffer_printf(
				text, "%s%" PRIu64 " %s", sum ? ", " : ": ", count, difference_name(difference));
		sum += count;
	}
	return sum;
}

static void put_table(struct instar_buffer *text, const json_t *table)
{
	const json_t *keys = json_object_get(table, "keys");
	const json_t *notes = json_object_get(table, "notes");
	const char *state = instar_json_text(table, "state");

	if (instar_same(state, TABLE_SAME) && !json_array_size(notes))
		return;
	instar_buffer_printf(text, "  %s: %s", instar_json_text(table, "table"), state);
	uint64_t count = put_counts(text, table);
	if (instar_json_text(table, "reason"))
		instar_buffer_printf(text, ": %s", instar_json_text(table, "reason"));
	instar_buffer_char(text, '\n');
	for (size_t i = 0; i < json_array_size(keys); i++)
		put_row(text, json_array_get(keys, i));
	if (count > json_array_size(keys))
		instar_buffer_printf(text, "    and %" PRIu64 " more\n", count - json_array_size(keys));
	for (size_t i = 0; i < json_array_size(notes); i++)
		instar_buffer_printf(text, "    note: %s\n", json_string_value(json_array_get(notes, i)));
}

static void put_totals(struct instar_buffer *text, const json_t *target)
{
	static const char *const states[] = { TABLE_SAME, TABLE_REPAIRED, TABLE_DIFFERENT, TABLE_SKIPPED, TABLE_HALTED,
		TABLE_FAILED };
	const json_t *tables = json_object_get(target, "tables");
	const char *separator = ": ";
	uint64_t rows = 0;

	for (size_t i = 0; i < json_array_size(tables); i++)
		rows += instar_json_id(json_array_get(tables, i), "rows");
	instar_buffer_printf(text, "%" PRIu64 " row%s in %zu table%s", rows, rows == 1 ? "" : "s",
		json_array_size(tables), json_array_size(tables) == 1 ? "" : "s");
	for (size_t i = 0; i < INSTAR_COUNT(states); i++) {
		size_t count = summary_count(target, states[i]);

		if (!count)
			continue;
		instar_buffer_printf(text, "%s%zu %s", separator, count, states[i]);
		separator = ", ";
	}
}

void summary_render(struct instar_buffer *text, const json_t *report)
{
	const char *name;
	json_t *target;

	json_object_foreach (json_object_get(report, "targets"), name, target) {
		const json_t *tables = json_object_get(target, "tables");

		instar_buffer_printf(text, "target %s: ", name);
		if (instar_json_text(target, "skipped"))
			instar_buffer_printf(text, "skipped: %s", instar_json_text(target, "skipped"));
		else
			put_totals(text, target);
		instar_buffer_char(text, '\n');
		for (size_t i = 0; i < json_array_size(tables); i++)
			put_table(text, json_array_get(tables, i));
		if (instar_json_text(target, "error"))
			instar_buffer_printf(text, "  not finished: %s\n", instar_json_text(target, "error"));
	}
}
