/* floats.c - floating-point numbers as the shortest text that reads back
 *
 * Numbers from about 1e-14 to 1e17 take exact integer arithmetic. The rest are rare, and are tried with printf. */
#include "values/floats.h"

#include "values/numbers.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	LARGEST_POWER_OF_FIVE = 31, /* times 55 bits, it fits 128 */
	TEXT_SIZE = 48,
	LOWEST_PLAIN_EXPONENT = -4,
};

__extension__ typedef unsigned __int128 uint128;

/* digits times ten to the power of exponent */
struct decimal {
	uint64_t digits;
	int exponent;
};

/* mantissa times two to the power of exponent, with the mantissa's highest bit set */
struct binary {
	uint64_t mantissa;
	int exponent;
	int bits;
};

static struct binary binary_of(double magnitude, int bits)
{
	int exponent;
	double fraction = frexp(magnitude, &exponent);

	return (struct binary){ (uint64_t)(fraction * (double)(UINT64_C(1) << bits)), exponent - bits, bits };
}

/* Its neighbour below is half as far away as the one above. */
static bool is_power_of_two(struct binary number)
{
	return !(number.mantissa & (number.mantissa - 1));
}

/* log10 of two to this power, rounded down. */
static int decimal_exponent(int binary_exponent)
{
	return (binary_exponent * 78913) >> 18;
}

/* Scales the number to 17 or 18 digits, finds the integers that read back as it, and takes the roundest. */
static bool find_exactly(struct binary number, struct decimal *shortest)
{
	int scale = DBL_DECIMAL_DIG - 1 - decimal_exponent(number.exponent + number.bits - 1);

	if (scale < 0 || scale > LARGEST_POWER_OF_FIVE)
		return false;

	int twos = number.exponent - 2 + scale;
	int shift = twos < 0 ? -twos : 0;
	uint128 quarter = (uint128)1 << (twos + shift); /* of the gap to the next number, with `shift` binary places */

	for (int i = 0; i < scale; i++)
		quarter *= 5;

	uint128 exact = quarter * 4 * number.mantissa;
	unsigned int loses_ties = number.mantissa & 1;
	uint64_t below = (uint64_t)((exact - quarter * (is_power_of_two(number) ? 1 : 2) - !loses_ties) >> shift);
	uint64_t highest = (uint64_t)((exact + quarter * 2 - loses_ties) >> shift);
	uint64_t digits = (uint64_t)(exact >> shift);
	uint128 unit = (uint128)1 << shift;

	while (highest / 10 > below / 10) {
		below /= 10;
		highest /= 10;
		digits /= 10;
		unit *= 10;
		scale--;
	}

	uint128 rest = exact - digits * unit;
	bool next_is_nearer = rest > unit - rest || (rest == unit - rest && digits % 2);

	if (digits <= below || (next_is_nearer && digits < highest))
		digits++;
	*shortest = (struct decimal){ digits, -scale };
	return true;
}

/* The servers read a FLOAT by way of a double, which can round differently. */
static bool reads_back(struct decimal decimal, double magnitude, int bits)
{
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text), "%llue%d", (unsigned long long)decimal.digits, decimal.exponent);
	if (bits == FLT_MANT_DIG)
		return strtof(text, NULL) == magnitude && (float)strtod(text, NULL) == magnitude;
	return strtod(text, NULL) == magnitude;
}

static struct decimal rounded(double magnitude, int count)
{
	char text[TEXT_SIZE];
	const char *at = text;
	uint64_t digits = 0;

	snprintf(text, sizeof(text), "%.*e", count - 1, magnitude);
	for (; *at != 'e'; at++)
		if (*at != '.')
			digits = digits * 10 + (uint64_t)(*at - '0');
	return (struct decimal){ digits, (int)strtol(at + 1, NULL, 10) - count + 1 };
}

static struct decimal find_by_trial(double magnitude, int bits)
{
	bool is_normal = magnitude >= (bits == FLT_MANT_DIG ? FLT_MIN : DBL_MIN);
	int always_kept = bits == FLT_MANT_DIG ? FLT_DIG : DBL_DIG;

	for (int count = is_normal ? always_kept : 1; count < DBL_DECIMAL_DIG; count++) {
		struct decimal decimal = rounded(magnitude, count);

		if (reads_back(decimal, magnitude, bits))
			return decimal;
		decimal.digits++;
		if (is_power_of_two(binary_of(magnitude, bits)) && reads_back(decimal, magnitude, bits))
			return decimal;
	}
	return rounded(magnitude, DBL_DECIMAL_DIG);
}

/* The first digit stands for ten to the power of `exponent`. */
struct spelling {
	char digits[UNSIGNED_DIGITS];
	int count;
	int exponent;
};

static struct spelling spelling_of(double number, int bits)
{
	struct decimal shortest = { 0 };
	struct spelling spelling;

	if (number != 0 && !find_exactly(binary_of(fabs(number), bits), &shortest))
		shortest = find_by_trial(fabs(number), bits);
	spelling.count = (int)(write_digits(spelling.digits, shortest.digits, 1) - spelling.digits);
	spelling.exponent = shortest.exponent + spelling.count - 1;
	while (spelling.count > 1 && spelling.digits[spelling.count - 1] == '0')
		spelling.count--;
	return spelling;
}

/* With the point after the digit for ten to the power of `units`, if any digit follows it. */
static void put_digits(struct instar_buffer *text, const struct spelling *spelling, int units)
{
	char *start = instar_buffer_reserve(text, TEXT_SIZE);
	char *out = start;
	int whole = spelling->exponent - units + 1;

	for (int i = whole > 0 ? 0 : whole - 1; i < whole || i < spelling->count; i++) {
		if (i == whole)
			*out++ = '.';
		*out++ = (char)(i >= 0 && i < spelling->count ? spelling->digits[i] : '0');
	}
	text->length += (size_t)(out - start);
}

static bool put_in_model(struct instar_buffer *text, double number, int bits, int most_whole_digits)
{
	if (!isfinite(number))
		return false;
	struct spelling spelling = spelling_of(number, bits);

	if (number < 0)
		instar_buffer_char(text, '-');
	if (spelling.exponent >= LOWEST_PLAIN_EXPONENT && spelling.exponent < most_whole_digits) {
		put_digits(text, &spelling, 0);
		return true;
	}
	put_digits(text, &spelling, spelling.exponent);
	instar_buffer_put(text, spelling.exponent < 0 ? "e-" : "e+");
	if (abs(spelling.exponent) < 10)
		instar_buffer_char(text, '0');
	put_unsigned(text, (uint64_t)abs(spelling.exponent));
	return true;
}

bool put_float(struct instar_buffer *text, float number)
{
	return put_in_model(text, number, FLT_MANT_DIG, FLT_DIG);
}

bool put_double(struct instar_buffer *text, double number)
{
	return put_in_model(text, number, DBL_MANT_DIG, DBL_DIG);
}

bool put_json_double(struct instar_buffer *text, double number)
{
	if (!isfinite(number))
		return false;
	struct spelling spelling = spelling_of(number, DBL_MANT_DIG);
	bool has_fraction = spelling.count > spelling.exponent + 1;

	if (signbit(number))
		instar_buffer_char(text, '-');
	if (spelling.exponent >= -DBL_DIG && (spelling.exponent < DBL_DIG || has_fraction)) {
		put_digits(text, &spelling, 0);
		if (!has_fraction)
			instar_buffer_put(text, ".0");
		return true;
	}
	put_digits(text, &spelling, spelling.exponent);
	instar_buffer_put(text, spelling.exponent < 0 ? "e-" : "e");
	put_unsigned(text, (uint64_t)abs(spelling.exponent));
	return true;
}
