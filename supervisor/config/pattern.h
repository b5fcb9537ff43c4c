/* pattern.h - names against patterns, in which * is any run of characters */
#ifndef CONFIG_PATTERN_H
#define CONFIG_PATTERN_H

#include <stdbool.h>

bool pattern_matches(const char *pattern, const char *text);

/* Whether it would match but for case; or, if it has enough letters to tell, but for one slip of the hand as well. */
bool pattern_nearly_matches(const char *pattern, const char *text);

#endif
