/* cascade_graph.h - the foreign keys through which one table's rows change those of selected tables */
#ifndef CASCADE_GRAPH_H
#define CASCADE_GRAPH_H

#include "schema/schema.h"

#include <instar/cascade.h>

struct cascade_link {
	struct cascade_node *child;
	struct instar_ids columns;
	struct instar_ids referenced;
	enum referential_action on_delete;
	enum referential_action on_update;
	enum instar_match match;
	bool pads; /* a value gains or loses spaces on its way to the child */
	struct cascade_link *next;
};

struct cascade_node {
	const struct schema_table *table;
	const struct instar_table *model;
	struct cascade_link *links;   /* to its children */
	struct instar_ids referenced; /* by any of the links */
	size_t *positions;            /* of those columns in a row */
	struct instar_ids sets;       /* room for what the row at hand does to them */
	struct instar_ids generated;
	bool matters; /* it is selected, or leads to a table that is */
	struct cascade_plan *plans;
};

/* Fills `nodes`, by table id. They live in the arena, until the schema changes. */
void cascade_graph_build(struct instar_arena *arena, const struct schema *schema, const struct instar_host *host,
	struct instar_map *nodes);

#endif
