/* gtid.h - which transactions have passed, in terms that hold on every server of a replication group */
#ifndef GTID_H
#define GTID_H

#include <instar/memory.h>

enum {
	GTID_UUID_BYTES = 16,
	GTID_TAG_SIZE = 33,
};

/* Where transactions are numbered: MySQL's UUID and tag, or MariaDB's domain. */
struct gtid_origin {
	uint8_t uuid[GTID_UUID_BYTES];
	char tag[GTID_TAG_SIZE];
	uint32_t domain;
};

struct gtid {
	struct gtid_origin origin;
	uint32_t server_id; /* MariaDB's */
	uint64_t number;    /* 0 for a transaction that has none */
};

/* MariaDB has one for each domain, from 1. */
struct gtid_range {
	struct gtid_origin origin;
	uint32_t server_id;
	uint64_t first;
	uint64_t last;
};

struct gtid_set {
	bool mariadb;
	struct gtid_range *ranges; /* sorted */
	size_t count;
};

/* Adds what the server's own spelling names. False if it is not that. */
bool gtid_set_parse(struct gtid_set *set, const char *text);
void gtid_set_put(struct instar_buffer *text, const struct gtid_set *set);
/* As MySQL's COM_BINLOG_DUMP_GTID takes it. */
void gtid_set_encode(struct instar_buffer *bytes, const struct gtid_set *set);

void gtid_set_add(struct gtid_set *set, const struct gtid *gtid);
bool gtid_set_has(const struct gtid_set *set, const struct gtid *gtid);
bool gtid_set_covers(const struct gtid_set *set, const struct gtid_set *part);
struct gtid_set gtid_set_copy(const struct gtid_set *set);
void gtid_set_free(struct gtid_set *set);

#endif
