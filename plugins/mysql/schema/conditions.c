/* conditions.c - which clauses with IF EXISTS or IF NOT EXISTS take effect
 *
 * The server asks the table as it was, and the clauses before; a DROP in the same statement does not count. */
#include "schema/private.h"

const char *index_label(const struct index_definition *index)
{
	if (index->kind == INDEX_PRIMARY)
		return "PRIMARY";
	return index->name ? index->name : index->parts[0].column;
}

static bool adds_the_same(const struct clause *earlier, const struct clause *clause)
{
	if (clause->kind == CLAUSE_ADD_COLUMN)
		return same_name(earlier->column.name, clause->column.name);
	return earlier->kind == clause->kind && earlier->index.kind == clause->index.kind &&
		same_name(index_label(&earlier->index), index_label(&clause->index));
}

static bool is_added_by(const struct syntax *syntax, const struct clause *clause)
{
	for (const struct clause *earlier = syntax->clauses; earlier != clause; earlier = earlier->next) {
		if (adds_the_same(earlier, clause))
			return true;
	}
	return false;
}

static bool holds(const struct clause *clause, const struct syntax *syntax, const struct schema_table *old)
{
	switch (clause->kind) {
	case CLAUSE_ADD_COLUMN:
		return !column_named(old, clause->column.name) && !is_added_by(syntax, clause);
	case CLAUSE_ADD_INDEX:
		return !index_named(old, index_label(&clause->index)) && !is_added_by(syntax, clause);
	case CLAUSE_ADD_FOREIGN_KEY:
		return clause->reference.has_two_names ||
			(!foreign_key_named(old, index_label(&clause->index)) && !is_added_by(syntax, clause));
	case CLAUSE_ADD_PERIOD:
		return !same_name(old->period_name, clause->name);
	case CLAUSE_CHANGE_COLUMN:
	case CLAUSE_DROP_COLUMN:
	case CLAUSE_RENAME_COLUMN:
	case CLAUSE_SET_DEFAULT:
		return column_named(old, clause->name) != NULL;
	case CLAUSE_DROP_FOREIGN_KEY:
		return foreign_key_named(old, clause->name) != NULL;
	default:
		return true;
	}
}

struct syntax *settle_conditions(
	struct instar_arena *arena, const struct syntax *syntax, const struct schema_table *old)
{
	struct syntax *settled = INSTAR_NEW(arena, struct syntax, 1);
	struct clause **end = &settled->clauses;

	*settled = *syntax;
	*end = NULL;
	for (const struct clause *clause = syntax->clauses; clause; clause = clause->next) {
		if (clause->conditional && !holds(clause, syntax, old))
			continue;
		struct clause *kept = INSTAR_NEW(arena, struct clause, 1);
		*kept = *clause;
		kept->next = NULL;
		*end = kept;
		end = &kept->next;
	}
	return settled;
}
