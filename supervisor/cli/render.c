/* render.c - reports as text for people */
#include "cli/commands.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>

void render_json(struct instar_buffer *text, const json_t *json)
{
	char *dump = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(12));

	instar_buffer_printf(text, "%s\n", dump);
	free(dump);
}

/* Appends `before` and the member, if it is text. */
static void put_member(struct instar_buffer *text, const char *before, const json_t *object, const char *key)
{
	if (!instar_json_text(object, key))
		return;
	instar_buffer_put(text, before);
	log_put_plain(text, instar_json_text(object, key));
}

static void put_last(struct instar_buffer *text, const char *label, const json_t *change)
{
	put_member(text, label, change, "time");
	put_member(text, ": ", change, "statement");
	instar_buffer_char(text, '\n');
}

void render_counters(struct instar_buffer *text, const json_t *counters)
{
	json_t *tables = json_object_get(counters, "ddl_by_table");
	json_t *targets = json_object_get(counters, "targets");
	const char *name;
	json_t *value;

	instar_buffer_printf(
		text, "source: %" PRId64 " schema changes ignored", instar_json_int(counters, "ignored_ddl"));
	put_last(text, "\n  last captured at ", json_object_get(counters, "last_captured_ddl"));
	json_object_foreach (tables, name, value) {
		int64_t count = json_integer_value(value);

		instar_buffer_printf(text, "  %6" PRId64 " change%s to ", count, count == 1 ? "" : "s");
		log_put_plain(text, name);
		instar_buffer_char(text, '\n');
	}
	json_object_foreach (targets, name, value) {
		instar_buffer_printf(text, "target %s: %" PRId64 " rows, %" PRId64 " schema changes ignored", name,
			instar_json_int(value, "rows"), instar_json_int(value, "ignored_ddl"));
		put_last(text, "\n  last applied at ", json_object_get(value, "last_applied_ddl"));
	}
}

void render_history(struct instar_buffer *text, const json_t *versions)
{
	for (size_t i = 0; i < json_array_size(versions); i++) {
		const json_t *version = json_array_get(versions, i);

		put_member(text, "", version, "time");
		put_member(text, "  ", version, "position");
		put_member(text, "  ", version, "table");
		instar_buffer_printf(text, " version %" PRId64, instar_json_int(version, "version"));
		put_member(text, ": ", version, "statement");
		instar_buffer_char(text, '\n');
	}
}

void render_schema(struct instar_buffer *text, const json_t *schema)
{
	const json_t *columns = json_object_get(schema, "columns");
	const json_t *key = json_object_get(schema, "key");

	put_member(text, "", schema, "table");
	instar_buffer_printf(text, " version %" PRId64 "\n", instar_json_int(schema, "version"));
	for (size_t i = 0; i < json_array_size(columns); i++) {
		put_member(text, "  ", json_array_get(columns, i), "name");
		put_member(text, " ", json_array_get(columns, i), "type");
		instar_buffer_put(
			text, instar_json_flag(json_array_get(columns, i), "nullable") ? "\n" : " not null\n");
	}
	for (size_t i = 0; i < json_array_size(key); i++) {
		instar_buffer_put(text, i ? ", " : "  primary key (");
		log_put_plain(text, json_string_value(json_array_get(key, i)));
	}
	instar_buffer_put(text, json_array_size(key) ? ")\n" : "");
}
