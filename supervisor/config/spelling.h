/* spelling.h - suggest the word that was meant */
#ifndef CONFIG_SPELLING_H
#define CONFIG_SPELLING_H

#include <instar/model.h>

/* The valid word nearest to `word`, or NULL if none is near enough to be what was meant. */
const char *config_nearest_spelling(const char *word, const struct instar_names *valid);

/* The end of a message: `did you mean "x"?` if a word is near, else `expected x, y or z`. */
const char *config_spelling_advice(struct instar_arena *arena, const char *word, const struct instar_names *valid);

#endif
