/* event.h - the events of the binary log, as both servers write them */
#ifndef EVENT_H
#define EVENT_H

#include "reader/gtid.h"
#include "reader/wire.h"

enum binlog_type {
	BINLOG_QUERY = 2,
	BINLOG_STOP = 3,
	BINLOG_ROTATE = 4,
	BINLOG_INTVAR = 5,
	BINLOG_APPEND_BLOCK = 9,
	BINLOG_DELETE_FILE = 11,
	BINLOG_RAND = 13,
	BINLOG_USER_VAR = 14,
	BINLOG_FORMAT = 15,
	BINLOG_XID = 16,
	BINLOG_BEGIN_LOAD = 17,
	BINLOG_EXECUTE_LOAD = 18,
	BINLOG_TABLE_MAP = 19,
	BINLOG_WRITE_ROWS_V1 = 23,
	BINLOG_UPDATE_ROWS_V1 = 24,
	BINLOG_DELETE_ROWS_V1 = 25,
	BINLOG_INCIDENT = 26,
	BINLOG_HEARTBEAT = 27,
	BINLOG_ROWS_QUERY = 29,
	BINLOG_WRITE_ROWS = 30,
	BINLOG_UPDATE_ROWS = 31,
	BINLOG_DELETE_ROWS = 32,
	BINLOG_GTID = 33,
	BINLOG_ANONYMOUS_GTID = 34,
	BINLOG_PREVIOUS_GTIDS = 35,
	BINLOG_TRANSACTION_CONTEXT = 36,
	BINLOG_VIEW_CHANGE = 37,
	BINLOG_XA_PREPARE = 38,
	BINLOG_PARTIAL_UPDATE_ROWS = 39,
	BINLOG_PAYLOAD = 40,
	BINLOG_TAGGED_GTID = 42,
	BINLOG_ANNOTATE_ROWS = 160,
	BINLOG_CHECKPOINT = 161,
	BINLOG_MARIADB_GTID = 162,
	BINLOG_GTID_LIST = 163,
	BINLOG_START_ENCRYPTION = 164,
	BINLOG_COMPRESSED_QUERY = 165,
	BINLOG_COMPRESSED_WRITE_ROWS_V1 = 166,
	BINLOG_COMPRESSED_UPDATE_ROWS_V1 = 167,
	BINLOG_COMPRESSED_DELETE_ROWS_V1 = 168,
	BINLOG_COMPRESSED_WRITE_ROWS = 169,
	BINLOG_COMPRESSED_UPDATE_ROWS = 170,
	BINLOG_COMPRESSED_DELETE_ROWS = 171,
};

enum {
	EVENT_HEADER_BYTES = 19,
	EVENT_SIZE_OFFSET = 9,
	EVENT_CHECKSUM_BYTES = 4,

	EVENT_USES_TEMPORARY_TABLE = 0x4,
	EVENT_IS_ARTIFICIAL = 0x20,
	EVENT_IS_IGNORABLE = 0x80,
};

struct event {
	uint32_t seconds;
	uint8_t type;
	uint32_t server_id;
	uint32_t end; /* the low bits of where it ends in its file; or 0 */
	uint16_t flags;
	struct span bytes; /* with its header, without a checksum */
	struct span body;
};

/* What the first event of a transaction says. */
struct opening {
	struct gtid gtid;
	int64_t time;        /* in microseconds since 1970 */
	bool has_terminator; /* MariaDB's: else its one statement ends it */
	bool is_tentative;   /* a two-phase ALTER's start or rollback, which changes nothing */
};

struct query {
	struct span database;
	struct span text;
	uint32_t error_code;
	uint32_t options;
	uint64_t sql_mode;
	uint32_t client_collation;
	uint32_t connection_collation;
	uint32_t server_collation;
	uint32_t utf8mb4_collation;
	struct span time_zone;
	int64_t time;
	bool has_implicit_timestamps; /* MySQL's explicit_defaults_for_timestamp was off */
	bool has_xid;                 /* MySQL's: it committed a change to the data dictionary */
};

/* event.c */
/* The size in the header of the event that `bytes` start with; 0 if they are less than a header. */
size_t event_size(struct span bytes);
/* Splits off one event. False if it is not all there. */
bool event_split(struct span *bytes, struct event *event);
int event_fail(const struct event *event, struct instar_error *err);
int event_read_opening(const struct event *event, struct opening *opening, struct instar_error *err);
/* Whether MariaDB's note of the statement that wrote the next rows has REPLACE, other than as a function. */
bool event_says_replace(const struct event *annotation);
/* `room` holds the text if it was compressed. */
int event_read_query(
	const struct event *event, struct instar_buffer *room, struct query *query, struct instar_error *err);

/* inflate.c */
/* MariaDB's compressed end of an event, replaced by what it stands for, in `room`. */
bool inflate_tail(struct span *tail, struct instar_buffer *room);

/* The events inside MySQL's compressed transaction, a few at a time. */
struct payload;
int payload_open(const struct event *event, struct payload **payload, struct instar_error *err);
int payload_next(struct payload *payload, struct event *event, struct instar_error *err); /* 1, 0 or -1 */
void payload_close(struct payload *payload);

#endif
