/* cascade.c - questions about the steps of a cascade */
#include <instar/cascade.h>

size_t instar_ids_index(const struct instar_ids *ids, uint32_t id)
{
	size_t index = 0;

	while (index < ids->count && ids->items[index] != id)
		index++;
	return index;
}

bool instar_step_sets(const struct instar_cascade_step *step, uint32_t column_id)
{
	size_t index = instar_ids_index(&step->columns, column_id);

	return index < step->columns.count && step->sets.items[index] != INSTAR_SETS_NOTHING;
}

bool instar_step_sets_any(const struct instar_cascade_step *step, const struct instar_ids *column_ids)
{
	for (size_t i = 0; i < column_ids->count; i++) {
		if (instar_step_sets(step, column_ids->items[i]))
			return true;
	}
	return false;
}
