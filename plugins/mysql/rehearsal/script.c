/* script.c - split a file at its delimiters, and follow the mysql client's own commands
 *
 * The client knows quotes and comments, but no grammar: a delimiter ends a statement also in the middle of a word, of
 * a routine's body or of a versioned comment. */
#include "rehearsal/script.h"

#include <string.h>
#include <strings.h>

#define SPACES " \t\n\v\f\r"
#define SANDBOX_COMMAND "\\-"

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool starts_with_command(const char *text, const char *command)
{
	return strncasecmp(text, command, strlen(command)) == 0 && strchr(SPACES, text[strlen(command)]);
}

static void move_to(struct script *script, const char *place)
{
	for (; script->at < place; script->at++)
		script->line += *script->at == '\n';
}

/* The client drops the CR of a line's end, also inside a string. */
struct script script_start(struct instar_arena *arena, const char *text)
{
	char *lines = instar_arena_text(arena, text);
	char *out = lines;

	for (; *text; text++) {
		if (!starts_with(text, "\r\n"))
			*out++ = *text;
	}
	*out = '\0';
	return (struct script){ .at = lines, .line = 1, .delimiter = ";", .arena = arena };
}

/* `at` itself if no comment starts there; or one that the server may run, or that has no end. */
static const char *past_comment(const char *at)
{
	if (*at == '#' || (starts_with(at, "--") && strchr(SPACES, at[2])))
		return strchrnul(at, '\n');
	if (!starts_with(at, "/*") || starts_with(at, "/*!") || starts_with(at, "/*M!"))
		return at;
	const char *end = strstr(at + 2, "*/");
	return end ? end + 2 : at;
}

/* Between statements, the client asks for no space after the dashes. */
static const char *past_blanks(const char *at)
{
	for (;;) {
		const char *start = at + strspn(at, SPACES);

		at = starts_with(start, "--") ? strchrnul(start, '\n') : past_comment(start);
		if (at == start)
			return at;
	}
}

/* A doubled mark reads as two quotations, which end in the same place. */
static const char *past_quotation(const char *at, uint64_t sql_mode)
{
	char mark = *at++;
	bool is_name = mark == '`' || (mark == '"' && (sql_mode & SQL_MODE_ANSI_QUOTES));
	bool has_escapes = !is_name && !(sql_mode & SQL_MODE_NO_BACKSLASH_ESCAPES);

	while (*at && *at != mark)
		at += has_escapes && *at == '\\' && at[1] ? 2 : 1;
	return *at ? at + 1 : at;
}

static void end_passage(struct script *script, struct passage *passage, const char *end, const char *next)
{
	while (end > script->at && strchr(SPACES, end[-1]))
		end--;
	passage->text = instar_arena_bytes(script->arena, script->at, (size_t)(end - script->at));
	move_to(script, next);
}

static void take_line(struct script *script, struct passage *passage)
{
	const char *end = strchrnul(script->at, '\n');

	end_passage(script, passage, end, end);
}

static void take_delimiter(struct script *script, struct passage *passage)
{
	take_line(script, passage);
	const char *word = passage->text + strcspn(passage->text, SPACES);
	word += strspn(word, SPACES);
	const char *delimiter = *word && strchr("'\"`", *word) && strchr(word + 1, *word)
		? instar_unquote(script->arena, word)
		: instar_arena_bytes(script->arena, word, strcspn(word, SPACES));

	if (!*delimiter || strchr(delimiter, '\\')) {
		passage->problem = "The client would refuse this delimiter.";
		return;
	}
	script->delimiter = delimiter;
	passage->text = "";
}

static void take_statement(struct script *script, uint64_t sql_mode, struct passage *passage)
{
	const char *at = script->at;

	while (*at && !starts_with(at, script->delimiter)) {
		const char *after_comment = past_comment(at);

		if (starts_with(at, "\\g") || starts_with(at, "\\G")) {
			end_passage(script, passage, at, at + strlen("\\g"));
			return;
		}
		if (*at == '\\' && !starts_with(at, "\\N") && !starts_with(at, SANDBOX_COMMAND))
			passage->problem = "It has a command of the client, whose effect cannot be told.";
		if (after_comment != at)
			at = after_comment;
		else if (starts_with(at, "/*") && !strstr(at, "*/"))
			at += strlen(at);
		else
			at = strchr("'\"`", *at) ? past_quotation(at, sql_mode) : at + 1;
	}
	end_passage(script, passage, at, *at ? at + strlen(script->delimiter) : at);
}

static bool line_has_delimiter(const struct script *script)
{
	return memmem(script->at, strcspn(script->at, "\n"), script->delimiter, strlen(script->delimiter)) != NULL;
}

bool script_next(struct script *script, uint64_t sql_mode, struct passage *passage)
{
	do {
		move_to(script, past_blanks(script->at));
		*passage = (struct passage){ .line = script->line };
		if (!*script->at)
			return false;
		if (starts_with_command(script->at, "delimiter") || starts_with_command(script->at, "\\d")) {
			take_delimiter(script, passage);
		} else if (starts_with_command(script->at, "source") || starts_with(script->at, "\\.")) {
			take_line(script, passage);
			passage->problem = "The file that it names is not read: put its statements here.";
		} else if (starts_with_command(script->at, "use") && !line_has_delimiter(script)) {
			take_line(script, passage);
		} else {
			take_statement(script, sql_mode, passage);
		}
	} while (!*passage->text);
	return true;
}
