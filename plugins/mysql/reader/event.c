/* event.c - read the header of any event, and the bodies of GTID and query events */
#include "reader/event.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define MICROSECONDS 1000000

enum mariadb_gtid_flag {
	GTID_STANDALONE = 0x1,
	GTID_HAS_COMMIT_ID = 0x2,
	GTID_HAS_XID = 0x40 | 0x80,
	GTID_STARTS_ALTER = 0x2, /* these two are in the second byte of flags */
	GTID_ROLLS_ALTER_BACK = 0x8,
};

enum tagged_gtid_field {
	TAGGED_UUID = 1,
	TAGGED_NUMBER = 2,
	TAGGED_TAG = 3,
	TAGGED_COMMIT_TIME = 6,
};

enum status_variable {
	STATUS_OPTIONS = 0,
	STATUS_SQL_MODE = 1,
	STATUS_AUTO_INCREMENT = 3,
	STATUS_COLLATIONS = 4,
	STATUS_TIME_ZONE = 5,
	STATUS_CATALOG = 6,
	STATUS_TIME_NAMES = 7,
	STATUS_DATABASE_COLLATION = 8,
	STATUS_TABLES_FOR_UPDATE = 9,
	STATUS_DATA_WRITTEN = 10,
	STATUS_INVOKER = 11,
	STATUS_DATABASES = 12,
	STATUS_MICROSECONDS = 13,
	STATUS_EXPLICIT_TIMESTAMPS = 16,
	STATUS_XID = 17,
	STATUS_UTF8MB4_COLLATION = 18,
	STATUS_REQUIRES_KEY = 19,
	STATUS_ENCRYPTION = 20,
	STATUS_MARIADB_MICROSECONDS = 128,
	STATUS_MARIADB_XID = 129,
	STATUS_MARIADB_ALTER = 130,
	STATUS_MARIADB_COLLATIONS = 131,
};

size_t event_size(struct span bytes)
{
	if (span_length(bytes) < EVENT_HEADER_BYTES)
		return 0;
	return span_little_endian((struct span){ bytes.at + EVENT_SIZE_OFFSET, bytes.at + EVENT_SIZE_OFFSET + 4 });
}

bool event_split(struct span *bytes, struct event *event)
{
	size_t size = event_size(*bytes);

	if (size < EVENT_HEADER_BYTES || !span_split(bytes, size, &event->bytes))
		return false;
	struct wire wire = { .rest = event->bytes };
	event->seconds = (uint32_t)wire_number(&wire, 4);
	event->type = (uint8_t)wire_number(&wire, 1);
	event->server_id = (uint32_t)wire_number(&wire, 4);
	wire_bytes(&wire, 4);
	event->end = (uint32_t)wire_number(&wire, 4);
	event->flags = (uint16_t)wire_number(&wire, 2);
	event->body = wire.rest;
	return true;
}

int event_fail(const struct event *event, struct instar_error *err)
{
	return instar_fail(err, INSTAR_HALT, "the binary log has a damaged event, of type %u", event->type);
}

static void read_mariadb_gtid(struct wire *wire, struct opening *opening)
{
	opening->gtid.number = wire_number(wire, 8);
	opening->gtid.origin.domain = (uint32_t)wire_number(wire, 4);
	uint64_t flags = wire_number(wire, 1);
	opening->has_terminator = !(flags & GTID_STANDALONE);
	if (flags & GTID_HAS_COMMIT_ID)
		wire_bytes(wire, 8);
	if (!(flags & GTID_HAS_XID) && !wire_is_over(wire))
		opening->is_tentative = wire_number(wire, 1) & (GTID_STARTS_ALTER | GTID_ROLLS_ALTER_BACK);
}

static void read_mysql_gtid(struct wire *wire, struct opening *opening)
{
	enum {
		LOGICAL_CLOCK_BYTES = 17,
		TIME_BYTES = 7
	};

	wire_bytes(wire, 1);
	for (size_t i = 0; i < GTID_UUID_BYTES; i++)
		opening->gtid.origin.uuid[i] = (uint8_t)wire_number(wire, 1);
	opening->gtid.number = wire_number(wire, 8);
	if (span_length(wire->rest) < LOGICAL_CLOCK_BYTES + TIME_BYTES)
		return;
	wire_bytes(wire, LOGICAL_CLOCK_BYTES);
	/* The highest bit says whether another time follows. */
	opening->time = (int64_t)(wire_number(wire, TIME_BYTES) & ((UINT64_C(1) << 55) - 1));
}

/* The ones that its first byte ends in count the bytes that follow. */
static uint64_t take_varying(struct wire *wire)
{
	uint64_t first = wire_number(wire, 1);
	size_t more = (size_t)__builtin_ctzll(~first);

	if (more == 8)
		return wire_number(wire, 8);
	return (wire_number(wire, more) << 8 | first) >> (more + 1);
}

/* It goes into the restart token as it is. */
static bool is_tag(const char *text)
{
	return !isdigit((unsigned char)text[0]) &&
		!text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")];
}

static void read_tagged_gtid(struct wire *wire, struct opening *opening)
{
	/* The format's version, the size, and the last field that matters. */
	for (int i = 0; i < 3; i++)
		take_varying(wire);
	for (uint64_t field = 0; field < TAGGED_COMMIT_TIME && !wire->broken;) {
		field = take_varying(wire);
		if (field == TAGGED_UUID) {
			for (size_t i = 0; i < GTID_UUID_BYTES; i++)
				opening->gtid.origin.uuid[i] = (uint8_t)take_varying(wire);
			continue;
		}
		uint64_t value = take_varying(wire);
		if (field == TAGGED_NUMBER) {
			opening->gtid.number = value >> 1; /* the lowest bit is its sign */
		} else if (field == TAGGED_COMMIT_TIME) {
			opening->time = (int64_t)value;
		} else if (field == TAGGED_TAG) {
			struct span tag = wire_bytes(wire, value < GTID_TAG_SIZE ? value : UINT64_MAX);

			memcpy(opening->gtid.origin.tag, tag.at, span_length(tag));
			wire->broken |= !is_tag(opening->gtid.origin.tag);
		}
	}
}

int event_read_opening(const struct event *event, struct opening *opening, struct instar_error *err)
{
	struct wire wire = { .rest = event->body };

	*opening = (struct opening){ .time = (int64_t)event->seconds * MICROSECONDS };
	if (event->type == BINLOG_MARIADB_GTID) {
		opening->gtid.server_id = event->server_id;
		read_mariadb_gtid(&wire, opening);
	} else if (event->type == BINLOG_TAGGED_GTID) {
		read_tagged_gtid(&wire, opening);
	} else {
		read_mysql_gtid(&wire, opening);
	}
	return wire.broken ? event_fail(event, err) : 0;
}

bool event_says_replace(const struct event *annotation)
{
	static const char word[] = "REPLACE";
	const size_t length = sizeof(word) - 1;
	const struct span text = annotation->body;

	for (size_t i = 0; i + length < span_length(text); i++) {
		if (toupper(text.at[i]) == word[0] && strncasecmp((const char *)text.at + i, word, length) == 0 &&
			!isalnum(text.at[i + length]) && !strchr("(_", text.at[i + length]))
			return true;
	}
	return false;
}

static void skip_databases(struct wire *wire)
{
	enum {
		TOO_MANY = 254
	};
	uint64_t count = wire_number(wire, 1);

	for (uint64_t i = 0; count != TOO_MANY && i < count; i++) {
		while (wire_number(wire, 1))
			;
	}
}

/* MariaDB's pairs of a character set, named by its first collation, and the session's default for it. */
static void read_default_collations(struct wire *wire, struct query *query)
{
	enum {
		UTF8MB4_GENERAL_CI = 45
	};

	for (uint64_t count = wire_number(wire, 1); count > 0; count--) {
		uint64_t charset = wire_number(wire, 2);
		uint64_t collation = wire_number(wire, 2);

		if (charset == UTF8MB4_GENERAL_CI)
			query->utf8mb4_collation = (uint32_t)collation;
	}
}

/* False for one that is unknown, and so of unknown size. New ones are only ever written after the old. */
static bool skip_status_variable(struct wire *wire, uint64_t code)
{
	enum {
		NAMES_ITS_START = 0x4 | 0x8
	};
	static const uint8_t sizes[UINT8_MAX + 1] = {
		[STATUS_AUTO_INCREMENT] = 4,
		[STATUS_TIME_NAMES] = 2,
		[STATUS_DATABASE_COLLATION] = 2,
		[STATUS_TABLES_FOR_UPDATE] = 8,
		[STATUS_DATA_WRITTEN] = 4,
		[STATUS_REQUIRES_KEY] = 1,
		[STATUS_ENCRYPTION] = 1,
		[STATUS_MARIADB_XID] = 8,
	};

	switch (code) {
	case STATUS_INVOKER:
		wire_counted(wire);
		wire_counted(wire);
		return true;
	case STATUS_CATALOG:
		wire_counted(wire);
		return true;
	case STATUS_DATABASES:
		skip_databases(wire);
		return true;
	case STATUS_MARIADB_ALTER:
		wire_bytes(wire, wire_number(wire, 1) & NAMES_ITS_START ? 8 : 0);
		return true;
	default:
		wire_bytes(wire, sizes[code]);
		return sizes[code] != 0;
	}
}

static bool read_status_variable(struct wire *wire, struct query *query)
{
	uint64_t code = wire_number(wire, 1);

	switch (code) {
	case STATUS_OPTIONS:
		query->options = (uint32_t)wire_number(wire, 4);
		return true;
	case STATUS_SQL_MODE:
		query->sql_mode = wire_number(wire, 8);
		return true;
	case STATUS_COLLATIONS:
		query->client_collation = (uint32_t)wire_number(wire, 2);
		query->connection_collation = (uint32_t)wire_number(wire, 2);
		query->server_collation = (uint32_t)wire_number(wire, 2);
		return true;
	case STATUS_TIME_ZONE:
		query->time_zone = wire_counted(wire);
		return true;
	case STATUS_MICROSECONDS:
	case STATUS_MARIADB_MICROSECONDS:
		query->time += (int64_t)wire_number(wire, 3);
		return true;
	case STATUS_EXPLICIT_TIMESTAMPS:
		query->has_implicit_timestamps = wire_number(wire, 1) == 0;
		return true;
	case STATUS_XID:
		query->has_xid = true;
		wire_bytes(wire, 8);
		return true;
	case STATUS_UTF8MB4_COLLATION:
		query->utf8mb4_collation = (uint32_t)wire_number(wire, 2);
		return true;
	case STATUS_MARIADB_COLLATIONS:
		read_default_collations(wire, query);
		return true;
	default:
		return skip_status_variable(wire, code);
	}
}

int event_read_query(
	const struct event *event, struct instar_buffer *room, struct query *query, struct instar_error *err)
{
	enum {
		THREAD_AND_DURATION_BYTES = 8,
		LOAD_BYTES = 13
	};
	struct wire wire = { .rest = event->body };

	*query = (struct query){ .time = (int64_t)event->seconds * MICROSECONDS };
	wire_bytes(&wire, THREAD_AND_DURATION_BYTES);
	uint64_t database_length = wire_number(&wire, 1);
	query->error_code = (uint32_t)wire_number(&wire, 2);
	uint64_t status_length = wire_number(&wire, 2);
	wire_bytes(&wire, event->type == BINLOG_EXECUTE_LOAD ? LOAD_BYTES : 0);
	struct wire status = { .rest = wire_bytes(&wire, status_length) };
	while (!wire_is_over(&status) && read_status_variable(&status, query))
		;
	query->database = wire_bytes(&wire, database_length);
	wire_bytes(&wire, 1);
	query->text = wire.rest;
	if (wire.broken || status.broken ||
		(event->type == BINLOG_COMPRESSED_QUERY && !inflate_tail(&query->text, room)))
		return event_fail(event, err);
	return 0;
}
