/* dump.h - the binary log as it comes from the server */
#ifndef DUMP_H
#define DUMP_H

#include "reader/event.h"
#include "server.h"

struct dump;

struct dump_request {
	uint32_t replica_id;
	const char *file; /* NULL to start after `gtids` */
	uint32_t offset;
	const struct gtid_set *gtids;
};

/* Writes to the eventfd `wake_fd` when events have come. */
int dump_open(const struct instar_settings *settings, const struct dump_request *request, int wake_fd,
	struct dump **dump, struct instar_error *err);
void dump_close(struct dump *dump);

/* Returns 1, or 0 if none has come. The event's checksum is verified and gone; it is valid until the next call. */
int dump_next(struct dump *dump, struct event *event, struct instar_error *err);
/* For when dump_next() finds nothing. Fails once even the heartbeats have stayed away for so many microseconds. */
int dump_mind_silence(struct dump *dump, struct server *control, int64_t stall_timeout, struct instar_error *err);
uint32_t dump_server_id(const struct dump *dump);

#endif
