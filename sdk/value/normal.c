/* normal.c - the one spelling that equal values share, whatever their column's size or scale
 *
 * Users compute hashes from it, so it must never change. */
#include "moment.h"

#include <instar/privacy.h>
#include <instar/value.h>

#include <ctype.h>
#include <stdlib.h>

enum {
	LARGEST_EXPONENT = 1000 /* beyond any float's */
};

static bool is_number(enum instar_kind kind)
{
	return kind == INSTAR_INT || kind == INSTAR_DECIMAL || kind == INSTAR_FLOAT || kind == INSTAR_MONEY;
}

static bool read_exponent(struct scan *text, int64_t *exponent)
{
	*exponent = 0;
	if (!scan_char(text, 'e') && !scan_char(text, 'E'))
		return true;
	bool negative = scan_char(text, '-');
	if (!negative)
		scan_char(text, '+');
	const char *digit = text->at;
	if (!scan_digits(text))
		return false;
	for (; digit < text->at && *exponent <= LARGEST_EXPONENT; digit++)
		*exponent = *exponent * 10 + (*digit - '0');
	bool is_in_range = *exponent <= LARGEST_EXPONENT;
	*exponent = negative ? -*exponent : *exponent;
	return is_in_range;
}

/* The digits of a number, without its point. Those before and after them are zeros. */
struct digits {
	const char *whole;
	int64_t whole_count;
	const char *fraction;
	int64_t count;
};

static char digit_at(const struct digits *digits, int64_t place)
{
	if (place < 0 || place >= digits->count)
		return '0';
	if (place < digits->whole_count)
		return digits->whole[place];
	return digits->fraction[place - digits->whole_count];
}

/* With no exponent, and no zero or sign that can be left out. False, with nothing appended, for what is no number. */
static bool put_number(struct instar_buffer *out, struct scan text)
{
	bool negative = scan_char(&text, '-');
	struct digits digits;
	int64_t exponent;

	if (!negative)
		scan_char(&text, '+');
	digits.whole = text.at;
	digits.whole_count = (int64_t)scan_digits(&text);
	scan_char(&text, '.');
	digits.fraction = text.at;
	digits.count = digits.whole_count + (int64_t)scan_digits(&text);
	if (!digits.count || !read_exponent(&text, &exponent) || !scan_done(text))
		return false;

	int64_t point = digits.whole_count + exponent;
	int64_t first = 0;
	int64_t end = digits.count;
	while (first < end && digit_at(&digits, first) == '0')
		first++;
	while (first < end && digit_at(&digits, end - 1) == '0')
		end--;
	if (first == end) {
		instar_buffer_char(out, '0');
		return true;
	}
	instar_buffer_put(out, negative ? "-" : "");
	for (int64_t place = first < point ? first : point - 1; place < end || place < point; place++) {
		if (place == point)
			instar_buffer_char(out, '.');
		instar_buffer_char(out, digit_at(&digits, place));
	}
	return true;
}

static void put_money(struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value)
{
	struct instar_buffer decimal = { 0 };

	instar_value_portable(&decimal, type, value);
	if (!put_number(out, scan_of(decimal.data, decimal.length)))
		instar_buffer_add(out, value->data, value->length);
	instar_buffer_free(&decimal);
}

void instar_value_normal(struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value)
{
	struct scan text = scan_value(value);

	if (type->kind == INSTAR_BOOL) {
		instar_buffer_put(out, scan_is(text, "t") ? "true" : "false");
	} else if (type->kind == INSTAR_MONEY) {
		put_money(out, type, value);
	} else if (!is_number(type->kind) || !put_number(out, text)) {
		size_t length = value->length;

		while (type->is_padded && length && value->data[length - 1] == ' ')
			length--;
		instar_buffer_add(out, value->data, length);
	}
}

/* Returns 1 or 0, or -1 for a word that is neither. */
static int truth_of(const char *word)
{
	static const char *const pairs[] = { "false", "true", "f", "t", "no", "yes", "off", "on", "0", "1" };

	for (size_t i = 0; i < INSTAR_COUNT(pairs); i++) {
		if (strcasecmp(word, pairs[i]) == 0)
			return (int)(i % 2);
	}
	return -1;
}

/* MySQL's BOOLEAN is an integer. */
static void put_written_number(struct instar_buffer *out, enum instar_kind kind, const char *text)
{
	if (kind == INSTAR_INT && truth_of(text) >= 0)
		instar_buffer_put(out, truth_of(text) ? "1" : "0");
	else if (!put_number(out, scan_of(text, strlen(text))))
		instar_buffer_put(out, text);
}

/* ISO 8601's T and Z are taken too, and zeros at the end of a fraction. */
static void put_written_moment(struct instar_buffer *out, const char *text)
{
	for (const char *c = text; *c; c++) {
		size_t digits = *c == '.' ? strspn(c + 1, "0123456789") : 0;
		size_t needed = digits;

		while (needed && c[needed] == '0')
			needed--;
		if (digits)
			instar_buffer_add(out, c, needed ? needed + 1 : 0);
		else if (instar_same(c, "Z") || instar_same(c, "+00:00"))
			instar_buffer_put(out, "+00");
		else
			instar_buffer_add(out, *c == 'T' ? " " : c, 1);
		if (instar_same(c, "+00:00"))
			return;
		c += digits;
	}
}

static bool can_hold(const struct instar_type *type, const struct instar_value *value)
{
	static const struct instar_type text = { .kind = INSTAR_TEXT };
	static const struct instar_type decimal = { .kind = INSTAR_DECIMAL };
	struct moment moment;

	if (type->kind == INSTAR_BOOL)
		return value->length > 0;
	if (type->kind == INSTAR_INTERVAL)
		return true;
	/* Values are in UTC, so no other zone would ever match. */
	if (type->kind == INSTAR_TIMESTAMPTZ && instar_moment_parse(type->kind, scan_value(value), &moment) &&
		moment.offset)
		return false;
	return instar_value_fits(is_number(type->kind) ? &decimal : &text, value, type);
}

bool instar_text_normal(struct instar_buffer *out, const struct instar_type *type, const char *text)
{
	struct instar_value written = instar_value_of(text);
	size_t start = out->length;

	if (type->kind == INSTAR_BOOL && truth_of(text) >= 0) {
		instar_buffer_put(out, truth_of(text) ? "true" : "false");
	} else if (is_number(type->kind)) {
		put_written_number(out, type->kind, text);
	} else if (instar_kind_has_date(type->kind) || instar_kind_has_time(type->kind)) {
		put_written_moment(out, text);
	} else if (type->kind == INSTAR_UUID || type->kind == INSTAR_BYTES) {
		for (const char *c = text; *c; c++)
			instar_buffer_char(out, (char)tolower((unsigned char)*c));
	} else if (type->kind != INSTAR_BOOL) {
		instar_value_normal(out, type, &written);
	}
	struct instar_value normal = instar_value_of(instar_buffer_text(out) + start);
	return can_hold(type, &normal);
}

bool instar_type_keeps_normal(const struct instar_type *from, const struct instar_type *to)
{
	enum instar_type_relation relation = instar_type_compare(from, to);

	/* A wider float shows more digits of the same value. */
	return relation == INSTAR_SAME_TYPE ||
		(relation == INSTAR_WIDER_TYPE && from->is_padded == to->is_padded &&
			(to->kind == INSTAR_TEXT || to->kind == INSTAR_INT || to->kind == INSTAR_DECIMAL));
}
