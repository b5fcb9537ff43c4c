/* number.c - read the spellings of numbers and money */
#include "number.h"

/* Beyond any column's range, and far from overflowing. */
static const int64_t LARGEST_EXPONENT = INT64_C(1) << 40;

bool instar_number_skip(struct scan *scan)
{
	scan_char(scan, '-');
	if (!scan_char(scan, '0') && !scan_digits(scan))
		return false;
	if (scan_char(scan, '.') && !scan_digits(scan))
		return false;
	if (!scan_char(scan, 'e') && !scan_char(scan, 'E'))
		return true;
	if (!scan_char(scan, '-'))
		scan_char(scan, '+');
	return scan_digits(scan) > 0;
}

static void read_mantissa(struct scan *scan, struct number *number)
{
	int64_t seen = 0;

	for (; !scan_done(*scan) && *scan->at != 'e' && *scan->at != 'E'; scan->at++) {
		char digit = *scan->at;

		if (digit == '.') {
			number->has_fraction = true;
			continue;
		}
		if (digit == '0' && !seen) {
			number->point -= number->has_fraction;
			continue;
		}
		if (seen < NUMBER_KEPT_DIGITS)
			number->digits[seen] = digit;
		seen++;
		number->point += !number->has_fraction;
		if (digit != '0')
			number->count = seen;
	}
	if (number->count < NUMBER_KEPT_DIGITS)
		number->digits[number->count] = '\0';
}

static int64_t read_exponent(struct scan scan)
{
	bool negative = scan_char(&scan, '-');
	int64_t exponent = 0;

	scan_char(&scan, '+');
	for (; !scan_done(scan) && exponent < LARGEST_EXPONENT; scan.at++)
		exponent = exponent * 10 + (*scan.at - '0');
	return negative ? -exponent : exponent;
}

bool instar_number_parse(struct scan text, struct number *number)
{
	struct scan rest = text;

	*number = (struct number){ .class = NUMBER_FINITE };
	if (scan_is(text, "NaN")) {
		number->class = NUMBER_NAN;
		return true;
	}
	number->negative = scan_char(&text, '-');
	if (scan_is(text, "Infinity")) {
		number->class = NUMBER_INFINITE;
		return true;
	}
	if (!instar_number_skip(&rest) || !scan_done(rest))
		return false;
	read_mantissa(&text, number);
	number->has_exponent = scan_char(&text, 'e') || scan_char(&text, 'E');
	number->point += read_exponent(text);
	return true;
}

bool instar_money_decimal(struct scan money, char room[MONEY_SIZE], struct scan *decimal)
{
	size_t length = 0;

	if (scan_left(money) > MONEY_SIZE)
		return false;
	if (scan_char(&money, '-'))
		room[length++] = '-';
	if (!scan_char(&money, '$'))
		return false;
	for (; !scan_done(money); money.at++) {
		if (*money.at != ',')
			room[length++] = *money.at;
	}
	*decimal = scan_of(room, length);

	struct scan rest = *decimal;
	return instar_number_skip(&rest) && scan_done(rest);
}
