/* literal_times.c - the value that a date or time column makes of a literal, or of CURRENT_TIMESTAMP */
#include "schema/private.h"
#include "values/times.h"

#include <string.h>
#include <time.h>

enum {
	MICROSECONDS = 1000000,
	LAST_HOUR_OF_TIME = 838,
};

/* Takes the mark, unless it is NUL, and a number of `least` to `most` digits. */
static bool take_field(const char **at, char mark, size_t least, size_t most, uint64_t *number)
{
	const char *digits = *at + (mark != '\0');

	if (mark && **at != mark)
		return false;
	size_t count = strspn(digits, "0123456789");
	if (count < least || count > most)
		return false;
	for (*number = 0, *at = digits; *at < digits + count; ++*at)
		*number = *number * 10 + (uint64_t)(**at - '0');
	return true;
}

static bool take_date(const char **at, struct time_parts *parts)
{
	return take_field(at, '\0', 4, 4, &parts->year) && take_field(at, '-', 1, 2, &parts->month) &&
		take_field(at, '-', 1, 2, &parts->day);
}

/* Hours, minutes, and seconds if they are there. */
static bool take_clock(const char **at, char mark, struct time_parts *parts)
{
	if (!take_field(at, mark, 1, 3, &parts->hour) || !take_field(at, ':', 1, 2, &parts->minute))
		return false;
	if (!take_field(at, ':', 1, 2, &parts->second))
		return true;
	const char *point = *at;
	if (take_field(at, '.', 1, MOST_SECOND_DECIMALS, &parts->microsecond)) {
		for (ptrdiff_t digits = *at - point - 1; digits < MOST_SECOND_DECIMALS; digits++)
			parts->microsecond *= 10;
	}
	return true;
}

static bool read_parts(const struct column_type *type, const char *at, struct time_parts *parts)
{
	if (type->code == TYPE_TIME) {
		parts->negative = *at == '-';
		at += parts->negative;
		return take_clock(&at, '\0', parts) && !*at && parts->hour < LAST_HOUR_OF_TIME &&
			(!parts->negative || parts->hour || parts->minute || parts->second || parts->microsecond);
	}
	if (!take_date(&at, parts))
		return false;
	return !*at || (type->code != TYPE_DATE && take_clock(&at, *at == 'T' ? 'T' : ' ', parts) && !*at);
}

/* Microseconds in the last digit that the type keeps. */
static uint64_t resolution_of(const struct column_type *type)
{
	uint64_t resolution = MICROSECONDS;

	for (uint32_t i = 0; i < type->decimals && i < MOST_SECOND_DECIMALS; i++)
		resolution /= 10;
	return resolution;
}

/* The session's seconds east of UTC. The rules of a named zone are the server's own. */
static bool find_offset(const struct edit *edit, time_t *offset)
{
	const char *at = edit->context->time_zone;
	uint64_t hours;
	uint64_t minutes;

	*offset = 0;
	if (!at || same_name(at, "UTC"))
		return at != NULL;
	bool is_west = *at == '-';
	if (!take_field(&at, is_west ? '-' : '+', 1, 2, &hours) || !take_field(&at, ':', 2, 2, &minutes) || *at)
		return false;
	*offset = (is_west ? -1 : 1) * (time_t)(hours * 60 + minutes) * 60;
	return true;
}

static time_t seconds_at(const struct time_parts *parts)
{
	struct tm clock = {
		.tm_year = (int)parts->year - 1900,
		.tm_mon = (int)parts->month - 1,
		.tm_mday = (int)parts->day,
		.tm_hour = (int)parts->hour,
		.tm_min = (int)parts->minute,
		.tm_sec = (int)parts->second,
	};

	return timegm(&clock);
}

/* Moves a TIMESTAMP to UTC. What becomes of a day that the calendar lacks depends on the mode, unless all is zero. */
static bool settle_date(const struct edit *edit, const struct column_type *type, struct time_parts *parts)
{
	time_t seconds = seconds_at(parts);
	struct time_parts real = time_parts_at(seconds, parts->microsecond);
	time_t offset;

	if (!parts->year && !parts->month && !parts->day)
		return !parts->hour && !parts->minute && !parts->second && !parts->microsecond;
	if (!parts->year || real.month != parts->month || real.day != parts->day)
		return false;
	if (type->code != TYPE_TIMESTAMP)
		return true;
	if (!find_offset(edit, &offset))
		return false;
	*parts = time_parts_at(seconds - offset, parts->microsecond);
	return seconds > offset;
}

static bool put_parts(struct instar_buffer *text, const struct column_type *type, const struct time_parts *parts)
{
	if (type->code == TYPE_DATE)
		return put_date(text, parts);
	if (!(type->code == TYPE_TIME ? put_time(text, parts) : put_datetime(text, parts)))
		return false;
	trim_fraction(text, 0);
	if (type->code == TYPE_TIMESTAMP)
		instar_buffer_put(text, "+00");
	return true;
}

bool put_time_literal(const struct edit *edit, struct instar_buffer *text, const struct column_type *type,
	const struct expression *literal)
{
	bool is_zero = literal->kind == EXPRESSION_NUMBER && instar_same(literal->text, "0");
	struct time_parts parts = { 0 };

	if (!is_zero && (literal->kind != EXPRESSION_STRING || !read_parts(type, literal->text, &parts)))
		return false;
	/* Whether a longer fraction is cut or rounded depends on the server and the mode. */
	if (parts.microsecond % resolution_of(type))
		return false;
	return (type->code == TYPE_TIME || settle_date(edit, type, &parts)) && put_parts(text, type, &parts);
}

const char *current_time_value(const struct edit *edit, const struct column_type *type)
{
	int64_t now = edit->context->time;
	uint64_t microsecond = (uint64_t)(now % MICROSECONDS);
	struct instar_buffer text = { 0 };
	time_t offset = 0;

	if (now < MICROSECONDS || (type->code == TYPE_DATETIME && !find_offset(edit, &offset)))
		return NULL;
	struct time_parts parts =
		time_parts_at(now / MICROSECONDS + offset, microsecond - microsecond % resolution_of(type));
	const char *value =
		put_parts(&text, type, &parts) ? instar_arena_bytes(edit->arena, text.data, text.length) : NULL;
	instar_buffer_free(&text);
	return value;
}
