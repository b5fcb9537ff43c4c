/* effects.c - which stored values a statement has changed without logging them */
#include "reader/source.h"

static const json_t *with_id(const json_t *list, const char *key, const json_t *other)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		if (json_equal(json_object_get(json_array_get(list, i), key), json_object_get(other, key)))
			return json_array_get(list, i);
	}
	return NULL;
}

/* A new label changes no value; any other change to labels or fields does. */
static bool respells(const json_t *old_type, const json_t *type)
{
	const json_t *old_parts = json_object_get(old_type, "parts");
	const json_t *parts = json_object_get(type, "parts");

	for (size_t i = 0; i < json_array_size(old_parts); i++) {
		const json_t *old = json_array_get(old_parts, i);

		if (!instar_same(instar_json_text(old, "name"), instar_json_text(with_id(parts, "id", old), "name")))
			return true;
	}
	return instar_same(instar_json_text(type, "kind"), "c") && json_array_size(old_parts) != json_array_size(parts);
}

static bool any_type_respells(const json_t *before, const json_t *after)
{
	const json_t *types = json_object_get(after, "types");

	for (size_t i = 0; i < json_array_size(types); i++) {
		const json_t *old = with_id(json_object_get(before, "types"), "oid", json_array_get(types, i));

		if (old && respells(old, json_array_get(types, i)))
			return true;
	}
	return false;
}

static bool has_user_type(const json_t *column)
{
	enum {
		FIRST_USER_OID = 16384
	};

	return instar_json_id(json_object_get(column, "type"), "base") >= FIRST_USER_OID;
}

void effects_find(struct instar_arena *arena, const json_t *before, const json_t *after, bool rewritten, bool retyped,
	struct instar_table_change *change)
{
	const json_t *columns = json_object_get(after, "columns");
	bool respelled = any_type_respells(before, after);

	change->effects = INSTAR_NEW(arena, struct instar_column_effect, json_array_size(columns));
	for (size_t i = 0; i < json_array_size(columns); i++) {
		const json_t *column = json_array_get(columns, i);
		const json_t *old = description_column(before, instar_json_id(column, "id"));
		bool generated = json_object_get(column, "generator") != NULL;
		bool touched = !instar_same(instar_json_text(old, "stamp"), instar_json_text(column, "stamp"));
		bool regenerated = generated && touched &&
			!json_equal(json_object_get(old, "generator"), json_object_get(column, "generator"));
		struct instar_column_effect effect = { .column_id = (uint32_t)instar_json_id(column, "id") };

		if (regenerated || (old ? retyped && touched : rewritten))
			effect.staleness = INSTAR_REWRITTEN;
		else if (!old)
			effect.fill = instar_arena_text(arena, instar_json_text(column, "fill"));
		else if (respelled && has_user_type(column))
			effect.staleness = INSTAR_RESPELLED;
		if (effect.staleness != INSTAR_FRESH || effect.fill)
			change->effects[change->effect_count++] = effect;
	}
}
