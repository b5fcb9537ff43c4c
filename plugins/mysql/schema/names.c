/* names.c - compare names as the server does, and find things by them */
#include "schema/private.h"

#include <string.h>
#include <utf8proc.h>

enum {
	STORED_IN_LOWER_CASE = 1, /* of lower_case_table_names; with 2, names are only compared so */
	LONGEST_CHARACTER = 4,
};

/* Takes a character off the text. A byte that is not UTF-8 stands for itself. */
static int32_t take_lower(const char **text)
{
	utf8proc_int32_t character;
	utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &character);

	if (size <= 0)
		return (unsigned char)*(*text)++;
	*text += size;
	return utf8proc_tolower(character);
}

static int compare_in_any_case(const char *a, const char *b)
{
	while (*a && *b) {
		int32_t difference = take_lower(&a) - take_lower(&b);

		if (difference)
			return difference;
	}
	return (*a != 0) - (*b != 0);
}

bool same_name(const char *a, const char *b)
{
	return a && b && !compare_in_any_case(a, b);
}

static int compare_part(const struct schema *schema, const char *a, const char *b)
{
	if (!a || !b)
		return (a != NULL) - (b != NULL);
	return schema->options.flavor.lower_case_table_names ? compare_in_any_case(a, b) : strcmp(a, b);
}

int compare_table_names(const struct schema *schema, struct table_name a, struct table_name b)
{
	int order = compare_part(schema, a.database, b.database);

	return order ? order : compare_part(schema, a.name, b.name);
}

const char *stored_name(const struct schema *schema, struct instar_arena *arena, const char *name)
{
	if (!name || schema->options.flavor.lower_case_table_names != STORED_IN_LOWER_CASE)
		return instar_arena_text(arena, name);
	char *lower = instar_arena_alloc(arena, LONGEST_CHARACTER * strlen(name) + 1);
	for (char *out = lower; *name;)
		out += utf8proc_encode_char(take_lower(&name), (utf8proc_uint8_t *)out);
	return lower;
}

struct table_name schema_resolve(
	const struct schema *schema, struct instar_arena *arena, const char *database, struct table_name written)
{
	if (written.database)
		database = written.database;
	return (struct table_name){
		.database = stored_name(schema, arena, database ? database : ""),
		.name = stored_name(schema, arena, written.name),
	};
}

struct table_name name_of(const struct schema_table *table)
{
	return (struct table_name){ table->database, table->name };
}

struct schema_column *column_named(const struct schema_table *table, const char *name)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (same_name(table->columns[i].name, name))
			return &table->columns[i];
	}
	return NULL;
}

struct schema_column *column_numbered(const struct schema_table *table, uint32_t id)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].id == id)
			return &table->columns[i];
	}
	return NULL;
}

const struct index_definition *index_named(const struct schema_table *table, const char *name)
{
	for (size_t i = 0; i < table->index_count; i++) {
		if (same_name(table->indexes[i].name, name))
			return &table->indexes[i];
	}
	return NULL;
}

bool index_starts_with(
	const struct schema_table *table, const struct index_definition *index, const struct instar_ids *columns)
{
	for (size_t i = 0; i < columns->count; i++) {
		const struct schema_column *column = column_numbered(table, columns->items[i]);

		if (i == index->part_count || !column || !same_name(index->parts[i].column, column->name))
			return false;
	}
	return true;
}

const struct foreign_key *foreign_key_named(const struct schema_table *table, const char *name)
{
	for (size_t i = 0; i < table->foreign_key_count; i++) {
		if (same_name(table->foreign_keys[i].name, name))
			return &table->foreign_keys[i];
	}
	return NULL;
}

struct instar_ids columns_among(
	struct instar_arena *arena, const struct schema_table *table, const struct instar_names *words)
{
	struct instar_ids ids = { INSTAR_NEW(arena, uint32_t, words->count), 0 };

	for (size_t i = 0; i < words->count; i++) {
		const struct schema_column *column = column_named(table, words->items[i]);

		if (column && !instar_ids_contain(&ids, column->id))
			ids.items[ids.count++] = column->id;
	}
	return ids;
}

const struct clause *clause_about(const struct syntax *syntax, enum clause_kind kind, const char *name)
{
	for (const struct clause *clause = syntax->clauses; clause; clause = clause->next) {
		if (clause->kind == kind && same_name(clause->name, name))
			return clause;
	}
	return NULL;
}

bool has_clause(const struct syntax *syntax, enum clause_kind kind)
{
	for (const struct clause *clause = syntax->clauses; clause; clause = clause->next) {
		if (clause->kind == kind)
			return true;
	}
	return false;
}
