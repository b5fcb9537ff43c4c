/* refusals.c - the values that a column of the right kind and size still cannot hold */
#include "writer/writer.h"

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

static instar_value_test test_of(const struct column_type *type)
{
	switch (type->code) {
	case TYPE_DECIMAL:
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		return is_finite;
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
		has_all_labels(&type, &source);
	instar_value_test test = is_own_type ? NULL : test_of(&type);

	instar_arena_free(&arena);
	return test;
}
