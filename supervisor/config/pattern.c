/* pattern.c - names against patterns, exactly and nearly */
#include "config/pattern.h"

#include <instar/memory.h>

#include <ctype.h>
#include <string.h>

enum {
	/* Shorter words are often one letter from another: token, taken. */
	FEWEST_LETTERS = 6
};

bool pattern_matches(const char *pattern, const char *text)
{
	const char *after_star = NULL;
	const char *starred = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			starred = text;
		} else if (*pattern == *text) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++starred;
		} else {
			return false;
		}
	}
	return pattern[strspn(pattern, "*")] == '\0';
}

static char *folded(struct instar_arena *arena, const char *text)
{
	char *copy = instar_arena_text(arena, text);

	for (char *c = copy; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return copy;
}

/* With a letter left out, swapped with the next, or added or replaced by one of the text's, at this place. */
static bool matches_if_mended(const char *pattern, int place, const char *text)
{
	struct instar_arena arena = { 0 };
	const char *rest = pattern + place;
	bool is_letter = *rest && *rest != '*';
	bool matches =
		is_letter && pattern_matches(instar_arena_printf(&arena, "%.*s%s", place, pattern, rest + 1), text);

	if (is_letter && rest[1] && rest[1] != '*')
		matches |= pattern_matches(
			instar_arena_printf(&arena, "%.*s%c%c%s", place, pattern, rest[1], rest[0], rest + 2), text);
	for (const char *c = text; *c && !matches; c++) {
		for (int skipped = 0; skipped <= is_letter; skipped++)
			matches |= pattern_matches(
				instar_arena_printf(&arena, "%.*s%c%s", place, pattern, *c, rest + skipped), text);
	}
	instar_arena_free(&arena);
	return matches;
}

bool pattern_nearly_matches(const char *pattern, const char *text)
{
	struct instar_arena arena = { 0 };
	int length = (int)strlen(pattern);
	int letters = 0;
	int strangers = 0;

	pattern = folded(&arena, pattern);
	text = folded(&arena, text);
	for (const char *c = pattern; *c; c++) {
		letters += *c != '*';
		strangers += *c != '*' && !strchr(text, *c);
	}
	bool matches = pattern_matches(pattern, text);
	for (int place = 0; !matches && letters >= FEWEST_LETTERS && strangers <= 1 && place <= length; place++)
		matches = matches_if_mended(pattern, place, text);
	instar_arena_free(&arena);
	return matches;
}
