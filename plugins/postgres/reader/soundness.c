/* soundness.c - check a table's description once, as it arrives, so that no other code need doubt it */
#include "reader/source.h"

#include <inttypes.h>

enum {
	LAST_ATTNUM = 32767
};

/* The JSON parser bounds the depth. */
static bool is_type(const json_t *type)
{
	const json_t *members = json_object_get(type, "members");
	bool is_array = instar_json_text(type, "delimiter") != NULL;

	for (size_t i = 0; i < json_array_size(members); i++) {
		const json_t *member = json_array_get(members, i);

		if (!(is_array || instar_json_text(member, "name")) || !is_type(json_object_get(member, "type")))
			return false;
	}
	return instar_json_text(type, "name") && (!is_array || json_array_size(members) == 1);
}

/* They come in the order of their numbers. */
static bool are_columns(const json_t *columns)
{
	uint64_t last = 0;

	for (size_t i = 0; i < json_array_size(columns); i++) {
		const json_t *column = json_array_get(columns, i);
		const json_t *generator = json_object_get(column, "generator");
		uint64_t id = instar_json_id(column, "id");

		if (id <= last || id > LAST_ATTNUM || description_attnum(column) != id ||
			!instar_json_text(column, "name") || !is_type(json_object_get(column, "type")))
			return false;
		if (generator && !(instar_json_text(generator, "query") && instar_json_text(generator, "objects")))
			return false;
		last = id;
	}
	return true;
}

static bool is_description(const json_t *description)
{
	const json_t *key = json_object_get(description, "key");
	const json_t *indexes = json_object_get(description, "indexes");

	for (size_t i = 0; i < json_array_size(key); i++) {
		if (!description_column(description, (uint64_t)json_integer_value(json_array_get(key, i))))
			return false;
	}
	for (size_t i = 0; i < json_array_size(indexes); i++) {
		if (!instar_json_text(json_array_get(indexes, i), "name"))
			return false;
	}
	return instar_json_text(description, "schema") && instar_json_text(description, "name") &&
		instar_json_id(description, "root") <= UINT32_MAX &&
		are_columns(json_object_get(description, "columns"));
}

int soundness_check(uint64_t oid, const char *text, struct instar_error *err)
{
	json_error_t error = { 0 };

	if (!text[0])
		return 0;
	bool has_digest = strspn(text, "0123456789abcdef") == DIGEST_LENGTH;
	json_t *description = has_digest ? json_loads(text + DIGEST_LENGTH, 0, &error) : NULL;
	bool is_sound = oid && oid <= UINT32_MAX && is_description(description);
	json_decref(description);
	if (is_sound)
		return 0;
	instar_fail(err, INSTAR_HALT, "the description of the table with OID %" PRIu64 " %s", oid,
		json_error_code(&error) == json_error_stack_overflow ? "nests deeper than the limit of 2048"
								     : "is malformed");
	return instar_hint(err, "Simplify its types, or drop it. Then resync the pipeline.");
}
