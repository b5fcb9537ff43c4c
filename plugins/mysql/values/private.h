/* private.h - what the files behind cell.h share */
#ifndef VALUES_PRIVATE_H
#define VALUES_PRIVATE_H

#include "values/cell.h"

#define UTC_SUFFIX "+00"

/* Takes a value from a row image, and gives its bytes without their length. */
bool cell_take(struct cell_layout layout, size_t decimals, struct span *image, struct span *stored);

int cell_put_text(
	const struct cell_column *column, struct span bytes, struct instar_buffer *text, struct instar_error *err);
/* Of an ENUM's index or a SET's bits. False if the type has no such label. */
bool cell_put_labels(struct instar_buffer *text, const struct column_type *type, uint64_t number);

int cell_fail_malformed(struct instar_error *err);

#endif
