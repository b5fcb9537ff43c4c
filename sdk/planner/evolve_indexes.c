/* evolve_indexes.c - which of the source's indexes a target's table has */
#include "private.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* A native definition names the source's columns, and relies on their types. */
static bool can_be_native(const struct evolution *evolution, const struct instar_ids *slots)
{
	if (!instar_same(evolution->change->after->engine, evolution->planner->writer->abilities->engine))
		return false;
	for (size_t i = 0; i < slots->count; i++) {
		const struct instar_target_column *column = instar_target_slot(evolution->table, slots->items[i]);

		if (!instar_same(column->name, column->source_name) || instar_type_is_hash(&column->source_type) ||
			instar_type_compare(&column->holds, &column->source_type) != INSTAR_SAME_TYPE)
			return false;
	}
	return true;
}

static const struct instar_target_index *find(const struct instar_target_table *table, const struct instar_index *shape)
{
	for (size_t i = 0; i < table->index_count; i++) {
		const struct instar_index *other = &table->indexes[i].shape;

		if (instar_index_equal(other, shape))
			return &table->indexes[i];
	}
	return NULL;
}

static bool was_in_source(const struct evolution *evolution, const struct instar_index *index)
{
	const struct instar_table *before = evolution->change->before;

	for (size_t i = 0; before && !evolution->creating && i < before->index_count; i++) {
		if (instar_index_equal(&before->indexes[i], index))
			return true;
	}
	return false;
}

/* The source's name alone will not do: a target may keep a dropped table's indexes, or have one namespace. */
static const char *name_for(const struct evolution *evolution, const struct instar_index *shape)
{
	const uint64_t facts[] = { evolution->table->id, (uint64_t)evolution->planner->time, shape->unique };
	uint64_t seed = XXH3_64bits(facts, sizeof(facts));
	uint64_t hash = XXH3_64bits_withSeed(shape->columns.items, shape->columns.count * sizeof(uint32_t), seed);
	const char *suffix = instar_arena_printf(evolution->planner->arena, "%08" PRIx32,
		(uint32_t)XXH3_64bits_withSeed(shape->name, strlen(shape->name), hash));

	return plan_suffixed_name(evolution->planner, shape->name, suffix);
}

void evolve_indexes(struct evolution *evolution)
{
	const struct instar_table *after = evolution->change->after;
	const struct instar_binding *binding = evolution->binding;
	struct instar_target_table *table = evolution->table;

	table->indexes = INSTAR_NEW(evolution->planner->arena, struct instar_target_index, after->index_count);
	table->index_count = 0;
	for (size_t i = 0; i < after->index_count && !evolution->planner->writer->abilities->is_log; i++) {
		struct instar_index shape = after->indexes[i];

		if (!shape_slots(evolution->planner, table, &after->indexes[i].columns, &shape.columns))
			continue;
		if (shape.native && !can_be_native(evolution, &shape.columns))
			continue;
		if (binding->write_mode != INSTAR_UPSERT || binding->keeps_rows)
			shape.unique = false;
		if (find(table, &shape))
			continue;

		const struct instar_target_index *existing = find(&evolution->from, &shape);
		if (existing)
			table->indexes[table->index_count++] = *existing;
		else if (evolution->mode == INSTAR_MIRROR && !was_in_source(evolution, &after->indexes[i]))
			table->indexes[table->index_count++] =
				(struct instar_target_index){ .name = name_for(evolution, &shape), .shape = shape };
	}
}
