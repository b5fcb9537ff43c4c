/* type_ddl.c - the statements that make or change a user-defined type
 *
 * A domain comes without its constraints: targets get no checks from the source. */
#include "writer/writer.h"

#include <inttypes.h>

static char kind_of(const json_t *type)
{
	const char *kind = instar_json_text(type, "kind");

	return *(kind ? kind : "");
}

/* An enum's labels are strings; a composite's fields are names. */
static void put_part(struct instar_buffer *sql, const json_t *type, const char *name)
{
	instar_buffer_quote(sql, kind_of(type) == 'e' ? '\'' : '"', name);
}

void type_ddl_name(struct instar_buffer *sql, const json_t *type)
{
	pg_qualified(sql, instar_json_text(type, "schema"), instar_json_text(type, "name"));
}

bool type_ddl_create(struct instar_buffer *sql, const json_t *type)
{
	const json_t *parts = json_object_get(type, "parts");
	const char *over = instar_json_text(type, "over");
	char kind = kind_of(type);

	instar_buffer_put(sql, kind == 'd' ? "CREATE DOMAIN " : "CREATE TYPE ");
	type_ddl_name(sql, type);
	if (kind == 'd' || kind == 'r') {
		instar_buffer_printf(sql, kind == 'd' ? " AS %s;" : " AS RANGE (subtype = %s);", over);
		return true;
	}
	instar_buffer_put(sql, kind == 'e' ? " AS ENUM (" : " AS (");
	for (size_t i = 0; i < json_array_size(parts); i++) {
		instar_buffer_put(sql, i ? ", " : "");
		put_part(sql, type, instar_json_text(json_array_get(parts, i), "name"));
		if (kind == 'c')
			instar_buffer_printf(sql, " %s", instar_json_text(json_array_get(parts, i), "type"));
	}
	instar_buffer_put(sql, ");");
	return kind == 'e' || kind == 'c';
}

static const json_t *counterpart(const json_t *parts, const json_t *part)
{
	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *other = json_array_get(parts, i);
		const char *key = json_object_get(other, "id") && json_object_get(part, "id") ? "id" : "name";

		if (json_equal(json_object_get(other, key), json_object_get(part, key)))
			return other;
	}
	return NULL;
}

static void start_alter(struct instar_buffer *sql, const json_t *type, const char *verb, const char *part)
{
	instar_buffer_put(sql, "ALTER TYPE ");
	type_ddl_name(sql, type);
	instar_buffer_printf(sql, " %s %s ", verb, kind_of(type) == 'e' ? "VALUE" : "ATTRIBUTE");
	put_part(sql, type, part);
}

/* By way of spare names, in case two have swapped. */
static void rename_parts(struct instar_buffer *sql, const json_t *old_parts, const json_t *type)
{
	const json_t *parts = json_object_get(type, "parts");

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < json_array_size(parts); i++) {
			const char *name = instar_json_text(json_array_get(parts, i), "name");
			const char *old_name =
				instar_json_text(counterpart(old_parts, json_array_get(parts, i)), "name");
			char spare[48];

			if (!old_name || instar_same(old_name, name))
				continue;
			snprintf(spare, sizeof(spare), "_instar_spare_%zu", i);
			start_alter(sql, type, "RENAME", pass ? spare : old_name);
			instar_buffer_put(sql, " TO ");
			put_part(sql, type, pass ? name : spare);
			instar_buffer_put(sql, ";");
		}
	}
}

void type_ddl_alter(struct instar_buffer *sql, const json_t *old_parts, const json_t *type)
{
	const json_t *parts = json_object_get(type, "parts");
	const char *next = NULL;

	for (size_t i = 0; kind_of(type) == 'c' && i < json_array_size(old_parts); i++) {
		if (counterpart(parts, json_array_get(old_parts, i)))
			continue;
		start_alter(sql, type, "DROP", instar_json_text(json_array_get(old_parts, i), "name"));
		instar_buffer_put(sql, ";");
	}
	rename_parts(sql, old_parts, type);

	/* Labels are added from the last, each before its successor; fields can only go at the end. */
	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *part = json_array_get(parts, kind_of(type) == 'e' ? json_array_size(parts) - 1 - i : i);

		if (!counterpart(old_parts, part)) {
			start_alter(sql, type, "ADD", instar_json_text(part, "name"));
			if (kind_of(type) == 'c') {
				instar_buffer_printf(sql, " %s", instar_json_text(part, "type"));
			} else if (next) {
				instar_buffer_put(sql, " BEFORE ");
				put_part(sql, type, next);
			}
			instar_buffer_put(sql, ";");
		}
		next = instar_json_text(part, "name");
	}
}
