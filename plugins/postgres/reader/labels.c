/* labels.c - check the values of enums against the labels that are known
 *
 * Changing an enum locks no table and brings no Relation message. A transaction that was open across a rename still
 * arrives with the old label, and with no triggers a new label arrives before its description. */
#include "reader/source.h"

static json_t *labels_of(const json_t *description, uint64_t type_oid)
{
	const json_t *types = json_object_get(description, "types");

	for (size_t i = 0; i < json_array_size(types); i++) {
		const json_t *type = json_array_get(types, i);
		const json_t *parts = json_object_get(type, "parts");

		if (instar_json_id(type, "oid") != type_oid || !instar_same(instar_json_text(type, "kind"), "e"))
			continue;
		json_t *labels = json_object();
		for (size_t j = 0; j < json_array_size(parts); j++)
			json_object_set_new(labels, instar_json_text(json_array_get(parts, j), "name"), json_true());
		return labels;
	}
	return NULL;
}

void labels_find(struct relation *relation, const json_t *description)
{
	const json_t *columns = json_object_get(description, "columns");

	relation->enums = INSTAR_NEW(&relation->mapping, struct enum_column, json_array_size(columns));
	for (size_t i = 0; i < json_array_size(columns); i++) {
		const json_t *type = json_object_get(json_array_get(columns, i), "type");
		bool is_array = instar_json_text(type, "delimiter") != NULL;

		if (is_array)
			type = json_object_get(json_array_get(json_object_get(type, "members"), 0), "type");
		json_t *labels = labels_of(description, instar_json_id(type, "base"));
		if (labels)
			relation->enums[relation->enum_count++] = (struct enum_column){ i, is_array, labels };
	}
}

static bool elements_are_known(const json_t *labels, const struct instar_value *array)
{
	struct instar_buffer element = { 0 };
	bool is_inside = false;
	bool in_quotes = false;
	bool was_quoted = false;
	bool known = true;

	for (uint32_t i = 0; known && i < array->length; i++) {
		char c = array->data[i];

		if (c == '"') {
			in_quotes = !in_quotes;
			was_quoted = true;
		} else if (!in_quotes && (c == '{' || c == '}' || c == ',')) {
			const char *text = instar_buffer_text(&element);

			known = (!was_quoted && (!element.length || instar_same(text, "NULL"))) ||
				json_object_get(labels, text);
			instar_buffer_clear(&element);
			is_inside = true;
			was_quoted = false;
		} else if (is_inside) {
			i += c == '\\' && i + 1 < array->length;
			instar_buffer_char(&element, array->data[i]);
		}
	}
	instar_buffer_free(&element);
	return known;
}

bool labels_are_known(const struct relation *relation, const struct instar_value *image)
{
	for (size_t i = 0; image && i < relation->enum_count; i++) {
		const struct enum_column *column = &relation->enums[i];
		const struct instar_value *value = &image[column->position];

		if (value->state != INSTAR_PRESENT)
			continue;
		if (column->is_array ? !elements_are_known(column->labels, value)
				     : !json_object_getn(column->labels, value->data, value->length))
			return false;
	}
	return true;
}
