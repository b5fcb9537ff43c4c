/* types.c - the type and collation that the server makes of what was written */
#include "schema/private.h"

#include <string.h>

enum {
	LONGEST_MYSQL_VARCHAR = 65535, /* in bytes */
	LONGEST_MARIADB_VARCHAR = 65532,
	YEAR_WIDTH = 4,
	FIRST_MARIADB_TO_RESET_COLLATION = 100900, /* at CHARACTER SET DEFAULT */
};

/* Display widths, signed and unsigned, where none is written. */
static const uint32_t integer_widths[][2] = {
	[TYPE_TINYINT] = { 4, 3 },
	[TYPE_SMALLINT] = { 6, 5 },
	[TYPE_MEDIUMINT] = { 9, 8 },
	[TYPE_INT] = { 11, 10 },
	[TYPE_BIGINT] = { 20, 20 },
};

static const struct collation *default_collation(const struct edit *edit, const struct charset *charset)
{
	if (edit->context->utf8mb4_collation && instar_same(charset->name, "utf8mb4"))
		return edit->context->utf8mb4_collation;
	return collation_named(edit->schema->options.charsets, charset->default_collation);
}

/* MariaDB has collations that serve several character sets, and whose short names leave the set out. */
static const struct collation *collation_within(
	const struct edit *edit, const struct charset *charset, const char *name)
{
	const struct charsets *charsets = edit->schema->options.charsets;
	const struct collation *collation = collation_named(charsets, name);

	if (collation || !charset)
		return collation;
	if (instar_same(name, "default"))
		return default_collation(edit, charset);
	return collation_named(charsets, instar_arena_printf(edit->arena, "%s_%s", charset->name, name));
}

static const struct collation *binary_collation(const struct edit *edit, const struct charset *charset)
{
	return collation_within(edit, charset, instar_same(charset->name, "binary") ? "binary" : "bin");
}

/* `inherited` is the collation that holds if nothing is written, and `outer` the one that CHARACTER SET DEFAULT
 * means. NULL after a failure, or if the one that is needed is NULL. */
const struct collation *resolve_encoding(
	struct edit *edit, const struct encoding *encoding, const char *inherited, const char *outer)
{
	const struct charsets *charsets = edit->schema->options.charsets;
	bool takes_outer = instar_same(encoding->charset, "default");
	const char *base = takes_outer ? outer : inherited;
	const struct collation *collation = base ? collation_named(charsets, base) : NULL;
	const struct charset *charset = collation ? collation->charset : NULL;

	if (encoding->charset && !takes_outer) {
		charset = charset_named(charsets, encoding->charset);
		if (!charset) {
			edit_fail(edit, "the server has no character set \"%s\"", encoding->charset);
			return NULL;
		}
		collation = default_collation(edit, charset);
	} else if (takes_outer && charset && edit_is_mariadb(edit) &&
		edit->context->server_version >= FIRST_MARIADB_TO_RESET_COLLATION) {
		collation = default_collation(edit, charset);
	}
	if (encoding->collation) {
		collation = collation_within(edit, charset, encoding->collation);
		if (!collation)
			edit_fail(edit, "the server has no collation \"%s\"", encoding->collation);
	} else if (encoding->binary && charset) {
		collation = binary_collation(edit, charset);
	}
	return collation;
}

uint32_t character_size(const struct edit *edit, const struct column_type *type)
{
	const struct charset *charset =
		type->charset ? charset_named(edit->schema->options.charsets, type->charset) : NULL;

	return charset ? charset->longest : 1;
}

/* The smallest TEXT or BLOB that holds so many bytes. */
static void make_large(struct column_type *type, uint64_t bytes)
{
	enum type_code largest = column_type_is_text(type) ? TYPE_LONGTEXT : TYPE_LONGBLOB;

	type->code = column_type_is_text(type) ? TYPE_TINYTEXT : TYPE_TINYBLOB;
	type->length = 0;
	while (type->code != largest && column_type_capacity(type) < bytes)
		type->code++;
}

/* Text in the character set "binary" is bytes. */
static void set_collation(struct column_type *type, const struct collation *collation)
{
	bool becomes_bytes = column_type_is_text(type) && instar_same(collation->name, "binary");

	type->charset = becomes_bytes ? NULL : collation->charset->name;
	type->collation = becomes_bytes ? NULL : collation->name;
	if (becomes_bytes)
		type->code += TYPE_BINARY - TYPE_CHAR;
}

static void fit_length(const struct edit *edit, struct column_type *type, uint64_t characters)
{
	uint64_t bytes = characters * character_size(edit, type);
	bool is_variable = type->code == TYPE_VARCHAR || type->code == TYPE_VARBINARY;
	uint64_t longest = edit_is_mariadb(edit) ? LONGEST_MARIADB_VARCHAR : LONGEST_MYSQL_VARCHAR;

	if (column_type_is_large(type) ? bytes > 0 : is_variable && bytes > longest)
		make_large(type, bytes);
}

/* CONVERT TO leaves room for as many characters as there was. */
void convert_type(const struct edit *edit, struct column_type *type, const struct collation *collation)
{
	uint64_t characters =
		column_type_capacity(type) / (column_type_is_large(type) ? character_size(edit, type) : 1);

	set_collation(type, collation);
	fit_length(edit, type, characters);
}

/* MariaDB shows every display width; MySQL only those that mean something. */
static void settle_width(const struct edit *edit, struct column_type *type)
{
	bool is_boolean = type->code == TYPE_TINYINT && type->length == 1 && !type->is_unsigned;

	if (type->code == TYPE_YEAR && !(type->length == 2 && edit_is_mariadb(edit)))
		type->length = edit_is_mariadb(edit) ? YEAR_WIDTH : 0;
	if (type->code == TYPE_YEAR)
		type->is_unsigned = type->zerofill = false;
	if (type->code >= INSTAR_COUNT(integer_widths))
		return;
	if (!edit_is_mariadb(edit) && !type->zerofill && !is_boolean)
		type->length = 0;
	else if (!type->length)
		type->length = integer_widths[type->code][type->is_unsigned];
}

static struct instar_names trimmed_labels(struct instar_arena *arena, const struct instar_names *labels)
{
	struct instar_names trimmed = { INSTAR_NEW(arena, const char *, labels->count), labels->count };

	for (size_t i = 0; i < labels->count; i++) {
		size_t length = strlen(labels->items[i]);

		while (length && labels->items[i][length - 1] == ' ')
			length--;
		trimmed.items[i] = instar_arena_bytes(arena, labels->items[i], length);
	}
	return trimmed;
}

struct column_type resolve_type(struct edit *edit, const struct column_definition *definition, const char *inherited,
	const struct collation *conversion)
{
	struct column_type type = definition->type;
	struct encoding encoding = definition->encoding;

	if (type.code == TYPE_JSON && edit_is_mariadb(edit)) {
		type.code = TYPE_LONGTEXT;
		encoding.collation = encoding.collation ? encoding.collation : "utf8mb4_bin";
	}
	settle_width(edit, &type);
	if (column_type_has_charset(&type)) {
		const struct collation *collation = resolve_encoding(edit, &encoding, inherited, inherited);

		if (collation && conversion && !instar_same(collation->name, "binary"))
			collation = encoding.binary ? binary_collation(edit, conversion->charset) : conversion;
		if (!collation)
			edit_fail(edit, "the collation of column \"%s\" is not known", definition->name);
		else
			set_collation(&type, collation);
	}
	if (!instar_same(type.charset, "binary"))
		type.labels = trimmed_labels(edit->arena, &type.labels);
	fit_length(edit, &type, type.length);
	return type;
}
