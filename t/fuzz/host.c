/* host.c - take a reader's tables and rows, and touch all that the real host would */
#include "host.h"

#include "fuzz.h"

#include <instar/batch.h>
#include <instar/json.h>

#include <stdlib.h>

struct version {
	struct instar_arena arena;
	struct instar_table *table;
};

static const struct instar_table *table_of(struct instar_stream *stream, uint64_t id)
{
	const struct version *version = instar_map_get(&stream->tables, id);

	return version ? version->table : NULL;
}

static const struct instar_table *table_at(struct instar_stream *stream, size_t index)
{
	return index < stream->tables.count ? table_of(stream, stream->tables.entries[index].id) : NULL;
}

static bool selects(struct instar_stream *stream, const char *namespace, const char *name, bool in_default_namespace)
{
	(void)stream;
	(void)in_default_namespace;
	return namespace[0] != 'x' && (!name || name[0] != 'x');
}

static void free_version(struct version *version)
{
	if (version)
		instar_arena_free(&version->arena);
	free(version);
}

static struct version *new_version(const struct instar_table *reported)
{
	struct version *version = instar_zalloc(sizeof(*version));
	json_t *json = instar_table_to_json(reported);
	struct instar_table *table = instar_table_from_json(&version->arena, json);

	json_decref(json);
	FUZZ_REQUIRE(table->id && table->namespace && table->name);
	table->selected = !table->hidden && selects(NULL, table->namespace, table->name, false);
	for (size_t i = 0; i < table->key.count; i++)
		FUZZ_REQUIRE(instar_table_column(table, table->key.items[i]));
	for (size_t i = 0; i < table->column_count; i++) {
		struct instar_column *column = &table->columns[i];

		FUZZ_REQUIRE(column->id && column->name && column->type.native);
		FUZZ_REQUIRE(column->omitted || instar_table_column(table, column->id) == column);
		column->omitted = column->name[0] == 'x' && !instar_ids_contain(&table->key, column->id);
	}
	for (size_t i = 0; i < table->index_count; i++)
		FUZZ_REQUIRE(table->indexes[i].name);
	version->table = table;
	return version;
}

static int take_change(struct instar_stream *stream, const struct instar_change *change, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	struct version **versions = INSTAR_NEW(&arena, struct version *, change->table_count);

	(void)err;
	for (size_t i = 0; i < change->table_count; i++) {
		struct instar_table_change entry = change->tables[i];
		struct instar_difference *differences;

		json_decref(instar_table_change_to_json(&entry));
		versions[i] = entry.after ? new_version(entry.after) : NULL;
		entry.before = table_of(stream, entry.table_id);
		entry.after = versions[i] ? versions[i]->table : NULL;
		if (entry.before || entry.after)
			instar_change_differences(&arena, &entry, &differences);
	}
	for (size_t i = 0; i < change->table_count; i++) {
		free_version(instar_map_remove(&stream->tables, change->tables[i].table_id));
		if (versions[i])
			instar_map_put(&stream->tables, change->tables[i].table_id, versions[i]);
	}
	instar_arena_free(&arena);
	return 0;
}

static int take_row(struct instar_stream *stream, const struct instar_table *table, const struct instar_row *row,
	struct instar_error *err)
{
	struct instar_buffer batch = { 0 };
	int rc = instar_batch_add_row(&batch, table, row, err);

	FUZZ_REQUIRE(row->op == INSTAR_DELETE ? row->before : row->after);
	for (size_t i = 0; stream->try_value && row->after && i < table->column_count; i++) {
		if (row->after[i].state == INSTAR_PRESENT && !table->columns[i].omitted)
			stream->try_value(&table->columns[i], &row->after[i]);
	}
	instar_buffer_free(&batch);
	return rc;
}

/* What the reader makes, a writer must be able to read. */
static int take_cascade(struct instar_stream *stream, const struct instar_cascade *cascade, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	struct instar_buffer body = { 0 };
	struct instar_cascade decoded;

	(void)stream;
	(void)err;
	instar_cascade_encode(&body, cascade);
	FUZZ_REQUIRE(instar_event_cascade(
		&(struct instar_event){ .values = body.data, .values_length = body.length }, &arena, &decoded));
	instar_buffer_free(&body);
	instar_arena_free(&arena);
	return 0;
}

static void take_begin(struct instar_stream *stream, const struct instar_origin *origin)
{
	char position[INSTAR_POSITION_SIZE];

	(void)stream;
	instar_position_text(origin, position);
}

static int take_marker(struct instar_stream *stream, uint64_t nonce, struct instar_error *err)
{
	(void)stream;
	(void)nonce;
	(void)err;
	return 0;
}

static int take_commit(struct instar_stream *stream, const char *token, struct instar_error *err)
{
	(void)err;
	instar_buffer_clear(&stream->token);
	instar_buffer_put(&stream->token, token);
	return 0;
}

static void take_notice(struct instar_stream *stream, const char *text)
{
	(void)stream;
	(void)text;
}

struct instar_host host_for(struct instar_stream *stream)
{
	return (struct instar_host){
		.size = sizeof(struct instar_host),
		.stream = stream,
		.table = table_of,
		.table_at = table_at,
		.begin = take_begin,
		.row = take_row,
		.change = take_change,
		.marker = take_marker,
		.commit = take_commit,
		.notice = take_notice,
		.selects = selects,
		.cascade = take_cascade,
	};
}

void host_free(struct instar_stream *stream)
{
	for (size_t i = 0; i < stream->tables.count; i++)
		free_version(stream->tables.entries[i].value);
	instar_map_free(&stream->tables);
	instar_buffer_free(&stream->token);
}
