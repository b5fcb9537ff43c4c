/* shown.c - a source's tables and changes as a log is to show them */
#include "private.h"

struct instar_table *instar_plan_shown(const struct instar_planner *planner, const struct instar_table *source,
	const struct instar_target_table *table)
{
	struct instar_table *shown = INSTAR_NEW(planner->arena, struct instar_table, 1);

	*shown = *source;
	shown->namespace = table->namespace;
	shown->name = table->name;
	shown->columns = INSTAR_NEW(planner->arena, struct instar_column, source->column_count);
	for (size_t i = 0; i < source->column_count; i++) {
		const struct instar_target_column *column = shape_column_following(table, source->columns[i].id);

		shown->columns[i] = source->columns[i];
		shown->columns[i].omitted = !column;
		if (column)
			shown->columns[i].name = column->name;
		if (column && instar_type_is_hash(&column->source_type)) {
			shown->columns[i].type = column->source_type;
			shown->columns[i].preset = (struct instar_default){ 0 };
		}
	}
	return shown;
}

/* Hashes come by a copy, never as a fill. */
static struct instar_column_effect shown_effect(
	const struct instar_table_change *change, const struct instar_table *before, const struct instar_column *column)
{
	const struct instar_column *old = instar_table_column(before, column->id);
	struct instar_column_effect effect = *instar_change_effect(change, column->id);

	effect.column_id = column->id;
	if (column->omitted || !instar_type_is_hash(&column->type))
		return effect;
	if (effect.fill || plan_changes_normal(change, column->id) || (old && !instar_type_is_hash(&old->type)))
		effect.staleness = INSTAR_REWRITTEN;
	effect.fill = NULL;
	return effect;
}

struct instar_table_change instar_plan_shown_change(const struct instar_planner *planner,
	const struct instar_table_change *change, const struct instar_target_table *from,
	const struct instar_target_table *to)
{
	struct instar_table_change shown = *change;

	shown.before =
		instar_table_is_visible(change->before) ? instar_plan_shown(planner, change->before, from) : NULL;
	shown.after = instar_table_is_visible(change->after) ? instar_plan_shown(planner, change->after, to) : NULL;
	shown.effect_count = shown.after ? shown.after->column_count : 0;
	shown.effects = INSTAR_NEW(planner->arena, struct instar_column_effect, shown.effect_count);
	for (size_t i = 0; i < shown.effect_count; i++)
		shown.effects[i] = shown_effect(change, shown.before, &shown.after->columns[i]);
	return shown;
}
