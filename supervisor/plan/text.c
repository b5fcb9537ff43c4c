/* text.c - the plan's report for people */
#include "plan/report.h"

#include "base/log.h"

#include <ctype.h>
#include <inttypes.h>

static void put_line(struct instar_buffer *text, const char *label, const char *line)
{
	instar_buffer_put(text, label);
	log_put_plain(text, line);
	instar_buffer_char(text, '\n');
}

static void put_list(struct instar_buffer *text, const char *label, const json_t *parent, const char *key)
{
	const json_t *list = json_object_get(parent, key);

	for (size_t i = 0; i < json_array_size(list); i++)
		put_line(text, label, json_string_value(json_array_get(list, i)));
}

static void put_halts(struct instar_buffer *text, const char *indent, const char *when, const json_t *parent)
{
	const json_t *halts = json_object_get(parent, "halts");

	for (size_t i = 0; i < json_array_size(halts); i++) {
		const json_t *halt = json_array_get(halts, i);

		instar_buffer_printf(text, "%s%s the %s%s", indent,
			instar_same(instar_json_text(halt, "state"), "quiesced") ? "QUIESCES" : "HALTS",
			instar_json_text(halt, "scope"), when);
		put_line(text, ": ", instar_json_text(halt, "reason"));
	}
}

static void put_outcome(struct instar_buffer *text, const json_t *outcome)
{
	instar_buffer_put(text, json_object_size(outcome) ? ":\n" : ": nothing to do\n");
	if (instar_json_flag(outcome, "ignored"))
		instar_buffer_put(text, "    ignores it, by \"on_ddl\"\n");
	put_list(text, "    ", outcome, "sql");
	put_list(text, "    records ", outcome, "events");
	put_list(text, "    needs a copy of ", outcome, "copies");
	put_halts(text, "    ", "", outcome);
	put_list(text, "    NOT JUDGED: ", outcome, "doubts");
	put_list(text, "    ", outcome, "notes");
}

static void put_on_one_line(struct instar_buffer *text, const char *statement)
{
	for (const char *c = statement; *c; c++) {
		if (!isspace((unsigned char)*c))
			log_put_plain(text, (const char[]){ *c, '\0' });
		else if (c[1] && !isspace((unsigned char)c[1]))
			instar_buffer_char(text, ' ');
	}
	instar_buffer_char(text, '\n');
}

static void put_statement(struct instar_buffer *text, const json_t *statement)
{
	const char *name;
	json_t *outcome;

	instar_buffer_printf(text, "line %" PRId64 ": ", instar_json_int(statement, "line"));
	put_on_one_line(text, instar_json_text(statement, "text"));
	size_t start = text->length;
	put_list(text, "  ", statement, "changes");
	put_halts(text, "  source: ", "", statement);
	put_list(text, "  NOT JUDGED: ", statement, "doubts");
	json_object_foreach (json_object_get(statement, "targets"), name, outcome) {
		if (!json_object_size(outcome) && !json_array_size(json_object_get(statement, "changes")))
			continue;
		instar_buffer_printf(text, "  target %s", name);
		put_outcome(text, outcome);
	}
	instar_buffer_put(text, text->length == start ? "  changes no replicated table\n\n" : "\n");
}

static void put_size(struct instar_buffer *text, const json_t *copy)
{
	static const char *const units[] = { "bytes", "kB", "MB", "GB", "TB" };
	double size = (double)instar_json_int(copy, "bytes");
	size_t unit = 0;

	if (json_is_integer(json_object_get(copy, "rows")))
		instar_buffer_printf(text, "about %" PRId64 " rows, ", instar_json_int(copy, "rows"));
	for (; size >= 1024 && unit + 1 < INSTAR_COUNT(units); unit++)
		size /= 1024;
	if (json_is_integer(json_object_get(copy, "bytes")))
		instar_buffer_printf(text, "%.*f %s\n", unit && size < 10, size, units[unit]);
	else
		instar_buffer_put(text, "size not known\n");
}

static void put_copy(struct instar_buffer *text, const char *table, const json_t *copy)
{
	const char *name;
	json_t *share;

	instar_buffer_put(text, "copy of ");
	log_put_plain(text, table);
	instar_buffer_put(text, ": ");
	put_size(text, copy);
	json_object_foreach (json_object_get(copy, "targets"), name, share) {
		const json_t *columns = json_object_get(share, "columns");

		instar_buffer_printf(text, "  target %s: %s", name, columns ? "fills " : "whole rows");
		for (size_t i = 0; i < json_array_size(columns); i++) {
			instar_buffer_put(text, i ? ", " : "");
			log_put_plain(text, json_string_value(json_array_get(columns, i)));
		}
		instar_buffer_put(text, json_object_get(share, "sql") ? ", and then runs\n" : "\n");
		put_list(text, "    ", share, "sql");
	}
	instar_buffer_char(text, '\n');
}

static void put_preface(struct instar_buffer *text, const json_t *report)
{
	size_t start = text->length;
	const char *name;
	json_t *standing;

	put_list(text, "", report, "notes");
	put_halts(text, "source: ", " even before the migration", report);
	put_list(text, "NOT JUDGED: ", report, "doubts");
	json_object_foreach (json_object_get(report, "targets"), name, standing) {
		if (json_object_size(standing))
			instar_buffer_printf(text, "target %s:\n", name);
		put_halts(text, "  ", " even before the migration", standing);
		put_list(text, "  NOT JUDGED: ", standing, "doubts");
		put_list(text, "  ", standing, "notes");
	}
	instar_buffer_put(text, text->length == start ? "" : "\n");
}

static void put_count(struct instar_buffer *text, size_t count, const char *one, const char *many, const char *end)
{
	instar_buffer_printf(text, "%zu %s%s", count, count == 1 ? one : many, end);
}

void text_of_plan(struct instar_buffer *text, const json_t *report)
{
	const json_t *statements = json_object_get(report, "statements");
	json_t *copies = json_object_get(report, "copies");
	const char *table;
	json_t *copy;

	put_preface(text, report);
	for (size_t i = 0; i < json_array_size(statements); i++)
		put_statement(text, json_array_get(statements, i));
	json_object_foreach (copies, table, copy)
		put_copy(text, table, copy);
	put_count(text, json_array_size(statements), "statement", "statements", ", ");
	put_count(text, json_object_size(copies), "table to copy", "tables to copy", ", ");
	put_count(text, report_count(report, "halts"), "halt", "halts", ", ");
	put_count(text, report_count(report, "doubts"), "thing not judged", "things not judged", ".\n");
}
