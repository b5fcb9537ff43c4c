/* binary_json.h - MySQL's stored JSON, and its partial updates, as the text that the server prints */
#ifndef BINARY_JSON_H
#define BINARY_JSON_H

#include "values/span.h"

#include <instar/memory.h>

/* False if the document is malformed. */
bool put_binary_json(struct instar_buffer *text, struct span document);

/* Applies a partial update to a printed document. False if it is malformed, or was not made for this document. */
bool patch_printed_json(struct instar_buffer *text, struct span update);

#endif
