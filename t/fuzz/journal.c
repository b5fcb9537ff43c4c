/* journal.c - fuzz a journal's segments: recover, read, append, and recover again
 *
 * The input is pieces between separators, each of which adds to the files by its first letter:
 *   s  a new segment, with the number that follows
 *   b  a batch: its events, and after a tab its state; B if it follows a sync
 *   d  the same, with a wrong checksum
 *   m  bytes as they are, but for a checksum that is mended
 * Any other is bytes as they are. */
#include "journal/journal.h"
#include "base/log.h"
#include "base/protocol.h"
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define SEPARATOR "\n~~"

enum {
	LIMIT = 1024, /* so that appending may start a segment */
	MOST_READS = 16,
};

int __wrap_fsync(int fd);
int __wrap_fdatasync(int fd);
__typeof__(log_line) __wrap_log_line;

int __wrap_fsync(int fd)
{
	return fd < 0 ? -1 : 0;
}

int __wrap_fdatasync(int fd)
{
	return __wrap_fsync(fd);
}

void __wrap_log_line(enum log_level level, const char *pipeline, const char *format, ...)
{
	(void)level;
	(void)pipeline;
	(void)format;
}

static void make_bytes(struct instar_buffer *bytes, char kind, struct fuzz_input rest, uint64_t *number)
{
	struct instar_arena arena = { 0 };
	uint64_t checksum;

	if (kind == 'b' || kind == 'B' || kind == 'd') {
		size_t length = 0;
		char *events = fuzz_take_piece(&rest, "\t", &length);

		instar_batch_start(bytes);
		instar_buffer_add(bytes, events, length);
		free(events);
		instar_batch_set_flags(bytes, kind == 'B' ? INSTAR_BATCH_FOLLOWS_SYNC : 0);
		instar_batch_seal(bytes, (*number)++, rest.left ? fuzz_take_text(&rest, "\t", &arena) : NULL);
		bytes->data[0] = (char)(bytes->data[0] + (kind == 'd'));
	} else {
		instar_buffer_add(bytes, rest.at, rest.left);
	}
	if (kind == 'm' && bytes->length >= sizeof(checksum)) {
		checksum = XXH3_64bits(bytes->data + sizeof(checksum), bytes->length - sizeof(checksum));
		memcpy(bytes->data, &checksum, sizeof(checksum));
		++*number;
	}
	instar_arena_free(&arena);
}

static void write_segments(const char *pipeline, struct fuzz_input input)
{
	struct instar_arena arena = { 0 };
	char path[SEGMENT_PATH_SIZE];
	uint64_t number = 1;
	size_t length;

	segment_path(path, pipeline, number);
	for (char *piece; (piece = fuzz_take_piece(&input, SEPARATOR, &length)); free(piece)) {
		struct instar_buffer bytes = { 0 };

		if (length && piece[0] == 's') {
			number = strtoull(instar_arena_bytes(&arena, piece + 1, length - 1), NULL, 10);
			segment_path(path, pipeline, number);
		} else if (length) {
			make_bytes(&bytes, piece[0], (struct fuzz_input){ piece + 1, length - 1 }, &number);
		}
		int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
		FUZZ_REQUIRE(write(fd, instar_buffer_text(&bytes), bytes.length) == (ssize_t)bytes.length);
		close(fd);
		instar_buffer_free(&bytes);
	}
	instar_arena_free(&arena);
}

/* What has decayed may fail to be read, but the batch that recovery has ended at may not. */
static void read_back(const struct journal *journal, struct instar_buffer *state)
{
	struct journal_cursor cursor = { .pipeline = journal->pipeline };
	uint64_t last = journal->next - 1;
	struct instar_batch batch;
	struct instar_event event;
	struct instar_error err;

	for (uint64_t count = last < MOST_READS ? last : MOST_READS; count > 0; count--) {
		/* Segments may overlap here, and the last one counts. */
		if (count == 1)
			batch_file_close(&cursor.file);
		if (journal_read(&cursor, last + 1 - count, &batch, &err) < 0) {
			FUZZ_REQUIRE(count > 1);
			continue;
		}
		const char *own_state = batch.bytes + batch.header.length - batch.header.state_length;
		FUZZ_REQUIRE(count > 1 || instar_same(own_state, instar_buffer_text(state)));
		while (instar_batch_next(&batch, &event) > 0)
			continue;
		if (count % 4 == 0)
			journal_pass(&cursor, &batch);
	}
	batch_file_close(&cursor.file);
}

static void try_journal(const char *pipeline)
{
	struct instar_buffer state = { 0 };
	struct instar_buffer batch = { 0 };
	struct journal journal;
	struct instar_error err;

	if (journal_open(&journal, pipeline, LIMIT, &state, &err) < 0) {
		fuzz_refuse(err.message);
	} else if (journal.next - 1 < INT64_MAX) {
		uint64_t appended = journal.next;

		read_back(&journal, &state);
		instar_batch_start(&batch);
		FUZZ_REQUIRE(journal_append(&journal, &batch, "appended", &err) == 0);
		FUZZ_REQUIRE(journal_trim(&journal, appended, &err) == 0);
		journal_close(&journal);
		instar_buffer_clear(&state);
		FUZZ_REQUIRE(journal_open(&journal, pipeline, LIMIT, &state, &err) == 0);
		FUZZ_REQUIRE(journal.next == appended + 1 && instar_same(instar_buffer_text(&state), "appended"));
	}
	journal_close(&journal);
	instar_buffer_free(&batch);
	instar_buffer_free(&state);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct instar_arena arena = { 0 };
	const char *outer = getenv("TMPDIR");
	const char *pipeline = mkdtemp(instar_arena_printf(&arena, "%s/fuzz-XXXXXX", outer ? outer : P_tmpdir));

	FUZZ_REQUIRE(pipeline);
	const char *folder = instar_arena_printf(&arena, "%s/" JOURNAL_FOLDER, pipeline);
	FUZZ_REQUIRE(mkdir(folder, S_IRWXU) == 0);
	write_segments(pipeline, (struct fuzz_input){ (const char *)data, size });
	try_journal(pipeline);
	FUZZ_REQUIRE(nftw(pipeline, remove_entry, 2, FTW_DEPTH | FTW_PHYS) == 0);
	instar_arena_free(&arena);
	return 0;
}
