/* statement.c - tell from its words whether a statement may hold private values; in doubt, it may */
#include "privacy/statement.h"

#include "privacy/audit.h"

#include <instar/privacy.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static const char *find_word(const char *statement, const char *from, const char *word)
{
	const char *at = strcasestr(from, word);

	while (at && ((at > statement && is_in_word(at[-1])) || is_in_word(at[strlen(word)])))
		at = strcasestr(at + 1, word);
	return at;
}

static bool has_word(const char *statement, const char *word)
{
	/* A quote in a name may be doubled or escaped. */
	return !word[0] || strpbrk(word, "\"`\\") || find_word(statement, statement, word);
}

static bool has_any_word(const char *statement, const struct instar_names *words)
{
	for (size_t i = 0; i < words->count; i++) {
		if (has_word(statement, words->items[i]))
			return true;
	}
	return false;
}

static bool names_column(const char *statement, const struct instar_column *column)
{
	return has_word(statement, column->name) || has_any_word(statement, &column->former_names);
}

/* A foreign key's or a trigger's ON DELETE is none. */
static bool has_verb(const char *statement, const char *verb)
{
	for (const char *at = find_word(statement, statement, verb); at; at = find_word(statement, at + 1, verb)) {
		const char *end = at;

		while (end > statement && isspace((unsigned char)end[-1]))
			end--;
		if (end - statement < 3 || strncasecmp(end - 3, " on", 3) != 0)
			return true;
	}
	return false;
}

/* To any table: one may be reached through a view, a partition or a function, or be made by the same script. */
static bool may_write_rows(const char *statement)
{
	static const char *const verbs[] = { "insert", "update", "delete", "merge", "select", "call", "perform",
		"execute" };

	for (size_t i = 0; i < INSTAR_COUNT(verbs); i++) {
		if (has_verb(statement, verbs[i]))
			return true;
	}
	return false;
}

/* The bounds of a partition are values. */
static bool may_bound(const char *statement, const struct instar_table *table)
{
	bool names_table = has_word(statement, table->name);

	for (size_t i = 0; i < table->former_names.count; i++)
		names_table |= has_word(statement, strchr(table->former_names.items[i], '.') + 1);
	return names_table && has_word(statement, "values");
}

/* The labels of a type are values too, and a statement that changes them need not name a column. */
static bool may_change_type(const char *statement, const struct instar_column *column)
{
	bool is_user_defined = column->type.kind == INSTAR_OTHER || column->type.member_count;

	return is_user_defined && has_word(statement, "type") &&
		(has_word(statement, "value") || has_word(statement, "enum"));
}

static bool may_expose(const char *statement, const struct instar_rules *rules, const struct instar_table *table)
{
	bool is_private = instar_rules_filter(rules, table, NULL);

	for (size_t i = 0; i < table->column_count; i++) {
		const struct instar_column *column = &table->columns[i];

		if (instar_rules_admit(rules, table, column) && !instar_rules_hash(rules, table, column))
			continue;
		if (names_column(statement, column) || may_change_type(statement, column))
			return true;
		is_private = true;
	}
	return is_private && may_bound(statement, table);
}

static const char *last_part(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot ? dot + 1 : name;
}

/* By the pieces between its wildcards. */
static bool may_match(const char *statement, const char *pattern)
{
	char *pieces = instar_strdup(pattern);
	char *rest = pieces;
	bool may = strchr(pattern, '*') || has_word(statement, pattern);

	while (may && rest)
		may = strcasestr(statement, strsep(&rest, "*")) != NULL;
	free(pieces);
	return may;
}

static bool may_name_omitted(const char *statement, const char *pattern)
{
	char *tables = instar_strdup(pattern);
	char *dot = strrchr(tables, '.');

	*dot = '\0';
	bool may = may_match(statement, instar_same(dot + 1, "*") ? last_part(tables) : dot + 1);
	free(tables);
	return may;
}

static bool may_name_hidden(const char *statement, const struct instar_table_rule *rule)
{
	return has_any_word(statement, &rule->omit) || has_any_word(statement, &rule->hash) ||
		(rule->only.count && has_word(statement, last_part(rule->source)) && has_word(statement, "default"));
}

/* The text may be a whole script, whose later statements make columns that no table has yet. */
static bool may_break_rules(const char *statement, const struct instar_names *omit, const struct instar_rules *rules)
{
	bool may = (omit->count || audit_rules_are_private(rules)) && may_write_rows(statement);

	for (size_t i = 0; !may && i < omit->count; i++)
		may = may_name_omitted(statement, omit->items[i]);
	for (size_t i = 0; !may && i < rules->map_count; i++)
		may = may_name_hidden(statement, &rules->map[i]);
	return may;
}

const char *statement_screened(const char *statement, const struct instar_names *omit, const struct instar_rules *rules,
	const struct catalog *catalog, const json_t *entries)
{
	static const struct instar_rules none;

	if (!statement)
		return NULL;
	rules = rules ? rules : &none;
	bool is_withheld = may_break_rules(statement, omit, rules);
	for (size_t i = 0; !is_withheld && i < catalog->versions.count; i++)
		is_withheld = may_expose(statement, rules, catalog_table_at(catalog, i));
	for (size_t i = 0; !is_withheld && i < json_array_size(entries); i++) {
		struct table_version *after = catalog_version(json_object_get(json_array_get(entries, i), "after"), 0);

		is_withheld = after && may_expose(statement, rules, after->table);
		catalog_version_free(after);
	}
	return is_withheld ? "-- withheld: it may hold private values" : statement;
}
