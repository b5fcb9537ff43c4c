/* fuzz.h - what the fuzz targets share
 *
 * A target is linked with libFuzzer by `make fuzz`, and with replay.c by `make test`. */
#ifndef FUZZ_H
#define FUZZ_H

#include <instar/memory.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts, in any build, if a promise of the code under test is broken. */
#define FUZZ_REQUIRE(promise) ((promise) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #promise))
_Noreturn void fuzz_abort(const char *file, int line, const char *promise);

/* The first reason why any part of an input was refused; empty if none was. */
extern char fuzz_refusal[1024];
void fuzz_refuse(const char *reason);

/* What is left of an input. */
struct fuzz_input {
	const char *at;
	size_t left;
};

/* The next piece, up to a separator or the end; NULL after the last. It is copied to memory of just its size, so
 * that a sanitizer sees a read beyond it. The caller frees it. */
char *fuzz_take_piece(struct fuzz_input *input, const char *separator, size_t *length);
/* The same as text, which is empty after the last. */
const char *fuzz_take_text(struct fuzz_input *input, const char *separator, struct instar_arena *arena);
char *fuzz_copy(const char *bytes, size_t length);

/* The descriptor of a file in memory that holds these bytes. */
int fuzz_file(const uint8_t *data, size_t size);

#endif
