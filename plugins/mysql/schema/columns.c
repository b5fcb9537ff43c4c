/* columns.c - which columns a table has after a statement, and in what order
 *
 * The old columns are dropped, changed and renamed all at once, so that names can swap. Then each new or moved one
 * takes its place in turn, and AFTER means a new name. */
#include "schema/private.h"

#include <string.h>

enum {
	PERIOD_COLUMNS = 2,
	PERIOD_DECIMALS = 6,
	MOST_COLUMNS = 5000,
};

static struct slot *slot_named(const struct alteration *alteration, const char *name)
{
	for (size_t i = 0; i < alteration->slot_count; i++) {
		if (same_name(alteration->slots[i].column.name, name))
			return &alteration->slots[i];
	}
	return NULL;
}

static struct slot *slot_defined_by(const struct alteration *alteration, const struct column_definition *definition)
{
	for (size_t i = 0; i < alteration->slot_count; i++) {
		if (alteration->slots[i].definition == definition)
			return &alteration->slots[i];
	}
	return NULL;
}

static struct slot take_out(struct alteration *alteration, struct slot *slot)
{
	struct slot taken = *slot;

	alteration->slot_count--;
	memmove(slot, slot + 1, (size_t)(alteration->slots + alteration->slot_count - slot) * sizeof(*slot));
	return taken;
}

static void put_in(struct alteration *alteration, size_t place, struct slot slot)
{
	struct slot *at = &alteration->slots[place];

	memmove(at + 1, at, (alteration->slot_count++ - place) * sizeof(*at));
	*at = slot;
}

static void keep_old_columns(struct alteration *alteration)
{
	const struct syntax *syntax = alteration->syntax;

	for (size_t i = 0; i < alteration->old->column_count; i++) {
		const struct schema_column *old = &alteration->old->columns[i];
		const struct clause *change = clause_about(syntax, CLAUSE_CHANGE_COLUMN, old->name);
		const struct clause *rename = clause_about(syntax, CLAUSE_RENAME_COLUMN, old->name);
		struct slot slot = { *old, old->name, change ? &change->column : NULL };

		if (old->internal || clause_about(syntax, CLAUSE_DROP_COLUMN, old->name))
			continue;
		if (change)
			slot.column.name = change->column.name;
		else if (rename)
			slot.column.name = rename->new_name;
		put_in(alteration, alteration->slot_count, slot);
	}
}

static void place(struct alteration *alteration, struct slot slot)
{
	const struct column_definition *definition = slot.definition;
	const struct slot *neighbour = slot_named(alteration, definition->after);

	if (definition->first)
		put_in(alteration, 0, slot);
	else if (neighbour)
		put_in(alteration, (size_t)(neighbour - alteration->slots) + 1, slot);
	else if (!definition->after)
		put_in(alteration, alteration->slot_count, slot);
	else
		edit_fail(alteration->edit, "there is no column \"%s\"", definition->after);
}

static uint32_t id_for(struct alteration *alteration, const char *name)
{
	const struct schema_column *known = alteration->namesake ? column_named(alteration->namesake, name) : NULL;

	return known ? known->id : ++alteration->table->last_column_id;
}

static void add_column(struct alteration *alteration, const struct column_definition *definition)
{
	struct schema_column column = { .id = id_for(alteration, definition->name), .name = definition->name };

	place(alteration, (struct slot){ column, NULL, definition });
}

static void move_column(struct alteration *alteration, const struct column_definition *definition)
{
	struct slot *slot = slot_defined_by(alteration, definition);
	struct slot *added = slot_named(alteration, definition->name);

	if (slot && (definition->first || definition->after)) {
		place(alteration, take_out(alteration, slot));
	} else if (!slot && added && !added->former_name) {
		/* MariaDB lets a clause change a column that an earlier one adds. */
		take_out(alteration, added);
		add_column(alteration, definition);
	} else if (!slot) {
		edit_fail(alteration->edit, "there is no column to change into \"%s\"", definition->name);
	}
}

static struct slot *slot_meant_by(const struct alteration *alteration, const char *name)
{
	for (size_t i = 0; i < alteration->slot_count; i++) {
		if (same_name(alteration->slots[i].former_name, name) && !alteration->slots[i].definition)
			return &alteration->slots[i];
	}
	return slot_named(alteration, name);
}

static void alter_attributes(struct alteration *alteration, const struct clause *clause)
{
	struct slot *slot = slot_meant_by(alteration, clause->name);

	if (!slot)
		edit_fail(alteration->edit, "there is no column \"%s\"", clause->name);
	else if (clause->kind == CLAUSE_SET_VISIBILITY)
		slot->column.invisible = clause->column.invisible;
	else if (!slot->column.generation)
		define_default(alteration->edit, &slot->column, &clause->column.preset);
}

/* MySQL keeps what looks like its generated primary key before a column that asks to be FIRST. */
static void keep_generated_key_first(struct alteration *alteration)
{
	const struct schema_table *old = alteration->old;
	struct slot *slot = slot_named(alteration, "my_row_id");

	if (edit_is_mariadb(alteration->edit) || !slot || !old->column_count ||
		(slot->definition && slot->definition->after))
		return;
	const struct schema_column *first = &old->columns[0];
	if (first->id == slot->column.id && first->invisible && first->auto_increment &&
		first->type.code == TYPE_BIGINT && first->type.is_unsigned && old->key.count == 1 &&
		old->key.items[0] == first->id)
		put_in(alteration, 0, take_out(alteration, slot));
}

static void add_period_column(struct alteration *alteration, const char *name, enum generation generation)
{
	const struct schema_column *old = column_named(alteration->old, name);
	struct schema_column column = {
		.id = old && old->internal ? old->id : id_for(alteration, name),
		.name = name,
		.type = { .code = TYPE_TIMESTAMP, .decimals = PERIOD_DECIMALS },
		.generation = generation,
		.internal = true,
	};

	put_in(alteration, alteration->slot_count, (struct slot){ .column = column });
}

/* A versioned table that names no columns for its period has two that only row events show, always the last. */
static void add_implicit_period(struct alteration *alteration)
{
	for (size_t i = 0; i < alteration->slot_count; i++) {
		if (alteration->slots[i].column.generation == GENERATED_ROW_END)
			return;
	}
	add_period_column(alteration, "row_start", GENERATED_ROW_START);
	add_period_column(alteration, "row_end", GENERATED_ROW_END);
}

static void arrange(struct alteration *alteration)
{
	size_t room = alteration->old->column_count + PERIOD_COLUMNS;

	for (const struct clause *clause = alteration->syntax->clauses; clause; clause = clause->next)
		room++;
	alteration->slots = INSTAR_NEW(alteration->edit->arena, struct slot, room);
	keep_old_columns(alteration);
	for (const struct clause *clause = alteration->syntax->clauses; clause; clause = clause->next) {
		bool needs_old = clause->kind == CLAUSE_DROP_COLUMN || clause->kind == CLAUSE_RENAME_COLUMN;

		if (clause->kind == CLAUSE_ADD_COLUMN)
			add_column(alteration, &clause->column);
		else if (clause->kind == CLAUSE_CHANGE_COLUMN)
			move_column(alteration, &clause->column);
		else if (needs_old && !column_named(alteration->old, clause->name))
			edit_fail(alteration->edit, "there is no column \"%s\"", clause->name);
	}
	keep_generated_key_first(alteration);
}

static void finish(struct alteration *alteration)
{
	struct instar_arena *arena = alteration->edit->arena;
	struct schema_table *table = alteration->table;

	table->columns = INSTAR_NEW(arena, struct schema_column, alteration->slot_count);
	table->column_count = 0;
	for (size_t i = 0; i < alteration->slot_count; i++) {
		const struct schema_column *column = &alteration->slots[i].column;

		if (column_named(table, column->name))
			edit_fail(alteration->edit, "there is a column \"%s\" already", column->name);
		table->columns[table->column_count++] = *column;
	}
	for (size_t i = 0; i < alteration->slot_count; i++) {
		const struct column_definition *definition = alteration->slots[i].definition;

		if (definition)
			table->columns[i].inputs = columns_among(arena, table, &definition->formula.names);
	}
}

void alter_columns(struct alteration *alteration)
{
	arrange(alteration);
	if (alteration->slot_count > MOST_COLUMNS) {
		edit_fail(alteration->edit, "the table has more columns than the limit of %d", MOST_COLUMNS);
		return;
	}
	for (size_t i = 0; i < alteration->slot_count; i++)
		define_column(alteration, &alteration->slots[i]);
	for (const struct clause *clause = alteration->syntax->clauses; clause; clause = clause->next) {
		if (clause->kind == CLAUSE_SET_DEFAULT || clause->kind == CLAUSE_SET_VISIBILITY)
			alter_attributes(alteration, clause);
	}
	imply_timestamp_defaults(alteration);
	if (alteration->table->versioned)
		add_implicit_period(alteration);
	finish(alteration);
}
