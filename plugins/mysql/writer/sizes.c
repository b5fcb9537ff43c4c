/* sizes.c - keep rows and index entries within the limits of the server and of InnoDB */
#include "writer/writer.h"

#include <string.h>

enum {
	/* Both leave room below the limits, 65,535 and 8,126, for columns that come later. */
	MOST_ROW_BYTES = 58000,
	MOST_PAGE_BYTES = 7400,
	FULL_ROW_BYTES = 65400, /* the rest is for the bits that mark NULL */
	LONGEST_ALWAYS_IN_PAGE = 255,
	PAGE_BYTES_OF_LONG_VALUE = 42,
	ROW_BYTES_OF_LARGE_VALUE = 12,
	LENGTH_BYTES = 2,
	MOST_KEY_BYTES = 3072,
	MOST_KEY_PARTS = 16,
};

static bool is_string(const struct column_type *type)
{
	return column_type_is_text(type) || column_type_is_bytes(type);
}

static uint32_t character_width(const struct column_type *type)
{
	static const struct {
		const char *charset;
		uint32_t width;
	} wide[] = { { "utf8mb4", 4 }, { "utf16", 4 }, { "utf16le", 4 }, { "utf32", 4 }, { "gb18030", 4 },
		{ "utf8mb3", 3 }, { "ujis", 3 }, { "eucjpms", 3 }, { "ucs2", 2 }, { "big5", 2 }, { "sjis", 2 },
		{ "cp932", 2 }, { "euckr", 2 }, { "gb2312", 2 }, { "gbk", 2 } };

	for (size_t i = 0; i < INSTAR_COUNT(wide); i++) {
		if (instar_same(type->charset, wide[i].charset))
			return wide[i].width;
	}
	return 1;
}

/* No fewer than its longest value takes. */
static uint64_t bytes_of(const struct column_type *type)
{
	if (column_type_is_large(type))
		return column_type_capacity(type);
	if (is_string(type))
		return (uint64_t)type->length * character_width(type);
	switch (type->code) {
	case TYPE_DECIMAL:
		return type->length / 2 + 2;
	case TYPE_UUID:
	case TYPE_INET6:
		return 16;
	case TYPE_TINYINT:
	case TYPE_YEAR:
		return 1;
	case TYPE_SMALLINT:
	case TYPE_ENUM:
		return 2;
	case TYPE_MEDIUMINT:
	case TYPE_DATE:
		return 3;
	case TYPE_INT:
	case TYPE_FLOAT:
	case TYPE_INET4:
		return 4;
	default:
		return 8;
	}
}

static uint64_t row_bytes(const struct column_type *type)
{
	return column_type_is_large(type) ? ROW_BYTES_OF_LARGE_VALUE : bytes_of(type) + LENGTH_BYTES;
}

static uint64_t page_bytes(const struct column_type *type)
{
	return bytes_of(type) > LONGEST_ALWAYS_IN_PAGE ? PAGE_BYTES_OF_LONG_VALUE : bytes_of(type) + 1;
}

/* The column that would save most by lying outside the row, the last of equals; or `column_count`. */
static size_t largest_movable(const struct instar_target_table *from, const struct instar_target_table *table,
	const struct column_type *types, uint64_t (*measure)(const struct column_type *))
{
	uint64_t largest = measure(&(struct column_type){ .code = TYPE_TEXT }) + 1;
	size_t found = table->column_count;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct instar_target_column *old = instar_target_slot(from, table->columns[i].slot);

		if ((types[i].code != TYPE_VARCHAR && types[i].code != TYPE_VARBINARY) ||
			measure(&types[i]) < largest || (old && instar_same(old->type, table->columns[i].type)))
			continue;
		largest = measure(&types[i]);
		found = i;
	}
	return found;
}

static void shrink_row(struct instar_arena *arena, const struct instar_target_table *from,
	struct instar_target_table *table, struct column_type *types, uint64_t (*measure)(const struct column_type *),
	uint64_t limit)
{
	uint64_t total = 0;

	for (size_t i = 0; i < table->column_count; i++)
		total += measure(&types[i]);
	while (total > limit) {
		size_t i = largest_movable(from, table, types, measure);

		if (i == table->column_count)
			return;
		total -= measure(&types[i]);
		types[i].code = types[i].code == TYPE_VARCHAR ? TYPE_TEXT : TYPE_BLOB;
		types[i].length = 0;
		total += measure(&types[i]);
		table->columns[i].type = column_type_to_model(arena, &types[i]).native;
	}
}

static void shrink(
	struct instar_arena *arena, const struct instar_target_table *from, struct instar_target_table *table)
{
	struct column_type *types = INSTAR_NEW(arena, struct column_type, table->column_count);

	for (size_t i = 0; i < table->column_count; i++)
		types[i] = target_type_of(arena, &table->columns[i]);
	shrink_row(arena, from, table, types, row_bytes, MOST_ROW_BYTES);
	shrink_row(arena, from, table, types, page_bytes, MOST_PAGE_BYTES);
}

const struct instar_target_column *sizes_fit_stage(struct instar_arena *arena, const struct instar_stage *stage)
{
	struct instar_target_table table = {
		.columns = INSTAR_NEW(arena, struct instar_target_column, stage->column_count),
		.column_count = stage->column_count,
	};

	for (size_t i = 0; i < stage->column_count; i++)
		table.columns[i].type = stage->columns[i]->type;
	shrink(arena, &(struct instar_target_table){ 0 }, &table);
	return table.columns;
}

struct instar_target_table sizes_fit_discarded(struct instar_arena *arena, const struct instar_target_table *table)
{
	struct column_type *types = INSTAR_NEW(arena, struct column_type, table->column_count);
	struct instar_target_table fitted = *table;
	struct instar_target_table staying = {
		.columns = INSTAR_NEW(arena, struct instar_target_column, table->column_count),
	};

	fitted.columns = INSTAR_NEW(arena, struct instar_target_column, table->column_count);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct instar_target_column *column = &table->columns[i];

		fitted.columns[i] = *column;
		types[i] = target_type_of(arena, column);
		if (strncmp(column->name, INSTAR_DISCARDED_PREFIX, strlen(INSTAR_DISCARDED_PREFIX)) != 0)
			staying.columns[staying.column_count++] = *column;
	}
	shrink_row(arena, &staying, &fitted, types, row_bytes, FULL_ROW_BYTES);
	return fitted;
}

void sizes_fit_row(struct instar_arena *arena, const char *engine, const struct instar_target_table *from,
	struct instar_target_table *table)
{
	if (!instar_same(engine, LIKE_ENGINE))
		shrink(arena, from, table);
}

/* What the parts take if no string gets more than `share`. */
static uint64_t key_bytes(const struct column_type *types, size_t count, uint64_t share)
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += is_string(&types[i]) && bytes_of(&types[i]) > share ? share : bytes_of(&types[i]);
	return total;
}

const uint32_t *sizes_of_prefixes(
	struct instar_arena *arena, const struct instar_target_table *table, const struct instar_ids *slots)
{
	struct column_type *types = INSTAR_NEW(arena, struct column_type, slots->count);
	uint32_t *prefixes = INSTAR_NEW(arena, uint32_t, slots->count);
	uint64_t share = MOST_KEY_BYTES;

	if (!slots->count || slots->count > MOST_KEY_PARTS)
		return NULL;
	for (size_t i = 0; i < slots->count; i++) {
		types[i] = target_type_of(arena, instar_target_slot(table, slots->items[i]));
		if (types[i].code == TYPE_JSON || types[i].code == TYPE_GEOMETRY || types[i].code == TYPE_VECTOR)
			return NULL;
	}
	while (key_bytes(types, slots->count, share) > MOST_KEY_BYTES)
		share--;
	for (size_t i = 0; i < slots->count; i++) {
		uint64_t bytes = bytes_of(&types[i]);

		if (is_string(&types[i]) && (bytes > share || column_type_is_large(&types[i])))
			prefixes[i] = (uint32_t)((bytes > share ? share : bytes) / character_width(&types[i]));
	}
	return prefixes;
}
