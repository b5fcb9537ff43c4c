/* hold.c - hold rows back, then apply each table's run of them at once */
#include "private.h"

#include <stdlib.h>
#include <string.h>

/* More gives fewer statements and more net effect; the rest of a large transaction follows in the same one. */
#define MOST_HELD_BYTES (8u << 20)
/* Each table costs statements of its own, which a few rows would not repay. */
#define HELD_BYTES_PER_TABLE (16u << 10)

static const struct instar_value *hold_image(struct instar_arena *arena, const struct instar_value *image, size_t count)
{
	size_t size = count * sizeof(*image);

	if (!image)
		return NULL;
	for (size_t i = 0; i < count; i++)
		size += image[i].length;
	struct instar_value *copy = instar_arena_alloc(arena, size);
	char *bytes = (char *)(copy + count);
	for (size_t i = 0; i < count; i++) {
		copy[i] = (struct instar_value){ bytes, image[i].length, image[i].state };
		if (image[i].length)
			memcpy(bytes, image[i].data, image[i].length);
		bytes += image[i].length;
	}
	return copy;
}

int instar_sql_write(struct instar_target *target, const struct instar_target_table *table,
	const struct instar_target_row *row, struct instar_error *err)
{
	struct held_rows *held = instar_map_get(&target->held, table->id);

	if (!held) {
		held = instar_zalloc(sizeof(*held));
		held->table = table;
		instar_map_put(&target->held, table->id, held);
	}
	if (held->count == held->capacity) {
		held->capacity = held->capacity * 2 + 16;
		held->rows = instar_resize(held->rows, held->capacity * sizeof(*held->rows));
	}
	held->rows[held->count++] = (struct instar_row){
		.op = row->row.op,
		.before = hold_image(&target->held_values, row->row.before, table->column_count),
		.after = hold_image(&target->held_values, row->row.after, table->column_count),
	};
	held->uncertain |= !row->certain;
	target->held_count++;
	target->has_written = true;

	size_t bookkeeping = target->held_count * (sizeof(struct instar_row) + sizeof(struct net_entry));
	if (target->held_values.size + bookkeeping < MOST_HELD_BYTES + target->held.count * HELD_BYTES_PER_TABLE)
		return 0;
	target->is_spilling = true;
	int rc = instar_sql_settle(target, err);
	target->is_spilling = false;
	return rc;
}

static bool only_adds(const struct held_rows *held, const struct instar_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (rows[i].op != INSTAR_INSERT && rows[i].op != INSTAR_READ)
			return false;
	}
	return !held->uncertain || !instar_target_is_keyed(held->table);
}

static bool may_conflict(const struct instar_target_table *table)
{
	for (size_t i = 0; i < table->index_count; i++) {
		if (table->indexes[i].shape.unique && !table->indexes[i].deferred)
			return true;
	}
	return table->has_unique_index;
}

static int apply_net_effect(struct instar_target *target, struct held_rows *held, const struct instar_row *rows,
	size_t count, struct instar_error *err)
{
	struct net net;

	if (!held->owed && only_adds(held, rows, count))
		return dml_insert_all(target, held->table, rows, count, err);
	net_start(&net, &target->scratch, held, count);
	for (size_t i = 0; i < count; i++) {
		if (net_add(&net, &rows[i]))
			continue;
		if (dml_apply(target, &net, err) < 0 || dml_move(target, &net, &rows[i], err) < 0)
			return -1;
		net_clear(&net);
	}
	if (instar_target_is_keyed(held->table))
		return dml_apply(target, &net, err);
	return keyless_apply(
		target, &net, &held->owed, target->is_spilling && net.certain && !may_conflict(held->table), err);
}

/* The net effect leaves out the middle step of a swap of unique values. The source's own order never breaks a unique
 * index, so a run that does is halved until it passes. */
static int apply_halving(struct instar_target *target, struct held_rows *held, const struct instar_row *rows,
	size_t count, struct instar_error *err)
{
	if (count == 1)
		return apply_net_effect(target, held, rows, count, err);
	if (session_savepoint(target, err) < 0)
		return -1;
	int rc = session_resolve(target, apply_net_effect(target, held, rows, count, err), err);
	instar_arena_free(&target->scratch);
	if (rc == 0 || err->kind != INSTAR_CONFLICT)
		return rc;
	if (apply_halving(target, held, rows, count / 2, err) < 0)
		return -1;
	return apply_halving(target, held, rows + count / 2, count - count / 2, err);
}

static int apply_held(struct instar_target *target, struct instar_error *err)
{
	for (size_t i = 0; i < target->held.count; i++) {
		struct held_rows *held = target->held.entries[i].value;
		int rc = witness_hear(target, held, err);

		if (rc == 0)
			rc = may_conflict(held->table) ? apply_halving(target, held, held->rows, held->count, err)
						       : apply_net_effect(target, held, held->rows, held->count, err);
		instar_arena_free(&target->scratch);
		if (rc < 0) {
			/* A queued statement has its own table. */
			if (!err->table_id)
				err->table_id = held->table->id;
			return -1;
		}
	}
	return queue_drain(target, err);
}

void hold_clear(struct instar_target *target, bool keeps_debts)
{
	size_t kept = 0;

	for (size_t i = 0; i < target->held.count; i++) {
		struct held_rows *held = target->held.entries[i].value;

		free(held->rows);
		*held = (struct held_rows){ .table = held->table, .owed = held->owed };
		if (keeps_debts && held->owed)
			target->held.entries[kept++] = target->held.entries[i];
		else
			free(held);
	}
	target->held.count = kept;
	target->held_count = 0;
	instar_arena_free(&target->held_values);
}

int instar_sql_settle(struct instar_target *target, struct instar_error *err)
{
	target->is_settling = true;
	target->has_failed = target->has_failed || apply_held(target, &target->failure) < 0;
	target->is_settling = false;
	if (target->has_failed) {
		*err = target->failure;
		return -1;
	}
	hold_clear(target, true);
	return 0;
}
