/* change.c - the differences between a table before and after a change */
#include <instar/model.h>

const struct instar_column_effect *instar_change_effect(const struct instar_table_change *change, uint32_t column_id)
{
	static const struct instar_column_effect none;

	for (size_t i = 0; i < change->effect_count; i++) {
		if (change->effects[i].column_id == column_id)
			return &change->effects[i];
	}
	return &none;
}

static bool is_user_defined(const struct instar_type *type)
{
	if (type->kind == INSTAR_ARRAY && type->member_count)
		return is_user_defined(&type->members[0].type);
	return type->kind == INSTAR_OTHER || type->kind == INSTAR_RECORD;
}

static bool is_altered(
	const struct instar_table_change *change, const struct instar_column *old, const struct instar_column *new)
{
	if (instar_type_compare(&old->type, &new->type) != INSTAR_SAME_TYPE)
		return true;
	if (!instar_same(old->type.native, new->type.native) || old->nullable != new->nullable)
		return true;
	if (!instar_default_equal(&old->preset, &new->preset))
		return true;
	return instar_change_effect(change, new->id)->staleness != INSTAR_FRESH;
}

static bool indexes_within(const struct instar_table *some, const struct instar_table *all)
{
	for (size_t i = 0; i < some->index_count; i++) {
		size_t j = 0;

		while (j < all->index_count && !instar_index_equal(&some->indexes[i], &all->indexes[j]))
			j++;
		if (j == all->index_count)
			return false;
	}
	return true;
}

static size_t column_differences(const struct instar_table_change *change, struct instar_difference *found)
{
	const struct instar_table *before = change->before;
	const struct instar_table *after = change->after;
	size_t count = 0;

	for (size_t i = 0; i < before->column_count; i++) {
		const struct instar_column *old = &before->columns[i];

		if (!old->omitted && !instar_table_column(after, old->id))
			found[count++] = (struct instar_difference){ INSTAR_COLUMN_DROPPED, old, NULL };
	}
	for (size_t i = 0; i < after->column_count; i++) {
		const struct instar_column *new = &after->columns[i];
		const struct instar_column *old = instar_table_column(before, new->id);

		if (new->omitted)
			continue;
		if (!old)
			found[count++] = (struct instar_difference){ INSTAR_COLUMN_ADDED, NULL, new };
		if (old && !instar_same(old->name, new->name))
			found[count++] = (struct instar_difference){ INSTAR_COLUMN_RENAMED, old, new };
		if (old && is_altered(change, old, new))
			found[count++] = (struct instar_difference){ INSTAR_COLUMN_ALTERED, old, new };
	}
	if (count || change->renumbered || instar_same(before->definitions, after->definitions))
		return count;

	/* Only a type's definition has changed, as when an enum gains a label. */
	for (size_t i = 0; i < after->column_count; i++) {
		const struct instar_column *new = &after->columns[i];

		if (!new->omitted && is_user_defined(&new->type))
			found[count++] = (struct instar_difference){ INSTAR_COLUMN_ALTERED,
				instar_table_column(before, new->id), new };
	}
	return count;
}

size_t instar_change_differences(
	struct instar_arena *arena, const struct instar_table_change *change, struct instar_difference **found)
{
	enum {
		TABLE_KINDS = 5
	};
	const struct instar_table *before = change->before && !change->before->hidden ? change->before : NULL;
	const struct instar_table *after = change->after && !change->after->hidden ? change->after : NULL;
	size_t room = TABLE_KINDS + (before && after ? before->column_count + 2 * after->column_count : 0);
	struct instar_difference *list = INSTAR_NEW(arena, struct instar_difference, room);
	size_t count = 0;

	*found = list;
	if (!before || !after) {
		list[0].kind = after ? INSTAR_CREATED : INSTAR_DROPPED;
		return before || after ? 1 : 0;
	}
	if (change->truncated)
		list[count++].kind = INSTAR_TRUNCATED;
	if (!instar_same(before->namespace, after->namespace) || !instar_same(before->name, after->name))
		list[count++].kind = INSTAR_RENAMED;
	count += column_differences(change, list + count);
	if (!instar_ids_equal(&before->key, &after->key) || before->key_deferrable != after->key_deferrable)
		list[count++].kind = INSTAR_KEY_CHANGED;
	if (!indexes_within(before, after) || !indexes_within(after, before))
		list[count++].kind = INSTAR_INDEXES_CHANGED;
	if ((change->rows_added || change->rows_removed) && !change->discovered)
		list[count++].kind = INSTAR_PARTITIONS_CHANGED;
	return count;
}
