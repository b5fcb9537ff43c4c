/* times.h - dates and times, from each form in which the servers store them */
#ifndef TIMES_H
#define TIMES_H

#include "values/span.h"

#include <instar/memory.h>

#include <time.h>

enum {
	MOST_SECOND_DECIMALS = 6,
	STORED_TIME_SIZE = 3, /* these three without a fraction */
	STORED_TIMESTAMP_SIZE = 4,
	STORED_DATETIME_SIZE = 5,
};

/* Not checked against the calendar: the servers can hold 0000-00-00 and 2019-02-31. */
struct time_parts {
	bool negative;
	uint64_t year;
	uint64_t month;
	uint64_t day;
	uint64_t hour;
	uint64_t minute;
	uint64_t second;
	uint64_t microsecond;
};

struct time_parts time_parts_at(time_t seconds, uint64_t microsecond); /* since 1970, in UTC */

/* The bytes that a fraction of so many digits takes. */
size_t fraction_size(size_t decimals);

struct time_parts stored_date(struct span bytes);
struct time_parts stored_time(struct span bytes);
struct time_parts stored_datetime(struct span bytes);
struct time_parts stored_timestamp(struct span bytes);

/* The forms before MySQL 5.6 and MariaDB 10.1. Those with decimals are MariaDB 5.3's. */
size_t old_time_size(size_t decimals);
size_t old_datetime_size(size_t decimals);
struct time_parts old_time(struct span bytes, size_t decimals);
struct time_parts old_datetime(struct span bytes, size_t decimals);
struct time_parts old_timestamp(struct span bytes, size_t decimals);

/* The form inside MySQL's JSON. */
struct time_parts packed_time(uint64_t packed);
struct time_parts packed_datetime(uint64_t packed);

/* False if a part is out of its range. A time has all six decimals. */
bool put_date(struct instar_buffer *text, const struct time_parts *parts);
bool put_time(struct instar_buffer *text, const struct time_parts *parts);
bool put_datetime(struct instar_buffer *text, const struct time_parts *parts);

/* Takes the trailing zeros off the fraction, if there is one, of the time that ends the text and begins at `start`. */
void trim_fraction(struct instar_buffer *text, size_t start);

#endif
