/* words.h - what a writer and the supervisor say of a table in a `verify`, and users read in its report */
#ifndef VERIFY_WORDS_H
#define VERIFY_WORDS_H

#define TABLE_SAME "same"
#define TABLE_DIFFERENT "different"
#define TABLE_REPAIRED "repaired"
#define TABLE_SKIPPED "skipped" /* there is nothing to compare */
#define TABLE_HALTED "halted"
#define TABLE_FAILED "failed"

enum difference {
	DIFFERENCE_CHANGED,
	DIFFERENCE_MISSING,
	DIFFERENCE_STRAY,
	DIFFERENCE_UNFIT, /* the target's column cannot hold the source's value */
	DIFFERENCE_COUNT,
};

static inline const char *difference_name(enum difference difference)
{
	static const char *const names[DIFFERENCE_COUNT] = { "changed", "missing", "stray", "unfit" };

	return names[difference];
}

#endif
