/* times.c - dates and times, from each form in which the servers store them */
#include "values/times.h"

#include "values/numbers.h"

#include <string.h>
#include <time.h>

enum {
	PACKED_FRACTION_BITS = 24,
	TIME_LIMIT = 839 * 60 * 60, /* in seconds */
	TEXT_SIZE = 32,
};

/* The microseconds in one unit of the last of so many decimals. */
static const uint32_t microseconds[MOST_SECOND_DECIMALS + 1] = { 1000000, 100000, 10000, 1000, 100, 10, 1 };

/* Takes the lowest digit of a number in mixed bases. */
static uint64_t take_digit(uint64_t *number, uint64_t base)
{
	uint64_t digit = *number % base;

	*number /= base;
	return digit;
}

static uint64_t take_sign(struct time_parts *parts, uint64_t number, uint64_t zero)
{
	parts->negative = number < zero;
	return parts->negative ? zero - number : number - zero;
}

static void take_clock(struct time_parts *parts, uint64_t *number, uint64_t base)
{
	parts->second = take_digit(number, base);
	parts->minute = take_digit(number, base);
}

static void set_date(struct time_parts *parts, uint64_t number, uint64_t days, uint64_t months)
{
	parts->day = take_digit(&number, days);
	parts->month = take_digit(&number, months);
	parts->year = number;
}

size_t fraction_size(size_t decimals)
{
	return (decimals + 1) / 2;
}

/* The whole seconds of a number that is offset by half its range, and has two decimals in each byte after `size`. */
static uint64_t take_fraction(struct time_parts *parts, struct span bytes, size_t size)
{
	size_t extra = span_length(bytes) - size;
	uint64_t number = take_sign(parts, span_big_endian(bytes), UINT64_C(1) << (8 * span_length(bytes) - 1));

	parts->microsecond = take_digit(&number, UINT64_C(1) << 8 * extra) * microseconds[2 * extra];
	return number;
}

static void set_time(struct time_parts *parts, uint64_t number, uint64_t base)
{
	take_clock(parts, &number, base);
	parts->hour = number;
}

static void set_datetime(struct time_parts *parts, uint64_t number)
{
	take_clock(parts, &number, 64);
	parts->hour = take_digit(&number, 32);
	set_date(parts, number, 32, 13);
}

/* The first instant of 1970 stands for the zero date. */
struct time_parts time_parts_at(time_t seconds, uint64_t microsecond)
{
	struct tm utc;

	if (!gmtime_r(&seconds, &utc))
		return (struct time_parts){ 0 };
	return (struct time_parts){
		.year = (uint64_t)utc.tm_year + 1900,
		.month = (uint64_t)utc.tm_mon + 1,
		.day = (uint64_t)utc.tm_mday,
		.hour = (uint64_t)utc.tm_hour,
		.minute = (uint64_t)utc.tm_min,
		.second = (uint64_t)utc.tm_sec,
		.microsecond = microsecond,
	};
}

/* Zero stands for the zero date. */
static struct time_parts since_1970(uint64_t seconds, uint64_t microsecond)
{
	return seconds || microsecond ? time_parts_at((time_t)seconds, microsecond) : (struct time_parts){ 0 };
}

static struct time_parts big_endian_timestamp(struct span bytes, size_t decimals)
{
	struct span seconds = { bytes.at, bytes.at + STORED_TIMESTAMP_SIZE };
	struct span fraction = { seconds.end, bytes.end };

	return since_1970(span_big_endian(seconds), span_big_endian(fraction) * microseconds[decimals]);
}

struct time_parts stored_date(struct span bytes)
{
	struct time_parts parts = { 0 };

	set_date(&parts, span_little_endian(bytes), 32, 16);
	return parts;
}

struct time_parts stored_time(struct span bytes)
{
	struct time_parts parts = { 0 };

	set_time(&parts, take_fraction(&parts, bytes, STORED_TIME_SIZE), 64);
	return parts;
}

struct time_parts stored_datetime(struct span bytes)
{
	struct time_parts parts = { 0 };

	set_datetime(&parts, take_fraction(&parts, bytes, STORED_DATETIME_SIZE));
	return parts;
}

struct time_parts stored_timestamp(struct span bytes)
{
	return big_endian_timestamp(bytes, 2 * (span_length(bytes) - STORED_TIMESTAMP_SIZE));
}

size_t old_time_size(size_t decimals)
{
	static const uint8_t sizes[MOST_SECOND_DECIMALS + 1] = { 3, 4, 4, 5, 5, 5, 6 };

	return sizes[decimals];
}

size_t old_datetime_size(size_t decimals)
{
	static const uint8_t sizes[MOST_SECOND_DECIMALS + 1] = { 8, 6, 6, 7, 7, 7, 8 };

	return sizes[decimals];
}

struct time_parts old_time(struct span bytes, size_t decimals)
{
	struct time_parts parts = { 0 };
	uint64_t second = microseconds[0] / microseconds[decimals];

	if (!decimals) {
		uint64_t sign = UINT64_C(1) << (8 * STORED_TIME_SIZE - 1);

		set_time(&parts, take_sign(&parts, span_little_endian(bytes) ^ sign, sign), 100);
		return parts;
	}
	uint64_t number = take_sign(&parts, span_big_endian(bytes), TIME_LIMIT * second);

	parts.microsecond = take_digit(&number, second) * microseconds[decimals];
	set_time(&parts, number, 60);
	return parts;
}

struct time_parts old_datetime(struct span bytes, size_t decimals)
{
	struct time_parts parts = { 0 };
	uint64_t number = decimals ? span_big_endian(bytes) : span_little_endian(bytes);

	if (!decimals) {
		take_clock(&parts, &number, 100);
		parts.hour = take_digit(&number, 100);
		set_date(&parts, number, 100, 100);
		return parts;
	}
	parts.microsecond = take_digit(&number, microseconds[0] / microseconds[decimals]) * microseconds[decimals];
	take_clock(&parts, &number, 60);
	parts.hour = take_digit(&number, 24);
	set_date(&parts, number, 32, 13);
	return parts;
}

struct time_parts old_timestamp(struct span bytes, size_t decimals)
{
	return decimals ? big_endian_timestamp(bytes, decimals) : since_1970(span_little_endian(bytes), 0);
}

static uint64_t unpack(struct time_parts *parts, uint64_t packed)
{
	uint64_t sign = UINT64_C(1) << 63;
	uint64_t number = take_sign(parts, packed ^ sign, sign);

	parts->microsecond = take_digit(&number, UINT64_C(1) << PACKED_FRACTION_BITS);
	return number;
}

struct time_parts packed_time(uint64_t packed)
{
	struct time_parts parts = { 0 };

	set_time(&parts, unpack(&parts, packed), 64);
	return parts;
}

struct time_parts packed_datetime(uint64_t packed)
{
	struct time_parts parts = { 0 };

	set_datetime(&parts, unpack(&parts, packed));
	return parts;
}

bool put_date(struct instar_buffer *text, const struct time_parts *parts)
{
	if (parts->negative || parts->year > 9999 || parts->month > 12 || parts->day > 31)
		return false;
	char *out = write_digits(instar_buffer_reserve(text, TEXT_SIZE), parts->year, 4);

	*out++ = '-';
	out = write_digits(out, parts->month, 2);
	*out++ = '-';
	out = write_digits(out, parts->day, 2);
	text->length = (size_t)(out - text->data);
	return true;
}

bool put_time(struct instar_buffer *text, const struct time_parts *parts)
{
	if (parts->hour > 838 || parts->minute > 59 || parts->second > 59 || parts->microsecond >= microseconds[0])
		return false;
	char *out = instar_buffer_reserve(text, TEXT_SIZE);

	if (parts->negative)
		*out++ = '-';
	out = write_digits(out, parts->hour, 2);
	*out++ = ':';
	out = write_digits(out, parts->minute, 2);
	*out++ = ':';
	out = write_digits(out, parts->second, 2);
	*out++ = '.';
	out = write_digits(out, parts->microsecond, MOST_SECOND_DECIMALS);
	text->length = (size_t)(out - text->data);
	return true;
}

bool put_datetime(struct instar_buffer *text, const struct time_parts *parts)
{
	if (parts->hour > 23 || !put_date(text, parts))
		return false;
	instar_buffer_char(text, ' ');
	return put_time(text, parts);
}

void trim_fraction(struct instar_buffer *text, size_t start)
{
	if (!memchr(text->data + start, '.', text->length - start))
		return;
	while (text->data[text->length - 1] == '0')
		text->length--;
	if (text->data[text->length - 1] == '.')
		text->length--;
}
