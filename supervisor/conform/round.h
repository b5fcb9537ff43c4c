/* round.h - one commit of a writer that is called directly, and the proof that it was made whole or not at all
 *
 * A round adds two rows or renames a column, and counts itself in a note. So the notes say what the target must hold.
 */
#ifndef CONFORM_ROUND_H
#define CONFORM_ROUND_H

#include "conform/kit.h"

enum round_kind {
	ROUND_OF_ROWS,
	ROUND_OF_CHANGE,
	ROUND_KIND_COUNT,
};

/* What the round's process does besides. It stops by SIGSTOP. */
enum round_twist {
	ROUND_PLAIN,
	ROUND_STOPS_WHEN_OPEN,
	ROUND_IS_TRACED, /* and stops when open */
	ROUND_STOPS_BEFORE_FLUSH,
	ROUND_CLOSES_UNFLUSHED,
};

enum {
	ROUND_FAILED = 100, /* exit statuses, unlike those of a plugin that gives up */
	ROUND_UNTRACEABLE,
};

struct rounds {
	struct kit *kit;
	const char *table;
	unsigned done[ROUND_KIND_COUNT]; /* as rounds_check() last found */
};

int rounds_create_table(struct rounds *rounds);
/* Starts the next round in a child, and waits until that ends or stops. Returns its wait status in `how`. */
pid_t rounds_start(struct rounds *rounds, enum round_kind kind, enum round_twist twist, int *how);
/* Reads the notes as an observer. With `whole`, the rest of the target must be as they say. */
int rounds_check(struct rounds *rounds, bool whole);

#endif
