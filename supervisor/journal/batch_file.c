/* batch_file.c - a file of batches, one after another */
#include "journal/batch_file.h"

#include "base/files.h"
#include "base/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define KEPT_FREE (16u << 20)

int batch_file_open(struct batch_file *file, const char *path, int flags, struct instar_error *err)
{
	if (file->is_open)
		close(file->fd);
	file->fd = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
	file->is_open = file->fd >= 0;
	file->offset = 0;
	if (file->is_open)
		return 0;
	int cause = errno;
	instar_fail_errno(err, "cannot open %s", path);
	errno = cause;
	return -1;
}

void batch_file_close(struct batch_file *file)
{
	if (file->is_open)
		close(file->fd);
	instar_buffer_free(&file->bytes);
	*file = (struct batch_file){ 0 };
}

static enum batch_file_result fail_reading(struct instar_error *err)
{
	instar_fail_errno(err, "cannot read from state_dir");
	return BATCH_FILE_FAILED;
}

static enum batch_file_result fail_newer(const struct instar_batch_header *header, struct instar_error *err)
{
	instar_fail(err, INSTAR_HALT, "the journal was written by a newer version of instar, or is damaged");
	instar_detail(
		err, "A batch has format %d, and this instar reads format %d.", header->format, INSTAR_BATCH_FORMAT);
	instar_hint(err, "Run the newer release again. " START_OVER_HINT);
	return BATCH_FILE_FAILED;
}

enum batch_file_result batch_file_peek(
	const struct batch_file *file, struct instar_batch_header *header, struct instar_error *err)
{
	char bytes[sizeof(*header)];
	ssize_t got = files_read(file->fd, bytes, sizeof(bytes), file->offset);
	struct stat status;

	if (got < 0 || fstat(file->fd, &status) < 0)
		return fail_reading(err);
	if (got == 0)
		return BATCH_FILE_END;
	if ((size_t)got < sizeof(bytes))
		return BATCH_FILE_DAMAGED;
	if (!instar_batch_read_header(bytes, header))
		return instar_batch_is_newer(header) ? fail_newer(header, err) : BATCH_FILE_DAMAGED;
	return file->offset + header->length <= (uint64_t)status.st_size ? BATCH_FILE_READ : BATCH_FILE_DAMAGED;
}

enum batch_file_result batch_file_read(struct batch_file *file, struct instar_batch *batch, struct instar_error *err)
{
	struct instar_batch_header header;
	enum batch_file_result result = batch_file_peek(file, &header, err);

	if (result != BATCH_FILE_READ)
		return result;
	instar_buffer_clear(&file->bytes);
	char *bytes = instar_buffer_reserve(&file->bytes, header.length);
	ssize_t got = files_read(file->fd, bytes, header.length, file->offset);
	if (got < 0)
		return fail_reading(err);
	if (!instar_batch_open(batch, bytes, (size_t)got))
		return BATCH_FILE_DAMAGED;
	file->offset += header.length;
	return BATCH_FILE_READ;
}

/* Without room for the schema history, no target could pass a change or be resumed, and the journal would never shrink.
 */
static int leave_room(const struct batch_file *file, size_t length)
{
	struct statvfs disk;

	if (fstatvfs(file->fd, &disk) < 0)
		return 0;
	uint64_t eighth = (uint64_t)disk.f_blocks * disk.f_frsize / 8;
	uint64_t kept_free = eighth < KEPT_FREE ? eighth : KEPT_FREE;
	if (!eighth || (uint64_t)disk.f_bavail * disk.f_frsize >= kept_free + length)
		return 0;
	errno = ENOSPC;
	return -1;
}

static int fail_writing(struct instar_error *err)
{
	bool is_full = errno == ENOSPC || errno == EDQUOT;

	instar_fail_errno(err, "cannot write to state_dir");
	if (is_full)
		instar_hint(err,
			"The source keeps its log meanwhile. Make room, or let the targets catch up; and set \"journal_limit\" to what the disk holds.");
	return -1;
}

int batch_file_write(struct batch_file *file, const struct instar_buffer *sealed, struct instar_error *err)
{
	if (leave_room(file, sealed->length) < 0 ||
		files_write(file->fd, sealed->data, sealed->length, file->offset) < 0)
		return fail_writing(err);
	file->offset += sealed->length;
	return 0;
}

int batch_file_drain(struct batch_file *file, struct instar_buffer *batch, struct instar_error *err)
{
	if (!instar_batch_is_empty(batch)) {
		instar_batch_seal(batch, 0, NULL);
		if (batch_file_write(file, batch, err) < 0)
			return -1;
	}
	instar_batch_start(batch);
	return 0;
}

int batch_file_sync(struct batch_file *file, struct instar_error *err)
{
	return fdatasync(file->fd) < 0 ? instar_fail_errno(err, "cannot sync a file in state_dir") : 0;
}

void batch_file_chunk_path(char path[CHUNK_PATH_SIZE], const char *pipeline, uint64_t batch, uint64_t table_id)
{
	snprintf(path, CHUNK_PATH_SIZE, "%s/" CHUNK_FOLDER "/%" PRIu64 "-%" PRIu64, pipeline, batch, table_id);
}
