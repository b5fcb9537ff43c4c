/* description.c - from what _instar.describe() says to a table of the model */
#include "reader/source.h"

#include <instar/value.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
	DEEPEST_TYPE = 64
};

json_t *description_of(const struct instar_table *table)
{
	return table ? instar_json_parse(table->reader_data + DIGEST_LENGTH) : NULL;
}

uint64_t description_root(const struct instar_table *table)
{
	json_t *description = table && table->hidden ? description_of(table) : NULL;
	uint64_t root = instar_json_id(description, "root");

	json_decref(description);
	return root;
}

uint64_t description_oid(const struct instar_table *table)
{
	const char *json = table->reader_data + DIGEST_LENGTH;

	return strncmp(json, OID_MEMBER, strlen(OID_MEMBER)) == 0 ? strtoull(json + strlen(OID_MEMBER), NULL, 10)
								  : table->id;
}

bool description_is_of(const char *text, const struct instar_table *table)
{
	return strncmp(text, table->reader_data, DIGEST_LENGTH) == 0;
}

uint64_t description_attnum(const json_t *column)
{
	return instar_json_id(column, json_object_get(column, "attnum") ? "attnum" : "id");
}

static const char *identity_of(struct instar_arena *arena, const json_t *type, uint64_t collation)
{
	return instar_arena_printf(arena, "%" PRIu64 " %" PRId64 " %" PRIu64, instar_json_id(type, "oid"),
		instar_json_int(type, "modifier"), collation);
}

const char *description_type_identity(struct instar_arena *arena, const json_t *column)
{
	const char *inherited = instar_json_copy(arena, column, "identity");

	return inherited ? inherited
			 : identity_of(arena, json_object_get(column, "type"), instar_json_id(column, "collation"));
}

const json_t *description_column(const json_t *description, uint64_t id)
{
	const json_t *columns = json_object_get(description, "columns");

	for (size_t i = 0; i < json_array_size(columns); i++) {
		if (instar_json_id(json_array_get(columns, i), "id") == id)
			return json_array_get(columns, i);
	}
	return NULL;
}

/* A type that lies too deep inside others is not looked into: its values stay as the server spells them. */
static struct instar_type to_type(struct instar_arena *arena, const json_t *json, unsigned depth)
{
	const json_t *listed = depth < DEEPEST_TYPE ? json_object_get(json, "members") : NULL;
	struct instar_member *members = INSTAR_NEW(arena, struct instar_member, json_array_size(listed));
	struct instar_type type = {
		.native = instar_arena_text(arena, instar_json_text(json, "name")),
		.identity = identity_of(arena, json, 0),
		.members = members,
		.member_count = json_array_size(listed),
	};

	for (size_t i = 0; i < type.member_count; i++) {
		const json_t *member = json_array_get(listed, i);

		members[i].name = instar_arena_text(arena, instar_json_text(member, "name"));
		members[i].type = to_type(arena, json_object_get(member, "type"), depth + 1);
	}
	if (listed && instar_json_text(json, "delimiter")) {
		type.kind = INSTAR_ARRAY;
		type.delimiter = instar_json_text(json, "delimiter")[0];
	} else if (listed) {
		type.kind = INSTAR_RECORD;
	} else {
		pg_type_classify(
			(uint32_t)instar_json_id(json, "base"), (int32_t)instar_json_int(json, "base_modifier"), &type);
	}
	return type;
}

/* The server prints any operation in parentheses, so what starts like a constant is one. */
static const char *constant_of(struct instar_arena *arena, const char *expression)
{
	if (instar_same(expression, "true") || instar_same(expression, "false"))
		return expression[0] == 't' ? "t" : "f";
	if (strspn(expression, "0123456789.") == strlen(expression))
		return instar_arena_text(arena, expression);
	if (expression[0] != '\'')
		return NULL;
	return instar_unquote(arena, expression);
}

static struct instar_default to_default(
	struct instar_arena *arena, const char *expression, const struct instar_type *type)
{
	static const struct instar_type text = { .kind = INSTAR_TEXT };
	bool is_timestamp = type->kind == INSTAR_TIMESTAMP || type->kind == INSTAR_TIMESTAMPTZ;

	if (!expression)
		return (struct instar_default){ 0 };
	if (is_timestamp && (instar_same(expression, "now()") || instar_same(expression, "CURRENT_TIMESTAMP")))
		return (struct instar_default){ INSTAR_DEFAULT_NOW, NULL };
	if (type->kind == INSTAR_UUID && instar_same(expression, "gen_random_uuid()"))
		return (struct instar_default){ INSTAR_DEFAULT_UUID, NULL };

	/* The constant may be of another type, behind a cast that is not shown. */
	struct instar_value constant = instar_value_of(constant_of(arena, expression));
	bool is_own_spelling = expression[0] == '\'' &&
		(type->kind == INSTAR_ARRAY || type->kind == INSTAR_JSON || type->kind == INSTAR_INTERVAL ||
			type->kind == INSTAR_BYTES);
	if (!constant.data || !(is_own_spelling || instar_value_fits(&text, &constant, type)))
		return (struct instar_default){ 0 };
	return (struct instar_default){ INSTAR_DEFAULT_VALUE, constant.data };
}

static struct instar_column to_column(struct instar_arena *arena, const json_t *json)
{
	struct instar_column column = {
		.id = (uint32_t)instar_json_id(json, "id"),
		.name = instar_arena_text(arena, instar_json_text(json, "name")),
		.type = to_type(arena, json_object_get(json, "type"), 0),
		.nullable = !instar_json_flag(json, "not_null"),
	};

	column.type.identity = description_type_identity(arena, json);
	column.preset = to_default(arena, instar_json_text(json, "default"), &column.type);
	return column;
}

struct instar_table *description_to_table(
	struct instar_arena *arena, uint64_t id, const char *text, const json_t *description)
{
	const json_t *columns = json_object_get(description, "columns");
	const json_t *indexes = json_object_get(description, "indexes");
	const json_t *types = json_object_get(description, "types");
	struct instar_table *table = INSTAR_NEW(arena, struct instar_table, 1);

	*table = (struct instar_table){
		.id = id,
		.namespace = instar_arena_text(arena, instar_json_text(description, "schema")),
		.name = instar_arena_text(arena, instar_json_text(description, "name")),
		.engine = POSTGRES_ENGINE,
		.in_default_namespace = instar_same(instar_json_text(description, "schema"), POSTGRES_DEFAULT_SCHEMA),
		.columns = INSTAR_NEW(arena, struct instar_column, json_array_size(columns)),
		.column_count = json_array_size(columns),
		.key = instar_ids_from_json(arena, json_object_get(description, "key")),
		.key_deferrable = instar_json_flag(description, "key_deferrable"),
		.indexes = INSTAR_NEW(arena, struct instar_index, json_array_size(indexes)),
		.index_count = json_array_size(indexes),
		.definitions = types ? instar_json_dump(arena, types) : NULL,
		.reader_data = text,
		.hidden = instar_json_id(description, "root") || !instar_json_flag(description, "logged") ||
			instar_json_flag(description, "of_extension"),
	};
	for (size_t i = 0; i < table->column_count; i++)
		table->columns[i] = to_column(arena, json_array_get(columns, i));
	for (size_t i = 0; i < table->index_count; i++)
		table->indexes[i] = instar_index_from_json(arena, json_array_get(indexes, i));
	return table;
}
