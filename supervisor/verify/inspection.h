/* inspection.h - a writer's part in `verify`: one step, in which it compares the next table
 *
 * It takes a copy of the table like any other, and only compares. Nothing of that is durable: a writer that starts
 * anew is given the same step again. */
#ifndef INSPECTION_H
#define INSPECTION_H

#include "verify/findings.h"

struct inspection {
	uint64_t step;
	uint64_t table_id; /* or 0 */
	uint64_t since;    /* the first batch in which a copy may begin and serve; 0 until the table is ready for one */
	uint64_t copy;     /* that it is taking, or 0 */
	bool has_tally;
	struct findings findings;
	json_t *answer; /* once the step is done */
};

/* inspection.c */
int inspection_tend(struct writer *writer, struct instar_error *err); /* follows the orders, between transactions */
void inspection_add_facts(const struct writer *writer, json_t *facts);
void inspection_free(struct writer *writer);
bool inspection_is_ready(const struct bound_table *bound);
/* Drops the copy in hand, so that another is asked for. */
int inspection_start_over(struct writer *writer, struct instar_error *err);
/* Takes `answer`. */
int inspection_answer(struct writer *writer, json_t *answer, struct instar_error *err);
/* Prepares the table in hand. Returns 1, or 0 after answering why it cannot be compared. */
int inspection_prepare(struct writer *writer, struct bound_table *bound, struct instar_error *err);

/* comparing.c */
int comparing_apply(struct writer *writer, const struct instar_event *event, struct instar_error *err);

#endif
