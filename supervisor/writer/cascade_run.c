/* cascade_run.c - take the steps of held cascades on the target, from the top down
 *
 * A last step is one statement. Any other reads a page of the rows that it hits, changes those by their keys, and
 * passes their values on. Changed rows match no more, so a circle of steps comes to an end. */
#include "writer/cascade.h"

#include <stdlib.h>

enum {
	PAGE_ROWS = 10000
};

/* A step that is yet to be taken for some values. */
struct task {
	const struct instar_cascade_step *step;
	struct instar_arena arena;
	struct instar_matches matches; /* each row goes on with the values to set */
	struct instar_ids sets;
	struct task *below;
};

struct run {
	struct writer *writer;
	const struct held_cascades *held;
	const struct instar_cascade_step *steps;
	struct task *top;
};

static struct task *push(struct run *run, uint32_t index, size_t most_rows)
{
	const struct instar_cascade_step *step = &run->steps[index];
	const struct bound_table *bound = instar_map_get(&run->writer->tables, step->table_id);
	struct task *task = instar_zalloc(sizeof(*task));

	task->step = step;
	task->matches.table = bound->shape;
	task->matches.slots = cascade_slots(&task->arena, bound->shape, &step->columns);
	task->matches.rows = INSTAR_NEW(&task->arena, const struct instar_value *, most_rows);
	task->sets.items = INSTAR_NEW(&task->arena, uint32_t, step->columns.count);
	for (size_t i = 0; i < step->columns.count; i++) {
		if (step->sets.items[i] != INSTAR_SETS_NOTHING)
			task->sets.items[task->sets.count++] = task->matches.slots.items[i];
	}
	task->below = run->top;
	run->top = task;
	return task;
}

static void free_task(struct task *task)
{
	instar_arena_free(&task->arena);
	free(task);
}

static void put_sets(const struct instar_cascade_step *step, const struct instar_value *after, struct instar_value *out)
{
	for (size_t i = 0; i < step->sets.count; i++) {
		uint32_t set = step->sets.items[i];

		if (set != INSTAR_SETS_NOTHING)
			*out++ = set == INSTAR_SETS_NULL ? instar_value_of(NULL) : after[set - INSTAR_SETS_VALUE];
	}
}

/* `parent` has a value for each of `columns`. */
static void add_parent(struct task *task, const struct instar_ids *columns, const struct instar_value *parent,
	const struct instar_value *after)
{
	const struct instar_ids *referenced = &task->step->referenced;
	struct instar_value *row = INSTAR_NEW(&task->arena, struct instar_value, referenced->count + task->sets.count);

	for (size_t i = 0; i < referenced->count; i++) {
		row[i] = parent[instar_ids_index(columns, referenced->items[i])];
		if (row[i].state != INSTAR_PRESENT)
			return;
		row[i].data = instar_arena_bytes(&task->arena, row[i].data, row[i].length);
	}
	put_sets(task->step, after, row + referenced->count);
	task->matches.rows[task->matches.row_count++] = row;
}

static void add_ids(struct instar_arena *arena, struct instar_ids *ids, const struct instar_ids *more)
{
	struct instar_ids all = { INSTAR_NEW(arena, uint32_t, ids->count + more->count), ids->count };

	for (size_t i = 0; i < ids->count; i++)
		all.items[i] = ids->items[i];
	for (size_t i = 0; i < more->count; i++) {
		if (!instar_ids_contain(&all, more->items[i]))
			all.items[all.count++] = more->items[i];
	}
	*ids = all;
}

/* The key and what the next steps refer to; none if it is a last step. */
static struct instar_ids columns_to_read(const struct run *run, struct task *task, const struct instar_ids *key)
{
	struct instar_ids columns = { 0 };

	for (size_t i = 0; i < task->step->next.count; i++) {
		uint32_t next = task->step->next.items[i];

		if (!run->held->applies[next])
			continue;
		add_ids(&task->arena, &columns, key);
		add_ids(&task->arena, &columns, &run->steps[next].referenced);
	}
	return columns;
}

static int64_t amend(
	const struct run *run, const struct task *task, const struct instar_matches *matches, struct instar_error *err)
{
	return run->writer->plugin->amend(
		run->writer->target, matches, task->step->op == INSTAR_DELETE ? NULL : &task->sets, err);
}

/* Updates that go deeper than one level are held one at a time, so the first cascade has the values to set. */
static int amend_found(const struct run *run, const struct task *task, const struct instar_found *found,
	struct instar_arena *arena, struct instar_error *err)
{
	const struct instar_target_table *table = task->matches.table;
	const struct instar_ids *key = &catalog_table(&run->writer->catalog, table->id)->key;
	struct instar_matches by_key = {
		.table = table,
		.slots = cascade_slots(arena, table, key),
		.rows = INSTAR_NEW(arena, const struct instar_value *, found->row_count),
		.row_count = found->row_count,
	};

	for (size_t i = 0; i < found->row_count; i++) {
		struct instar_value *row = INSTAR_NEW(arena, struct instar_value, key->count + task->sets.count);

		for (size_t j = 0; j < key->count; j++)
			row[j] = found->values[i * found->slots.count + j];
		put_sets(task->step, run->held->items[0].after, row + key->count);
		by_key.rows[i] = row;
	}
	int64_t changed = amend(run, task, &by_key, err);
	if (changed < 0 || (size_t)changed == found->row_count)
		return changed < 0 ? -1 : 0;
	return instar_fail(err, INSTAR_HALT, "rows of table \"%s\" are not found by their own keys", table->name);
}

static void pass_on(struct run *run, const struct instar_cascade_step *step, const struct instar_ids *columns,
	const struct instar_found *found)
{
	for (size_t i = 0; i < step->next.count; i++) {
		if (!run->held->applies[step->next.items[i]])
			continue;
		struct task *task = push(run, step->next.items[i], found->row_count);
		for (size_t row = 0; row < found->row_count; row++)
			add_parent(task, columns, found->values + row * columns->count, run->held->items[0].after);
	}
}

/* Returns 1 if the task has gone back on the stack for another page, 0 if it is done. */
static int take(struct run *run, struct task *task, struct instar_error *err)
{
	const struct instar_cascade_step *step = task->step;
	struct instar_ids columns =
		columns_to_read(run, task, &catalog_table(&run->writer->catalog, step->table_id)->key);
	struct instar_arena arena = { 0 };

	if (!columns.count)
		return amend(run, task, &task->matches, err) < 0 ? -1 : 0;

	/* By a collation, a row that is given another spelling of its value would be found again. */
	bool may_recur =
		run->steps[0].op == INSTAR_UPDATE && step->match == INSTAR_MATCH_COLLATION && run->held->collates;
	struct instar_found found = {
		.slots = cascade_slots(&arena, task->matches.table, &columns),
		.limit = may_recur ? 0 : PAGE_ROWS,
	};
	int rc = run->writer->plugin->find(run->writer->target, &task->matches, &arena, &found, err);
	if (rc == 0 && found.row_count)
		rc = amend_found(run, task, &found, &arena, err);
	if (rc == 0 && found.row_count) {
		rc = found.row_count == found.limit;
		run->top = rc ? task : run->top;
		pass_on(run, step, &columns, &found);
	}
	instar_arena_free(&arena);
	return rc;
}

int cascade_run(struct writer *writer, const struct held_cascades *held, struct instar_error *err)
{
	struct run run = { .writer = writer, .held = held, .steps = held->items[0].steps };
	const struct instar_cascade_step *first = &run.steps[0];
	int rc = 0;

	for (size_t i = 0; i < first->next.count; i++) {
		if (!held->applies[first->next.items[i]])
			continue;
		struct task *task = push(&run, first->next.items[i], held->count);
		for (size_t j = 0; j < held->count; j++)
			add_parent(task, &first->columns, held->items[j].before, held->items[j].after);
	}
	while (run.top) {
		struct task *task = run.top;

		run.top = task->below;
		int outcome = rc == 0 && task->matches.row_count ? take(&run, task, err) : 0;
		if (outcome < 0)
			rc = failure_blame(task->step->table_id, err);
		if (outcome <= 0)
			free_task(task);
	}
	return rc;
}
