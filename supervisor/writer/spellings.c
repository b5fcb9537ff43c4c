/* spellings.c - prove that a target can match a text reference by its spelling
 *
 * A source may take 'ABC' for a reference to 'abc'. But if every child has a parent that is spelled just like it, and
 * parents are unique, no child is missed. That takes one scan; from then on only new references are looked up. */
#include "writer/cascade.h"

#include <stdlib.h>
#include <string.h>

enum {
	MOST_UNPROVEN = 20000
};

struct spelling_proof {
	uint64_t child_id;
	uint64_t parent_id;
	struct instar_arena arena;
	struct instar_ids columns;
	struct instar_ids referenced;
	bool holds; /* for all rows but those with the values in `unproven` */
	struct instar_arena unproven_values;
	const struct instar_value **unproven;
	size_t unproven_count;
	struct spelling_proof *next;
};

static void reset(struct spelling_proof *proof, bool holds)
{
	instar_arena_free(&proof->unproven_values);
	proof->unproven_count = 0;
	proof->holds = holds;
}

void spellings_forget(struct writer *writer, uint64_t table_id)
{
	for (struct spelling_proof **place = &writer->spellings; *place;) {
		struct spelling_proof *proof = *place;

		if (proof->child_id != table_id && proof->parent_id != table_id) {
			place = &proof->next;
			continue;
		}
		*place = proof->next;
		reset(proof, false);
		instar_arena_free(&proof->arena);
		free(proof);
	}
}

static struct instar_ids keep_ids(struct instar_arena *arena, const struct instar_ids *ids)
{
	struct instar_ids kept = { INSTAR_NEW(arena, uint32_t, ids->count), ids->count };

	memcpy(kept.items, ids->items, ids->count * sizeof(*ids->items));
	return kept;
}

static struct spelling_proof *proof_for(
	struct writer *writer, const struct instar_cascade_step *step, uint64_t parent_id)
{
	struct spelling_proof *proof = writer->spellings;

	for (; proof; proof = proof->next) {
		if (proof->child_id == step->table_id && proof->parent_id == parent_id &&
			instar_ids_equal(&proof->columns, &step->columns) &&
			instar_ids_equal(&proof->referenced, &step->referenced))
			return proof;
	}
	proof = instar_zalloc(sizeof(*proof));
	proof->child_id = step->table_id;
	proof->parent_id = parent_id;
	proof->columns = keep_ids(&proof->arena, &step->columns);
	proof->referenced = keep_ids(&proof->arena, &step->referenced);
	proof->unproven = INSTAR_NEW(&proof->arena, const struct instar_value *, MOST_UNPROVEN);
	proof->next = writer->spellings;
	writer->spellings = proof;
	return proof;
}

int spellings_agree(
	struct writer *writer, const struct instar_cascade_step *step, uint64_t parent_id, struct instar_error *err)
{
	struct spelling_proof *proof = proof_for(writer, step, parent_id);
	const struct bound_table *child = instar_map_get(&writer->tables, step->table_id);
	const struct bound_table *parent = instar_map_get(&writer->tables, parent_id);

	if (proof->holds && !proof->unproven_count)
		return 1;
	/* Another scan is not worth it while those values are to be copied anyway. */
	if (child->binding->need_again || (child->binding->need && !child->binding->copy))
		return 0;
	struct instar_matches children = {
		.table = child->shape,
		.slots = cascade_slots(&writer->scratch, child->shape, &step->columns),
		.rows = proof->holds ? proof->unproven : NULL,
		.row_count = proof->unproven_count,
	};
	struct instar_ids referenced = cascade_slots(&writer->scratch, parent->shape, &step->referenced);
	if (tables_settle(writer, err) < 0)
		return -1;
	int orphans = writer->plugin->has_orphans(writer->target, &children, parent->shape, &referenced, err);
	if (orphans < 0)
		return failure_blame(step->table_id, err);
	reset(proof, !orphans);
	return !orphans;
}

static size_t position_of(const struct instar_table *table, uint32_t column_id)
{
	return (size_t)(instar_table_column(table, column_id) - table->columns);
}

static bool changes(const struct instar_table *table, const struct instar_row *row, const struct instar_ids *columns)
{
	for (size_t i = 0; i < columns->count; i++) {
		size_t position = position_of(table, columns->items[i]);
		bool stays = row->before ? instar_value_equal(&row->before[position], &row->after[position])
					 : instar_ids_contain(&table->key, columns->items[i]);

		if (!stays && row->after[position].state != INSTAR_UNCHANGED)
			return true;
	}
	return false;
}

static void see_child(struct spelling_proof *proof, const struct instar_table *table, const struct instar_row *row)
{
	if (!row->after || (row->op == INSTAR_UPDATE && !changes(table, row, &proof->columns)))
		return;
	struct instar_value *values = INSTAR_NEW(&proof->unproven_values, struct instar_value, proof->columns.count);
	bool is_known = true;

	for (size_t i = 0; i < proof->columns.count; i++) {
		values[i] = row->after[position_of(table, proof->columns.items[i])];
		values[i].data = instar_arena_bytes(&proof->unproven_values, values[i].data, values[i].length);
		is_known &= values[i].state != INSTAR_UNCHANGED;
	}
	if (is_known && proof->unproven_count < MOST_UNPROVEN)
		proof->unproven[proof->unproven_count++] = values;
	else
		reset(proof, false);
}

/* With no cascade, its children may have been left behind. */
static bool may_leave_orphans(const struct writer *writer, const struct spelling_proof *proof,
	const struct instar_table *table, const struct instar_row *row)
{
	return writer->cascading_table != table->id && row->before &&
		(!row->after || changes(table, row, &proof->referenced));
}

void spellings_see_row(struct writer *writer, const struct instar_table *table, const struct instar_row *row)
{
	for (struct spelling_proof *proof = writer->spellings; proof; proof = proof->next) {
		if (proof->holds && proof->parent_id == table->id && may_leave_orphans(writer, proof, table, row))
			reset(proof, false);
		if (proof->holds && proof->child_id == table->id)
			see_child(proof, table, row);
	}
}

/* A column may be in two references, and get a value through the other. */
void spellings_see_step(struct writer *writer, const struct instar_cascade_step *step)
{
	for (struct spelling_proof *proof = writer->spellings; proof; proof = proof->next) {
		if (proof->child_id == step->table_id && !instar_ids_equal(&proof->columns, &step->columns) &&
			instar_step_sets_any(step, &proof->columns))
			reset(proof, false);
	}
}
