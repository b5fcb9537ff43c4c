/* sentinel.h - a thread that tells a busy worker from one that is stuck */
#ifndef SENTINEL_H
#define SENTINEL_H

#include "worker/worker.h"

struct sentinel;

/* It also watches the calling thread. NULL on failure. */
struct sentinel *sentinel_start(
	struct worker *worker, const struct instar_settings *settings, struct instar_error *err);
void sentinel_stop(struct sentinel *sentinel);

#endif
