/* spool.c - keep events in bounded memory, and read them back */
#include "reader/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	BYTES_IN_MEMORY = 1024 * 1024
};

static int open_file(struct spool *spool, const char *folder, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	char *path = instar_arena_printf(&arena, "%s/transaction-XXXXXX", folder);
	int rc = 0;

	spool->file = mkostemp(path, O_CLOEXEC);
	spool->has_file = spool->file >= 0;
	if (!spool->has_file || unlink(path) < 0)
		rc = instar_fail_errno(err, "cannot create a file in state_dir for a large transaction");
	instar_arena_free(&arena);
	return rc;
}

static int drain(struct spool *spool, const char *folder, struct instar_error *err)
{
	if (!spool->has_file && open_file(spool, folder, err) < 0)
		return -1;
	for (size_t done = 0; done < spool->tail.length;) {
		ssize_t written = write(spool->file, spool->tail.data + done, spool->tail.length - done);

		if (written < 0)
			return instar_fail_errno(err, "cannot keep a large transaction in state_dir");
		done += (size_t)written;
	}
	spool->filed += spool->tail.length;
	instar_buffer_clear(&spool->tail);
	return 0;
}

int spool_add(struct spool *spool, const char *folder, const struct event *event, struct instar_error *err)
{
	if (spool->tail.length >= BYTES_IN_MEMORY && drain(spool, folder, err) < 0)
		return -1;
	instar_buffer_add(&spool->tail, event->bytes.at, span_length(event->bytes));
	return 0;
}

uint64_t spool_size(const struct spool *spool)
{
	return spool->filed + spool->tail.length;
}

static int load(struct spool *spool, size_t size, struct instar_error *err)
{
	if (spool->read_offset >= spool->filed) {
		spool->unread = span_of(spool->tail.data, spool->tail.length);
		return 0;
	}
	instar_buffer_clear(&spool->window);
	char *bytes = instar_buffer_reserve(&spool->window, size);
	ssize_t length = pread(spool->file, bytes, size, (off_t)spool->read_offset);
	if (length < 0)
		return instar_fail_errno(err, "cannot read a large transaction back from state_dir");
	spool->unread = span_of(bytes, (size_t)length);
	return 0;
}

int spool_next(struct spool *spool, struct event *event, struct instar_error *err)
{
	if (spool->read_offset == spool_size(spool))
		return 0;
	/* The first load may bring no more than the header of a large event. */
	for (int loads = 0; !event_split(&spool->unread, event); loads++) {
		if (loads == 2)
			return instar_fail(err, INSTAR_RETRY, "a transaction's file in state_dir is damaged");
		if (load(spool, event_size(spool->unread) + BYTES_IN_MEMORY, err) < 0)
			return -1;
	}
	spool->read_offset += span_length(event->bytes);
	return 1;
}

void spool_clear(struct spool *spool)
{
	struct instar_buffer tail = spool->tail;

	if (spool->has_file)
		close(spool->file);
	instar_buffer_free(&spool->window);
	instar_buffer_clear(&tail);
	*spool = (struct spool){ .tail = tail };
}

void spool_free(struct spool *spool)
{
	spool_clear(spool);
	instar_buffer_free(&spool->tail);
}
