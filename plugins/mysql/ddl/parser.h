/* parser.h - what the rules of the grammar share
 *
 * A phrase is keywords and symbols between spaces, each with its alternatives: "DROP INDEX|KEY". After the first
 * failure the parser stands at the end of the text, so no rule needs to check for one. */
#ifndef PARSER_H
#define PARSER_H

#include "ddl/syntax.h"

struct parser {
	struct instar_arena *arena;
	struct lexer lexer;
	struct syntax *syntax;
	struct clause *last_clause;
	size_t clause_count;
};

/* parser.c */
struct parser parser_start(
	struct instar_arena *arena, const struct language *language, const char *text, size_t length);
void parser_fail(struct parser *p, const char *expected);
/* Fails if there are more of something than any server takes. */
void parser_limit(struct parser *p, size_t count, size_t limit, const char *what);
bool has_mariadb_mode(const struct parser *p, uint64_t mode);
struct clause *add_clause(struct parser *p, enum clause_kind kind);

bool sees(const struct parser *p, const char *phrase);
bool sees_token(const struct parser *p, enum token_kind kind);
bool sees_name(const struct parser *p);
bool sees_end(const struct parser *p);
bool take(struct parser *p, const char *phrase); /* all of it or nothing */
void expect(struct parser *p, const char *phrase);
void skip(struct parser *p); /* a token, or all from a parenthesis to its partner */
void skip_rest(struct parser *p);

const char *parse_name(struct parser *p);
const char *parse_lower_name(struct parser *p); /* which may be written as a string */
struct instar_names parse_name_list(struct parser *p);
struct table_name parse_table_name(struct parser *p);
uint32_t parse_count(struct parser *p);

/* expression.c */
struct expression parse_literal(struct parser *p); /* of no kind if there is none */
struct expression parse_parenthesized(struct parser *p);
struct expression parse_default(struct parser *p);

/* data_type.c */
void parse_data_type(struct parser *p, struct column_definition *column);
bool take_type_attribute(struct parser *p, struct column_definition *column);

/* column.c */
void parse_column_definition(struct parser *p, struct clause *clause);

/* constraint.c */
bool take_constraint(struct parser *p);
bool take_check(struct parser *p);
void parse_reference(struct parser *p, struct clause *clause);
void parse_index_type(struct parser *p);
void parse_index_body(struct parser *p, struct index_definition *index);

/* options.c */
bool take_encoding(struct parser *p, struct encoding *encoding);
bool take_engine_attribute(struct parser *p);
bool take_table_option(struct parser *p);
bool take_partitioning(struct parser *p);
void parse_lock_wait(struct parser *p);

/* table.c */
void parse_table_element(struct parser *p);
void parse_create_table(struct parser *p);

/* alter.c */
void parse_alter_table(struct parser *p);

/* dml.c */
bool take_row_change(struct parser *p);

#endif
