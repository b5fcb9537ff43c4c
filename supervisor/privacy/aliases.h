/* aliases.h - let a rule bind a table or column before the rename that gives it the rule's name
 *
 * A user who renames a column and then its rule expects no gap between the two. But a writer that lags meets the rule
 * first, and would take the column for a public one. */
#ifndef PRIVACY_ALIASES_H
#define PRIVACY_ALIASES_H

#include "history/history.h"
#include "worker/worker.h"

/* Adds today's name for each name that `catalog` does not know, and that the history gives to something after this
 * change. Replaces the rules' arrays with new ones in `arena`. */
int aliases_add(struct instar_arena *arena, struct history *history, const struct catalog *catalog, uint64_t change_id,
	struct instar_rules *rules, struct instar_error *err);

#endif
