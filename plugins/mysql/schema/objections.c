/* objections.c - why a server would refuse a statement that it has not run
 *
 * A logged statement has passed all this. These are the slips that migrations have most, not all that a server checks.
 */
#include "schema/private.h"

static bool is_followed(const struct edit *edit, struct table_name name)
{
	return schema_follows(edit->schema, name.database);
}

static const struct schema_table *need(struct edit *edit, struct table_name name, bool may_lack)
{
	const struct schema_table *table = edit_find(edit, name);

	if (table || may_lack || !is_followed(edit, name))
		return table;
	if (name.name)
		edit_fail(edit, "there is no table %s.%s, or none that instar may read", name.database, name.name);
	else
		edit_fail(edit, "there is no database \"%s\"", name.database);
	return NULL;
}

static void need_free(struct edit *edit, struct table_name name, bool may_exist)
{
	if (name.name)
		need(edit, (struct table_name){ name.database, NULL }, false);
	if (may_exist || !edit_find(edit, name))
		return;
	if (name.name)
		edit_fail(edit, "there is a table %s.%s already", name.database, name.name);
	else
		edit_fail(edit, "there is a database \"%s\" already", name.database);
}

void object_to_rename(struct edit *edit, struct table_name from, struct table_name to, bool may_lack)
{
	if (edit->context->is_untried && need(edit, from, may_lack))
		need_free(edit, to, !compare_table_names(edit->schema, from, to));
}

static bool is_subject(const struct edit *edit, const struct syntax *syntax, const struct schema_table *table)
{
	for (size_t i = 0; i < syntax->name_count; i++) {
		if (!compare_table_names(edit->schema, edit_name(edit, syntax->names[i]), name_of(table)))
			return true;
	}
	return false;
}

static void need_childless(struct edit *edit, const struct syntax *syntax, struct table_name name)
{
	if (!edit->context->checks_foreign_keys)
		return;
	for (const struct schema_table **child = edit_tables(edit); *child; child++) {
		for (size_t i = 0; i < (*child)->foreign_key_count; i++) {
			const struct foreign_key *key = &(*child)->foreign_keys[i];
			struct table_name parent = { key->parent_database, key->parent_name };

			if (!compare_table_names(edit->schema, parent, name) && !is_subject(edit, syntax, *child))
				edit_fail(edit, "foreign key \"%s\" of %s.%s refers to the table", key->name,
					(*child)->database, (*child)->name);
		}
	}
}

static void need_parent(struct edit *edit, struct table_name child, struct table_name written)
{
	struct table_name parent = edit_name(
		edit, (struct table_name){ written.database ? written.database : child.database, written.name });

	if (edit->context->checks_foreign_keys && compare_table_names(edit->schema, parent, child))
		need(edit, parent, false);
}

static bool keeps_index(const struct syntax *syntax, const struct schema_table *table, const char *name)
{
	const struct index_definition *index = index_named(table, name);

	return index && !index->implicit && !clause_about(syntax, CLAUSE_DROP_INDEX, name) &&
		!clause_about(syntax, CLAUSE_DROP_CONSTRAINT, name) &&
		!clause_about(syntax, CLAUSE_RENAME_INDEX, name) &&
		(index->part_count > 1 || !clause_about(syntax, CLAUSE_DROP_COLUMN, index->parts[0].column));
}

static void check_clause(
	struct edit *edit, const struct syntax *syntax, const struct schema_table *table, const struct clause *clause)
{
	bool needs_index = clause->kind == CLAUSE_DROP_INDEX || clause->kind == CLAUSE_RENAME_INDEX;
	const char *added = clause->index.kind == INDEX_PRIMARY ? "PRIMARY" : clause->index.name;

	if (needs_index && !index_named(table, clause->name))
		edit_fail(edit, "there is no index \"%s\"", clause->name);
	if (clause->kind == CLAUSE_DROP_FOREIGN_KEY && !foreign_key_named(table, clause->name) &&
		table_is_innodb(table))
		edit_fail(edit, "there is no foreign key \"%s\"", clause->name);
	if (clause->kind == CLAUSE_ADD_INDEX && keeps_index(syntax, table, added))
		edit_fail(edit, "there is an index \"%s\" already", added);
}

static void check_clauses(struct edit *edit, const struct syntax *syntax, const struct schema_table *table)
{
	for (const struct clause *clause = syntax->clauses; clause; clause = clause->next) {
		bool is_lenient = clause->conditional || clause->or_replace;

		if (is_lenient && !edit_is_mariadb(edit))
			edit_fail(
				edit, "only MariaDB has IF EXISTS, IF NOT EXISTS and OR REPLACE for parts of a table");
		if (table && !is_lenient)
			check_clause(edit, syntax, table, clause);
		if (clause->kind == CLAUSE_ADD_FOREIGN_KEY)
			need_parent(edit, edit_name(edit, syntax->names[0]), clause->reference.parent);
		if (clause->kind == CLAUSE_EXCHANGE_PARTITION || clause->kind == CLAUSE_TABLE_TO_PARTITION)
			need(edit, edit_name(edit, clause->other), false);
	}
}

void object_to_statement(struct edit *edit, const struct syntax *syntax)
{
	struct table_name name = edit_name(edit, syntax->names[0]);

	if (syntax->or_replace && !edit_is_mariadb(edit))
		edit_fail(edit, "only MariaDB has CREATE OR REPLACE for this");
	if (syntax->verb == VERB_CREATE_TABLE || syntax->verb == VERB_CREATE_DATABASE) {
		need_free(edit, name, syntax->conditional || syntax->or_replace);
		if (syntax->like.name)
			need(edit, edit_name(edit, syntax->like), false);
		check_clauses(edit, syntax, NULL);
	} else if (syntax->verb == VERB_ALTER_TABLE) {
		check_clauses(edit, syntax, need(edit, name, syntax->conditional));
	} else if (syntax->verb != VERB_RENAME_TABLES) {
		for (size_t i = 0; i < syntax->name_count; i++) {
			name = edit_name(edit, syntax->names[i]);
			if (need(edit, name, syntax->conditional || syntax->or_replace) && name.name &&
				syntax->verb != VERB_REPAIR_TABLES)
				need_childless(edit, syntax, name);
		}
	}
}

static bool is_indexed(const struct schema_table *table, const struct schema_column *column)
{
	for (const struct index_definition *index = table->indexes; index < table->indexes + table->index_count;
		index++) {
		for (size_t i = 0; i < (table_is_innodb(table) ? 1 : index->part_count); i++) {
			if (same_name(index->parts[i].column, column->name))
				return true;
		}
	}
	return false;
}

void object_to_outcome(struct edit *edit)
{
	for (size_t i = 0; i < edit->drafts.count; i++) {
		const struct schema_table *table = ((const struct draft *)edit->drafts.entries[i].value)->table;

		if (!table || !table->name)
			continue;
		if (!table->column_count)
			edit_fail(edit, "the table would have no column");
		for (const struct schema_column *column = table->columns; column < table->columns + table->column_count;
			column++) {
			if (column->auto_increment && !is_indexed(table, column))
				edit_fail(edit, "the AUTO_INCREMENT column \"%s\" would start no index", column->name);
		}
	}
}
