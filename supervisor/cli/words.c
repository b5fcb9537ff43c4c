/* words.c - the words of a line on the admin socket */
#include "cli/commands.h"

#include <instar/value.h>

#include <string.h>

#define SPACES " \t\r"

void words_put(struct instar_buffer *line, const char *word)
{
	instar_buffer_char(line, ' ');
	instar_json_string(line, word, strlen(word));
}

int words_split(struct instar_arena *arena, const char *line, struct instar_names *words, struct instar_error *err)
{
	*words = (struct instar_names){ INSTAR_NEW(arena, const char *, strlen(line) / 2 + 1), 0 };
	for (line += strspn(line, SPACES); *line; line += strspn(line, SPACES)) {
		json_error_t end = { .position = (int)strcspn(line, SPACES) };
		json_t *word = *line == '"' ? json_loads(line, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end)
					    : json_stringn(line, (size_t)end.position);

		if (!word)
			return instar_fail(err, INSTAR_HALT, "a word is not UTF-8, or its quotes do not close");
		words->items[words->count++] = instar_arena_text(arena, json_string_value(word));
		json_decref(word);
		line += end.position;
	}
	return 0;
}
