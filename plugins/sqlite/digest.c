/* digest.c - a hash of a row's values, as a function of SQL
 *
 * A value of the stage has not met its column's affinity yet. So the first argument has a letter for each of the
 * others, which says whether that is hashed as text or as a number. */
#include "digest.h"

#include <xxhash.h>

#define DIGEST_FUNCTION "_instar_digest"

enum {
	AS_TEXT = 't',
	AS_NUMBER = 'n',
	AS_IT_IS = 'b',
	MOST_OPERANDS = 100, /* a function takes at most 127 arguments */
};

static uint64_t hash_integer(int64_t number, uint64_t seed)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), seed + SQLITE_INTEGER);
}

/* A column stores a whole number as either, whichever it was given. */
static uint64_t hash_float(double number, uint64_t seed)
{
	if (number > -0x1p63 && number < 0x1p63 && number == (double)(int64_t)number)
		return hash_integer((int64_t)number, seed);
	return XXH3_64bits_withSeed(&number, sizeof(number), seed + SQLITE_FLOAT);
}

static uint64_t hash_value(sqlite3_value *value, int manner, uint64_t seed)
{
	int type = manner == AS_NUMBER ? sqlite3_value_numeric_type(value) : sqlite3_value_type(value);

	if (manner == AS_TEXT && (type == SQLITE_INTEGER || type == SQLITE_FLOAT))
		type = SQLITE_TEXT;
	if (type == SQLITE_INTEGER)
		return hash_integer(sqlite3_value_int64(value), seed);
	if (type == SQLITE_FLOAT)
		return hash_float(sqlite3_value_double(value), seed);
	const void *bytes = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
	return XXH3_64bits_withSeed(bytes, (size_t)sqlite3_value_bytes(value), seed + (uint64_t)type);
}

static void digest(sqlite3_context *context, int count, sqlite3_value **values)
{
	const unsigned char *manners = count ? sqlite3_value_text(values[0]) : NULL;
	int described = manners ? sqlite3_value_bytes(values[0]) : 0;
	uint64_t hash = 0;

	for (int i = 1; i < count; i++)
		hash = hash_value(values[i], i <= described ? manners[i - 1] : AS_IT_IS, hash);
	sqlite3_result_int64(context, (sqlite3_int64)(hash >> 1));
}

int sqlite_digest_register(sqlite3 *db)
{
	return sqlite3_create_function(
		db, DIGEST_FUNCTION, -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, digest, NULL, NULL);
}

static char manner_of(const struct instar_target_column *column)
{
	enum instar_kind kind = sqlite_type_of(column->type).kind;

	if (kind == INSTAR_BYTES)
		return AS_IT_IS;
	return kind == INSTAR_TEXT ? AS_TEXT : AS_NUMBER;
}

static void phrase_group(struct instar_buffer *sql, const struct instar_operand *operands, size_t count)
{
	instar_buffer_put(sql, ", " DIGEST_FUNCTION "('");
	for (size_t i = 0; i < count; i++)
		instar_buffer_char(sql, manner_of(operands[i].column));
	instar_buffer_char(sql, '\'');
	for (size_t i = 0; i < count; i++)
		instar_buffer_printf(sql, ", %s", operands[i].expression);
	instar_buffer_char(sql, ')');
}

void sqlite_digest_phrase(struct instar_buffer *sql, const struct instar_operand *operands, size_t count)
{
	instar_buffer_put(sql, DIGEST_FUNCTION "(''");
	for (size_t first = 0; first < count; first += MOST_OPERANDS)
		phrase_group(sql, operands + first, count - first < MOST_OPERANDS ? count - first : MOST_OPERANDS);
	instar_buffer_char(sql, ')');
}
