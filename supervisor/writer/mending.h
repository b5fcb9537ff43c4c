/* mending.h - a copy into a table that has rows writes only those that differ */
#ifndef MENDING_H
#define MENDING_H

#include "writer/writer.h"

/* Returns 1, or 0 if the chunk's file is gone or damaged. */
int mending_take_chunk(
	struct writer *writer, struct bound_table *bound, const struct instar_event *event, struct instar_error *err);

/* Sets `loss` to a phrase in `scratch` if the target has lost the table or a column of it; else to NULL. */
int mending_find_loss(
	struct writer *writer, const struct bound_table *bound, const char **loss, struct instar_error *err);

/* Has the table copied for `verify --repair`. Until that ends, a row that is not as expected does not halt. */
int mending_require(struct writer *writer, uint64_t table_id, struct instar_error *err);

#endif
