/* types.c - portable types and values in SQLite's four storage classes */
#include "sqlite.h"

#include <instar/value.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct instar_type integer = { .kind = INSTAR_INT, .size = 64 };

static bool is_integer(const struct instar_type *type)
{
	return type->kind == INSTAR_BOOL || instar_type_compare(type, &integer) == INSTAR_WIDER_TYPE;
}

const char *sqlite_type_for(const struct instar_target *target, struct instar_arena *arena, const char *engine,
	const struct instar_type *type)
{
	(void)target;
	(void)arena;
	(void)engine;
	if (is_integer(type))
		return "INTEGER";
	if (type->kind == INSTAR_FLOAT)
		return "REAL";
	/* Decimals too: any other affinity would round them. */
	return type->kind == INSTAR_BYTES ? "BLOB" : "TEXT";
}

/* By SQLite's rules for a column's affinity. */
struct instar_type sqlite_type_of(const char *declared)
{
	if (strcasestr(declared, "INT") || strcasestr(declared, "BOOL"))
		return integer;
	if (strcasestr(declared, "CHAR") || strcasestr(declared, "CLOB") || strcasestr(declared, "TEXT"))
		return (struct instar_type){ .kind = INSTAR_TEXT };
	if (strcasestr(declared, "BLOB"))
		return (struct instar_type){ .kind = INSTAR_BYTES };
	if (!declared[0] || strcasestr(declared, "DATE") || strcasestr(declared, "TIME"))
		return (struct instar_type){ .kind = INSTAR_TEXT };
	return (struct instar_type){ .kind = INSTAR_FLOAT, .size = 64 };
}

void sqlite_literal(struct instar_buffer *sql, const struct instar_type *type, const char *value)
{
	struct instar_buffer text = { 0 };
	struct instar_value present = instar_value_of(value);

	if (type->kind == INSTAR_BOOL) {
		instar_buffer_put(sql, value[0] == 't' ? "1" : "0");
	} else if (type->kind == INSTAR_FLOAT && isinf(strtod(value, NULL))) {
		instar_buffer_put(sql, value[0] == '-' ? "-9e999" : "9e999");
	} else if (type->kind == INSTAR_BYTES && strncmp(value, "\\x", 2) == 0) {
		instar_buffer_put(sql, "X");
		instar_buffer_quote(sql, '\'', value + 2);
	} else {
		instar_value_portable(&text, type, &present);
		instar_buffer_quote(sql, '\'', instar_buffer_text(&text));
	}
	instar_buffer_free(&text);
}

static bool give_integer(sqlite3_context *context, const struct instar_value *value)
{
	bool negative = value->length && value->data[0] == '-';
	int64_t number = 0;

	for (size_t i = negative; i < value->length; i++) {
		int digit = value->data[i] - '0';

		if (digit < 0 || digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
			__builtin_add_overflow(number, negative ? -digit : digit, &number))
			return false;
	}
	sqlite3_result_int64(context, number);
	return true;
}

/* SQLite would store a NaN as NULL, so that stays text. */
static bool give_float(sqlite3_context *context, struct instar_buffer *scratch, const struct instar_value *value)
{
	instar_buffer_add(scratch, value->data, value->length);
	double number = strtod(instar_buffer_text(scratch), NULL);
	if (isnan(number))
		return false;
	sqlite3_result_double(context, number);
	return true;
}

void sqlite_give_value(sqlite3_context *context, struct instar_buffer *scratch, const struct instar_type *type,
	const struct instar_value *value)
{
	instar_buffer_clear(scratch);
	if (value->state != INSTAR_PRESENT) {
		sqlite3_result_null(context);
	} else if (type->kind == INSTAR_BOOL) {
		sqlite3_result_int(context, value->length && value->data[0] == 't');
	} else if (type->kind == INSTAR_BYTES) {
		instar_value_bytes(scratch, value);
		sqlite3_result_blob64(context, instar_buffer_text(scratch), scratch->length, SQLITE_TRANSIENT);
	} else if (instar_type_is_respelled(type)) {
		instar_value_portable(scratch, type, value);
		sqlite3_result_text64(
			context, instar_buffer_text(scratch), scratch->length, SQLITE_TRANSIENT, SQLITE_UTF8);
	} else if (!(type->kind == INSTAR_INT && is_integer(type) && give_integer(context, value)) &&
		!(type->kind == INSTAR_FLOAT && give_float(context, scratch, value))) {
		sqlite3_result_text64(context, value->data, value->length, SQLITE_STATIC, SQLITE_UTF8);
	}
}
