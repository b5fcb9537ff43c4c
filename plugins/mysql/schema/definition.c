/* definition.c - a column's type, nullability and default, with all that its definition leaves unsaid */
#include "schema/private.h"

#include <stdlib.h>
#include <string.h>

static bool is_moment(const struct column_type *type)
{
	return type->code == TYPE_DATETIME || type->code == TYPE_TIMESTAMP;
}

/* Whether the column would get the statement's time, to its own last digit. */
static bool is_plain_now(const struct edit *edit, const struct column_type *type, const struct expression *now)
{
	if (!is_moment(type))
		return false;
	if (!now->text && edit_is_mariadb(edit))
		return true;
	return (now->text ? strtoul(now->text, NULL, 10) : 0) == type->decimals;
}

static bool holds_uuid(const struct column_type *type)
{
	return type->code == TYPE_UUID ||
		(column_type_is_text(type) &&
			column_type_capacity(type) >= strlen("00000000-0000-0000-0000-000000000000"));
}

static bool means_no_default(
	const struct edit *edit, const struct column_type *type, const struct expression *expression)
{
	if (expression->kind != EXPRESSION_STRING || expression->length)
		return expression->kind == EXPRESSION_NONE || expression->kind == EXPRESSION_NULL;
	if (edit_is_mariadb(edit))
		return edit->context->sql_mode & SQL_MODE_EMPTY_STRING_IS_NULL;
	/* A lenient MySQL takes DEFAULT '' for a TEXT or BLOB, and ignores it. */
	return column_type_is_large(type) && !expression->parenthesized;
}

void define_default(const struct edit *edit, struct schema_column *column, const struct expression *expression)
{
	const struct column_type *type = &column->type;
	bool is_null = means_no_default(edit, type, expression);
	const char *value = is_null ? NULL : literal_value(edit, type, expression);

	column->preset = (struct instar_default){ 0 };
	if (value)
		column->preset = (struct instar_default){ INSTAR_DEFAULT_VALUE, value };
	else if (expression->kind == EXPRESSION_NOW && is_plain_now(edit, type, expression))
		column->preset.kind = INSTAR_DEFAULT_NOW;
	else if (expression->kind == EXPRESSION_UUID && holds_uuid(type))
		column->preset.kind = INSTAR_DEFAULT_UUID;
	column->computed_default = !is_null && !column->preset.kind;
}

static bool is_nullable(const struct edit *edit, const struct column_definition *definition)
{
	if (definition->generation == GENERATED_ROW_START || definition->generation == GENERATED_ROW_END)
		return false;
	if (definition->auto_increment && edit_is_mariadb(edit))
		return false;
	if (definition->nullability != NULLABILITY_UNSAID)
		return definition->nullability == NULLABILITY_NULL;
	/* SHOW CREATE TABLE says NOT NULL wherever it holds. */
	if (definition->auto_increment)
		return edit->adopting;
	return definition->type.code != TYPE_TIMESTAMP || edit->context->explicit_defaults_for_timestamp ||
		(definition->generation && edit_is_mariadb(edit));
}

/* CONVERT TO does not convert labels: it reads their bytes in the new character set. */
static bool spoils_labels(const struct column_type *type, const char *charset)
{
	if (instar_same(type->charset, charset) || (charset_is_utf8(type->charset) && instar_same(charset, "utf8mb4")))
		return false;
	for (size_t i = 0; i < type->labels.count; i++) {
		const char *label = type->labels.items[i];

		if (charset_is_wide(type->charset) || charset_is_wide(charset) || !is_ascii(label, strlen(label)))
			return true;
	}
	return false;
}

static void convert_column(
	struct alteration *alteration, struct schema_column *column, const struct collation *conversion)
{
	if (!column->type.charset || instar_same(column->type.charset, "binary"))
		return;
	alteration->table->lost |= spoils_labels(&column->type, conversion->charset->name);
	convert_type(alteration->edit, &column->type, conversion);
	if (!column_type_has_charset(&column->type) && column->preset.kind) {
		column->preset = (struct instar_default){ 0 };
		column->computed_default = true;
	}
}

void define_column(struct alteration *alteration, struct slot *slot)
{
	struct edit *edit = alteration->edit;
	const struct column_definition *definition = slot->definition;
	const struct encoding *converts = &alteration->syntax->options.conversion;
	const char *inherited = alteration->table->collation;
	const struct collation *conversion =
		converts->charset ? resolve_encoding(edit, converts, inherited, inherited) : NULL;
	struct schema_column *column = &slot->column;

	if (!definition) {
		if (conversion)
			convert_column(alteration, column, conversion);
		return;
	}
	*column = (struct schema_column){
		.id = column->id,
		.name = definition->name,
		.type = resolve_type(edit, definition, inherited, conversion),
		.nullable = is_nullable(edit, definition),
		.generation = definition->generation,
		.auto_increment = definition->auto_increment,
		.invisible = definition->invisible,
		.updates_to_now = definition->updates_to_now,
		.formula = definition->formula.text,
	};
	define_default(edit, column, &definition->preset);
	/* MySQL sizes a TEXT that it both changes and converts by what the column was before. */
	if (conversion && slot->former_name && column_type_is_large(&definition->type) && !edit_is_mariadb(edit))
		alteration->table->lost = true;
}

static void imply_timestamp_default(const struct edit *edit, struct slot *slot, bool is_first)
{
	struct schema_column *column = &slot->column;
	bool is_promoted = is_first && !column->updates_to_now;

	if (column->nullable || column->generation || column->preset.kind || column->computed_default)
		return;
	if (!slot->definition) {
		/* MariaDB does it to an old column too, with some of its algorithms. */
		column->computed_default = is_promoted && edit_is_mariadb(edit);
	} else if (is_promoted) {
		column->preset.kind = INSTAR_DEFAULT_NOW;
		column->updates_to_now = true;
	} else {
		column->preset = (struct instar_default){ INSTAR_DEFAULT_VALUE, implicit_value(edit, &column->type) };
	}
}

/* Without explicit_defaults_for_timestamp, the first TIMESTAMP keeps the time of the last change, and others that
 * are NOT NULL start at zero. */
void imply_timestamp_defaults(struct alteration *alteration)
{
	bool is_first = true;

	if (alteration->edit->context->explicit_defaults_for_timestamp)
		return;
	for (struct slot *slot = alteration->slots; slot < alteration->slots + alteration->slot_count; slot++) {
		if (slot->column.type.code != TYPE_TIMESTAMP)
			continue;
		imply_timestamp_default(alteration->edit, slot, is_first);
		is_first = false;
	}
}
