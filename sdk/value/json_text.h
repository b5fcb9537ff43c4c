/* json_text.h - JSON as text, never as a tree */
#ifndef INSTAR_VALUE_JSON_TEXT_H
#define INSTAR_VALUE_JSON_TEXT_H

#include "scan.h"

/* Appends the document without the space between its tokens. False, with nothing appended, if it is not JSON. */
bool instar_json_compact(struct instar_buffer *out, struct scan document);

#endif
