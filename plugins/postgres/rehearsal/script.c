/* script.c - cut a script into statements, as psql would
 *
 * Only the server judges a statement. It is sent in a way that admits just one, so a wrong cut is an error there. */
#include "rehearsal/rehearsal.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

static bool is_letter(char c)
{
	return isalpha((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static const char *end_of_word(const char *at, bool takes_dollars)
{
	while (is_letter(*at) || isdigit((unsigned char)*at) || (takes_dollars && *at == '$'))
		at++;
	return at;
}

/* NULL if it has no end. */
static const char *end_of_comment(const char *at)
{
	size_t depth = 0;

	while (*at) {
		bool opens = at[0] == '/' && at[1] == '*';
		bool closes = at[0] == '*' && at[1] == '/';

		at += opens || closes ? 2 : 1;
		depth += opens;
		if (closes && --depth == 0)
			return at;
	}
	return NULL;
}

static const char *end_of_blanks(const char *at)
{
	for (;;) {
		const char *after_comment = at[0] == '/' && at[1] == '*' ? end_of_comment(at) : NULL;

		if (isspace((unsigned char)*at))
			at++;
		else if (at[0] == '-' && at[1] == '-')
			at += strcspn(at, "\n");
		else if (after_comment)
			at = after_comment;
		else
			return at;
	}
}

static const char *end_of_quoted(const char *at, bool has_escapes)
{
	char mark = *at++;

	for (; *at; at++) {
		if ((has_escapes && at[0] == '\\' && at[1]) || (at[0] == mark && at[1] == mark))
			at++;
		else if (*at == mark)
			return at + 1;
	}
	return at;
}

/* NULL if no such string starts here. */
static const char *end_of_dollar_quoted(const char *at)
{
	const char *tag_end = is_letter(at[1]) ? end_of_word(at + 1, false) : at + 1;
	size_t length = (size_t)(tag_end + 1 - at);

	if (*tag_end != '$')
		return NULL;
	for (const char *next = strchr(tag_end + 1, '$'); next; next = strchr(next + 1, '$')) {
		if (strncmp(next, at, length) == 0)
			return next + length;
	}
	return at + strlen(at);
}

/* `mark` stands for the token in the outline; 0 where its own text does. */
static const char *end_of_token(const char *at, char *mark)
{
	const char *after_string = *at == '$' ? end_of_dollar_quoted(at) : NULL;

	*mark = '\'';
	if (after_string)
		return after_string;
	if ((*at == 'E' || *at == 'e') && at[1] == '\'')
		return end_of_quoted(at + 1, true);
	if (at[0] == '/' && at[1] == '*')
		return at + strlen(at);
	*mark = *at;
	if (*at == '\'' || *at == '"')
		return end_of_quoted(at, false);
	*mark = '\0';
	if (*at == '\\')
		return at + strcspn(at, "\n");
	return is_letter(*at) ? end_of_word(at, true) : at + 1;
}

static void advance(struct script *script, const char *to)
{
	for (; script->at < to; script->at++)
		script->line += *script->at == '\n';
}

static void add_to_outline(struct script *script, const char *end, char mark)
{
	if (mark)
		instar_buffer_char(&script->outline, mark);
	for (const char *c = script->at; !mark && c < end; c++)
		instar_buffer_char(&script->outline, (char)toupper((unsigned char)*c));
	instar_buffer_char(&script->outline, ' ');
}

static bool is_word(const char *at, const char *end, const char *word)
{
	return (size_t)(end - at) == strlen(word) && strncasecmp(at, word, strlen(word)) == 0;
}

/* A routine's body in the standard's form has semicolons of its own. */
static size_t count_blocks(const struct script *script, const char *end, size_t blocks)
{
	static const char opener[] = " BEGIN ";
	const struct instar_buffer *outline = &script->outline;
	bool follows_begin = outline->length >= strlen(opener) &&
		memcmp(outline->data + outline->length - strlen(opener), opener, strlen(opener)) == 0;

	if ((follows_begin && is_word(script->at, end, "atomic")) || (blocks && is_word(script->at, end, "case")))
		return blocks + 1;
	return blocks - (blocks && is_word(script->at, end, "end"));
}

static void skip_copy_data(struct script *script)
{
	const char *end = strstr(script->at, "\n\\.");

	while (end && end[3] && end[3] != '\n')
		end = strstr(end + 1, "\n\\.");
	if (!end)
		script->problem = "Its data takes in the rest of the file: end it with a line that has only \\. in it.";
	advance(script, end ? end + 3 : script->at + strlen(script->at));
}

bool script_next(struct script *script)
{
	size_t parentheses = 0;
	size_t blocks = 0;

	for (advance(script, end_of_blanks(script->at)); *script->at == ';';)
		advance(script, end_of_blanks(script->at + 1));
	const char *start = script->at;
	const char *end = start;
	instar_buffer_clear(&script->text);
	instar_buffer_clear(&script->outline);
	script->first_line = script->line;
	while (*script->at && (*script->at != ';' || parentheses || blocks)) {
		char first = *script->at;
		char mark;

		end = end_of_token(script->at, &mark);
		blocks = parentheses ? blocks : count_blocks(script, end, blocks);
		parentheses += first == '(';
		if (!parentheses || first == '\\')
			add_to_outline(script, end, mark);
		parentheses -= first == ')' && parentheses;
		advance(script, first == '\\' ? end : end_of_blanks(end));
		if (first == '\\')
			break;
	}
	instar_buffer_add(&script->text, start, (size_t)(end - start));
	if (fnmatch("COPY * FROM STDIN *", instar_buffer_text(&script->outline), 0) == 0)
		skip_copy_data(script);
	return end != start;
}
