/* privacy.c - which columns of a source reach a target, and which of those as hashes */
#include "private.h"

#include <string.h>

#define HASH_TYPE "hmac-sha256"

bool instar_rule_is_private(const struct instar_table_rule *rule)
{
	return rule->omit.count || rule->only.count || rule->hash.count || rule->where_count;
}

/* A bare name binds in any namespace that it once had. */
bool instar_rule_binds(const struct instar_table_rule *rule, const struct instar_table *table)
{
	for (size_t i = 0; i < table->former_names.count; i++) {
		const char *former = table->former_names.items[i];
		const char *dot = strchr(former, '.');

		if (instar_same(rule->source, former) || (dot && instar_same(rule->source, dot + 1)))
			return true;
	}
	return plan_rule_names(rule, table);
}

bool instar_column_has_had_name(const struct instar_column *column, const char *name)
{
	return instar_same(column->name, name) || instar_names_contain(&column->former_names, name);
}

static bool lists(const struct instar_names *names, const struct instar_column *column)
{
	for (size_t i = 0; i < names->count; i++) {
		if (instar_column_has_had_name(column, names->items[i]))
			return true;
	}
	return false;
}

bool instar_rules_admit(
	const struct instar_rules *rules, const struct instar_table *table, const struct instar_column *column)
{
	for (size_t i = 0; i < rules->map_count; i++) {
		const struct instar_table_rule *rule = &rules->map[i];

		if (instar_rule_binds(rule, table) &&
			(lists(&rule->omit, column) || (rule->only.count && !lists(&rule->only, column))))
			return false;
	}
	return !column->omitted;
}

bool instar_rules_hash(
	const struct instar_rules *rules, const struct instar_table *table, const struct instar_column *column)
{
	for (size_t i = 0; i < rules->map_count; i++) {
		if (lists(&rules->map[i].hash, column) && instar_rule_binds(&rules->map[i], table))
			return true;
	}
	return false;
}

bool instar_type_is_hash(const struct instar_type *type)
{
	return type->kind == INSTAR_TEXT && instar_same(type->native, HASH_TYPE);
}

const struct instar_column *plan_source_column(
	const struct instar_planner *planner, const struct instar_table *source, uint32_t id)
{
	const struct instar_column *column = instar_table_column(source, id);

	if (!column || !instar_rules_admit(planner->rules, source, column))
		return NULL;
	if (!instar_rules_hash(planner->rules, source, column))
		return column;

	struct instar_column *hashed = INSTAR_NEW(planner->arena, struct instar_column, 1);
	*hashed = *column;
	hashed->preset = (struct instar_default){ 0 };
	hashed->type = (struct instar_type){
		.kind = INSTAR_TEXT,
		.size = INSTAR_HASH_LENGTH,
		.native = HASH_TYPE,
		.identity = instar_arena_printf(planner->arena, HASH_TYPE " %s", planner->rules->hash_key_id),
	};
	return hashed;
}

bool plan_is_hashed_otherwise(const struct instar_target_column *column, const struct instar_column *source)
{
	return (instar_type_is_hash(&column->source_type) || instar_type_is_hash(&source->type)) &&
		instar_type_compare(&column->source_type, &source->type) != INSTAR_SAME_TYPE;
}

bool plan_changes_normal(const struct instar_table_change *change, uint32_t id)
{
	const struct instar_column *old = instar_table_column(change->before, id);

	return instar_change_effect(change, id)->staleness != INSTAR_FRESH ||
		(old && !instar_type_keeps_normal(&old->type, &instar_table_column(change->after, id)->type));
}

/* A kept column is known only by the name that its source had, and that may be gone. */
bool plan_is_exposed(const struct instar_planner *planner, const struct instar_table *source,
	const struct instar_target_column *column)
{
	const struct instar_rules *rules = planner->rules;
	bool is_kept = column->role == INSTAR_KEPT && column->source_name;
	bool is_plain = !instar_type_is_hash(&column->source_type);

	for (size_t i = 0; i < source->column_count; i++) {
		const struct instar_column *origin = &source->columns[i];
		bool is_origin = is_kept ? instar_column_has_had_name(origin, column->source_name)
					 : column->role == INSTAR_FOLLOWING && column->source_id == origin->id;

		if (is_origin &&
			(!instar_rules_admit(rules, source, origin) ||
				(is_plain && instar_rules_hash(rules, source, origin))))
			return true;
	}
	for (size_t i = 0; is_kept && i < rules->map_count; i++) {
		const struct instar_table_rule *rule = &rules->map[i];

		if (instar_rule_binds(rule, source) &&
			(instar_names_contain(&rule->omit, column->source_name) ||
				(is_plain && instar_names_contain(&rule->hash, column->source_name))))
			return true;
	}
	return false;
}

bool instar_plan_conceal(
	const struct instar_planner *planner, const struct instar_table *source, struct instar_target_table *table)
{
	size_t count = 0;

	shape_make_room(planner, table, 0);
	for (size_t i = 0; i < table->column_count; i++) {
		if (!plan_is_exposed(planner, source, &table->columns[i])) {
			table->columns[count++] = table->columns[i];
		} else if (instar_ids_contain(&table->key, table->columns[i].slot)) {
			table->key = (struct instar_ids){ 0 };
			table->key_deferrable = false;
		}
	}
	bool has_hidden = count < table->column_count;
	table->column_count = count;
	return has_hidden;
}

struct instar_table *instar_plan_plain_part(const struct instar_planner *planner, const struct instar_table *source)
{
	struct instar_table *plain = INSTAR_NEW(planner->arena, struct instar_table, 1);

	*plain = *source;
	plain->columns = INSTAR_NEW(planner->arena, struct instar_column, source->column_count);
	for (size_t i = 0; i < source->column_count; i++) {
		const struct instar_column *column = &source->columns[i];

		plain->columns[i] = *column;
		plain->columns[i].omitted = !instar_rules_admit(planner->rules, source, column) ||
			instar_rules_hash(planner->rules, source, column);
	}
	return plain;
}

void plan_put_privacy(
	const struct instar_planner *planner, const struct instar_table *source, struct instar_buffer *text)
{
	for (size_t i = 0; i < source->column_count; i++) {
		const struct instar_column *column = plan_source_column(planner, source, source->columns[i].id);

		if (column && instar_type_is_hash(&column->type))
			instar_buffer_printf(text, "%zu %s\n", i, column->type.identity);
	}
	filter_put(planner, source, text);
}
