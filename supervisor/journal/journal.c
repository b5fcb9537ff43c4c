/* journal.c - open, append to and trim a journal */
#include "journal/journal.h"

#include "base/protocol.h"

#include <instar/fault.h>

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LARGEST_SEGMENT (16u << 20)

int journal_sync_folder(const struct journal *journal, struct instar_error *err)
{
	return fsync(journal->folder_fd) < 0 ? instar_fail_errno(err, "cannot sync the journal's folder") : 0;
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
	if (segments_list(pipeline, &journal->segments, err) < 0 || recovery_run(journal, state, err) < 0)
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
	if (journal->tail.is_open && batch_file_sync(&journal->tail, err) < 0)
		return -1;
	journal->is_synced = true;
	return 0;
}

static int start_segment(struct journal *journal, struct instar_error *err)
{
	char path[SEGMENT_PATH_SIZE];

	segment_path(path, journal->pipeline, journal->next);
	if (journal_sync(journal, err) < 0 || batch_file_open(&journal->tail, path, O_RDWR | O_CREAT | O_EXCL, err) < 0)
		return -1;
	segments_add(&journal->segments, journal->next, 0);
	return instar_fault("journal-segment", err) < 0 ? -1 : journal_sync_folder(journal, err);
}

int journal_append(struct journal *journal, struct instar_buffer *batch, const char *state, struct instar_error *err)
{
	if ((!journal->tail.is_open || journal->tail.offset >= journal->segment_size) &&
		start_segment(journal, err) < 0)
		return -1;
	instar_batch_set_flags(batch, journal->is_synced ? INSTAR_BATCH_FOLLOWS_SYNC : 0);
	instar_batch_seal(batch, journal->next, state);
	journal->is_synced = false;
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
		if (instar_fault("journal-trim", err) < 0 ||
			segment_remove(journal->pipeline, &segments->items[0], err) < 0)
			return -1;
		journal->size -= segments->items[0].size;
		segments->count--;
		memmove(segments->items, segments->items + 1, segments->count * sizeof(*segments->items));
	}
	return 0;
}
