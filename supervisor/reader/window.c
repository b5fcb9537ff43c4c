/* window.c - hold a table's recent changes in bounded memory, and read rows back */
#include "reader/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	WINDOW_BYTES = 256 * 1024
};

static int overflow(struct window *window, const char *pipeline, struct instar_error *err)
{
	char path[CHUNK_PATH_SIZE];

	if (!window->overflow.is_open) {
		snprintf(path, sizeof(path), "%s/" CHUNK_FOLDER "/window", pipeline);
		if (batch_file_open(&window->overflow, path, O_RDWR | O_CREAT | O_TRUNC, err) < 0)
			return -1;
		unlink(path);
	}
	return batch_file_drain(&window->overflow, &window->batch, err);
}

int window_add(struct window *window, const char *pipeline, const struct instar_origin *origin,
	const struct instar_table *table, const struct instar_row *row, struct instar_error *err)
{
	if (!window->batch.length)
		instar_batch_start(&window->batch);
	if (instar_batch_is_empty(&window->batch) || window->transaction != origin->transaction)
		instar_batch_add(
			&window->batch, &(struct instar_event){ .kind = INSTAR_EVENT_BEGIN, .origin = *origin });
	window->transaction = origin->transaction;
	if (instar_batch_add_row(&window->batch, table, row, err) < 0)
		return -1;
	return window->batch.length < WINDOW_BYTES ? 0 : overflow(window, pipeline, err);
}

void window_clear(struct window *window)
{
	instar_buffer_free(&window->batch);
	batch_file_close(&window->overflow);
}

void row_scan_start(
	struct row_scan *scan, const struct instar_table *table, struct batch_file *file, struct instar_buffer *rest)
{
	*scan = (struct row_scan){
		.table = table,
		.file = file,
		.rest = rest && !instar_batch_is_empty(rest) ? rest : NULL,
		.file_end = file->offset,
		.values = instar_zalloc(2 * table->column_count * sizeof(*scan->values)),
	};
	file->offset = 0;
}

static int fail_damaged(struct instar_error *err)
{
	return instar_fail(err, INSTAR_RETRY, "a copy's file in state_dir is damaged");
}

static int next_batch(struct row_scan *scan, struct instar_error *err)
{
	if (scan->file->offset < scan->file_end) {
		enum batch_file_result result = batch_file_read(scan->file, &scan->batch, err);

		if (result == BATCH_FILE_FAILED)
			return -1;
		return result == BATCH_FILE_READ ? 1 : fail_damaged(err);
	}
	if (!scan->rest)
		return 0;
	instar_batch_seal(scan->rest, 0, NULL);
	instar_batch_open(&scan->batch, scan->rest->data, scan->rest->length);
	scan->rest = NULL;
	return 1;
}

int row_scan_next(struct row_scan *scan, struct instar_row *row, struct instar_error *err)
{
	for (;;) {
		struct instar_event event;
		int found = scan->batch.bytes ? instar_batch_next(&scan->batch, &event) : 0;

		if (found < 0)
			return fail_damaged(err);
		if (found == 0) {
			found = next_batch(scan, err);
			if (found <= 0)
				return found;
		} else if (event.kind == INSTAR_EVENT_BEGIN) {
			scan->origin = event.origin;
		} else {
			return instar_event_row(&event, scan->table->column_count, scan->values, row)
				? 1
				: fail_damaged(err);
		}
	}
}

void row_scan_end(struct row_scan *scan)
{
	scan->file->offset = scan->file_end;
	free(scan->values);
}
