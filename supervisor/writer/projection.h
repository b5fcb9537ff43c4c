/* projection.h - what one target is to see of a source's row */
#ifndef PROJECTION_H
#define PROJECTION_H

#include "writer/writer.h"

/* Each image is NULL, or has a value for every column of the target's table. */
struct projected_row {
	enum instar_op op;
	struct instar_value *before;
	struct instar_value *after;
	bool is_in_doubt; /* `where` may have kept the old row from the target */
};

/* For a prepared table. `room` holds two images; other values lie in the writer's `scratch`. Returns 1, or 0 if the
 * row does not concern this target. An update or delete that lacks values which `where` needs may have the table copied
 * again instead, which replaces its binding. */
int projection_of_row(struct writer *writer, struct bound_table *bound, const struct instar_row *row,
	struct instar_value *room, struct projected_row *projected, struct instar_error *err);

#endif
