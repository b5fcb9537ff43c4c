/* effects.c - which stored values a statement has changed without logging them */
#include "reader/source.h"

#include <string.h>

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

/* A rewrite touches other columns too, such as those that had a fill. One that it does not name was not altered. */
static bool is_bystander(const json_t *old, const json_t *column, const char *statement)
{
	const char *name = instar_json_text(column, "name");

	if (!statement || !json_equal(json_object_get(old, "type"), json_object_get(column, "type")))
		return false;
	return !strchr(name, '"') && !strcasestr(statement, name) && !strcasestr(statement, "u&\"");
}

static struct instar_type type_of(const json_t *column)
{
	struct instar_type type = { 0 };

	pg_type_classify((uint32_t)instar_json_id(json_object_get(column, "type"), "oid"), -1, &type);
	return type;
}

/* The commonest rewrite of a large table, and one that changes no value. */
static bool only_widened(const json_t *old, const json_t *column, const char *statement)
{
	struct instar_type from = type_of(old);
	struct instar_type to = type_of(column);

	return statement && !strcasestr(statement, "using") && !json_object_get(column, "generator") &&
		from.kind == INSTAR_INT && to.kind == INSTAR_INT && to.size >= 2 * from.size;
}

void effects_find(struct instar_arena *arena, const json_t *before, const json_t *after, struct rewrite rewrite,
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

		if (regenerated ||
			(old ? rewrite.may_retype && touched && !is_bystander(old, column, rewrite.statement) &&
						!only_widened(old, column, rewrite.statement)
			     : rewrite.happened))
			effect.staleness = INSTAR_REWRITTEN;
		else if (!old)
			effect.fill = instar_arena_text(arena, instar_json_text(column, "fill"));
		else if (respelled && has_user_type(column))
			effect.staleness = INSTAR_RESPELLED;
		if (effect.staleness != INSTAR_FRESH || effect.fill)
			change->effects[change->effect_count++] = effect;
	}
}

static size_t count_unique(const struct instar_table *table)
{
	size_t count = 0;

	for (size_t i = 0; i < table->index_count; i++)
		count += table->indexes[i].unique;
	return count;
}

/* Values that changed under the same type are no statement's doing, as far as anybody can tell: VACUUM FULL looks the
 * same. They get a copy, and no policy. */
static bool take_unexplained(const struct instar_table *before, struct instar_table_change *change)
{
	size_t count = 0;

	for (size_t i = 0; i < change->effect_count; i++) {
		const struct instar_column_effect *effect = &change->effects[i];
		const struct instar_column *old = instar_table_column(before, effect->column_id);
		const struct instar_column *column = instar_table_column(change->after, effect->column_id);

		if (effect->staleness != INSTAR_REWRITTEN || !old ||
			instar_type_compare(&old->type, &column->type) != INSTAR_SAME_TYPE)
			change->effects[count++] = *effect;
	}
	bool any = count != change->effect_count;
	change->effect_count = count;
	return any;
}

bool effects_need_copy(const struct instar_table *before, struct instar_table_change *change)
{
	const struct instar_table *after = change->after;
	bool needs = take_unexplained(before, change) || !instar_ids_equal(&before->key, &after->key) ||
		count_unique(after) > count_unique(before);

	/* New columns alone, and new names, leave every row as it was read. */
	for (size_t i = 0; i < before->column_count; i++) {
		const struct instar_column *old = &before->columns[i];
		const struct instar_column *column = instar_table_column(after, old->id);

		needs |= !column || (old->nullable && !column->nullable) ||
			instar_type_compare(&old->type, &column->type) != INSTAR_SAME_TYPE;
	}
	for (size_t i = 0; i < after->column_count; i++)
		needs |= !after->columns[i].nullable && !instar_table_column(before, after->columns[i].id) &&
			!instar_change_effect(change, after->columns[i].id)->fill;
	return needs;
}
