/* json_literal.c - a JSON document as an expression that keeps its numbers
 *
 * MySQL reads any fraction in JSON text as a double, and often not as the nearest. It reads SQL's numbers exactly. So
 * a document that has such a number is built by JSON_OBJECT and JSON_ARRAY. */
#include "writer/writer.h"

#include "values/floats.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
	LONGEST_EXACT_NUMBER = 15
};

struct translation {
	struct instar_buffer *sql;
	const char *at;
	const char *end;
	size_t depth;
	bool is_needed;
	struct instar_buffer number;
	struct instar_buffer reprinted;
};

static bool take_string(struct translation *translation)
{
	const char *start = translation->at;
	size_t most = (size_t)(translation->end - start);
	size_t length = 1;

	while (length < most && start[length] != '"')
		length += start[length] == '\\' ? 2 : 1;
	if (length >= most)
		return false;
	instar_buffer_put(translation->sql, "JSON_UNQUOTE(");
	server_put_text(translation->sql, start, length + 1);
	instar_buffer_char(translation->sql, ')');
	translation->at += length + 1;
	return true;
}

/* It is a double if the server would print one so, and else a decimal or an integer. */
static bool take_number(struct translation *translation)
{
	char *rest;

	instar_buffer_clear(&translation->number);
	instar_buffer_clear(&translation->reprinted);
	while (translation->at < translation->end && *translation->at && strchr("0123456789+-.eE", *translation->at))
		instar_buffer_char(&translation->number, *translation->at++);
	const char *number = instar_buffer_text(&translation->number);
	double value = strtod(number, &rest);
	if (*rest || !put_json_double(&translation->reprinted, value))
		return false;
	bool has_exponent = strpbrk(number, "eE") != NULL;
	bool is_double = instar_same(number, instar_buffer_text(&translation->reprinted));

	instar_buffer_printf(translation->sql, "%s%s", number, is_double && !has_exponent ? "e0" : "");
	translation->is_needed |=
		has_exponent || strlen(number) > LONGEST_EXACT_NUMBER || (!is_double && strchr(number, '.'));
	return true;
}

static bool take_token(struct translation *translation)
{
	static const struct {
		const char *json;
		const char *sql;
	} words[] = { { ",", "," }, { ":", "," }, { "{", "JSON_OBJECT(" }, { "[", "JSON_ARRAY(" }, { "}", ")" },
		{ "]", ")" }, { "true", "TRUE" }, { "false", "FALSE" }, { "null", "NULL" } };
	char first = *translation->at;

	if (first == '"')
		return take_string(translation);
	if (first == '-' || isdigit((unsigned char)first))
		return take_number(translation);
	if (isspace((unsigned char)first)) {
		translation->at++;
		return true;
	}
	translation->depth += first == '{' || first == '[';
	if ((first == '}' || first == ']') && translation->depth-- == 0)
		return false;
	for (size_t i = 0; i < INSTAR_COUNT(words); i++) {
		size_t length = strlen(words[i].json);

		if (length > (size_t)(translation->end - translation->at) ||
			memcmp(translation->at, words[i].json, length) != 0)
			continue;
		instar_buffer_put(translation->sql, words[i].sql);
		translation->at += length;
		return true;
	}
	return false;
}

bool json_literal_put(struct instar_buffer *sql, const struct instar_value *value)
{
	struct translation translation = { .sql = sql, .at = value->data, .end = value->data + value->length };
	size_t start = sql->length;
	bool is_valid = true;

	instar_buffer_put(sql, "CAST(");
	while (is_valid && translation.at < translation.end)
		is_valid = take_token(&translation);
	instar_buffer_put(sql, " AS JSON)");
	instar_buffer_free(&translation.number);
	instar_buffer_free(&translation.reprinted);
	if (is_valid && !translation.depth && translation.is_needed)
		return true;
	sql->length = start;
	return false;
}
