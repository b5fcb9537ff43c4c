/* hooks.h - run the on_halt command, and wait for nothing */
#ifndef HOOKS_H
#define HOOKS_H

#include "config/config.h"

#include <ev.h>

/* Each is a variable of the command's environment; NULL gives an empty one. */
struct alert {
	const char *event;
	const char *scope;
	const char *pipeline;
	const char *target;
	const char *table;
	const char *position;
	const char *reason;
};

struct hooks *hooks_open(struct ev_loop *loop);
void hooks_close(struct hooks *hooks); /* commands that run are left to finish */
void hooks_configure(struct hooks *hooks, const struct config *config);
void hooks_tell(struct hooks *hooks, const struct alert *alert);

int64_t hooks_long_retry(const struct hooks *hooks); /* microseconds */
uint64_t hooks_failures(const struct hooks *hooks);

#endif
