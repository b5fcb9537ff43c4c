/* guard.h - let no row pass while a privacy rule may be misspelt
 *
 * A name that the schema history lacks may still lie ahead in the source's log. So the reader reads on to a marker,
 * releasing nothing, and only then passes the rules or halts. Writers leave even the journal alone until then. */
#ifndef PRIVACY_GUARD_H
#define PRIVACY_GUARD_H

#include "worker/worker.h"

/* For the reader. Returns 1 if the rules of the source and of every target hold, or 0 if only the source can tell. Once
 * it `has_caught_up`, that is a reason to halt. */
int guard_judge(const struct worker *worker, bool has_caught_up, struct instar_error *err);

/* For a writer: waits until its own rules and the source's hold, or the reader has halted. */
int guard_await(struct worker *worker, struct instar_error *err);
/* Then: the writer's configuration, with the aliases that it needs at this change. NULL on failure. */
const struct target_config *guard_configure(
	struct worker *worker, const struct catalog *catalog, uint64_t change_id, struct instar_error *err);

bool guard_has_rules(const struct worker *worker); /* that concern it; the reader is concerned with all */
/* Takes the source's SQL out of an error, if there are such rules. */
void guard_screen_error(const struct worker *worker, struct instar_error *err);
/* To read. Returns 1, or 0 if there is none. */
int guard_open_history(const struct worker *worker, struct history *history, struct instar_error *err);

#endif
