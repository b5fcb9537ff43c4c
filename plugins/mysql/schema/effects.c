/* effects.c - what a statement did to the values of existing rows, which no row event tells */
#include "schema/private.h"

#include <string.h>

struct comparison {
	const struct edit *edit;
	bool strict; /* the statement would have failed rather than clamp a number or replace a NULL */
};

static bool is_strict(const struct edit *edit, const struct syntax *syntax, const struct schema_table *table)
{
	uint64_t modes = SQL_MODE_STRICT_ALL_TABLES;

	if (table_is_innodb(table))
		modes |= SQL_MODE_STRICT_TRANS_TABLES;
	return (edit->context->sql_mode & modes) && !syntax->ignore;
}

static bool charset_keeps(const struct column_type *from, const struct column_type *to)
{
	return instar_same(from->charset, to->charset) ||
		(instar_same(to->charset, "utf8mb4") && !instar_same(from->charset, "binary"));
}

static bool keeps_labels(const struct column_type *from, const struct column_type *to)
{
	size_t next = 0;

	for (size_t i = 0; i < from->labels.count; i++) {
		/* A SET is spelled in the order of its labels. An ENUM's mostly keep theirs, and may be thousands. */
		size_t tries = to->labels.count - (from->code == TYPE_SET ? next : 0);

		for (; tries && !instar_same(to->labels.items[next], from->labels.items[i]); tries--)
			next = (next + 1) % to->labels.count;
		if (!tries)
			return false;
	}
	return charset_keeps(from, to);
}

static bool keeps_text(const struct edit *edit, const struct column_type *from, const struct column_type *to)
{
	uint64_t needed = column_type_capacity(from);
	bool is_subset = instar_same(from->charset, "utf8mb3") || instar_same(from->charset, "ascii");
	bool keeps_bytes = column_type_is_large(from) && (is_subset || instar_same(from->charset, to->charset));

	/* CHAR drops the spaces that end a value, and one mode brings them back. */
	if (to->code == TYPE_CHAR && from->code != TYPE_CHAR)
		return false;
	if (from->code == TYPE_CHAR && to->code != TYPE_CHAR &&
		(edit->context->sql_mode & SQL_MODE_PAD_CHAR_TO_FULL_LENGTH))
		return false;
	if (from->labels.count)
		needed = (uint64_t)column_type_to_model(edit->arena, from).size;
	if (column_type_is_large(to) && !keeps_bytes)
		needed *= character_size(edit, to);
	return charset_keeps(from, to) && (to->code == TYPE_LONGTEXT || needed <= column_type_capacity(to));
}

static bool keeps_number(
	const struct comparison *comparison, const struct column_type *from, const struct column_type *to)
{
	struct instar_type old = column_type_to_model(comparison->edit->arena, from);
	struct instar_type new = column_type_to_model(comparison->edit->arena, to);

	if (column_type_is_integer(from) && column_type_is_integer(to) && comparison->strict)
		return true;
	return from->decimals == to->decimals && (from->is_unsigned || !to->is_unsigned) &&
		instar_type_compare(&old, &new) <= INSTAR_WIDER_TYPE;
}

static bool is_exact_number(const struct column_type *type)
{
	return column_type_is_integer(type) || type->code == TYPE_DECIMAL;
}

/* Whether every value has the same spelling under the new type. */
static bool keeps_values(
	const struct comparison *comparison, const struct column_type *from, const struct column_type *to)
{
	if (is_exact_number(from) && is_exact_number(to))
		return keeps_number(comparison, from, to);
	if (column_type_has_charset(from) && column_type_is_text(to))
		return keeps_text(comparison->edit, from, to);
	if (column_type_is_bytes(from) && column_type_is_bytes(to) && from->code != TYPE_BINARY &&
		to->code != TYPE_BINARY)
		return column_type_capacity(from) <= column_type_capacity(to);
	if (from->code != to->code || (to->is_unsigned && !from->is_unsigned))
		return false;
	switch (from->code) {
	case TYPE_ENUM:
	case TYPE_SET:
		return keeps_labels(from, to);
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		return !to->length || (from->length && to->length >= from->length && to->decimals == from->decimals);
	default:
		return to->length == from->length && to->decimals >= from->decimals;
	}
}

static bool keeps_column(
	const struct comparison *comparison, const struct schema_column *old, const struct schema_column *new)
{
	/* Even a strict server puts the time or a number where these were NULL. */
	bool replaces_nulls = !comparison->strict || new->type.code == TYPE_TIMESTAMP || new->auto_increment;

	if (old->nullable && !new->nullable && replaces_nulls)
		return false;
	if (new->auto_increment && !old->auto_increment)
		return false;
	if (new->generation != old->generation && (new->generation || old->generation != GENERATED_STORED))
		return false;
	if (new->generation &&
		(!instar_same(old->formula, new->formula) || !instar_ids_equal(&old->inputs, &new->inputs)))
		return false;
	return keeps_values(comparison, &old->type, &new->type);
}

static struct instar_column_effect effect_of_adding(const struct edit *edit, const struct schema_column *column)
{
	struct instar_column_effect effect = { column->id, INSTAR_REWRITTEN, NULL };

	if (edit->adopting || column->generation || column->auto_increment || column->computed_default)
		return effect;
	if (column->preset.kind == INSTAR_DEFAULT_VALUE)
		effect.fill = column->preset.value;
	else if (column->preset.kind == INSTAR_DEFAULT_NOW)
		effect.fill = current_time_value(edit, &column->type);
	else if (column->preset.kind == INSTAR_NO_DEFAULT && !column->nullable)
		effect.fill = implicit_value(edit, &column->type);
	if (effect.fill || (column->preset.kind == INSTAR_NO_DEFAULT && column->nullable))
		effect.staleness = INSTAR_FRESH;
	return effect;
}

/* A formula sees more of its inputs than their spelling: their collation, their padding, the numbers of their labels.
 */
static bool feeds_the_same(const struct edit *edit, const struct draft *draft, uint32_t id)
{
	const struct schema_column *old = column_numbered(draft->before, id);
	const struct schema_column *new = column_numbered(draft->table, id);

	if (!old || !new || instar_change_effect(&draft->change, id)->staleness != INSTAR_FRESH)
		return false;
	if (column_type_is_text(&old->type) && column_type_is_text(&new->type))
		return instar_same(old->type.collation, new->type.collation);
	if (column_type_is_integer(&old->type) && column_type_is_integer(&new->type) && !old->type.zerofill &&
		!new->type.zerofill)
		return old->type.is_unsigned == new->type.is_unsigned;
	return instar_same(column_type_to_model(edit->arena, &old->type).native,
		column_type_to_model(edit->arena, &new->type).native);
}

/* Returns whether it found any, since one generated column may feed another. */
static bool add_regenerated(const struct edit *edit, struct draft *draft)
{
	struct instar_table_change *change = &draft->change;
	size_t count = change->effect_count;

	for (size_t i = 0; i < draft->table->column_count; i++) {
		const struct schema_column *column = &draft->table->columns[i];

		for (size_t j = 0; j < column->inputs.count && !instar_change_effect(change, column->id)->staleness;
			j++) {
			if (!feeds_the_same(edit, draft, column->inputs.items[j]))
				change->effects[change->effect_count++] =
					(struct instar_column_effect){ column->id, INSTAR_REWRITTEN, NULL };
		}
	}
	return change->effect_count > count;
}

void find_effects(const struct edit *edit, const struct syntax *syntax, struct draft *draft)
{
	const struct schema_table *table = draft->table;
	const struct comparison comparison = { edit, is_strict(edit, syntax, table) };
	struct instar_table_change *change = &draft->change;

	change->effects = INSTAR_NEW(edit->arena, struct instar_column_effect, table->column_count);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct schema_column *column = &table->columns[i];
		const struct schema_column *old = column_numbered(draft->before, column->id);
		struct instar_column_effect effect = { .column_id = column->id };

		if (column->internal)
			continue;
		if (!old)
			effect = effect_of_adding(edit, column);
		else if (!keeps_column(&comparison, old, column))
			effect.staleness = INSTAR_REWRITTEN;
		if (effect.fill || effect.staleness != INSTAR_FRESH)
			change->effects[change->effect_count++] = effect;
	}
	while (add_regenerated(edit, draft))
		continue;
}
