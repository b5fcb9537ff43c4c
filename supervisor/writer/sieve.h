/* sieve.h - a chunk's rows, a batch at a time, and what the target is to hold of them */
#ifndef SIEVE_H
#define SIEVE_H

#include "writer/writer.h"

#include <instar/compare.h>

/* A row of the source's with one image. An update is two: a delete, and then an insert. */
struct sieve_item {
	struct instar_row row;
	const struct instar_value *image;         /* in the target's shape; NULL if the row does not concern it */
	const struct instar_target_column *unfit; /* a column that cannot hold its value, or NULL */
	struct instar_expected_row *expected;     /* NULL unless the target can and should hold it */
};

struct sieve {
	struct instar_arena arena;
	struct bound_table *bound;
	struct instar_comparison comparison;
	struct sieve_item *items;
	size_t count;
	struct instar_expected_row *expected;
	size_t expected_count;
};

typedef int (*batch_taker)(
	struct writer *writer, struct bound_table *bound, struct instar_batch *batch, struct instar_error *err);

bool sieve_has_chunk(const struct writer *writer, const struct instar_event *event); /* whether its file is there */
/* Hands over each batch of the chunk that the event names. Returns 1, or 0 if its file is gone or damaged. */
int sieve_read_chunk(
	struct writer *writer, const struct instar_event *event, batch_taker take, struct instar_error *err);

/* For a prepared table. If `lenient`, what the binding says that the table may lack or keep is no difference. */
struct instar_comparison sieve_comparison(const struct writer *writer, const struct bound_table *bound, bool lenient);

/* The sieve starts zeroed but for `bound`. It is valid for as long as the batch; free its arena, also on failure. */
int sieve_fill(
	struct writer *writer, struct sieve *sieve, struct instar_batch *batch, bool lenient, struct instar_error *err);
int sieve_expect(struct writer *writer, const struct sieve *sieve, struct instar_error *err);
int sieve_match(struct writer *writer, const struct sieve *sieve, struct instar_error *err);

#endif
