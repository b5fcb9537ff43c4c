/* bytes.h - binary values, which travel as \x and hexadecimal digits */
#ifndef INSTAR_VALUE_BYTES_H
#define INSTAR_VALUE_BYTES_H

#include "scan.h"

/* How many bytes the text spells; false if it spells none. */
bool instar_bytes_count(struct scan text, size_t *count);

/* Appends the bytes in base64. False, with nothing appended, if the text spells none. */
bool instar_bytes_base64(struct instar_buffer *out, struct scan text);

#endif
