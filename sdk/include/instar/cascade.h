/* cascade.h - what one row's deletion or update does to other rows, for a source that does not log those
 *
 * Step 0 is the row itself. Every other step changes the rows of its table whose `columns` equal the `referenced`
 * columns of a row that an earlier step changes, as that row was before. Steps may form a circle. */
#ifndef INSTAR_CASCADE_H
#define INSTAR_CASCADE_H

#include <instar/model.h>

enum instar_match {
	INSTAR_MATCH_SPELLING,  /* equal values are spelled alike */
	INSTAR_MATCH_COLLATION, /* they need not be, and the referenced values are unique */
	INSTAR_MATCH_UNKNOWN,   /* only the source can tell which rows are meant */
};

/* What an update gives a column. */
enum {
	INSTAR_SETS_NOTHING,
	INSTAR_SETS_NULL,
	INSTAR_SETS_VALUE, /* plus an index into the cascade's `after` */
};

struct instar_cascade_step {
	uint64_t table_id;
	enum instar_op op; /* UPDATE or DELETE */
	enum instar_match match;
	struct instar_ids columns;    /* of step 0: all that its next steps refer to */
	struct instar_ids referenced; /* one for each column; none in step 0 */
	struct instar_ids sets;       /* one for each column */
	struct instar_ids derived;    /* columns that an update may change too, in ways unknown */
	struct instar_ids next;       /* indexes of steps; never 0 */
};

struct instar_cascade {
	struct instar_cascade_step *steps;
	size_t step_count;
	/* One for each column of step 0. An unchanged value in `before` is not known. */
	struct instar_value *before;
	struct instar_value *after;
};

bool instar_step_sets(const struct instar_cascade_step *step, uint32_t column_id);
bool instar_step_sets_any(const struct instar_cascade_step *step, const struct instar_ids *column_ids);
/* The place of an id in a list; the list's count if it is not there. */
size_t instar_ids_index(const struct instar_ids *ids, uint32_t id);

#endif
