/* scan.h - step through text that has no NUL at its end */
#ifndef INSTAR_VALUE_SCAN_H
#define INSTAR_VALUE_SCAN_H

#include <instar/model.h>

#include <string.h>

/* The part that has not been read yet. */
struct scan {
	const char *at;
	const char *end;
};

static inline struct scan scan_of(const char *text, size_t length)
{
	const char *start = length ? text : "";

	return (struct scan){ start, start + length };
}

static inline struct scan scan_value(const struct instar_value *value)
{
	return scan_of(value->data, value->length);
}

static inline size_t scan_left(struct scan scan)
{
	return (size_t)(scan.end - scan.at);
}

static inline bool scan_done(struct scan scan)
{
	return scan.at == scan.end;
}

static inline bool scan_is(struct scan scan, const char *word)
{
	return scan_left(scan) == strlen(word) && memcmp(scan.at, word, strlen(word)) == 0;
}

static inline bool scan_sees(struct scan scan, char c)
{
	return !scan_done(scan) && *scan.at == c;
}

/* The rest move past what they name, if it comes next. */

static inline bool scan_char(struct scan *scan, char c)
{
	if (!scan_sees(*scan, c))
		return false;
	scan->at++;
	return true;
}

static inline bool scan_word(struct scan *scan, const char *word)
{
	size_t length = strlen(word);

	if (scan_left(*scan) < length || memcmp(scan->at, word, length) != 0)
		return false;
	scan->at += length;
	return true;
}

/* Returns how many there were. */
static inline size_t scan_digits(struct scan *scan)
{
	const char *start = scan->at;

	while (!scan_done(*scan) && *scan->at >= '0' && *scan->at <= '9')
		scan->at++;
	return (size_t)(scan->at - start);
}

#endif
