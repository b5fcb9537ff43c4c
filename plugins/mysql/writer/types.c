/* types.c - the column type for a source's type: its own between like engines, as far as the server has it */
#include "writer/writer.h"

#include <string.h>

enum {
	MOST_DIGITS = 65,
	MOST_DECIMALS_OF_MYSQL = 30,
	MOST_FRACTION_DIGITS = 6,
	/* Longer ones would soon fill the 65,535 bytes of a row. */
	LONGEST_VARCHAR = 255,
	WIDEST_CHARACTER = 4,
	MONEY_DIGITS = 19,
	UUID_LENGTH = 36,
	TIMETZ_LENGTH = 24,
	MARIADB_WITH_UUID = 100700,
	MARIADB_WITH_INET4 = 101000,
	MARIADB_WITH_VECTOR = 110700,
	MYSQL_WITH_VECTOR = 90000,
};

static const struct flavor typical = { .mariadb = true, .version = 101100 };

bool target_collation_is_exact(const char *collation)
{
	return strstr(collation, "_nopad_bin") || strstr(collation, "_0900_bin");
}

/* Under it, two texts are equal only if they are the same. */
static struct column_type exact(const struct flavor *flavor, struct column_type type)
{
	type.charset = "utf8mb4";
	type.collation = flavor->mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
	return type;
}

/* A length of 0 is no limit. */
static struct column_type text_for(const struct flavor *flavor, int64_t length)
{
	struct column_type type = { .code = TYPE_TEXT };

	if (length > 0 && length <= LONGEST_VARCHAR)
		return exact(flavor, (struct column_type){ .code = TYPE_VARCHAR, .length = (uint32_t)length });
	while (type.code < TYPE_LONGTEXT && (length <= 0 || length * WIDEST_CHARACTER > column_type_capacity(&type)))
		type.code++;
	return exact(flavor, type);
}

static struct column_type bytes_for(int64_t length)
{
	struct column_type type = { .code = TYPE_BLOB };

	if (length > 0 && length <= LONGEST_VARCHAR)
		return (struct column_type){ .code = TYPE_VARBINARY, .length = (uint32_t)length };
	while (type.code < TYPE_LONGBLOB && (length <= 0 || length > column_type_capacity(&type)))
		type.code++;
	return type;
}

static struct column_type decimal_for(const struct flavor *flavor, int32_t size, int32_t scale)
{
	int32_t decimals = scale > 0 ? scale : 0;
	int32_t digits = (size > scale ? size - scale : 0) + decimals;

	if (!size || digits > MOST_DIGITS || decimals > MOST_DECIMALS_OF_MYSQL)
		return text_for(flavor, 0);
	return (struct column_type){ .code = TYPE_DECIMAL, .length = (uint32_t)digits, .decimals = (uint32_t)decimals };
}

static struct column_type integer_for(
	struct instar_arena *arena, const struct flavor *flavor, const struct instar_type *type)
{
	for (enum type_code code = TYPE_TINYINT; type->size && code <= TYPE_BIGINT; code++) {
		struct column_type candidate = { .code = code, .is_unsigned = type->is_unsigned };

		if (column_type_to_model(arena, &candidate).size >= type->size)
			return candidate;
	}
	return text_for(flavor, 0);
}

static struct column_type moment_for(const struct flavor *flavor, enum type_code code, int32_t scale)
{
	if (scale > MOST_FRACTION_DIGITS)
		return text_for(flavor, LONGEST_VARCHAR);
	return (struct column_type){ .code = code, .decimals = (uint32_t)scale };
}

/* JSON is text too: MySQL's own type would round its numbers. */
static struct column_type by_kind(
	struct instar_arena *arena, const struct flavor *flavor, const struct instar_type *type)
{
	switch (type->kind) {
	case INSTAR_BOOL:
		return (struct column_type){ .code = TYPE_TINYINT, .length = 1 };
	case INSTAR_INT:
		return integer_for(arena, flavor, type);
	case INSTAR_DECIMAL:
		return decimal_for(flavor, type->size, type->scale);
	case INSTAR_MONEY:
		return decimal_for(flavor, MONEY_DIGITS, 2);
	case INSTAR_FLOAT:
		return (struct column_type){ .code = type->size == 32 ? TYPE_FLOAT : TYPE_DOUBLE };
	case INSTAR_BYTES:
		return bytes_for(type->size);
	case INSTAR_DATE:
		return (struct column_type){ .code = TYPE_DATE };
	case INSTAR_TIME:
		return moment_for(flavor, TYPE_TIME, type->scale);
	case INSTAR_TIMESTAMP:
	case INSTAR_TIMESTAMPTZ:
		return moment_for(flavor, TYPE_DATETIME, type->scale);
	case INSTAR_TIMETZ:
		return text_for(flavor, type->scale > MOST_FRACTION_DIGITS ? LONGEST_VARCHAR : TIMETZ_LENGTH);
	case INSTAR_UUID:
		return text_for(flavor, UUID_LENGTH);
	case INSTAR_TEXT:
	case INSTAR_BITS:
		return text_for(flavor, type->size);
	default:
		return text_for(flavor, 0);
	}
}

static bool has_type(const struct flavor *flavor, const struct column_type *type)
{
	switch (type->code) {
	case TYPE_DECIMAL:
		return flavor->mariadb || type->decimals <= MOST_DECIMALS_OF_MYSQL;
	case TYPE_JSON:
		return !flavor->mariadb;
	case TYPE_UUID:
		return flavor->mariadb && flavor->version >= MARIADB_WITH_UUID;
	case TYPE_INET4:
		return flavor->mariadb && flavor->version >= MARIADB_WITH_INET4;
	case TYPE_INET6:
		return flavor->mariadb;
	case TYPE_VECTOR:
		return flavor->version >= (flavor->mariadb ? MARIADB_WITH_VECTOR : MYSQL_WITH_VECTOR);
	default:
		return true;
	}
}

static const char *without_alias(struct instar_arena *arena, const char *name)
{
	bool is_alias = name && strncmp(name, "utf8", 4) == 0 && (!name[4] || name[4] == '_');

	return is_alias ? instar_arena_printf(arena, "utf8mb3%s", name + 4) : name;
}

/* A collation that is merely similar could take two of the source's keys for one. */
static struct column_type with_exact_collation(const struct flavor *flavor, struct column_type type)
{
	bool may_grow = !instar_same(type.charset, "utf8mb4");

	if (may_grow && column_type_is_large(&type) && type.code < TYPE_LONGTEXT)
		type.code++;
	/* The padding of a CHAR would count. */
	if (type.code == TYPE_CHAR)
		type.code = TYPE_VARCHAR;
	return exact(flavor, type);
}

/* Of an integer; 0 for any other type. */
static uint32_t usual_width(const struct column_type *type)
{
	static const uint32_t widths[][2] = { { 4, 3 }, { 6, 5 }, { 9, 8 }, { 11, 10 }, { 20, 20 } };

	return type->code < INSTAR_COUNT(widths) ? widths[type->code][type->is_unsigned] : 0;
}

struct instar_type target_type_settled(struct instar_arena *arena, const struct flavor *flavor, struct column_type type)
{
	bool is_flag = type.code == TYPE_TINYINT && type.length == 1 && !type.is_unsigned;

	/* MySQL forgets a display width that shows nothing. */
	if (column_type_is_integer(&type) && !flavor->mariadb && !type.zerofill && !is_flag)
		type.length = 0;
	if (!type.zerofill && type.length == usual_width(&type))
		type.length = 0;
	if (type.code == TYPE_YEAR && (type.length == 4 || !flavor->mariadb))
		type.length = 0;
	if (instar_same(type.shape, "geomcollection"))
		type.shape = "geometrycollection";
	type.compressed &= flavor->mariadb;
	type.charset = without_alias(arena, type.charset);
	type.collation = without_alias(arena, type.collation);
	return column_type_to_model(arena, &type);
}

const char *target_type_for(const struct instar_target *target, struct instar_arena *arena, const char *engine,
	const struct instar_type *type)
{
	const struct instar_sql_connection *connection = target ? instar_sql_connection_of(target) : NULL;
	const struct flavor *flavor = connection ? &connection->server.flavor : &typical;
	struct column_type own;

	if (!instar_same(engine, LIKE_ENGINE) || !column_type_parse(arena, type->native, &own) ||
		!has_type(flavor, &own))
		own = by_kind(arena, flavor, type);
	else if (connection && own.collation &&
		!instar_names_contain(&connection->collations, without_alias(arena, own.collation)))
		own = with_exact_collation(flavor, own);
	return target_type_settled(arena, flavor, own).native;
}

struct column_type target_type_of(struct instar_arena *arena, const struct instar_target_column *column)
{
	struct column_type type;

	return column_type_parse(arena, column->type, &type) ? type : (struct column_type){ .code = TYPE_LONGTEXT };
}
