/* known.h - every name that a source's tables and their columns have had */
#ifndef PRIVACY_KNOWN_H
#define PRIVACY_KNOWN_H

#include "history/history.h"

struct known_table {
	struct instar_names names;       /* as namespace.name */
	struct instar_names short_names; /* those in the default namespace, without it */
	struct instar_names columns;
	struct known_table *next;
};

/* Both put tables at the head of the list. */
int known_add_history(
	struct instar_arena *arena, struct history *history, struct known_table **known, struct instar_error *err);
void known_add_table(struct instar_arena *arena, const struct instar_table *table, struct known_table **known);

#endif
