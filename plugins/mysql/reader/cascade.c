/* cascade.c - work out the steps that InnoDB takes for a row, and give them to the host with the row's values */
#include "reader/cascade.h"

#include "reader/cascade_graph.h"

#include <stdlib.h>
#include <string.h>

/* The steps for all rows of a table that are deleted, or that have the same referenced columns changed. */
struct cascade_plan {
	struct instar_cascade cascade;
	struct cascade_plan *next;
};

struct cascades {
	const struct schema *schema;
	struct instar_host host;
	bool is_built;
	uint64_t revision;
	struct instar_arena arena;
	struct instar_map nodes;
};

struct draft_step {
	struct instar_cascade_step step;
	const struct cascade_node *node;
	const struct cascade_link *link; /* that led to it */
};

struct draft {
	struct instar_arena *arena;
	struct draft_step *steps;
	size_t count;
};

struct cascades *cascades_new(const struct schema *schema, const struct instar_host *host)
{
	struct cascades *cascades = instar_zalloc(sizeof(*cascades));

	cascades->schema = schema;
	cascades->host = *host;
	return cascades;
}

static void forget(struct cascades *cascades)
{
	instar_map_free(&cascades->nodes);
	instar_arena_free(&cascades->arena);
}

void cascades_free(struct cascades *cascades)
{
	if (cascades)
		forget(cascades);
	free(cascades);
}

/* NULL unless it has children that matter. */
static struct cascade_node *parent_node(struct cascades *cascades, const struct schema_table *table)
{
	if (!cascades->is_built || cascades->revision != schema_revision(cascades->schema)) {
		forget(cascades);
		cascade_graph_build(&cascades->arena, cascades->schema, &cascades->host, &cascades->nodes);
		cascades->revision = schema_revision(cascades->schema);
		cascades->is_built = true;
	}
	struct cascade_node *node = instar_map_get(&cascades->nodes, table->id);
	return node && node->links ? node : NULL;
}

bool cascades_start_at(struct cascades *cascades, const struct schema_table *table)
{
	return parent_node(cascades, table) != NULL;
}

static struct instar_ids new_ids(struct instar_arena *arena, size_t count)
{
	return (struct instar_ids){ INSTAR_NEW(arena, uint32_t, count), count };
}

/* Returns its index, which may be that of an equal step. */
static uint32_t add_step(struct draft *draft, const struct draft_step *added)
{
	for (uint32_t i = 0; i < draft->count; i++) {
		const struct draft_step *known = &draft->steps[i];

		if (known->link == added->link && known->step.op == added->step.op &&
			instar_ids_equal(&known->step.sets, &added->step.sets))
			return i;
	}
	draft->steps = instar_resize(draft->steps, (draft->count + 1) * sizeof(*draft->steps));
	draft->steps[draft->count] = *added;
	return (uint32_t)draft->count++;
}

static bool changes_generated(const struct instar_cascade_step *parent, const struct cascade_link *link)
{
	for (size_t i = 0; i < link->referenced.count; i++) {
		if (instar_ids_contain(&parent->derived, link->referenced.items[i]))
			return true;
	}
	return false;
}

static enum referential_action action_of(
	const struct draft *draft, const struct instar_cascade_step *parent, const struct cascade_link *link)
{
	uint64_t child = link->child->table->id;
	const struct instar_cascade_step *first = &draft->steps[0].step;

	if (parent->op == INSTAR_DELETE)
		return link->on_delete;
	/* InnoDB fails a statement whose update would come back to a table that it is updating. */
	if (child == parent->table_id || (child == first->table_id && first->op == INSTAR_UPDATE))
		return ACTION_NONE;
	bool is_touched = !link->referenced.count || !parent->columns.count ||
		instar_step_sets_any(parent, &link->referenced) || changes_generated(parent, link);
	return is_touched ? link->on_update : ACTION_NONE;
}

static struct draft_step step_through(struct draft *draft, const struct instar_cascade_step *parent,
	const struct cascade_link *link, enum referential_action action)
{
	bool deletes = parent->op == INSTAR_DELETE && action == ACTION_CASCADE;
	struct instar_cascade_step step = {
		.table_id = link->child->table->id,
		.op = deletes ? INSTAR_DELETE : INSTAR_UPDATE,
		.match = link->match,
		.columns = link->columns,
		.referenced = link->referenced,
		.sets = new_ids(draft->arena, link->columns.count),
		.derived = deletes ? (struct instar_ids){ 0 } : link->child->generated,
	};

	for (size_t i = 0; !deletes && i < step.columns.count; i++) {
		size_t from = instar_ids_index(&parent->columns, link->referenced.items[i]);

		if (action == ACTION_SET_NULL)
			step.sets.items[i] = INSTAR_SETS_NULL;
		else if (from < parent->columns.count)
			step.sets.items[i] = parent->sets.items[from];
		if (link->pads && step.sets.items[i] >= INSTAR_SETS_VALUE)
			step.match = INSTAR_MATCH_UNKNOWN;
	}
	/* With values that nobody knows, it may set any of its columns. */
	if (parent->op == INSTAR_UPDATE && (!parent->columns.count || changes_generated(parent, link))) {
		step.match = INSTAR_MATCH_UNKNOWN;
		for (size_t i = 0; i < step.columns.count; i++)
			step.sets.items[i] = INSTAR_SETS_NULL;
	}
	return (struct draft_step){ step, link->child, link };
}

static void expand(struct draft *draft, size_t index)
{
	const struct draft_step parent = draft->steps[index];
	size_t link_count = 0;

	for (const struct cascade_link *link = parent.node->links; link; link = link->next)
		link_count++;
	struct instar_ids next = { INSTAR_NEW(draft->arena, uint32_t, link_count), 0 };
	for (const struct cascade_link *link = parent.node->links; link; link = link->next) {
		enum referential_action action = action_of(draft, &parent.step, link);

		if (action == ACTION_NONE)
			continue;
		struct draft_step child = step_through(draft, &parent.step, link, action);
		next.items[next.count++] = add_step(draft, &child);
	}
	draft->steps[index].step.next = next;
}

static void doubt_pair(
	struct instar_cascade *cascade, struct instar_cascade_step *setter, struct instar_cascade_step *other)
{
	if (instar_step_sets_any(setter, &other->columns)) {
		setter->match = INSTAR_MATCH_UNKNOWN;
		other->match = INSTAR_MATCH_UNKNOWN;
	}
	for (size_t i = 0; i < other->next.count; i++) {
		struct instar_cascade_step *next = &cascade->steps[other->next.items[i]];

		if (instar_step_sets_any(setter, &next->referenced))
			next->match = INSTAR_MATCH_UNKNOWN;
	}
	for (size_t i = 0; other->op == INSTAR_DELETE && i < setter->next.count; i++)
		cascade->steps[setter->next.items[i]].match = INSTAR_MATCH_UNKNOWN;
}

/* Where one step sets a column by which another finds rows or their children, or where another may delete the row
 * first, the outcome depends on InnoDB's order. */
static void doubt_rivals(struct instar_cascade *cascade)
{
	for (size_t i = 1; i < cascade->step_count; i++) {
		struct instar_cascade_step *setter = &cascade->steps[i];

		for (size_t j = 1; setter->op == INSTAR_UPDATE && j < cascade->step_count; j++) {
			if (i != j && setter->table_id == cascade->steps[j].table_id)
				doubt_pair(cascade, setter, &cascade->steps[j]);
		}
	}
}

static struct cascade_plan *make_plan(
	struct instar_arena *arena, const struct cascade_node *node, const struct instar_cascade_step *first)
{
	struct cascade_plan *plan = INSTAR_NEW(arena, struct cascade_plan, 1);
	struct draft draft = { .arena = arena };
	struct draft_step own = { .step = *first, .node = node };

	own.step.sets = new_ids(arena, first->sets.count);
	memcpy(own.step.sets.items, first->sets.items, first->sets.count * sizeof(uint32_t));
	add_step(&draft, &own);
	for (size_t i = 0; i < draft.count; i++)
		expand(&draft, i);
	plan->cascade = (struct instar_cascade){
		.steps = INSTAR_NEW(arena, struct instar_cascade_step, draft.count),
		.step_count = draft.count,
		.before = INSTAR_NEW(arena, struct instar_value, first->columns.count),
		.after = INSTAR_NEW(arena, struct instar_value, first->columns.count),
	};
	for (size_t i = 0; i < draft.count; i++)
		plan->cascade.steps[i] = draft.steps[i].step;
	free(draft.steps);
	doubt_rivals(&plan->cascade);
	return plan;
}

static struct instar_cascade *plan_for(
	struct instar_arena *arena, struct cascade_node *node, const struct instar_cascade_step *first)
{
	struct cascade_plan *plan = node->plans;

	while (plan &&
		(plan->cascade.steps[0].op != first->op ||
			!instar_ids_equal(&plan->cascade.steps[0].sets, &first->sets)))
		plan = plan->next;
	if (!plan) {
		plan = make_plan(arena, node, first);
		plan->next = node->plans;
		node->plans = plan;
	}
	return &plan->cascade;
}

/* An update may come with no `before` if the key is the same. */
static struct instar_value value_before(const struct cascade_node *node, const struct instar_row *row, size_t index)
{
	if (row->before)
		return row->before[node->positions[index]];
	if (instar_ids_contain(&node->table->key, node->referenced.items[index]))
		return row->after[node->positions[index]];
	return (struct instar_value){ .state = INSTAR_UNCHANGED };
}

static bool changes(const struct cascade_node *node, const struct instar_row *row, size_t index)
{
	struct instar_value before = value_before(node, row, index);
	const struct instar_value *after = row->after ? &row->after[node->positions[index]] : NULL;

	return after && after->state != INSTAR_UNCHANGED && !instar_value_equal(&before, after);
}

/* No child refers to a NULL. */
static bool may_have_children(const struct instar_cascade *cascade)
{
	const struct instar_cascade_step *first = &cascade->steps[0];

	for (size_t i = 0; i < first->next.count; i++) {
		const struct instar_ids *referenced = &cascade->steps[first->next.items[i]].referenced;
		bool has_null = false;

		for (size_t j = 0; j < first->columns.count; j++)
			has_null |= cascade->before[j].state == INSTAR_NULL &&
				instar_ids_contain(referenced, first->columns.items[j]);
		if (!has_null)
			return true;
	}
	return false;
}

int cascades_follow(struct cascades *cascades, const struct schema_table *table, const struct instar_row *row,
	struct instar_error *err)
{
	struct cascade_node *node = parent_node(cascades, table);

	if (!node)
		return 0;
	struct instar_cascade_step first = {
		.table_id = table->id,
		.op = row->op,
		.columns = node->referenced,
		.sets = node->sets,
	};
	for (uint32_t i = 0; i < first.columns.count; i++)
		first.sets.items[i] = changes(node, row, i) ? INSTAR_SETS_VALUE + i : INSTAR_SETS_NOTHING;

	struct instar_cascade *cascade = plan_for(&cascades->arena, node, &first);
	for (size_t i = 0; i < first.columns.count; i++) {
		cascade->before[i] = value_before(node, row, i);
		cascade->after[i] = first.sets.items[i] ? row->after[node->positions[i]] : instar_value_of(NULL);
	}
	return may_have_children(cascade) ? cascades->host.cascade(cascades->host.stream, cascade, err) : 0;
}
