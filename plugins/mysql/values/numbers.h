/* numbers.h - integers, decimals and strings of bits or bytes, as text */
#ifndef NUMBERS_H
#define NUMBERS_H

#include "values/span.h"

#include <instar/memory.h>

enum {
	UNSIGNED_DIGITS = 20,
};

/* Writes at least `width` digits, and returns their end. */
char *write_digits(char *out, uint64_t number, size_t width);

void put_unsigned(struct instar_buffer *text, uint64_t number);
void put_integer(struct instar_buffer *text, struct span little_endian, bool is_unsigned);
void put_bits(struct instar_buffer *text, uint64_t bits, size_t count);
void put_bytes(struct instar_buffer *text, struct span bytes, size_t padded_length); /* as \x00ff */

size_t decimal_size(size_t precision, size_t scale); /* in bytes; 0 if there is no such type */
bool put_decimal(struct instar_buffer *text, struct span bytes, size_t precision, size_t scale);

/* Appends digits with a sign and a point as they may be, less any leading zeros and the sign of a zero. */
void put_plain_number(struct instar_buffer *text, struct span number);

#endif
