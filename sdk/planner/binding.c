/* binding.c - a binding's life around copies */
#include "private.h"

#include <string.h>

struct instar_binding *instar_binding_draft(struct instar_arena *arena, const struct instar_binding *binding)
{
	struct instar_binding *draft = INSTAR_NEW(arena, struct instar_binding, 1);
	const struct instar_target_table *table = &binding->table;

	*draft = *binding;
	draft->table.columns = INSTAR_NEW(arena, struct instar_target_column, table->column_count);
	draft->table.indexes = INSTAR_NEW(arena, struct instar_target_index, table->index_count);
	for (size_t i = 0; i < table->column_count; i++)
		draft->table.columns[i] = table->columns[i];
	for (size_t i = 0; i < table->index_count; i++)
		draft->table.indexes[i] = table->indexes[i];
	return draft;
}

void instar_binding_require(struct instar_binding *binding, enum instar_need need)
{
	if (need > binding->need)
		binding->need = need;
	binding->need_since = 0;
	binding->need_again = INSTAR_NEED_NOTHING;
	binding->only_mends = false;
	binding->copy = 0;
	binding->table.tracks_keys = false;
}

static bool is_built(const struct instar_target_table *table, const char *name)
{
	for (size_t i = 0; table && i < table->index_count; i++) {
		if (instar_same(table->indexes[i].name, name))
			return !table->indexes[i].deferred;
	}
	return false;
}

void instar_binding_defer(struct instar_binding *binding, const struct instar_target_table *from)
{
	struct instar_target_table *table = &binding->table;

	if (binding->need == INSTAR_NEED_NOTHING)
		return;
	/* Rows that wait for the copy may be NULL, or hold a unique value that has since gone to another row. */
	for (size_t i = 0; from && i < table->column_count; i++) {
		struct instar_target_column *column = &table->columns[i];
		const struct instar_target_column *old = instar_target_slot(from, column->slot);
		bool holds_already = old ? instar_target_column_refuses_null(old) : column->fill != NULL;
		bool may_be_cleared = column->stale && (!old || !instar_same(old->type, column->type));

		column->not_null_deferred = column->not_null && (!holds_already || may_be_cleared) &&
			!instar_ids_contain(&table->key, column->slot);
	}
	for (size_t i = 0; i < table->index_count; i++) {
		struct instar_target_index *index = &table->indexes[i];

		index->deferred = index->shape.unique || !is_built(from, index->name);
	}
}

void instar_binding_end_copy(struct instar_binding *binding)
{
	struct instar_target_table *table = &binding->table;
	bool every_row = binding->need == INSTAR_NEED_ROWS && !binding->only_mends;

	binding->copied = true;
	if (binding->need_again != INSTAR_NEED_NOTHING) {
		binding->need = binding->need_again;
		instar_binding_require(binding, binding->need);
		return;
	}
	for (size_t i = 0; i < table->column_count; i++) {
		struct instar_target_column *column = &table->columns[i];

		if (column->stale || (every_row && binding->write_mode == INSTAR_UPSERT && !binding->keeps_rows))
			column->late = false;
		column->stale = false;
		column->not_null_deferred = false;
	}
	for (size_t i = 0; i < table->index_count; i++)
		table->indexes[i].deferred = false;
	table->tracks_keys = false;
	binding->need = INSTAR_NEED_NOTHING;
	binding->need_since = 0;
	binding->only_mends = false;
	binding->copy = 0;
}

void instar_binding_keep_rows(struct instar_binding *binding)
{
	struct instar_target_table *table = &binding->table;

	binding->keeps_rows = true;
	table->tracks_keys = false;
	for (size_t i = 0; i < table->index_count; i++)
		table->indexes[i].shape.unique = false;
}
