/* batch_file.c - a file of batches, one after another */
#include "journal/batch_file.h"

#include "base/files.h"
#include "base/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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
	if ((size_t)got < sizeof(bytes) || !instar_batch_read_header(bytes, header))
		return BATCH_FILE_DAMAGED;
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

int batch_file_write(struct batch_file *file, const struct instar_buffer *sealed, struct instar_error *err)
{
	if (files_write(file->fd, sealed->data, sealed->length, file->offset) < 0)
		return instar_fail_errno(err, "cannot write to state_dir");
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
