/* tables.c - tables come, change and move: which statement touches which, and what becomes of their rows */
#include "schema/private.h"

/* NULL if the table is not known. */
static const struct schema_table *likeness_of(const struct edit *edit, struct table_name name)
{
	const struct schema_table *original = edit_find(edit, name);

	if (!original || original->lost)
		return NULL;
	struct schema_table *likeness = edit_copy(edit, original);
	likeness->foreign_key_count = 0;
	return likeness;
}

/* NULL if it cannot be told. The columns of a SELECT cannot, and the server spells them out for row events only. */
static const struct schema_table *definition_of(struct edit *edit, const struct syntax *syntax, const char *database)
{
	const struct schema_table *home = edit_find(edit, (struct table_name){ database, NULL });

	if (syntax->like.name)
		return likeness_of(edit, edit_name(edit, syntax->like));
	if (syntax->selects || syntax->options.is_sequence)
		return NULL;
	return define_table(edit, syntax, home && !home->lost ? home->collation : NULL, NULL);
}

void create_table(struct edit *edit, const struct syntax *syntax)
{
	struct table_name name = edit_name(edit, syntax->names[0]);
	bool may_exist = edit->context->may_be_idle || edit_find(edit, name);

	if (!schema_follows(edit->schema, name.database) || (syntax->conditional && may_exist))
		return;
	const struct schema_table *definition = definition_of(edit, syntax, name.database);
	edit_drop(edit, name);
	if (definition && !edit->problem)
		draft_fill(edit_create(edit, name), definition);
}

void rename_table(struct edit *edit, struct table_name from, struct table_name to)
{
	const struct schema_table *table = edit_find(edit, from);
	const struct schema_table *occupant = edit_find(edit, to);

	/* Only a temporary table, whose RENAME MariaDB logs like any other, can take a name that is in use. */
	if (occupant && occupant != table && !occupant->lost)
		return;
	if (occupant && occupant != table)
		edit_drop(edit, to);
	/* In MariaDB it is InnoDB that keeps foreign keys, and it does not hear of other engines' tables. */
	if (!table || !edit_is_mariadb(edit) || table_is_innodb(table))
		follow_renamed_parent(edit, from, to);
	if (!table)
		return;

	struct draft *draft = edit_open(edit, table);
	rename_generated_constraints(edit, draft->table, to.name);
	draft->table->database = to.database;
	draft->table->name = to.name;
}

static void mark_rows(struct edit *edit, struct table_name name, bool added, bool removed)
{
	const struct schema_table *table = edit_find(edit, name);

	if (!table)
		return;
	struct instar_table_change *change = &edit_open(edit, table)->change;
	change->rows_added |= added;
	change->rows_removed |= removed;
}

static void take_partition(struct edit *edit, struct table_name name, struct table_name donor_name, bool removes)
{
	const struct schema_table *table = edit_find(edit, name);
	const struct schema_table *donor = edit_find(edit, donor_name);

	mark_rows(edit, name, true, removes);
	if (table && donor)
		edit_open(edit, table)->change.donor_id = donor->id;
}

static void partition_to_table(struct edit *edit, struct table_name name, struct table_name new_name)
{
	const struct schema_table *likeness = likeness_of(edit, name);

	mark_rows(edit, name, false, true);
	edit_drop(edit, new_name);
	if (likeness && schema_follows(edit->schema, new_name.database))
		draft_fill(edit_create(edit, new_name), likeness);
	take_partition(edit, new_name, name, false);
}

static void move_rows(struct edit *edit, struct table_name name, const struct clause *clause)
{
	switch (clause->kind) {
	case CLAUSE_REMOVE_ROWS:
		mark_rows(edit, name, false, true);
		break;
	case CLAUSE_REPLACE_ROWS:
		mark_rows(edit, name, true, true);
		break;
	case CLAUSE_EXCHANGE_PARTITION:
		mark_rows(edit, name, true, true);
		take_partition(edit, edit_name(edit, clause->other), name, true);
		break;
	case CLAUSE_PARTITION_TO_TABLE:
		partition_to_table(edit, name, edit_name(edit, clause->other));
		break;
	case CLAUSE_TABLE_TO_PARTITION:
		mark_rows(edit, name, true, false);
		edit_drop(edit, edit_name(edit, clause->other));
		break;
	default:
		break;
	}
}

static bool holds_own_rows(const char *engine)
{
	static const char *const engines[] = { "innodb", "myisam", "aria", "memory", "rocksdb", "archive", "s3" };

	for (size_t i = 0; i < INSTAR_COUNT(engines); i++) {
		if (instar_same(engine, engines[i]))
			return true;
	}
	return false;
}

static void alter_known(struct edit *edit, const struct syntax *syntax, struct draft *draft)
{
	const char *old_engine = draft->table->storage_engine;
	const struct schema_table *altered = redefine_table(edit, syntax, draft->table);

	if (!altered)
		return;
	draft_fill(draft, altered);
	find_effects(edit, syntax, draft);
	/* IGNORE drops the rows that break a constraint. */
	draft->change.rows_removed |= syntax->ignore;
	if (!instar_same(old_engine, altered->storage_engine) &&
		!(holds_own_rows(old_engine) && holds_own_rows(altered->storage_engine))) {
		draft->change.rows_added = true;
		draft->change.rows_removed = true;
	}
}

void alter_table(struct edit *edit, const struct syntax *syntax)
{
	struct table_name name = edit_name(edit, syntax->names[0]);
	const struct schema_table *table = edit_find(edit, name);

	follow_renamed_columns(edit, name, syntax);
	if (syntax->options.is_sequence)
		edit_drop(edit, name);
	else if (table && !table->lost)
		alter_known(edit, syntax, edit_open(edit, table));
	for (const struct clause *clause = syntax->clauses; clause; clause = clause->next)
		move_rows(edit, name, clause);
	if (!syntax->new_name.name)
		return;
	/* If another clause makes MariaDB copy the table, foreign keys go on naming it as it was. */
	if (edit_is_mariadb(edit) && syntax->written_clauses > 1)
		lose_children(edit, name);
	object_to_rename(edit, name, edit_name(edit, syntax->new_name), true);
	rename_table(edit, name, edit_name(edit, syntax->new_name));
}
