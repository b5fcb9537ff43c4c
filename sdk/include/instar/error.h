/* error.h - what failed, why, and the way out
 *
 * Callers act on the kind and never on the text. No part may hold a password. */
#ifndef INSTAR_ERROR_H
#define INSTAR_ERROR_H

#include <stdint.h>

#define INSTAR_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum instar_error_kind {
	INSTAR_RETRY = 1, /* may pass by itself, or by a fix on the server: tried again for ever */
	INSTAR_HALT,      /* needs a decision */
	INSTAR_CONFLICT,  /* a unique value is taken; halts unless the caller has another way */
};

struct instar_error {
	enum instar_error_kind kind;
	uint64_t table_id;  /* the one source table concerned, or 0 */
	char message[1024]; /* short and lower-case; names the object */
	char detail[4096];  /* sentences */
	char hint[4096];
};

/* These all return -1. instar_fail() clears the detail, the hint and the table. */
int instar_fail(struct instar_error *err, enum instar_error_kind kind, const char *format, ...) INSTAR_PRINTF(3);
int instar_detail(struct instar_error *err, const char *format, ...) INSTAR_PRINTF(2);
int instar_hint(struct instar_error *err, const char *format, ...) INSTAR_PRINTF(2);

/* Puts "context: " before the message. */
int instar_context(struct instar_error *err, const char *format, ...) INSTAR_PRINTF(2);

/* A failed system call: "message: strerror(errno)", to be retried. */
int instar_fail_errno(struct instar_error *err, const char *format, ...) INSTAR_PRINTF(2);

#endif
