/* statement.c - tell from its words whether a statement may hold private values; in doubt, it may */
#include "privacy/statement.h"

#include <instar/privacy.h>

#include <ctype.h>
#include <string.h>

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool has_word(const char *statement, const char *word)
{
	/* A quote in a name may be doubled or escaped. */
	if (!word[0] || strpbrk(word, "\"`\\"))
		return true;
	for (const char *at = strcasestr(statement, word); at; at = strcasestr(at + 1, word)) {
		if ((at == statement || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
			return true;
	}
	return false;
}

static bool names_column(const char *statement, const struct instar_column *column)
{
	bool names = has_word(statement, column->name);

	for (size_t i = 0; i < column->former_names.count; i++)
		names |= has_word(statement, column->former_names.items[i]);
	return names;
}

static bool may_write_rows(const char *statement, const struct instar_table *table)
{
	static const char *const verbs[] = { "insert", "update", "delete", "merge", "replace", "select", "values" };
	bool names_table = has_word(statement, table->name);
	bool has_verb = false;

	for (size_t i = 0; i < table->former_names.count; i++)
		names_table |= has_word(statement, strchr(table->former_names.items[i], '.') + 1);
	for (size_t i = 0; names_table && i < INSTAR_COUNT(verbs); i++)
		has_verb |= has_word(statement, verbs[i]);
	return has_verb;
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
	return is_private && may_write_rows(statement, table);
}

const char *statement_screened(
	const char *statement, const struct instar_rules *rules, const struct catalog *catalog, const json_t *entries)
{
	static const struct instar_rules none;
	bool is_withheld = false;

	if (!statement)
		return NULL;
	rules = rules ? rules : &none;
	for (size_t i = 0; !is_withheld && i < catalog->versions.count; i++)
		is_withheld = may_expose(statement, rules, catalog_table_at(catalog, i));
	for (size_t i = 0; !is_withheld && i < json_array_size(entries); i++) {
		struct table_version *after = catalog_version(json_object_get(json_array_get(entries, i), "after"), 0);

		is_withheld = after && may_expose(statement, rules, after->table);
		catalog_version_free(after);
	}
	return is_withheld ? "-- withheld: it may hold private values" : statement;
}
