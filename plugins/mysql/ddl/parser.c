/* parser.c - match phrases and read names */
#include "ddl/parser.h"

#include <stdlib.h>
#include <string.h>

enum {
	QUOTED_BYTES = 40, /* of the text at which a parse failed */
	MOST_CLAUSES = 10000,
};

void *array_with_room(struct instar_arena *arena, void *items, size_t count, size_t size)
{
	bool is_full = !(count & (count - 1));

	if (!is_full)
		return items;
	void *larger = instar_arena_alloc(arena, (count ? 2 * count : 1) * size);
	if (count)
		memcpy(larger, items, count * size);
	return larger;
}

struct parser parser_start(struct instar_arena *arena, const struct language *language, const char *text, size_t length)
{
	return (struct parser){
		.arena = arena,
		.lexer = lexer_start(language, text, length),
		.syntax = INSTAR_NEW(arena, struct syntax, 1),
	};
}

void parser_fail(struct parser *p, const char *expected)
{
	const char *start = p->lexer.token.start;
	const char *end = p->lexer.end - start > QUOTED_BYTES ? start + QUOTED_BYTES : p->lexer.end;

	while (end < p->lexer.end && (*end & 0xc0) == 0x80)
		end++;
	if (!p->syntax->problem && start == end)
		p->syntax->problem = instar_arena_printf(p->arena, "expected %s at the end", expected);
	else if (!p->syntax->problem)
		p->syntax->problem =
			instar_arena_printf(p->arena, "expected %s at \"%.*s\"", expected, (int)(end - start), start);
	skip_rest(p);
}

void parser_limit(struct parser *p, size_t count, size_t limit, const char *what)
{
	if (count <= limit)
		return;
	if (!p->syntax->problem)
		p->syntax->problem = instar_arena_printf(p->arena, "it has more %s than the limit of %zu", what, limit);
	skip_rest(p);
}

bool has_mariadb_mode(const struct parser *p, uint64_t mode)
{
	return p->lexer.language.mariadb && (p->lexer.language.sql_mode & mode);
}

struct clause *add_clause(struct parser *p, enum clause_kind kind)
{
	struct clause *clause = INSTAR_NEW(p->arena, struct clause, 1);

	parser_limit(p, ++p->clause_count, MOST_CLAUSES, "clauses");
	clause->kind = kind;
	if (p->last_clause)
		p->last_clause->next = clause;
	else
		p->syntax->clauses = clause;
	p->last_clause = clause;
	return clause;
}

/* Whether the token is one of the alternatives that the phrase starts with. */
static bool is_alternative(const struct lexeme *token, const char *phrase)
{
	if (token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL)
		return false;
	for (;;) {
		size_t length = strcspn(phrase, "| ");

		if (length == (size_t)(token->end - token->start) && !strncasecmp(token->start, phrase, length))
			return true;
		if (phrase[length] != '|')
			return false;
		phrase += length + 1;
	}
}

static bool pass_phrase(struct lexer *lexer, const char *phrase)
{
	while (*phrase) {
		if (!is_alternative(&lexer->token, phrase))
			return false;
		lexer_advance(lexer);
		phrase += strcspn(phrase, " ");
		phrase += *phrase == ' ';
	}
	return true;
}

bool sees(const struct parser *p, const char *phrase)
{
	struct lexer ahead = p->lexer;

	return pass_phrase(&ahead, phrase);
}

bool sees_token(const struct parser *p, enum token_kind kind)
{
	return p->lexer.token.kind == kind;
}

bool sees_name(const struct parser *p)
{
	return sees_token(p, TOKEN_WORD) || sees_token(p, TOKEN_QUOTED_NAME);
}

bool sees_end(const struct parser *p)
{
	return sees_token(p, TOKEN_END) || sees(p, ";");
}

bool take(struct parser *p, const char *phrase)
{
	struct lexer ahead = p->lexer;

	if (!pass_phrase(&ahead, phrase))
		return false;
	p->lexer = ahead;
	return true;
}

void expect(struct parser *p, const char *phrase)
{
	if (!take(p, phrase))
		parser_fail(p, instar_arena_printf(p->arena, "\"%s\"", phrase));
}

void skip(struct parser *p)
{
	size_t depth = 0;

	do {
		if (sees_token(p, TOKEN_END) || sees_token(p, TOKEN_UNCLOSED)) {
			parser_fail(p, depth ? "\")\"" : "more");
			return;
		}
		if (sees(p, "("))
			depth++;
		else if (depth && sees(p, ")"))
			depth--;
		lexer_advance(&p->lexer);
	} while (depth);
}

void skip_rest(struct parser *p)
{
	p->lexer.token = (struct lexeme){ TOKEN_END, p->lexer.end, p->lexer.end };
}

static char *take_value(struct parser *p)
{
	size_t length;
	char *value = lexer_value(&p->lexer, p->arena, &length);

	lexer_advance(&p->lexer);
	return value;
}

const char *parse_name(struct parser *p)
{
	if (!sees_name(p))
		parser_fail(p, "a name");
	return take_value(p);
}

const char *parse_lower_name(struct parser *p)
{
	if (!sees_name(p) && !sees_token(p, TOKEN_STRING))
		parser_fail(p, "a name");
	char *name = take_value(p);
	for (char *at = name; *at; at++) {
		if (*at >= 'A' && *at <= 'Z')
			*at += 'a' - 'A';
	}
	return name;
}

/* ( name [, name]... ) */
struct instar_names parse_name_list(struct parser *p)
{
	struct instar_names names = { 0 };

	expect(p, "(");
	do
		APPEND(p->arena, names.items, names.count) = parse_name(p);
	while (take(p, ","));
	expect(p, ")");
	return names;
}

/* [[database] .] table */
struct table_name parse_table_name(struct parser *p)
{
	take(p, ".");
	const char *first = parse_name(p);
	if (take(p, "."))
		return (struct table_name){ first, parse_name(p) };
	return (struct table_name){ NULL, first };
}

uint32_t parse_count(struct parser *p)
{
	if (!sees_token(p, TOKEN_NUMBER))
		parser_fail(p, "a number");
	unsigned long long count = strtoull(take_value(p), NULL, 10);
	return count > UINT32_MAX ? UINT32_MAX : (uint32_t)count;
}
