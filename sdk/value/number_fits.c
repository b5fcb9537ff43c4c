/* number_fits.c - whether a numeric column holds a value exactly */
#include "number.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	WIDEST_INT = 128,
	MONEY_BITS = 64,
	MONEY_SCALE = 2,
	SPELLING_SIZE = 80,
};

static bool fits_int(const struct number *number, int32_t bits)
{
	if (number->class != NUMBER_FINITE)
		return false;
	if (!number->count)
		return true;
	if (number->count > number->point)
		return false;
	if (bits <= 0 || bits > WIDEST_INT || number->point <= (bits - 1) * 3 / 10)
		return true;

	/* A power of two is exact in a double, and so are its printed digits. */
	double bound = 1;
	char limit[SPELLING_SIZE];

	for (int32_t i = 1; i < bits; i++)
		bound *= 2;
	int length = snprintf(limit, sizeof(limit), "%.0f", bound);
	if (number->point != length)
		return number->point < length;
	int order = strcmp(number->digits, limit);
	return order < 0 || (order == 0 && number->negative);
}

static bool fits_decimal(const struct number *number, const struct instar_type *column)
{
	if (!column->size || number->class == NUMBER_NAN)
		return true;
	if (number->class == NUMBER_INFINITE)
		return false;
	if (!number->count)
		return true;
	return number->point <= (int64_t)column->size - column->scale && number->count - number->point <= column->scale;
}

static bool fits_money(struct number number)
{
	number.point += MONEY_SCALE;
	return fits_int(&number, MONEY_BITS);
}

static double nearest_float(const char *spelling, bool single)
{
	return single ? (double)strtof(spelling, NULL) : strtod(spelling, NULL);
}

/* Whether the number is what an engine shows for `stored`: the fewest digits that read back as it. */
static bool is_shortest_spelling(const struct number *number, double stored, bool single)
{
	char spelling[SPELLING_SIZE];
	struct number shown;

	for (int count = 1; count <= DBL_DECIMAL_DIG; count++) {
		snprintf(spelling, sizeof(spelling), "%.*e", count - 1, stored);
		if (nearest_float(spelling, single) == stored)
			break;
	}
	if (!instar_number_parse(scan_of(spelling, strlen(spelling)), &shown))
		return false;
	return shown.point == number->point && strcmp(shown.digits, number->digits) == 0;
}

/* A value fits if it is stored exactly, or reads back with the same digits, as 0.1 does. */
static bool fits_float(const struct instar_type *type, const struct number *number, bool single)
{
	char spelling[SPELLING_SIZE];

	if (number->class != NUMBER_FINITE || !number->count)
		return true;
	if (number->count <= FLT_DIG && number->point > FLT_MIN_10_EXP && number->point <= FLT_MAX_10_EXP)
		return true;
	if (number->count > NUMBER_KEPT_DIGITS)
		return false;

	snprintf(spelling, sizeof(spelling), "%se%" PRId64, number->digits, number->point - number->count);
	double stored = nearest_float(spelling, single);
	if (stored == 0 || stored > DBL_MAX)
		return false;
	if (type->kind == INSTAR_FLOAT && strtod(spelling, NULL) == stored)
		return true;
	if (number->count <= LDBL_DECIMAL_DIG && strtold(spelling, NULL) == (long double)stored)
		return true;
	return is_shortest_spelling(number, stored, single);
}

static bool read_as(enum instar_kind kind, struct scan text, struct number *number)
{
	char room[MONEY_SIZE];

	switch (kind) {
	case INSTAR_INT:
		return instar_number_parse(text, number) && !number->has_fraction && !number->has_exponent;
	case INSTAR_DECIMAL:
		return instar_number_parse(text, number) && !number->has_exponent;
	case INSTAR_FLOAT:
		return instar_number_parse(text, number);
	case INSTAR_MONEY:
		return instar_money_decimal(text, room, &text) && instar_number_parse(text, number);
	default:
		return false;
	}
}

static bool is_single(const struct instar_type *type)
{
	return type->size > 0 && type->size <= 32;
}

bool instar_number_fits(const struct instar_type *type, struct scan text, const struct instar_type *column)
{
	struct number number;

	if (!read_as(type->kind == INSTAR_TEXT ? column->kind : type->kind, text, &number))
		return false;
	if (column->is_unsigned && number.negative && number.count)
		return false;
	switch (column->kind) {
	case INSTAR_INT:
		return fits_int(&number, column->size);
	case INSTAR_DECIMAL:
		return fits_decimal(&number, column);
	case INSTAR_MONEY:
		return fits_money(number);
	default:
		if (type->kind == INSTAR_FLOAT && (is_single(type) || !is_single(column)))
			return true;
		return fits_float(type, &number, is_single(column));
	}
}
