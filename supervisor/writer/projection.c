/* projection.c - what one target is to see of a source's row */
#include "writer/projection.h"

static const struct instar_value unchanged = { .state = INSTAR_UNCHANGED };

static struct instar_value *project(
	const struct bound_table *bound, const struct instar_value *image, struct instar_value *projected)
{
	if (!image)
		return NULL;
	for (size_t i = 0; i < bound->shape->column_count; i++)
		projected[i] =
			bound->shape->columns[i].role == INSTAR_FOLLOWING ? image[bound->positions[i]] : unchanged;
	return projected;
}

int projection_of_row(struct writer *writer, struct bound_table *bound, const struct instar_row *row,
	struct instar_value *room, struct projected_row *projected, struct instar_error *err)
{
	(void)writer;
	(void)err;
	projected->op = row->op;
	projected->before = project(bound, row->before, room);
	projected->after = project(bound, row->after, room + bound->shape->column_count);
	return 1;
}
