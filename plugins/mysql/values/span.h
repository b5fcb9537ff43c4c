/* span.h - bytes from a server, read within their bounds */
#ifndef SPAN_H
#define SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
	LARGEST_EVENT = 1024 * 1024 * 1024 + 1024 * 1024, /* no server sends more than 1 GB in a packet */
	BEST_DEFLATE_RATIO = 1032,
};

/* Bytes yet to be read. */
struct span {
	const uint8_t *at;
	const uint8_t *end;
};

static inline struct span span_of(const char *bytes, size_t length)
{
	return (struct span){ (const uint8_t *)bytes, (const uint8_t *)bytes + length };
}

static inline size_t span_length(struct span span)
{
	return (size_t)(span.end - span.at);
}

static inline bool span_equal(struct span a, struct span b)
{
	return span_length(a) == span_length(b) && !memcmp(a.at, b.at, span_length(a));
}

/* Whether so many bytes can come of these by zlib, and may. */
static inline bool span_may_inflate_to(struct span deflated, uint64_t length)
{
	return length <= LARGEST_EVENT && length <= span_length(deflated) * BEST_DEFLATE_RATIO;
}

/* All of at most eight bytes as a number. */
static inline uint64_t span_little_endian(struct span span)
{
	uint64_t number = 0;

	while (span.end > span.at)
		number = number << 8 | *--span.end;
	return number;
}

static inline uint64_t span_big_endian(struct span span)
{
	uint64_t number = 0;

	while (span.at < span.end)
		number = number << 8 | *span.at++;
	return number;
}

/* Splits off the first bytes. False if there are too few. */
static inline bool span_split(struct span *span, uint64_t length, struct span *first)
{
	if (length > span_length(*span))
		return false;
	*first = (struct span){ span->at, span->at + length };
	span->at += length;
	return true;
}

/* Splits off a little-endian number. */
static inline bool span_split_number(struct span *span, size_t size, uint64_t *number)
{
	struct span bytes;

	if (!span_split(span, size, &bytes))
		return false;
	*number = span_little_endian(bytes);
	return true;
}

/* Splits off a number as the protocol packs it: a byte below 251, or one that says how many follow. */
static inline bool span_split_packed(struct span *span, uint64_t *number)
{
	if (!span_split_number(span, 1, number))
		return false;
	switch (*number) {
	case 252:
		return span_split_number(span, 2, number);
	case 253:
		return span_split_number(span, 3, number);
	case 254:
		return span_split_number(span, 8, number);
	default:
		return *number < 251;
	}
}

/* Splits off a length of `size` bytes, and the bytes that it counts. */
static inline bool span_split_counted(struct span *span, size_t size, struct span *content)
{
	uint64_t length;

	return span_split_number(span, size, &length) && span_split(span, length, content);
}

#endif
