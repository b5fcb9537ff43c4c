/* unicode.h - the servers' encodings of Unicode, as UTF-8 */
#ifndef UNICODE_H
#define UNICODE_H

#include "values/span.h"

#include <instar/memory.h>

/* Appends characters up to the first that is malformed or a surrogate, and counts their bytes. */
typedef size_t unicode_decoder(struct span bytes, struct instar_buffer *text);

unicode_decoder *unicode_decoder_of(const char *charset); /* NULL if it is no encoding of Unicode */

size_t unicode_valid_length(struct span utf8); /* of the start that is well-formed */

#endif
