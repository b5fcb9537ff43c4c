/* spelling.c - find the nearest valid word by edit distance */
#include "config/spelling.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
	LONGEST_WORD = 64,
	SHORTEST_STEM = 3,
};

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters added, dropped, replaced or swapped with their neighbour. Case is free. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, LONGEST_WORD);
	size_t b_length = strnlen(b, LONGEST_WORD);
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++)
		cost[i][0] = i;
	for (size_t j = 0; j <= b_length; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		for (size_t j = 1; j <= b_length; j++) {
			size_t added_or_dropped = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			size_t replaced = cost[i - 1][j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);

			cost[i][j] = MIN(added_or_dropped, replaced);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[a_length][b_length];
}

static bool one_holds_the_other(const char *a, const char *b)
{
	return strlen(a) >= SHORTEST_STEM && strlen(b) >= SHORTEST_STEM && (strcasestr(a, b) || strcasestr(b, a));
}

const char *config_nearest_spelling(const char *word, const struct instar_names *valid)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	for (size_t i = 0; i < valid->count; i++) {
		const char *candidate = valid->items[i];
		size_t distance = edit_distance(word, candidate);
		bool near = distance <= (strlen(candidate) + 2) / 3 || one_holds_the_other(word, candidate);

		if (near && distance < least) {
			nearest = candidate;
			least = distance;
		}
	}
	return nearest;
}

const char *config_spelling_advice(struct instar_arena *arena, const char *word, const struct instar_names *valid)
{
	const char *nearest = config_nearest_spelling(word, valid);
	struct instar_buffer list = { 0 };

	if (nearest)
		return instar_arena_printf(arena, "did you mean \"%s\"?", nearest);
	for (size_t i = 0; i < valid->count; i++) {
		if (i)
			instar_buffer_put(&list, i + 1 == valid->count ? " or " : ", ");
		instar_buffer_put(&list, valid->items[i]);
	}
	const char *advice = instar_arena_printf(arena, "expected %s", instar_buffer_text(&list));
	instar_buffer_free(&list);
	return advice;
}
