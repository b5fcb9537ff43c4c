/* bad_values.h - look for values that a target's columns cannot hold, with no effect on the target */
#ifndef BAD_VALUES_H
#define BAD_VALUES_H

#include "writer/writer.h"

/* For a table that has `limits`: the first column whose bad value stands under `on_bad_value`, or NULL. Under set_null,
 * makes NULL those that can be. */
const struct instar_target_column *bad_values_find(
	const struct writer *writer, const struct bound_table *bound, struct instar_value *image);

#endif
