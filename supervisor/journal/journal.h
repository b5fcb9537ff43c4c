/* journal.h - a pipeline's numbered batches on disk
 *
 * A folder of segments, each named after its first batch. Only the reader writes. Writers read no further than the
 * end that it has released, which is always between source transactions; what lies beyond may be cut off again. */
#ifndef JOURNAL_H
#define JOURNAL_H

#include "journal/batch_file.h"

struct segments {
	struct segment {
		uint64_t first;
		uint64_t size;
	} * items;
	size_t count;
};

#define SEGMENT_PATH_SIZE 128

/* segments.c */
void segment_path(char path[SEGMENT_PATH_SIZE], const char *pipeline, uint64_t first);
int segments_list(const char *pipeline, struct segments *segments, struct instar_error *err); /* oldest first */
void segments_add(struct segments *segments, uint64_t first, uint64_t size);
void segments_free(struct segments *segments);
int segment_remove(const char *pipeline, const struct segment *segment, struct instar_error *err);

struct journal {
	const char *pipeline;
	int folder_fd; /* locked */
	struct segments segments;
	struct batch_file tail;
	uint64_t segment_size;
	uint64_t next; /* the number of the next batch */
	uint64_t size; /* of all segments */
	bool is_synced;
};

/* journal.c */

/* Cuts off what follows the last batch that has a state, and gives that state; it is empty for a new journal. */
int journal_open(struct journal *journal, const char *pipeline, uint64_t limit, struct instar_buffer *state,
	struct instar_error *err);
void journal_close(struct journal *journal);
int journal_append(struct journal *journal, struct instar_buffer *batch, const char *state, struct instar_error *err);
int journal_sync(struct journal *journal, struct instar_error *err);
int journal_sync_folder(const struct journal *journal, struct instar_error *err);
/* Deletes the segments that hold only batches before this one. */
int journal_trim(struct journal *journal, uint64_t needed, struct instar_error *err);

/* recovery.c */
int recovery_run(struct journal *journal, struct instar_buffer *state, struct instar_error *err);

struct journal_cursor {
	const char *pipeline;
	struct batch_file file;
};

/* cursor.c */

/* Reads a batch that has been released. Halts if it is gone or damaged. */
int journal_read(struct journal_cursor *cursor, uint64_t number, struct instar_batch *batch, struct instar_error *err);
/* Steps over a batch that came by another way. */
void journal_pass(struct journal_cursor *cursor, const struct instar_batch *batch);

#endif
