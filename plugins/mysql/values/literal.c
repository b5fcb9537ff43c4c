/* literal.c - a value as SQL that compares with its column as the column's index does */
#include "values/numbers.h"
#include "values/private.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
	MOST_SET_LABELS = 64,
};

static bool consists_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

/* 0 if it is no label. */
static uint64_t label_number(const struct column_type *type, struct span text)
{
	for (size_t i = 0; i < type->labels.count; i++)
		if (span_equal(text, span_of(type->labels.items[i], strlen(type->labels.items[i]))))
			return i + 1;
	return 0;
}

static uint64_t set_bits(const struct column_type *type, const char *text)
{
	uint64_t bits = 0;

	while (*text) {
		size_t length = strcspn(text, ",");
		uint64_t number = label_number(type, span_of(text, length));

		if (number > 0 && number <= MOST_SET_LABELS)
			bits |= UINT64_C(1) << (number - 1);
		text += text[length] ? length + 1 : length;
	}
	return bits;
}

/* False, with nothing appended, if a string says it as well, or if the text is not as its type spells values. */
static bool put_unquoted(struct instar_buffer *sql, const struct column_type *type, const char *text)
{
	switch (type->code) {
	case TYPE_TINYINT:
	case TYPE_SMALLINT:
	case TYPE_MEDIUMINT:
	case TYPE_INT:
	case TYPE_BIGINT:
	case TYPE_DECIMAL:
	case TYPE_YEAR:
		/* Against a string, these would be compared as doubles. */
		if (!*text || !consists_of(text + (*text == '-'), DIGITS "."))
			return false;
		instar_buffer_put(sql, text);
		return true;
	case TYPE_FLOAT:
		/* It is compared as a double, and 0.1 as a FLOAT is not 0.1. */
		instar_buffer_printf(sql, "%.16e", strtof(text, NULL));
		return true;
	case TYPE_DOUBLE:
		instar_buffer_printf(sql, "%.16e", strtod(text, NULL));
		return true;
	case TYPE_BIT:
		put_unsigned(sql, strtoull(text, NULL, 2));
		return true;
	case TYPE_ENUM:
		/* These two are sorted by their numbers, but compared with a string by their labels. */
		put_unsigned(sql, label_number(type, span_of(text, strlen(text))));
		return true;
	case TYPE_SET:
		put_unsigned(sql, set_bits(type, text));
		return true;
	case TYPE_BINARY:
	case TYPE_VARBINARY:
	case TYPE_TINYBLOB:
	case TYPE_BLOB:
	case TYPE_MEDIUMBLOB:
	case TYPE_LONGBLOB:
	case TYPE_GEOMETRY:
	case TYPE_VECTOR:
		if (strncmp(text, "\\x", 2) || !consists_of(text + 2, DIGITS "abcdef"))
			return false;
		instar_buffer_printf(sql, "X'%s'", text + 2);
		return true;
	default:
		return false;
	}
}

/* A plain string gives way to the column's character set, collation and type. */
static void put_string(struct instar_buffer *sql, const struct column_type *type, const struct instar_value *value)
{
	size_t length = value->length;

	if (type->code == TYPE_TIMESTAMP && length > strlen(UTC_SUFFIX))
		length -= strlen(UTC_SUFFIX);
	if (type->code == TYPE_JSON)
		instar_buffer_put(sql, "CAST(");
	server_put_text(sql, value->data, length);
	if (type->code == TYPE_JSON)
		instar_buffer_put(sql, " AS JSON)");
}

void cell_put_literal(struct instar_buffer *sql, const struct column_type *type, const struct instar_value *value)
{
	struct instar_buffer text = { 0 };

	if (value->state != INSTAR_PRESENT) {
		instar_buffer_put(sql, "NULL");
		return;
	}
	instar_buffer_add(&text, value->data, value->length);
	if (!put_unquoted(sql, type, instar_buffer_text(&text)))
		put_string(sql, type, value);
	instar_buffer_free(&text);
}

/* In these, several codes have one meaning in Unicode. */
static bool has_synonyms(const char *charset)
{
	static const char *const charsets[] = { "armscii8", "cp932", "eucjpms", "sjis", "ujis" };

	for (size_t i = 0; i < INSTAR_COUNT(charsets); i++)
		if (instar_same(charsets[i], charset))
			return true;
	return false;
}

bool cell_has_exact_literals(const struct column_type *type)
{
	switch (type->code) {
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		/* MySQL takes a literal for out of range even if rounding stored that very value. */
		return !type->length;
	case TYPE_YEAR:
		return type->length != 2;
	case TYPE_ENUM:
		return !instar_names_contain(&type->labels, "");
	case TYPE_SET:
		/* The last bit is sorted as the highest, but compared as a sign. */
		return !instar_names_contain(&type->labels, "") && type->labels.count < MOST_SET_LABELS;
	default:
		return !has_synonyms(type->charset);
	}
}
