/* json.c - shorthands for jansson's objects */
#include <instar/json.h>

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

const char *instar_json_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

const char *instar_json_copy(struct instar_arena *arena, const json_t *object, const char *key)
{
	return instar_arena_text(arena, instar_json_text(object, key));
}

int64_t instar_json_int(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

uint64_t instar_json_id(const json_t *object, const char *key)
{
	return (uint64_t)instar_json_int(object, key);
}

bool instar_json_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static json_t *mended_string(const char *text)
{
	char *copy = instar_strdup(text);
	size_t length = strlen(copy);

	for (size_t at = 0; at < length;) {
		utf8proc_int32_t character;
		utf8proc_ssize_t size =
			utf8proc_iterate((utf8proc_uint8_t *)copy + at, (utf8proc_ssize_t)(length - at), &character);

		if (size > 0)
			at += (size_t)size;
		else
			copy[at++] = '?';
	}
	json_t *string = json_string(copy);
	free(copy);
	return string;
}

void instar_json_set_text(json_t *object, const char *key, const char *text)
{
	if (!text)
		return;
	json_t *string = json_string(text);
	json_object_set_new(object, key, string ? string : mended_string(text));
}

void instar_json_set_int(json_t *object, const char *key, int64_t number)
{
	if (number)
		json_object_set_new(object, key, json_integer(number));
}

void instar_json_set_id(json_t *object, const char *key, uint64_t id)
{
	instar_json_set_int(object, key, (int64_t)id);
}

void instar_json_set_flag(json_t *object, const char *key, bool flag)
{
	if (flag)
		json_object_set_new(object, key, json_true());
}

json_t *instar_json_parse(const char *text)
{
	return text ? json_loads(text, 0, NULL) : NULL;
}

char *instar_json_dump(struct instar_arena *arena, const json_t *json)
{
	char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
	char *copy = instar_arena_text(arena, text);

	free(text);
	return copy;
}
