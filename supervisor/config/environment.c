/* environment.c - put the values of environment variables into a scalar */
#include "config/environment.h"

#include "config/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Appends the variable whose name starts at `*at`, and moves past its brace. Returns the problem, or NULL. */
static const char *add_variable(struct instar_arena *arena, const char **at, struct instar_buffer *text)
{
	const char *start = *at;
	size_t length = 0;

	while (isalnum((unsigned char)start[length]) || start[length] == '_')
		length++;
	if (!length || start[length] != '}')
		return "${ must be followed by a variable's name and }; write $${ for a literal ${";
	const char *name = instar_arena_bytes(arena, start, length);
	const char *value = getenv(name);
	if (!value)
		return instar_arena_printf(arena, "environment variable %s is not set", name);
	if (!config_is_utf8(value))
		return instar_arena_printf(arena, "environment variable %s is not UTF-8", name);
	instar_buffer_put(text, value);
	*at = start + length + 1;
	return NULL;
}

const char *config_expand_variables(struct instar_arena *arena, const char *written, size_t limit, const char **problem)
{
	struct instar_buffer text = { 0 };

	*problem = NULL;
	if (!strstr(written, "${"))
		return written;
	for (const char *at = written; *at && !*problem && text.length <= limit;) {
		if (strncmp(at, "$${", 3) == 0) {
			instar_buffer_put(&text, "${");
			at += 3;
		} else if (strncmp(at, "${", 2) == 0) {
			at += 2;
			*problem = add_variable(arena, &at, &text);
		} else {
			instar_buffer_char(&text, *at++);
		}
	}
	const char *expanded = *problem ? written : instar_arena_bytes(arena, text.data, text.length);
	instar_buffer_free(&text);
	return expanded;
}
