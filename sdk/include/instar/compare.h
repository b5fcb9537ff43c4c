/* compare.h - how a target compares a table with the rows that it should have
 *
 * The target does the comparing, since only it knows what a value becomes in its column. It is given rows as write()
 * is, after settle(). A failure that halts leaves what came before it intact. */
#ifndef INSTAR_COMPARE_H
#define INSTAR_COMPARE_H

#include <instar/writer.h>

/* It covers the following columns, and the rows that are not marked as deleted. */
struct instar_comparison {
	const struct instar_target_table *table;
	bool by_key;      /* else a row is known by all its values, and may be there several times */
	bool spares_late; /* by key, a late column may be NULL; otherwise it is left out */
	bool may_lack;    /* rows that are missing are no difference */
	bool may_keep;    /* nor are rows that are stray */
};

enum instar_likeness {
	INSTAR_ALIKE,
	INSTAR_MISSING,
	INSTAR_CHANGED, /* with no key: the table has too many of it */
};

struct instar_expected_row {
	const struct instar_value *image;
	bool is_withdrawn; /* with no key: it cancels one that was expected before */

	/* Set by match(). */
	enum instar_likeness likeness;
	const struct instar_target_column *column; /* by key: the first that has changed */
};

struct instar_balance {
	uint64_t missing; /* only with no key */
	uint64_t stray;
	/* The host gives the slots and the limit; any column may be among them, and its values are only for people. */
	struct instar_found strays;
};

/* A tally counts a table's expected rows by a hash of their key, or of all their values. It is kept outside the host's
 * memory, may span flushes, and is gone when the target is closed. */
struct instar_comparer {
	/* Replaces any that the table has. By key, the whole rows that are written from now on are expected too. */
	int (*open_tally)(
		struct instar_target *target, const struct instar_comparison *comparison, struct instar_error *err);
	int (*expect)(struct instar_target *target, const struct instar_comparison *comparison,
		const struct instar_expected_row *rows, size_t count, struct instar_error *err);
	/* Compares the tally with the table, once. By key, only for strays: an expected row may since have gone. */
	int (*balance)(struct instar_target *target, const struct instar_comparison *comparison,
		struct instar_arena *arena, struct instar_balance *balance, struct instar_error *err);
	/* By key: with the table as it is now, and with no need of a tally; where it tracks keys, these are noted.
	 * Otherwise as balance() has found. */
	int (*match)(struct instar_target *target, const struct instar_comparison *comparison,
		struct instar_expected_row *rows, size_t count, struct instar_error *err);
	/* After balance(): deletes, or marks, every copy of each row of which the table has the wrong number. */
	int (*remove_unbalanced)(
		struct instar_target *target, const struct instar_comparison *comparison, struct instar_error *err);
	int (*close_tally)(struct instar_target *target, uint64_t table_id, struct instar_error *err);
};

#endif
