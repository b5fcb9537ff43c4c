/* journal.c - recover, append to and trim a journal */
#include "journal/journal.h"

#include "base/protocol.h"

#include <instar/fault.h>

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LARGEST_SEGMENT (16u << 20)

static int sync_folder(const struct journal *journal, struct instar_error *err)
{
	return fsync(journal->folder_fd) < 0 ? instar_fail_errno(err, "cannot sync the journal's folder") : 0;
}

static int remove_segment(const struct journal *journal, const struct segment *segment, struct instar_error *err)
{
	char path[SEGMENT_PATH_SIZE];

	segment_path(path, journal->pipeline, segment->first);
	return unlink(path) < 0 ? instar_fail_errno(err, "cannot delete %s", path) : 0;
}

/* Leaves the segment open as the tail, with its size up to the last batch that has a state: 0 if none does. */
static int scan_segment(
	struct journal *journal, struct segment *segment, struct instar_buffer *state, struct instar_error *err)
{
	char path[SEGMENT_PATH_SIZE];
	struct instar_batch batch;
	enum batch_file_result result;

	segment_path(path, journal->pipeline, segment->first);
	if (batch_file_open(&journal->tail, path, O_RDWR, err) < 0)
		return -1;
	segment->size = 0;
	for (uint64_t number = segment->first;
		(result = batch_file_read(&journal->tail, &batch, err)) == BATCH_FILE_READ &&
		batch.header.number == number;
		number++) {
		if (!batch.header.state_length)
			continue;
		instar_buffer_clear(state);
		instar_buffer_put(state, batch.bytes + batch.header.length - batch.header.state_length);
		segment->size = journal->tail.offset;
		journal->next = number + 1;
	}
	instar_buffer_free(&journal->tail.bytes);
	return result == BATCH_FILE_FAILED ? -1 : 0;
}

static int recover(struct journal *journal, struct instar_buffer *state, struct instar_error *err)
{
	struct segments *segments = &journal->segments;

	for (; segments->count; segments->count--) {
		struct segment *last = &segments->items[segments->count - 1];

		if (scan_segment(journal, last, state, err) < 0)
			return -1;
		if (last->size) {
			journal->tail.offset = last->size;
			if (ftruncate(journal->tail.fd, (off_t)last->size) < 0)
				return instar_fail_errno(err, "cannot cut the journal's end");
			return journal_sync(journal, err) < 0 ? -1 : sync_folder(journal, err);
		}
		batch_file_close(&journal->tail);
		if (segments->count == 1 && last->first != 1) {
			instar_fail(err, INSTAR_HALT, "the journal is damaged: no whole transaction is left in it");
			return instar_hint(err, START_OVER_HINT);
		}
		if (remove_segment(journal, last, err) < 0)
			return -1;
	}
	return 0;
}

int journal_open(struct journal *journal, const char *pipeline, uint64_t limit, struct instar_buffer *state,
	struct instar_error *err)
{
	char path[SEGMENT_PATH_SIZE];

	*journal = (struct journal){
		.pipeline = pipeline,
		.segment_size = limit / 8 < LARGEST_SEGMENT ? limit / 8 : LARGEST_SEGMENT,
		.next = 1,
	};
	snprintf(path, sizeof(path), "%s/" JOURNAL_FOLDER, pipeline);
	journal->folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* The reader of a service that was killed may take a moment to die. */
	if (journal->folder_fd < 0 || flock(journal->folder_fd, LOCK_EX) < 0)
		return instar_fail_errno(err, "cannot lock %s", path);
	if (segments_list(pipeline, &journal->segments, err) < 0 || recover(journal, state, err) < 0)
		return -1;
	for (size_t i = 0; i < journal->segments.count; i++)
		journal->size += journal->segments.items[i].size;
	return 0;
}

void journal_close(struct journal *journal)
{
	batch_file_close(&journal->tail);
	segments_free(&journal->segments);
	if (journal->pipeline && journal->folder_fd >= 0)
		close(journal->folder_fd);
}

int journal_sync(struct journal *journal, struct instar_error *err)
{
	return journal->tail.is_open ? batch_file_sync(&journal->tail, err) : 0;
}

static int start_segment(struct journal *journal, struct instar_error *err)
{
	char path[SEGMENT_PATH_SIZE];

	segment_path(path, journal->pipeline, journal->next);
	if (journal_sync(journal, err) < 0 || batch_file_open(&journal->tail, path, O_RDWR | O_CREAT | O_EXCL, err) < 0)
		return -1;
	segments_add(&journal->segments, journal->next, 0);
	return instar_fault("journal-segment", err) < 0 ? -1 : sync_folder(journal, err);
}

int journal_append(struct journal *journal, struct instar_buffer *batch, const char *state, struct instar_error *err)
{
	if ((!journal->tail.is_open || journal->tail.offset >= journal->segment_size) &&
		start_segment(journal, err) < 0)
		return -1;
	instar_batch_seal(batch, journal->next, state);
	if (instar_fault("journal-append", err) < 0 || batch_file_write(&journal->tail, batch, err) < 0)
		return -1;
	journal->segments.items[journal->segments.count - 1].size += batch->length;
	journal->size += batch->length;
	journal->next++;
	return 0;
}

int journal_trim(struct journal *journal, uint64_t needed, struct instar_error *err)
{
	struct segments *segments = &journal->segments;

	while (segments->count > 1 && segments->items[1].first <= needed) {
		if (instar_fault("journal-trim", err) < 0 || remove_segment(journal, &segments->items[0], err) < 0)
			return -1;
		journal->size -= segments->items[0].size;
		segments->count--;
		memmove(segments->items, segments->items + 1, segments->count * sizeof(*segments->items));
	}
	return 0;
}
