/* lineage.c - the ids of tables and columns, which outlive the server's own numbers
 *
 * At first a table's id is its OID, and a column's its attnum. Each start afresh begins a generation in which those
 * numbers may mean anything else, as after a restore from a dump. What was known before keeps its id, and what is new
 * gets the generation above its number. The description that is stored has these ids, and the numbers beside them. */
#include "reader/source.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	OID_BITS = 32,
	ATTNUM_BITS = 16,
};

uint64_t lineage_id(const struct instar_source *source, uint64_t oid)
{
	const uint64_t *inherited = instar_map_get(&source->inherited_ids, oid);

	return inherited ? *inherited : source->generation << OID_BITS | oid;
}

void lineage_inherit(struct instar_source *source, uint64_t oid, uint64_t id)
{
	uint64_t *inherited = instar_zalloc(sizeof(*inherited));

	*inherited = id;
	free(instar_map_put(&source->inherited_ids, oid, inherited));
}

void lineage_forget(struct instar_source *source, uint64_t oid)
{
	free(instar_map_remove(&source->inherited_ids, oid));
}

void lineage_open(struct instar_source *source)
{
	const struct instar_table *table;

	for (size_t i = 0; (table = source->host.table_at(source->host.stream, i)); i++) {
		if (lineage_id(source, description_oid(table)) != table->id)
			lineage_inherit(source, description_oid(table), table->id);
	}
}

static json_t *types_without_numbers(const struct instar_table *table)
{
	json_t *types = instar_json_parse(table->definitions);

	for (size_t i = 0; i < json_array_size(types); i++) {
		json_t *type = json_array_get(types, i);
		const json_t *parts = json_object_get(type, "parts");

		json_object_del(type, "oid");
		json_object_del(type, "generation");
		for (size_t j = 0; j < json_array_size(parts); j++)
			json_object_del(json_array_get(parts, j), "id");
	}
	return types;
}

/* Their order depends on their numbers too. */
bool lineage_has_same_types(const struct instar_table *a, const struct instar_table *b)
{
	json_t *some = types_without_numbers(a);
	json_t *others = types_without_numbers(b);
	size_t matches = 0;

	for (size_t i = 0; i < json_array_size(some); i++) {
		for (size_t j = 0; j < json_array_size(others); j++)
			matches += json_equal(json_array_get(some, i), json_array_get(others, j)) != 0;
	}
	bool same = matches == json_array_size(some) && matches == json_array_size(others);
	json_decref(some);
	json_decref(others);
	return same;
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key)) ||
		(!json_object_get(a, key) && !json_object_get(b, key));
}

/* Once the numbers are in doubt, a type is known by its name alone. */
static bool has_same_type(const json_t *old, const json_t *column, enum kinship kinship)
{
	const json_t *old_type = json_object_get(old, "type");
	const json_t *type = json_object_get(column, "type");

	if (kinship == KIN_BY_NUMBER)
		return same_member(old_type, type, "oid") && same_member(old_type, type, "modifier") &&
			same_member(old, column, "collation");
	return same_member(old_type, type, "name") && same_member(old_type, type, "base_name") &&
		!json_object_get(old_type, "members") == !json_object_get(type, "members");
}

static bool is_kin(const json_t *old, const json_t *column, enum kinship kinship, bool by_name)
{
	if (by_name)
		return kinship != KIN_BY_NUMBER && same_member(old, column, "name");
	if (kinship == KIN_BY_NAME || description_attnum(old) != description_attnum(column))
		return false;
	return kinship == KIN_BY_NUMBER || has_same_type(old, column, kinship);
}

/* For each column, the old one that it continues, or NULL. */
static const json_t **pair_columns(
	struct instar_arena *arena, const json_t *old_columns, const json_t *columns, enum kinship kinship)
{
	const json_t **forebears = INSTAR_NEW(arena, const json_t *, json_array_size(columns));
	bool *is_taken = INSTAR_NEW(arena, bool, json_array_size(old_columns));

	for (int by_name = 0; by_name < 2; by_name++) {
		for (size_t i = 0; i < json_array_size(columns); i++) {
			for (size_t j = 0; !forebears[i] && j < json_array_size(old_columns); j++) {
				const json_t *old = json_array_get(old_columns, j);

				if (is_taken[j] || !is_kin(old, json_array_get(columns, i), kinship, by_name))
					continue;
				forebears[i] = old;
				is_taken[j] = true;
			}
		}
	}
	return forebears;
}

static void name_column(struct instar_source *source, json_t *column, const json_t *old, enum kinship kinship)
{
	struct instar_arena *arena = &source->statement;
	uint64_t attnum = description_attnum(column);

	instar_json_set_id(column, "attnum", attnum);
	instar_json_set_id(column, "id", old ? instar_json_id(old, "id") : source->generation << ATTNUM_BITS | attnum);
	instar_json_set_text(column, "identity",
		old && has_same_type(old, column, kinship)
			? description_type_identity(arena, old)
			: instar_arena_printf(
				  arena, "%s %" PRIu64, description_type_identity(arena, column), source->generation));
}

static void renumber(json_t *attnums, const json_t *columns)
{
	for (size_t i = 0; i < json_array_size(attnums); i++) {
		uint64_t attnum = (uint64_t)json_integer_value(json_array_get(attnums, i));

		for (size_t j = 0; j < json_array_size(columns); j++) {
			if (description_attnum(json_array_get(columns, j)) == attnum)
				json_array_set(attnums, i, json_object_get(json_array_get(columns, j), "id"));
		}
	}
}

const char *lineage_translate(struct instar_source *source, uint64_t oid, const char *text,
	const struct instar_table *known, enum kinship kinship)
{
	if (!source->generation || !text || !text[0])
		return text;

	json_t *old = description_of(known);
	json_t *description = instar_json_parse(text + DIGEST_LENGTH);
	const json_t *columns = json_object_get(description, "columns");
	const json_t *indexes = json_object_get(description, "indexes");
	const json_t *types = json_object_get(description, "types");
	const json_t **forebears = pair_columns(&source->statement, json_object_get(old, "columns"), columns, kinship);

	for (size_t i = 0; i < json_array_size(columns); i++)
		name_column(source, json_array_get(columns, i), forebears[i], kinship);
	for (size_t i = 0; i < json_array_size(columns); i++)
		renumber(json_object_get(json_object_get(json_array_get(columns, i), "generator"), "inputs"), columns);
	renumber(json_object_get(description, "key"), columns);
	for (size_t i = 0; i < json_array_size(indexes); i++)
		renumber(json_object_get(json_array_get(indexes, i), "columns"), columns);
	for (size_t i = 0; i < json_array_size(types); i++)
		instar_json_set_id(json_array_get(types, i), "generation", source->generation);
	const char *members = instar_json_dump(&source->statement, description) + 1;
	json_decref(description);
	json_decref(old);
	return instar_arena_printf(
		&source->statement, "%.*s" OID_MEMBER "%" PRIu64 ",%s", DIGEST_LENGTH, text, oid, members);
}
