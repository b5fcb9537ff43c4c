/* copier.h - read chunks of tables, beside the stream */
#ifndef COPIER_H
#define COPIER_H

#include "reader/place.h"
#include "values/charsets.h"

#include <instar/reader.h>

#include <time.h>

struct instar_copier {
	const struct instar_settings *settings;
	struct server server;
	uint32_t server_id;
	struct charsets *charsets;

	struct server locker; /* connected when a lock is first needed */
	bool is_locked;
	bool cannot_watch_commits;
	uint64_t busy_table; /* the last that could not be locked */
	time_t busy_until;
};

/* copier.c */
int copier_open(const struct instar_settings *settings, struct instar_copier **copier, struct instar_error *err);
int copier_read_chunk(struct instar_copier *copier, const struct instar_chunk_request *request,
	struct instar_buffer *snapshot, struct instar_error *err);
void copier_close(struct instar_copier *copier);

/* measure.c */
int measure_table(struct instar_copier *copier, const struct instar_table *table, struct instar_table_size *size,
	struct instar_error *err);

/* snapshot.c */
/* Makes the next SELECT see all up to `place`; and where that matters, nothing later. Returns the outcome. */
int snapshot_take(struct instar_copier *copier, const struct instar_chunk_request *request, struct place *place,
	struct instar_error *err);
int snapshot_release(struct instar_copier *copier, struct instar_error *err);
/* The connection's last error: as INSTAR_CHUNK_BUSY if a lock or DDL was in the way, else as -1. */
int snapshot_fail(const struct server *server, struct instar_error *err);
bool snapshot_sees(const char *snapshot, const struct instar_origin *origin);

/* commits.c */
/* Waits until new snapshots see all that is logged up to `place`. Returns 1, or 0 if only a lock can make sure. */
int commits_await(struct instar_copier *copier, struct place place, struct instar_error *err);

#endif
