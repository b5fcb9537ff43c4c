/* literal_numbers.c - the value that a numeric column makes of a literal */
#include "schema/private.h"
#include "values/floats.h"
#include "values/numbers.h"

#include <errno.h>
#include <instar/value.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
	SHOWN_FLOAT_DIGITS = 6, /* SHOW CREATE TABLE rounds a FLOAT to so many */
	EXACT_DOUBLE_DIGITS = 15,
	FIRST_YEAR = 1901,
	LAST_YEAR = 2155,
};

/* [sign] digits [. digits] */
struct numeral {
	bool negative;
	const char *integer;
	size_t integer_length;
	const char *fraction;
	size_t fraction_length;
	const char *rest;
};

static struct numeral read_numeral(const char *text)
{
	struct numeral numeral = { .negative = *text == '-', .integer = text + (*text == '-' || *text == '+') };

	numeral.integer_length = strspn(numeral.integer, DIGITS);
	numeral.fraction = numeral.integer + numeral.integer_length;
	numeral.fraction += *numeral.fraction == '.';
	numeral.fraction_length = strspn(numeral.fraction, DIGITS);
	numeral.rest = numeral.fraction + numeral.fraction_length;
	return numeral;
}

static bool is_plain(const struct numeral *numeral)
{
	return !*numeral->rest && (numeral->integer_length || numeral->fraction_length);
}

/* To so many decimals, with halves away from zero. */
static const char *rounded(struct instar_arena *arena, const struct numeral *numeral, size_t decimals)
{
	size_t point = 1 + numeral->integer_length;
	char *digits = instar_arena_alloc(arena, point + decimals + 1);

	memset(digits, '0', point + decimals);
	memcpy(digits + 1, numeral->integer, numeral->integer_length);
	memcpy(digits + point, numeral->fraction,
		decimals < numeral->fraction_length ? decimals : numeral->fraction_length);
	if (numeral->fraction_length > decimals && numeral->fraction[decimals] >= '5') {
		size_t last = point + decimals - 1;

		for (; digits[last] == '9'; last--)
			digits[last] = '0';
		digits[last]++;
	}
	size_t zeros = strspn(digits, "0");
	size_t start = zeros < point ? zeros : point - 1;
	return instar_arena_printf(arena, "%s%.*s%s%s", numeral->negative && digits[zeros] ? "-" : "",
		(int)(point - start), digits + start, decimals ? "." : "", digits + point);
}

static bool put_exact(
	const struct edit *edit, struct instar_buffer *text, const struct column_type *type, const char *number)
{
	struct numeral numeral = read_numeral(number);

	if (!is_plain(&numeral) || (numeral.negative && type->is_unsigned))
		return false;
	struct instar_type model = column_type_to_model(edit->arena, type);
	struct instar_value value = instar_value_of(rounded(edit->arena, &numeral, type->decimals));
	instar_buffer_put(text, value.data);
	return instar_value_fits(&(struct instar_type){ .kind = INSTAR_DECIMAL }, &value, &model);
}

static size_t significant_digits(const char *number)
{
	size_t count = 0;

	for (const char *at = number; *at && *at != 'e'; at++)
		count += (*at >= '1' && *at <= '9') || (count && *at == '0');
	return count;
}

/* FLOAT(M,D) rounds in binary, so it is certain only of a number that needs no rounding. */
static bool needs_no_rounding(const struct column_type *type, const struct numeral *numeral)
{
	size_t decimals = numeral->fraction_length;

	while (decimals && numeral->fraction[decimals - 1] == '0')
		decimals--;
	size_t digits = numeral->integer_length - strspn(numeral->integer, "0");
	return is_plain(numeral) && decimals <= type->decimals && digits + type->decimals <= type->length &&
		(type->code == TYPE_FLOAT ? digits + decimals <= SHOWN_FLOAT_DIGITS
					  : !decimals && digits <= EXACT_DOUBLE_DIGITS);
}

static bool put_approximate(
	const struct edit *edit, struct instar_buffer *text, const struct column_type *type, const char *number)
{
	struct numeral numeral = read_numeral(number);
	char *end;
	double value = strtod(number, &end);

	if (*end || end == number || number[strspn(number, DIGITS "+-.eE")] || (numeral.negative && type->is_unsigned))
		return false;
	if (type->length && !needs_no_rounding(type, &numeral))
		return false;
	if (type->code == TYPE_DOUBLE)
		return put_double(text, value);
	if (edit->adopting && !type->length && significant_digits(number) >= SHOWN_FLOAT_DIGITS)
		return false;
	return put_float(text, (float)value);
}

static bool read_unsigned(const struct expression *literal, uint64_t *number)
{
	int base = literal->kind == EXPRESSION_HEX ? 16 : 10;
	char *end;

	errno = 0;
	*number = strtoull(literal->text, &end, literal->kind == EXPRESSION_BITS ? 2 : base);
	return !errno && !*end && end != literal->text && !strpbrk(literal->text, "+- ");
}

static bool put_year(struct instar_buffer *text, const struct column_type *type, const struct expression *literal)
{
	uint64_t year;

	if (type->length == 2 || !read_unsigned(literal, &year))
		return false;
	put_unsigned(text, year);
	/* The string '0' is the year 2000. */
	if (!year)
		return literal->kind == EXPRESSION_NUMBER || literal->length == strlen("0000");
	return year >= FIRST_YEAR && year <= LAST_YEAR;
}

bool put_number_literal(const struct edit *edit, struct instar_buffer *text, const struct column_type *type,
	const struct expression *literal)
{
	bool is_decimal = literal->kind == EXPRESSION_NUMBER || literal->kind == EXPRESSION_STRING;
	uint64_t bits;

	if (literal->introducer && (!is_decimal || strncmp(literal->introducer, "utf8", strlen("utf8"))))
		return false;
	if (strlen(literal->text) != literal->length)
		return false;
	if (type->code == TYPE_BIT) {
		if (literal->kind == EXPRESSION_STRING || !read_unsigned(literal, &bits) || type->length > 64)
			return false;
		put_bits(text, bits, type->length);
		return type->length == 64 || !(bits >> type->length);
	}
	/* The servers differ on whether x'31' is 1 or 49. */
	if (!is_decimal)
		return false;
	if (type->code == TYPE_YEAR)
		return put_year(text, type, literal);
	if (type->code == TYPE_FLOAT || type->code == TYPE_DOUBLE)
		return put_approximate(edit, text, type, literal->text);
	return put_exact(edit, text, type, literal->text);
}
