/* sample.h - a sample table, changes to it, and what the planner makes of them in words */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <instar/planner.h>

#define SAMPLE_ENGINE "postgres"
#define SAMPLE_TIME INT64_C(1767323045000000) /* 2026-01-02 03:04:05 UTC */

#define SAMPLE_TYPE(name, digits, spelling)                                                                            \
	{                                                                                                              \
		.kind = INSTAR_##name, .size = (digits), .native = (spelling)                                          \
	}
#define SAMPLE_SMALLINT SAMPLE_TYPE(INT, 16, "smallint")
#define SAMPLE_INTEGER SAMPLE_TYPE(INT, 32, "integer")
#define SAMPLE_BIGINT SAMPLE_TYPE(INT, 64, "bigint")
#define SAMPLE_TEXT SAMPLE_TYPE(TEXT, 0, "text")
#define SAMPLE_DATE SAMPLE_TYPE(DATE, 0, "date")

/* The table is public.person (id integer PRIMARY KEY, name text NOT NULL, age integer). */
enum sample_column {
	SAMPLE_ID = 1,
	SAMPLE_NAME,
	SAMPLE_AGE,
	SAMPLE_ADDED,
};

/* One statement on the sample table. What is zero stays as it is. */
struct sample_edit {
	const char *table;
	struct instar_column columns[2]; /* each replaces the column of its id, or is added */
	struct instar_column_effect effect;
	uint32_t dropped;
	uint32_t key;
	uint32_t indexed;
	bool unique;
};

/* The binding once the table has been created and copied. */
struct instar_binding *sample_binding(const struct instar_planner *planner);

/* Plans the edit and updates the binding. Returns the steps and what else follows, or the reason to halt. */
const char *sample_follow(
	const struct instar_planner *planner, const struct sample_edit *edit, struct instar_binding *binding);

/* Ends the copy that the binding waits for, and returns the steps that waited with it. */
const char *sample_end_copy(const struct instar_planner *planner, struct instar_binding *binding);

#endif
