/* spool.h - a transaction's events, kept until it is known what becomes of them */
#ifndef SPOOL_H
#define SPOOL_H

#include "reader/event.h"

/* Starts zeroed. What does not fit in memory goes to an unlinked file. */
struct spool {
	struct instar_buffer tail;
	bool has_file;
	int file;
	uint64_t filed; /* bytes */

	uint64_t read_offset;
	struct instar_buffer window; /* a part of the file */
	struct span unread;
};

int spool_add(struct spool *spool, const char *folder, const struct event *event, struct instar_error *err);
uint64_t spool_size(const struct spool *spool);
/* Once all are added: the event at `read_offset`, valid until the next call. Returns 1, 0 or -1. */
int spool_next(struct spool *spool, struct event *event, struct instar_error *err);
void spool_clear(struct spool *spool);
void spool_free(struct spool *spool);

#endif
