/* chunk.c - read a chunk into a file, in a thread, while the stream goes on */
#include "reader/reader.h"

#include "worker/vitals.h"

#include <instar/fault.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

enum {
	REREADS_WORTH_A_CHUNK = 64
};

json_t *chunk_key_of(const struct instar_table *table, const struct instar_value *image)
{
	json_t *key = json_array();

	for (size_t i = 0; i < table->key.count; i++) {
		const struct instar_value *value =
			&image[instar_table_column(table, table->key.items[i]) - table->columns];

		json_array_append_new(key, json_stringn(value->data, value->length));
	}
	return key;
}

int chunk_add_row(struct instar_chunk *chunk, const struct instar_row *row, struct instar_error *err)
{
	enum {
		DRAIN_BYTES = 256 * 1024
	};

	chunk->rows++;
	if (instar_batch_add_row(&chunk->batch, chunk->request.table, row, err) < 0)
		return -1;
	return chunk->batch.length < DRAIN_BYTES ? 0 : batch_file_drain(&chunk->file, &chunk->batch, err);
}

int chunk_finish_file(struct instar_chunk *chunk, struct instar_error *err)
{
	return batch_file_drain(&chunk->file, &chunk->batch, err) < 0 ? -1 : batch_file_sync(&chunk->file, err);
}

static int take_row(struct instar_chunk *chunk, const struct instar_value *values, struct instar_error *err)
{
	const struct instar_table *table = chunk->request.table;

	if (chunk->rows + 1 == chunk->request.row_limit)
		chunk->last_key = chunk_key_of(table, values);
	atomic_store_explicit(&chunk->rows_read, chunk->rows + 1, memory_order_relaxed);
	return chunk_add_row(chunk, &(struct instar_row){ .op = INSTAR_READ, .after = values }, err);
}

/* A copy can do without an estimate; trouble that matters will meet the chunk too. */
static void measure(struct instar_chunk *chunk)
{
	const struct instar_reader *plugin = chunk->reader->plugin;
	struct instar_table_size size;
	struct instar_error ignored;

	if (chunk->measures && plugin->measure &&
		plugin->measure(chunk->copier, chunk->request.table, &size, &ignored) == 0)
		atomic_store(&chunk->estimate, size.rows);
}

static int read_into_file(struct instar_chunk *chunk, struct instar_error *err)
{
	const struct instar_reader *plugin = chunk->reader->plugin;

	if (!chunk->copier &&
		plugin->copier_open(&chunk->reader->worker->pipeline->source.connector.settings, &chunk->copier, err) <
			0)
		return -1;
	if (batch_file_open(&chunk->file, chunk->path, O_RDWR | O_CREAT | O_TRUNC, err) < 0)
		return -1;
	instar_batch_start(&chunk->batch);
	measure(chunk);
	err->message[0] = '\0'; /* a busy table may come with a reason */
	int outcome = plugin->read_chunk(chunk->copier, &chunk->request, &chunk->snapshot, err);
	if (outcome != INSTAR_CHUNK_READ || !chunk->rows)
		return outcome;
	return instar_fault("copy-read", err) < 0 || chunk_finish_file(chunk, err) < 0 ? -1 : outcome;
}

static void *run_thread(void *argument)
{
	struct instar_chunk *chunk = argument;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	vitals_enter();
	chunk->outcome = read_into_file(chunk, &chunk->err);
	vitals_leave();
	atomic_store(&chunk->is_read, true);
	eventfd_write(chunk->reader->copies.done_fd, 1);
	return NULL;
}

struct instar_chunk *chunk_find_idle(struct instar_stream *reader)
{
	for (size_t i = 0; i < reader->worker->pipeline->source.copy_workers; i++) {
		struct instar_chunk *chunk = &reader->copies.chunks[i];

		if (chunk->in_use)
			continue;
		chunk->reader = reader;
		snprintf(chunk->path, sizeof(chunk->path), "%s/" CHUNK_FOLDER "/reading-%zu",
			reader->worker->pipeline->name, i);
		return chunk;
	}
	return NULL;
}

static void add_key(struct instar_chunk *chunk, struct instar_value *values, const json_t *key)
{
	values += chunk->request.key_count++ * json_array_size(key);
	for (size_t i = 0; i < json_array_size(key); i++)
		values[i] =
			instar_value_of(instar_arena_text(&chunk->arena, json_string_value(json_array_get(key, i))));
}

/* The keys that are to be read again, once enough have gathered or nothing else is left; else the next rows. */
static void choose_rows(struct instar_chunk *chunk, const struct copy *copy)
{
	const struct instar_table *table = chunk->request.table;
	size_t rereads = json_array_size(copy->rereads);
	struct instar_value *values = INSTAR_NEW(&chunk->arena, struct instar_value, (rereads + 1) * table->key.count);

	chunk->request.keys = values;
	if (copy->is_whole)
		return;
	if (copy->scanned || rereads >= REREADS_WORTH_A_CHUNK) {
		for (size_t i = 0; i < rereads; i++)
			add_key(chunk, values, json_array_get(copy->rereads, i));
		return;
	}
	if (copy->cursor)
		add_key(chunk, values, copy->cursor);
	chunk->request.row_limit = instar_table_is_keyed(table) ? copy->row_limit : 0;
}

int chunk_start(struct instar_chunk *chunk, const struct copy *copy, struct instar_error *err)
{
	const struct instar_table *table = catalog_table(&chunk->reader->catalog, copy->table_id);
	json_t *json = instar_table_to_json(table);

	/* The catalog's version may be freed while the thread runs. */
	chunk->version = catalog_version(json, table->change_id);
	json_decref(json);
	chunk->request = (struct instar_chunk_request){
		.table = chunk->version->table,
		.settle = !copy->is_settled,
		.exact = copy->is_exact,
		.token = reader_is_afresh(chunk->reader)
			? NULL
			: instar_arena_text(&chunk->arena, instar_buffer_text(&chunk->reader->out.token)),
		.chunk = chunk,
		.row = take_row,
	};
	choose_rows(chunk, copy);
	chunk->measures = !copy->is_measured;
	chunk->in_use = true;
	atomic_store(&chunk->rows_read, 0);
	atomic_store(&chunk->estimate, copy->estimate);
	atomic_store(&chunk->is_read, false);
	int code = pthread_create(&chunk->thread, NULL, run_thread, chunk);
	chunk->is_reading = code == 0;
	return code ? instar_fail(err, INSTAR_RETRY, "cannot start a thread: %s", strerror(code)) : 0;
}

bool chunk_collect(struct instar_chunk *chunk)
{
	if (!chunk->is_reading || !atomic_load(&chunk->is_read))
		return false;
	pthread_join(chunk->thread, NULL);
	chunk->is_reading = false;
	return true;
}

void chunk_release(struct instar_chunk *chunk)
{
	if (chunk->in_use)
		remove(chunk->path);
	batch_file_close(&chunk->file);
	instar_buffer_free(&chunk->batch);
	instar_buffer_free(&chunk->snapshot);
	instar_arena_free(&chunk->arena);
	catalog_version_free(chunk->version);
	json_decref(chunk->last_key);
	chunk->version = NULL;
	chunk->last_key = NULL;
	chunk->rows = 0;
	chunk->in_use = false;
}
