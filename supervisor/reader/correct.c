/* correct.c - bring a chunk from its snapshot up to its marker
 *
 * The stream has already delivered some changes that the snapshot could not see. With a key, a row that they wrote
 * whole or deleted leaves the chunk, and one that they changed in part is patched. With none, targets have passed
 * over those changes, so they follow the rows. */
#include "reader/reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
	MOST_MISSED_KEYS = 20000,
	MOST_PATCH_BYTES = 8 * 1024 * 1024,
};

struct correction {
	bool dropped;
	struct instar_value *patch;
};

struct corrections {
	const struct instar_table *table;
	struct instar_arena arena;
	struct instar_map by_key; /* of struct correction, by the key's hash */
};

bool correct_is_whole(const struct instar_table *table, const struct instar_value *image)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (image[i].state == INSTAR_UNCHANGED && !table->columns[i].omitted)
			return false;
	}
	return true;
}

static uint64_t hash_key(const struct instar_table *table, const struct instar_value *image)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		if (instar_ids_contain(&table->key, table->columns[i].id))
			hash = XXH3_64bits_withSeed(image[i].data, image[i].length, hash);
	}
	return hash;
}

/* Leaves in the window only what the snapshot missed; a later one may miss that too, but nothing else. */
static int sift(struct instar_stream *reader, struct copy *copy, struct instar_error *err)
{
	const struct instar_table *table = copy->chunk->request.table;
	const char *snapshot = instar_buffer_text(&copy->chunk->snapshot);
	struct window missed = { 0 };
	struct row_scan scan;
	struct instar_row row;
	int rc;

	row_scan_start(&scan, table, &copy->window.overflow, &copy->window.batch);
	while ((rc = row_scan_next(&scan, &row, err)) > 0) {
		if (reader->plugin->snapshot_sees(snapshot, &scan.origin))
			continue;
		rc = window_add(&missed, reader->worker->pipeline->name, &scan.origin, table, &row, err);
		if (rc < 0)
			break;
	}
	row_scan_end(&scan);
	window_clear(&copy->window);
	copy->window = missed;
	return rc;
}

static int append_missed(struct copy *copy, struct instar_error *err)
{
	struct instar_chunk *chunk = copy->chunk;
	struct row_scan scan;
	struct instar_row row;
	int rc;

	row_scan_start(&scan, chunk->request.table, &copy->window.overflow, &copy->window.batch);
	while ((rc = row_scan_next(&scan, &row, err)) > 0 && (rc = chunk_add_row(chunk, &row, err)) == 0)
		;
	row_scan_end(&scan);
	return rc < 0 || chunk_finish_file(chunk, err) < 0 ? -1 : 1;
}

static struct correction *correction_for(struct corrections *corrections, const struct instar_value *image)
{
	uint64_t hash = hash_key(corrections->table, image);
	struct correction *correction = instar_map_get(&corrections->by_key, hash);

	if (!correction) {
		correction = INSTAR_NEW(&corrections->arena, struct correction, 1);
		instar_map_put(&corrections->by_key, hash, correction);
	}
	return correction;
}

static void add_patch(struct corrections *corrections, struct correction *correction, const struct instar_value *image)
{
	size_t count = corrections->table->column_count;
	bool is_first = !correction->patch;

	if (is_first)
		correction->patch = INSTAR_NEW(&corrections->arena, struct instar_value, count);
	for (size_t i = 0; i < count; i++) {
		if (!is_first && image[i].state == INSTAR_UNCHANGED)
			continue;
		correction->patch[i] = image[i];
		correction->patch[i].data = instar_arena_bytes(&corrections->arena, image[i].data, image[i].length);
	}
}

/* Returns 1, or 0 if there are too many. */
static int gather(struct corrections *corrections, struct copy *copy, struct instar_error *err)
{
	const struct instar_table *table = corrections->table;
	struct row_scan scan;
	struct instar_row row;
	int rc;

	row_scan_start(&scan, table, &copy->window.overflow, &copy->window.batch);
	while ((rc = row_scan_next(&scan, &row, err)) > 0 && corrections->by_key.count < MOST_MISSED_KEYS &&
		corrections->arena.size < MOST_PATCH_BYTES) {
		bool moves = instar_row_moves(table, &row);

		copies_note_move(copy, table, &row);
		if (moves || !row.after)
			correction_for(corrections, row.before)->dropped = true;
		if (row.after && (moves || correct_is_whole(table, row.after)))
			correction_for(corrections, row.after)->dropped = true;
		else if (row.after)
			add_patch(corrections, correction_for(corrections, row.after), row.after);
	}
	row_scan_end(&scan);
	return rc < 0 ? -1 : rc == 0;
}

static int rewrite(const struct corrections *corrections, struct instar_chunk *chunk, struct instar_error *err)
{
	const struct instar_table *table = corrections->table;
	struct batch_file original = chunk->file;
	struct row_scan scan;
	struct instar_row row;

	/* The original stays readable through its descriptor. */
	remove(chunk->path);
	chunk->file = (struct batch_file){ 0 };
	chunk->rows = 0;
	int rc = batch_file_open(&chunk->file, chunk->path, O_RDWR | O_CREAT | O_EXCL, err);
	row_scan_start(&scan, table, &original, NULL);
	while (rc == 0 && (rc = row_scan_next(&scan, &row, err)) > 0) {
		const struct correction *correction = instar_map_get(&corrections->by_key, hash_key(table, row.after));
		struct instar_value *image = scan.values + table->column_count;

		for (size_t i = 0; correction && correction->patch && i < table->column_count; i++) {
			if (correction->patch[i].state != INSTAR_UNCHANGED)
				image[i] = correction->patch[i];
		}
		rc = correction && correction->dropped ? 0 : chunk_add_row(chunk, &row, err);
	}
	row_scan_end(&scan);
	batch_file_close(&original);
	return rc < 0 || chunk_finish_file(chunk, err) < 0 ? -1 : 1;
}

int correct_chunk(struct instar_stream *reader, struct copy *copy, struct instar_error *err)
{
	struct corrections corrections = { .table = copy->chunk->request.table };

	if (sift(reader, copy, err) < 0)
		return -1;
	if (!copy->window.batch.length)
		return 1;
	if (!instar_table_is_keyed(corrections.table))
		return append_missed(copy, err);
	int rc = gather(&corrections, copy, err);
	if (rc > 0)
		rc = rewrite(&corrections, copy->chunk, err);
	instar_map_free(&corrections.by_key);
	instar_arena_free(&corrections.arena);
	return rc;
}
