/* spelling.c - tell another spelling of a value from another value
 *
 * Targets pad fractions, show booleans as numbers and write times in ISO 8601. None may round, cut or shift. */
#include "conform/script.h"

#include <instar/image.h>
#include <instar/value.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void cut_ending(char *text, const char *ending)
{
	size_t length = strlen(text);

	if (length > strlen(ending) && instar_same(text + length - strlen(ending), ending))
		text[length - strlen(ending)] = '\0';
}

static const char *without_padding(char *text)
{
	char *point = strchr(text, '.');

	if (!point)
		return text;
	char *rest = point + 1 + strspn(point + 1, "0123456789");
	char *end = rest;
	while (end[-1] == '0')
		end--;
	memmove(end - (end[-1] == '.'), rest, strlen(rest) + 1);
	return text;
}

static const char *plain_moment(char *text)
{
	char *joint = strchr(text, 'T');

	if (joint)
		*joint = ' ';
	cut_ending(text, "Z");
	cut_ending(text, "+00:00");
	cut_ending(text, "+00");
	return without_padding(text);
}

static bool is_same_float(const struct instar_type *type, const char *wanted, const char *found)
{
	char *rest;
	double a = strtod(wanted, NULL);
	double b = strtod(found, &rest);

	if (rest == found || *rest)
		return false;
	return isnan(a) ? isnan(b) : a == b || (type->size == 32 && (float)a == (float)b);
}

static bool is_same_json(const char *wanted, const char *found)
{
	json_t *a = json_loads(wanted, JSON_DECODE_ANY, NULL);
	json_t *b = json_loads(found, JSON_DECODE_ANY, NULL);
	bool is_same = json_equal(a, b);

	json_decref(a);
	json_decref(b);
	return is_same;
}

/* It edits both. */
static bool is_same(const struct instar_type *type, char *wanted, char *found)
{
	if (instar_same(wanted, found))
		return true;
	switch (type->kind) {
	case INSTAR_BOOL:
		return instar_same(found, *wanted == 't' ? "1" : "0") ||
			!strcasecmp(found, *wanted == 't' ? "true" : "false");
	case INSTAR_INT:
	case INSTAR_DECIMAL:
	case INSTAR_MONEY:
		return instar_same(without_padding(wanted), without_padding(found));
	case INSTAR_FLOAT:
		return is_same_float(type, wanted, found);
	case INSTAR_TIME:
	case INSTAR_TIMETZ:
	case INSTAR_TIMESTAMP:
	case INSTAR_TIMESTAMPTZ:
		return instar_same(plain_moment(wanted), plain_moment(found));
	case INSTAR_BYTES:
	case INSTAR_UUID:
		return strcasecmp(wanted, found) == 0;
	case INSTAR_JSON:
	case INSTAR_ARRAY:
		return is_same_json(wanted, found);
	default:
		return false;
	}
}

bool spelling_matches(const struct instar_type *type, const char *wanted, const struct instar_value *found)
{
	struct instar_value value = instar_value_of(wanted);
	struct instar_buffer portable = { 0 };
	struct instar_arena arena = { 0 };

	if (!wanted || found->state != INSTAR_PRESENT)
		return !wanted && found->state == INSTAR_NULL;
	if (found->length && memchr(found->data, '\0', found->length))
		return false;
	instar_value_portable(&portable, type, &value);
	const char *spellings[] = { wanted, instar_buffer_text(&portable) };
	bool matches = false;
	for (size_t i = 0; !matches && i < INSTAR_COUNT(spellings); i++)
		matches = is_same(type, instar_arena_text(&arena, spellings[i]),
			instar_arena_bytes(&arena, found->data, found->length));
	instar_buffer_free(&portable);
	instar_arena_free(&arena);
	return matches;
}

bool spelling_matches_json(const struct instar_type *type, const char *wanted, const char *found)
{
	struct instar_value value = instar_value_of(wanted);
	struct instar_buffer json = { 0 };
	struct instar_arena arena = { 0 };

	instar_value_json(&json, type, &value);
	bool matches = instar_same(instar_buffer_text(&json), found);
	if (!matches && wanted && found && !instar_same(found, "null")) {
		/* Any value may also stand in a string. */
		const char *unquoted = instar_json_unquote(&arena, found);
		struct instar_value text = instar_value_of(unquoted ? unquoted : found);

		matches = spelling_matches(type, wanted, &text);
	}
	instar_buffer_free(&json);
	instar_arena_free(&arena);
	return matches;
}
