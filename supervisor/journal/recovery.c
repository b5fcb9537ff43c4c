/* recovery.c - find where a journal ends, and cut off what follows
 *
 * A power cut may tear any batch since the last sync, and leave later ones whole; none of those was released. A batch
 * that has decayed since its sync is another matter: what follows it may be the only copy, and so it stays. */
#include "journal/journal.h"

#include "base/log.h"
#include "base/protocol.h"

#include <instar/fault.h>

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* The end of a batch that has a state. */
struct boundary {
	uint64_t start;
	uint64_t end;
	uint64_t number;
};

struct scan {
	uint64_t number;        /* that the next batch must have */
	uint64_t first_damaged; /* of the batches that are not known to have been synced, or 0 */
	struct boundary last;
	struct boundary sound; /* the last that has no such batch before it */
};

/* After a failed sync, the cache holds bytes that the disk will never get. */
static int open_uncached(struct journal *journal, const struct segment *segment, struct instar_error *err)
{
	char path[SEGMENT_PATH_SIZE];

	segment_path(path, journal->pipeline, segment->first);
	if (batch_file_open(&journal->tail, path, O_RDWR, err) < 0 || journal_sync(journal, err) < 0)
		return -1;
	posix_fadvise(journal->tail.fd, 0, 0, POSIX_FADV_DONTNEED);
	return 0;
}

static void note_synced(const struct journal *journal, struct scan *scan)
{
	if (scan->first_damaged)
		log_line(LEVEL_WARNING, journal->pipeline,
			"batch %" PRIu64 " of the journal is damaged; check the disk under state_dir",
			scan->first_damaged);
	scan->first_damaged = 0;
	scan->sound = scan->last;
}

/* Returns 1, 0 at the end of what can be read, or -1. */
static int scan_batch(struct journal *journal, struct scan *scan, struct instar_error *err)
{
	struct batch_file *file = &journal->tail;
	uint64_t start = file->offset;
	struct instar_batch_header header;
	struct instar_batch batch;
	enum batch_file_result result = batch_file_peek(file, &header, err);

	if (result != BATCH_FILE_READ)
		return result == BATCH_FILE_FAILED ? -1 : 0;
	result = batch_file_read(file, &batch, err);
	if (result == BATCH_FILE_FAILED)
		return -1;
	if (result == BATCH_FILE_DAMAGED) {
		if (!scan->first_damaged)
			scan->first_damaged = scan->number;
		file->offset = start + header.length;
		scan->number++;
		return 1;
	}
	if (header.number != scan->number++)
		return 0;
	if (header.state_length)
		scan->last = (struct boundary){ start, file->offset, header.number };
	if (!scan->first_damaged || (header.flags & INSTAR_BATCH_FOLLOWS_SYNC))
		note_synced(journal, scan);
	return 1;
}

static int end_at(
	struct journal *journal, const struct boundary *boundary, struct instar_buffer *state, struct instar_error *err)
{
	struct instar_batch batch;

	journal->tail.offset = boundary->start;
	enum batch_file_result result = batch_file_read(&journal->tail, &batch, err);
	if (result == BATCH_FILE_FAILED)
		return -1;
	if (result != BATCH_FILE_READ)
		return instar_fail(err, INSTAR_RETRY, "the journal has changed while it was read");
	instar_buffer_put(state, batch.bytes + batch.header.length - batch.header.state_length);
	instar_buffer_free(&journal->tail.bytes);
	journal->segments.items[journal->segments.count - 1].size = boundary->end;
	journal->next = boundary->number + 1;

	if (instar_fault("recovery-cut", err) < 0)
		return -1;
	if (ftruncate(journal->tail.fd, (off_t)boundary->end) < 0)
		return instar_fail_errno(err, "cannot cut the journal's end");
	return journal_sync(journal, err) < 0 ? -1 : journal_sync_folder(journal, err);
}

int recovery_run(struct journal *journal, struct instar_buffer *state, struct instar_error *err)
{
	struct segments *segments = &journal->segments;

	for (bool has_successor = false; segments->count; segments->count--, has_successor = true) {
		const struct segment *last = &segments->items[segments->count - 1];
		struct scan scan = { .number = last->first };
		int more = open_uncached(journal, last, err) < 0 ? -1 : 1;

		while (more > 0)
			more = scan_batch(journal, &scan, err);
		if (more < 0)
			return -1;
		if (has_successor)
			note_synced(journal, &scan);
		if (scan.sound.end)
			return end_at(journal, &scan.sound, state, err);
		batch_file_close(&journal->tail);
		if (segments->count == 1 && last->first != 1) {
			instar_fail(err, INSTAR_HALT, "the journal is damaged: no whole transaction is left in it");
			return instar_hint(err, START_OVER_HINT);
		}
		if (segment_remove(journal->pipeline, last, err) < 0)
			return -1;
	}
	return 0;
}
