/* report.c - add to the plan's report, which is JSON */
#include "plan/report.h"

#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

json_t *report_object(json_t *parent, const char *key)
{
	if (!json_object_get(parent, key))
		json_object_set_new(parent, key, json_object());
	return json_object_get(parent, key);
}

json_t *report_list(json_t *parent, const char *key)
{
	if (!json_object_get(parent, key))
		json_object_set_new(parent, key, json_array());
	return json_object_get(parent, key);
}

void report_add(json_t *parent, const char *key, const char *format, ...)
{
	json_t *holder = json_object();
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		abort();
	va_end(args);
	/* This way mends a message that was cut inside a character. */
	instar_json_set_text(holder, "text", text);
	json_array_append(report_list(parent, key), json_object_get(holder, "text"));
	json_decref(holder);
	free(text);
}

void report_add_error(json_t *parent, const char *key, const struct instar_error *err)
{
	struct instar_buffer text = { 0 };

	log_put_error(&text, err);
	report_add(parent, key, "%s", instar_buffer_text(&text));
	instar_buffer_free(&text);
}

void report_add_halt(json_t *parent, bool quiesces, enum halt_scope scope, const struct instar_error *err)
{
	static const char *const scopes[] = {
		[SCOPE_PIPELINE] = "pipeline", [SCOPE_TARGET] = "target", [SCOPE_TABLE] = "table"
	};
	json_t *halt = json_pack("{ss ss}", "state", quiesces ? "quiesced" : "halted", "scope", scopes[scope]);
	struct instar_buffer reason = { 0 };

	log_put_error(&reason, err);
	instar_json_set_text(halt, "reason", instar_buffer_text(&reason));
	json_array_append_new(report_list(parent, "halts"), halt);
	instar_buffer_free(&reason);
}

static void put_difference(struct instar_buffer *text, const struct instar_table_change *change,
	const struct instar_difference *difference)
{
	static const char *const phrases[] = {
		[INSTAR_CREATED] = "created",
		[INSTAR_DROPPED] = "dropped",
		[INSTAR_TRUNCATED] = "truncated",
		[INSTAR_RENAMED] = "renamed",
		[INSTAR_COLUMN_ADDED] = "added",
		[INSTAR_COLUMN_DROPPED] = "dropped",
		[INSTAR_COLUMN_RENAMED] = "renamed",
		[INSTAR_COLUMN_ALTERED] = "altered",
		[INSTAR_KEY_CHANGED] = "key changed",
		[INSTAR_INDEXES_CHANGED] = "indexes changed",
		[INSTAR_PARTITIONS_CHANGED] = "rows come or go with no row events",
	};
	const struct instar_column *column = difference->before ? difference->before : difference->after;

	if (column)
		instar_buffer_printf(text, "column %s ", column->name);
	instar_buffer_put(text, phrases[difference->kind]);
	if (difference->kind == INSTAR_RENAMED)
		instar_buffer_printf(text, " to %s.%s", change->after->namespace, change->after->name);
	if (difference->after && difference->kind == INSTAR_COLUMN_RENAMED)
		instar_buffer_printf(text, " to %s", difference->after->name);
}

void report_add_change(json_t *parent, const char *key, const struct instar_table_change *change)
{
	struct instar_arena arena = { 0 };
	struct instar_buffer text = { 0 };
	struct instar_difference *differences;
	size_t count = instar_change_differences(&arena, change, &differences);

	for (size_t i = 0; i < count; i++) {
		instar_buffer_put(&text, i ? ", " : "");
		put_difference(&text, change, &differences[i]);
	}
	if (count)
		report_add(parent, key, "%s: %s",
			instar_table_name(&arena, change->before ? change->before : change->after),
			instar_buffer_text(&text));
	instar_buffer_free(&text);
	instar_arena_free(&arena);
}

static size_t count_in_part(const json_t *part, const char *key)
{
	size_t count = json_array_size(json_object_get(part, key));
	const char *name;
	json_t *outcome;

	json_object_foreach (json_object_get(part, "targets"), name, outcome)
		count += json_array_size(json_object_get(outcome, key));
	return count;
}

size_t report_count(const json_t *report, const char *key)
{
	const json_t *statements = json_object_get(report, "statements");
	size_t count = count_in_part(report, key);

	for (size_t i = 0; i < json_array_size(statements); i++)
		count += count_in_part(json_array_get(statements, i), key);
	return count;
}
