/* fuzz.c - take an input apart, and note what became of it */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

char fuzz_refusal[1024];

void fuzz_abort(const char *file, int line, const char *promise)
{
	fprintf(stderr, "%s:%d: broken promise: %s\n", file, line, promise);
	abort();
}

void fuzz_refuse(const char *reason)
{
	if (!fuzz_refusal[0])
		snprintf(fuzz_refusal, sizeof(fuzz_refusal), "%s", reason);
}

char *fuzz_copy(const char *bytes, size_t length)
{
	char *copy = instar_resize(NULL, length);

	return length ? memcpy(copy, bytes, length) : copy;
}

char *fuzz_take_piece(struct fuzz_input *input, const char *separator, size_t *length)
{
	if (!input->left)
		return NULL;
	const char *start = input->at;
	const char *end = memmem(start, input->left, separator, strlen(separator));
	*length = end ? (size_t)(end - start) : input->left;
	input->at += *length + (end ? strlen(separator) : 0);
	input->left -= (size_t)(input->at - start);
	return fuzz_copy(start, *length);
}

const char *fuzz_take_text(struct fuzz_input *input, const char *separator, struct instar_arena *arena)
{
	size_t length = 0;
	char *piece = fuzz_take_piece(input, separator, &length);
	const char *text = instar_arena_bytes(arena, piece, length);

	free(piece);
	return text;
}

int fuzz_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	FUZZ_REQUIRE(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}
