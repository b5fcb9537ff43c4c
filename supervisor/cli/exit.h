/* exit.h - what a command's exit status means */
#ifndef EXIT_H
#define EXIT_H

#include <instar/error.h>

enum status {
	STATUS_PENDING = -1, /* not an exit status: the answer comes later */
	STATUS_DONE,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_AT_REST,
	STATUS_TIMED_OUT,
	STATUS_DIFFERENT,
	STATUS_COUNT,
};

/* Prints the error on stderr, and returns `status`. */
enum status exit_with(enum status status, const struct instar_error *err);

#endif
