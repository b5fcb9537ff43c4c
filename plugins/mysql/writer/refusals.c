/* refusals.c - the values that a column of the right kind and size still cannot hold */
#include "writer/writer.h"

#include <instar/value.h>

#include <ctype.h>
#include <string.h>

static bool is_finite(const struct instar_target_column *column, const struct instar_value *value)
{
	(void)column;
	return value->length && isdigit((unsigned char)value->data[value->length - 1]);
}

static bool is_in_years_0_to_9999(const struct instar_target_column *column, const struct instar_value *value)
{
	return value->length >= strlen("0000-00-00") && value->data[4] == '-' && is_finite(column, value);
}

/* The years after 2038, which later releases of MariaDB have, count as out of range. */
static bool is_timestamp(const struct instar_target_column *column, const struct instar_value *value)
{
	static const char zero[] = "0000-00-00";
	static const char first[] = "1970-01-01 00:00:01";
	static const char last[] = "2038-01-19 03:14:07";
	size_t length = value->length < strlen(first) ? value->length : strlen(first);

	if (!is_in_years_0_to_9999(column, value))
		return false;
	return memcmp(value->data, zero, strlen(zero)) == 0 ||
		(memcmp(value->data, first, length) >= 0 && memcmp(value->data, last, length) <= 0);
}

static bool is_year(const struct instar_target_column *column, const struct instar_value *value)
{
	(void)column;
	if (value->length != strlen("2155"))
		return value->length == 1 && value->data[0] == '0';
	return memcmp(value->data, "1901", value->length) >= 0 && memcmp(value->data, "2155", value->length) <= 0;
}

/* These the server would round, pad or strip, with no warning. */
static bool keeps_its_form(const struct instar_target_column *column, const struct instar_value *value)
{
	struct instar_arena arena = { 0 };
	struct column_type type = target_type_of(&arena, column);
	struct instar_type source = column->source_type;
	struct instar_type bound = { .size = (int32_t)type.length, .scale = (int32_t)type.decimals };
	struct instar_type shorter = { .kind = INSTAR_TEXT, .size = bound.size - 1 };

	instar_arena_free(&arena);
	switch (type.code) {
	case TYPE_BINARY:
		return value->length == strlen("\\x") + 2 * (size_t)type.length;
	case TYPE_CHAR: /* which stands for the value padded to its length */
		return !value->length || value->data[value->length - 1] != ' ' || shorter.size < 1 ||
			!instar_value_fits(&source, value, &shorter);
	case TYPE_TIME:
		source.scale = INT32_MAX;
		bound.kind = INSTAR_INTERVAL;
		return instar_value_fits(&source, value, &bound);
	default:
		bound.kind = INSTAR_DECIMAL;
		return is_finite(column, value) && instar_value_fits(&source, value, &bound);
	}
}

static bool has_label(const struct column_type *type, const char *text, size_t length)
{
	for (size_t i = 0; i < type->labels.count; i++) {
		if (strlen(type->labels.items[i]) == length && memcmp(type->labels.items[i], text, length) == 0)
			return true;
	}
	return false;
}

/* The empty value is a SET with no member, or what a lenient source has made of a wrong label. */
static bool is_of_labels(const struct instar_target_column *column, const struct instar_value *value)
{
	struct instar_arena arena = { 0 };
	struct column_type type = target_type_of(&arena, column);
	bool is_known = true;

	for (size_t at = 0; is_known && at < value->length;) {
		const char *comma = type.code == TYPE_SET ? memchr(value->data + at, ',', value->length - at) : NULL;
		size_t length = comma ? (size_t)(comma - value->data) - at : value->length - at;

		is_known = has_label(&type, value->data + at, length);
		at += length + 1;
	}
	instar_arena_free(&arena);
	return is_known;
}

static bool has_all_labels(const struct column_type *type, const struct column_type *source)
{
	for (size_t i = 0; i < source->labels.count; i++) {
		if (!instar_names_contain(&type->labels, source->labels.items[i]))
			return false;
	}
	return true;
}

static bool has_same_form(const struct column_type *type, const struct column_type *source)
{
	bool length_counts = type->code == TYPE_BINARY || type->code == TYPE_FLOAT || type->code == TYPE_DOUBLE;

	return !length_counts || (type->length == source->length && type->decimals == source->decimals);
}

static instar_value_test test_of(const struct column_type *type, enum instar_kind source)
{
	switch (type->code) {
	case TYPE_DECIMAL:
		return source == INSTAR_INT || source == INSTAR_MONEY ? NULL : is_finite;
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		return type->length ? keeps_its_form : is_finite;
	case TYPE_BINARY:
	case TYPE_CHAR:
		return keeps_its_form;
	case TYPE_TIME:
		return source == INSTAR_INTERVAL ? keeps_its_form : NULL;
	case TYPE_YEAR:
		return is_year;
	case TYPE_DATE:
	case TYPE_DATETIME:
		return is_in_years_0_to_9999;
	case TYPE_TIMESTAMP:
		return is_timestamp;
	case TYPE_ENUM:
	case TYPE_SET:
		return is_of_labels;
	default:
		return NULL;
	}
}

instar_value_test refusals_test_for(const char *engine, const struct instar_target_column *column)
{
	struct instar_arena arena = { 0 };
	struct column_type type = target_type_of(&arena, column);
	struct column_type source;
	bool is_own_type = instar_same(engine, LIKE_ENGINE) &&
		column_type_parse(&arena, column->source_type.native, &source) && source.code == type.code &&
		has_all_labels(&type, &source) && has_same_form(&type, &source);
	instar_value_test test = is_own_type ? NULL : test_of(&type, column->source_type.kind);

	instar_arena_free(&arena);
	return test;
}
