/* image.c - write a row as a JSON object, and take one apart without parsing its values */
#include <instar/image.h>

#include <instar/json.h>
#include <instar/value.h>

#include <string.h>
#include <utf8proc.h>

#define SPACE " \t\r\n"

void instar_image_json(
	struct instar_buffer *out, const struct instar_target_table *table, const struct instar_value *image)
{
	if (!image) {
		instar_buffer_put(out, "null");
		return;
	}
	instar_buffer_char(out, '{');
	size_t start = out->length;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct instar_target_column *column = &table->columns[i];

		if (column->role != INSTAR_FOLLOWING || image[i].state == INSTAR_UNCHANGED)
			continue;
		if (out->length > start)
			instar_buffer_char(out, ',');
		instar_json_string(out, column->name, strlen(column->name));
		instar_buffer_char(out, ':');
		instar_value_json(out, &column->source_type, &image[i]);
	}
	instar_buffer_char(out, '}');
}

/* The colon, comma or brace that ends the name or value at `at`; else the end of the text. */
static const char *end_of_part(const char *at)
{
	bool in_string = false;

	for (size_t depth = 0; *at; at++) {
		if (in_string && *at == '\\' && at[1])
			at++;
		else if (*at == '"')
			in_string = !in_string;
		else if (!in_string && !depth && strchr(":,]}", *at))
			break;
		else if (!in_string && strchr("[{", *at))
			depth++;
		else if (!in_string && strchr("]}", *at))
			depth--;
	}
	return at;
}

static const char *trimmed(struct instar_arena *arena, const char *start, const char *end)
{
	start += strspn(start, SPACE);
	while (end > start && strchr(SPACE, end[-1]))
		end--;
	return instar_arena_bytes(arena, start, (size_t)(end - start));
}

const char *instar_json_member(struct instar_arena *arena, const char *object, const char *name)
{
	const char *at = object ? object + strspn(object, SPACE) : "";

	for (char opener = '{'; *at == opener; opener = ',') {
		const char *colon = end_of_part(at + 1);

		if (*colon != ':')
			break;
		const char *end = end_of_part(colon + 1);
		if (instar_same(instar_json_unquote(arena, trimmed(arena, at + 1, colon)), name))
			return trimmed(arena, colon + 1, end);
		at = end;
	}
	return NULL;
}

const char *instar_json_unquote(struct instar_arena *arena, const char *string)
{
	json_t *json = string ? json_loads(string, JSON_DECODE_ANY, NULL) : NULL;
	const char *text = instar_arena_text(arena, json_string_value(json));

	json_decref(json);
	return text;
}

bool instar_value_is_utf8(const struct instar_value *value)
{
	utf8proc_int32_t character;

	for (utf8proc_ssize_t at = 0, size; at < (utf8proc_ssize_t)value->length; at += size) {
		size = utf8proc_iterate(
			(const utf8proc_uint8_t *)value->data + at, (utf8proc_ssize_t)value->length - at, &character);
		if (size <= 0)
			return false;
	}
	return true;
}
