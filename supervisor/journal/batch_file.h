/* batch_file.h - a file of batches, one after another: a segment, a chunk or a window's overflow */
#ifndef BATCH_FILE_H
#define BATCH_FILE_H

#include <instar/batch.h>

enum batch_file_result {
	BATCH_FILE_FAILED = -1,
	BATCH_FILE_END,
	BATCH_FILE_READ,
	BATCH_FILE_DAMAGED, /* torn, or not what was written */
};

struct batch_file {
	int fd;
	bool is_open;
	uint64_t offset;            /* of the next batch to read or write */
	struct instar_buffer bytes; /* of the batch last read */
};

/* `flags` as for open(2). Fails with errno left as it was set. */
int batch_file_open(struct batch_file *file, const char *path, int flags, struct instar_error *err);
void batch_file_close(struct batch_file *file);

enum batch_file_result batch_file_peek(
	const struct batch_file *file, struct instar_batch_header *header, struct instar_error *err);
/* The batch is valid until the next read. */
enum batch_file_result batch_file_read(struct batch_file *file, struct instar_batch *batch, struct instar_error *err);

int batch_file_write(struct batch_file *file, const struct instar_buffer *sealed, struct instar_error *err);
/* Seals and writes the batch if it has any event, and starts it again. */
int batch_file_drain(struct batch_file *file, struct instar_buffer *batch, struct instar_error *err);
int batch_file_sync(struct batch_file *file, struct instar_error *err);

/* The side file of the chunk that a batch names for a table. */
#define CHUNK_PATH_SIZE 128
void batch_file_chunk_path(char path[CHUNK_PATH_SIZE], const char *pipeline, uint64_t batch, uint64_t table_id);

#endif
