/* code_table.h - what the bytes of a character set other than Unicode mean, as its server says */
#ifndef CODE_TABLE_H
#define CODE_TABLE_H

#include "values/charsets.h"
#include "values/span.h"

/* Starts zeroed, and is filled a page at a time. */
struct code_table {
	struct instar_map pages;
};

/* Appends characters in UTF-8, up to the first that has no meaning. `used` counts their bytes. */
int code_table_decode(struct code_table *table, const struct instar_settings *settings, const struct charset *charset,
	struct span bytes, struct instar_buffer *text, size_t *used, struct instar_error *err);
void code_table_free(struct code_table *table);

#endif
