/* number.h - numbers as digits, so that none is lost to a double */
#ifndef INSTAR_VALUE_NUMBER_H
#define INSTAR_VALUE_NUMBER_H

#include "scan.h"

enum {
	NUMBER_KEPT_DIGITS = 40,
	MONEY_SIZE = 40,
};

/* 0.DIGITS times ten to the power of `point`. */
struct number {
	enum {
		NUMBER_FINITE,
		NUMBER_INFINITE,
		NUMBER_NAN,
	} class;
	bool negative;
	bool has_fraction; /* as it was spelled */
	bool has_exponent;
	int64_t point;
	int64_t count;                       /* from the first digit that is not 0 to the last; none for zero */
	char digits[NUMBER_KEPT_DIGITS + 1]; /* the first of them */
};

/* Moves past a number in JSON's grammar, which is also that of every finite INT, DECIMAL and FLOAT. */
bool instar_number_skip(struct scan *scan);

bool instar_number_parse(struct scan text, struct number *number);

/* Respells money as a decimal, which lives in `room`. */
bool instar_money_decimal(struct scan money, char room[MONEY_SIZE], struct scan *decimal);

/* instar_value_fits() for a column of kind INT, DECIMAL, MONEY or FLOAT. */
bool instar_number_fits(const struct instar_type *type, struct scan text, const struct instar_type *column);

#endif
