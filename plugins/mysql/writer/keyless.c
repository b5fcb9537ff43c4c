/* keyless.c - delete some of the equal rows of a table that has no key, and no row id either
 *
 * The server knows a row by the SHA-256 of its values' bytes, which no collation blurs, and works that out in the
 * same way for the stage. One pass deletes the rows of which every copy goes; each other row takes one with a LIMIT. */
#include "writer/writer.h"

#include "writer/digest.h"

#include <stdlib.h>
#include <string.h>

enum {
	LONGEST_SIEVE = 256 * 1024,
	DIGESTS_AT_ONCE = 4000,
};

struct removal {
	struct instar_sql_connection *connection;
	const struct instar_target_table *table;
	const struct instar_stage *stage;
	size_t count; /* of the stage's columns that are the table's */
	struct instar_arena arena;
	struct instar_buffer sql;
	const char *sieve;  /* a condition that an index serves, and that all the rows meet */
	const char *digest; /* of a row of the table */
	int64_t deleted;
};

static const char *take_text(struct removal *removal)
{
	const char *text = instar_arena_text(&removal->arena, instar_buffer_text(&removal->sql));

	instar_buffer_clear(&removal->sql);
	return text;
}

static void put_bytes(struct removal *removal, size_t index, bool of_stage)
{
	const struct instar_target_column *column = removal->stage->columns[index];
	const char *expression = of_stage ? instar_arena_printf(&removal->arena, "c%zu", index)
					  : server_name(&removal->arena, NULL, column->name);

	digest_put_bytes(&removal->sql, &(struct instar_operand){ .expression = expression, .column = column });
}

/* Late columns are left out. */
static const char *digest_of(struct removal *removal, bool of_stage)
{
	instar_buffer_put(&removal->sql, "SHA2(CONCAT_WS(',', ''");
	for (size_t i = 0; i < removal->count; i++) {
		if (removal->stage->columns[i]->late)
			continue;
		instar_buffer_put(&removal->sql, ", ");
		put_bytes(removal, i, of_stage);
	}
	instar_buffer_put(&removal->sql, "), 256)");
	return take_text(removal);
}

static bool put_sieve(struct removal *removal, size_t index)
{
	const struct instar_stage *stage = removal->stage;
	const struct instar_target_column *column = stage->columns[index];
	struct column_type type = target_type_of(&removal->arena, column);
	bool has_null = false;

	/* These equal the literals that they were written by. */
	if (column->late ||
		!(column_type_is_integer(&type) || type.code == TYPE_VARCHAR || type.code == TYPE_UUID ||
			type.code == TYPE_BINARY || type.code == TYPE_VARBINARY || column_type_is_large(&type) ||
			(type.code == TYPE_CHAR && instar_same(column->type, column->source_type.native))))
		return false;
	instar_buffer_char(&removal->sql, '(');
	server_put_name(&removal->sql, NULL, column->name);
	for (size_t row = 0; row < stage->row_count && removal->sql.length < LONGEST_SIEVE; row++) {
		const struct instar_value *value = &stage->rows[row][stage->picks[index]];

		instar_buffer_put(&removal->sql, row ? ", " : " IN (");
		literal_put(&removal->sql, &type, &column->source_type, value);
		has_null |= value->state != INSTAR_PRESENT;
	}
	instar_buffer_put(&removal->sql, has_null ? ") OR " : ")");
	if (has_null)
		server_put_name(&removal->sql, NULL, column->name);
	instar_buffer_put(&removal->sql, has_null ? " IS NULL)" : ")");
	return removal->sql.length < LONGEST_SIEVE;
}

static const char *sieve_by(struct removal *removal, const struct instar_index *shape)
{
	for (size_t i = 0; shape->columns.count && i < removal->count; i++) {
		if (removal->stage->columns[i]->slot == shape->columns.items[0] && put_sieve(removal, i))
			return take_text(removal);
	}
	instar_buffer_clear(&removal->sql);
	return NULL;
}

/* By the first column of an index, a unique one if there is any. */
static const char *sieve_of(struct removal *removal)
{
	const char *best = NULL;

	for (size_t i = 0; i < removal->table->index_count; i++) {
		const struct instar_index *shape = &removal->table->indexes[i].shape;
		const char *sieve = !best || shape->unique ? sieve_by(removal, shape) : NULL;

		best = sieve ? sieve : best;
	}
	return best ? best : "1";
}

static void start(struct removal *removal, const char *verb)
{
	instar_buffer_printf(&removal->sql, "%s FROM ", verb);
	server_put_name(&removal->sql, removal->table->namespace, removal->table->name);
	instar_buffer_printf(&removal->sql, " WHERE %s AND %s", removal->sieve, removal->digest);
}

static void put_cell(struct removal *removal, const char *before, const char *cell)
{
	instar_buffer_put(&removal->sql, before);
	server_put_text(&removal->sql, cell, cell ? strlen(cell) : 0);
}

static uint64_t number_of(const char *cell)
{
	return cell ? strtoull(cell, NULL, 10) : 0;
}

static int run_delete(struct removal *removal, struct instar_error *err)
{
	int64_t deleted = bulk_run(removal->connection, instar_buffer_text(&removal->sql), NULL, err);

	instar_buffer_clear(&removal->sql);
	removal->deleted += deleted;
	return deleted < 0 ? -1 : 0;
}

/* Each wanted row is its digest, how many copies go, and the bytes of its late columns. */
static int delete_some(struct removal *removal, const struct server_rows *wanted, size_t row, struct instar_error *err)
{
	const struct instar_stage *stage = removal->stage;
	size_t cell = 2;

	start(removal, "DELETE");
	put_cell(removal, " = ", server_cell(wanted, row, 0));
	for (size_t i = 0; i < removal->count; i++) {
		if (!stage->columns[i]->late)
			continue;
		instar_buffer_put(&removal->sql, " AND ");
		put_bytes(removal, i, false);
		put_cell(removal, " IN ('-', ", server_cell(wanted, row, cell++));
		instar_buffer_char(&removal->sql, ')');
	}
	for (size_t i = 0, late = 0; i < removal->count; i++) {
		if (!stage->columns[i]->late)
			continue;
		instar_buffer_put(&removal->sql, late++ ? ", " : " ORDER BY ");
		server_put_name(&removal->sql, NULL, stage->columns[i]->name);
		instar_buffer_put(&removal->sql, " IS NULL");
	}
	instar_buffer_printf(&removal->sql, " LIMIT %ju", (uintmax_t)number_of(server_cell(wanted, row, 1)));
	return run_delete(removal, err);
}

/* Both lists are in the order of their digests, and `found` has none that is not wanted. */
static int delete_many(struct removal *removal, const struct server_rows *wanted, struct instar_error *err)
{
	struct server_rows found;
	bool *goes_whole = INSTAR_NEW(&removal->arena, bool, wanted->row_count);
	size_t whole = 0;

	start(removal,
		instar_arena_printf(&removal->arena, "SELECT CAST(%s AS BINARY(64)), COUNT(*)", removal->digest));
	for (size_t row = 0; row < wanted->row_count; row++)
		put_cell(removal, row ? ", " : " IN (", server_cell(wanted, row, 0));
	instar_buffer_put(&removal->sql, ") GROUP BY 1 ORDER BY 1 FOR UPDATE");
	if (server_query(&removal->connection->server, take_text(removal), &removal->arena, &found, err) < 0)
		return -1;
	for (size_t row = 0, next = 0; row < wanted->row_count; row++) {
		if (!instar_same(server_cell(&found, next, 0), server_cell(wanted, row, 0)))
			continue;
		goes_whole[row] = number_of(server_cell(&found, next++, 1)) <= number_of(server_cell(wanted, row, 1));
		if (!goes_whole[row] && delete_some(removal, wanted, row, err) < 0)
			return -1;
	}
	start(removal, "DELETE");
	for (size_t row = 0; row < wanted->row_count; row++) {
		if (goes_whole[row])
			put_cell(removal, whole++ ? ", " : " IN (", server_cell(wanted, row, 0));
	}
	instar_buffer_char(&removal->sql, ')');
	if (whole)
		return run_delete(removal, err);
	instar_buffer_clear(&removal->sql);
	return 0;
}

static int list_wanted(struct removal *removal, struct server_rows *wanted, struct instar_error *err)
{
	const char *digest = digest_of(removal, true);
	size_t columns = 2;

	instar_buffer_printf(&removal->sql, "SELECT CAST(%s AS BINARY(64)), SUM(c%zu)", digest, removal->count + 1);
	for (size_t i = 0; i < removal->count; i++) {
		if (!removal->stage->columns[i]->late)
			continue;
		instar_buffer_put(&removal->sql, ", ");
		put_bytes(removal, i, true);
		columns++;
	}
	instar_buffer_put(&removal->sql, " FROM " STAGE_TABLE " GROUP BY 1");
	for (size_t i = 3; i <= columns; i++)
		instar_buffer_printf(&removal->sql, ", %zu", i);
	instar_buffer_put(&removal->sql, " ORDER BY 1");
	return server_query(&removal->connection->server, take_text(removal), &removal->arena, wanted, err);
}

static int delete_all(struct removal *removal, struct instar_error *err)
{
	struct server_rows wanted;

	removal->sieve = sieve_of(removal);
	removal->digest = digest_of(removal, false);
	if (bulk_stage(removal->connection, removal->stage, err) < 0 || list_wanted(removal, &wanted, err) < 0)
		return -1;
	size_t at_once = wanted.column_count > 2 ? 1 : DIGESTS_AT_ONCE;
	for (size_t first = 0; first < wanted.row_count; first += at_once) {
		struct server_rows some = {
			.cells = wanted.cells + first * wanted.column_count,
			.row_count = wanted.row_count - first < at_once ? wanted.row_count - first : at_once,
			.column_count = wanted.column_count,
		};

		if ((some.row_count == 1 ? delete_some(removal, &some, 0, err) : delete_many(removal, &some, err)) < 0)
			return -1;
	}
	return 0;
}

int64_t keyless_delete(struct instar_sql_connection *connection, const struct instar_target_table *table,
	const struct instar_stage *stage, struct instar_error *err)
{
	struct removal removal = {
		.connection = connection, .table = table, .stage = stage, .count = stage->column_count - 2
	};
	int rc = delete_all(&removal, err);

	instar_buffer_free(&removal.sql);
	instar_arena_free(&removal.arena);
	return rc < 0 ? -1 : removal.deleted;
}
