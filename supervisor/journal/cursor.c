/* cursor.c - find and read a batch in a journal */
#include "journal/journal.h"

#include <fcntl.h>
#include <inttypes.h>

/* Batches are counted on the way, since the number in one that has decayed may be any. */
static int seek(struct journal_cursor *cursor, uint64_t number, struct instar_error *err)
{
	struct segments segments = { 0 };
	struct instar_batch_header header;
	char path[SEGMENT_PATH_SIZE];
	uint64_t first = 0;

	if (segments_list(cursor->pipeline, &segments, err) < 0)
		return -1;
	for (size_t i = 0; i < segments.count && segments.items[i].first <= number; i++)
		first = segments.items[i].first;
	segments_free(&segments);
	if (!first) {
		instar_fail(err, INSTAR_HALT, "the journal no longer has the changes that this target needs next");
		return instar_detail(err, "Was it restored from a backup, or out of the configuration for a while?");
	}
	segment_path(path, cursor->pipeline, first);
	if (batch_file_open(&cursor->file, path, O_RDONLY, err) < 0)
		return -1;
	for (; first < number && batch_file_peek(&cursor->file, &header, err) == BATCH_FILE_READ; first++)
		cursor->file.offset += header.length;
	return 0;
}

static bool is_at(const struct journal_cursor *cursor, uint64_t number)
{
	struct instar_batch_header header;
	struct instar_error ignored;

	return cursor->file.is_open && batch_file_peek(&cursor->file, &header, &ignored) == BATCH_FILE_READ &&
		header.number == number;
}

int journal_read(struct journal_cursor *cursor, uint64_t number, struct instar_batch *batch, struct instar_error *err)
{
	if (!is_at(cursor, number) && seek(cursor, number, err) < 0)
		return -1;
	enum batch_file_result result = batch_file_read(&cursor->file, batch, err);
	if (result == BATCH_FILE_FAILED)
		return -1;
	if (result != BATCH_FILE_READ || batch->header.number != number)
		return instar_fail(err, INSTAR_HALT, "batch %" PRIu64 " of the journal is damaged", number);
	return 0;
}

void journal_pass(struct journal_cursor *cursor, const struct instar_batch *batch)
{
	if (is_at(cursor, batch->header.number))
		cursor->file.offset += batch->header.length;
	else if (cursor->file.is_open)
		batch_file_close(&cursor->file); /* or it would keep a trimmed segment on the disk */
}
