/* findings.h - what differs in one table: counts, and the first few rows by name */
#ifndef FINDINGS_H
#define FINDINGS_H

#include "verify/words.h"
#include "writer/sieve.h"

enum {
	MOST_NAMED = 20 /* of each difference */
};

/* It starts zeroed. */
struct findings {
	int64_t rows;
	int64_t set_aside;
	uint64_t counts[DIFFERENCE_COUNT];
	json_t *named[DIFFERENCE_COUNT];
};

void findings_clear(struct findings *findings);
void findings_add_rows(struct findings *findings, const struct sieve *sieve, enum bad_value_policy policy);
void findings_add_matches(struct findings *findings, const struct sieve *sieve);
/* Its strays have the columns of findings_shown_slots(). */
void findings_add_balance(
	struct findings *findings, const struct instar_comparison *comparison, const struct instar_balance *balance);
bool findings_lack_names(const struct findings *findings, enum difference difference);
/* The columns by which a row is named: its key, or else its first few. */
struct instar_ids findings_shown_slots(struct instar_arena *arena, const struct instar_comparison *comparison);

json_t *findings_to_json(
	const struct findings *findings, const struct instar_table *source, const struct instar_comparison *comparison);
json_t *findings_with_reason(const char *state, const char *reason); /* of a table whose rows were not compared */

#endif
