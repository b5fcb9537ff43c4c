/* source.h - what the PostgreSQL reader's files share */
#ifndef POSTGRES_SOURCE_H
#define POSTGRES_SOURCE_H

#include "reader/continuity.h"

#define PUBLICATION "instar_changes"

/* A description starts with this many digits of its digest, and goes on as JSON. It is a table's `reader_data`. */
enum {
	DIGEST_LENGTH = 32
};

/* In a description that has been through lineage_translate(), the JSON starts with this. */
#define OID_MEMBER "{\"oid\":"

struct generator {
	size_t column; /* its position in the table */
	const char *query;
	const char *objects; /* the functions and types that the query uses, as an array of OIDs */
	const char *names;   /* an array of what those that are not built in were called then */
	size_t *inputs;      /* positions */
	size_t input_count;
	bool vetted;
};

/* A table as the last Relation message gave it, and how that maps onto the description of the table or its root. */
struct relation {
	struct instar_arena arena;
	uint32_t oid;
	bool is_log;  /* _instar.log */
	bool is_ours; /* any of instar's own tables */
	char identity;
	struct wire_column {
		const char *name;
		uint32_t type;
		int32_t modifier;
		bool in_key;
		size_t position; /* in the table */
	} * columns;
	size_t column_count;

	struct instar_arena mapping;
	uint64_t mapped_at;               /* the source's `changes` when the rest was set */
	const struct instar_table *table; /* NULL if its rows are not wanted, or do not fit */
	bool fits;
	bool is_vouched; /* a trigger, or the catalog, has said that its description is current */
	bool identifies; /* its old rows can be found by what the WAL gives of them */
	struct generator *generators;
	size_t generator_count;
	struct enum_column {
		size_t position;
		bool is_array;
		json_t *labels; /* as an object's keys */
	} * enums;
	size_t enum_count;
};

/* What the log has said of one table in the statement at hand. */
struct announcement {
	const char *description; /* NULL if the table is gone */
	bool is_new;
	bool is_empty;
	bool announced;
	bool is_ahead;      /* from the catalog as it is now */
	unsigned rewritten; /* the server's reasons */
};

struct instar_source {
	struct instar_host host;
	PGconn *control;
	PGconn *stream;
	char slot[SLOT_NAME_SIZE];
	struct server_identity server;
	struct token_head journaled; /* as it was when this reader opened */
	bool has_new_timeline;       /* which no token says yet */
	bool watched;                /* by event triggers; else the catalog is polled */
	bool is_in_doubt;            /* they have missed something, which the next survey will find */
	char *trigger_stamp;         /* changes whenever they are altered */
	int64_t next_inspection;
	bool needs_inspection;
	int64_t log_held; /* bytes of WAL that the slot keeps */
	int64_t next_weighing;
	char *missing_standbys; /* that the server waits for before it sends anything; or NULL */

	bool is_afresh;                  /* nothing is known or delivered until every table has been described */
	uint64_t generation;             /* counts the starts afresh */
	uint64_t shift;                  /* added to the positions that are shown */
	struct instar_map inherited_ids; /* of uint64_t, by OID */

	uint64_t position; /* the end of the last transaction, or of the WAL that held none */
	uint64_t confirmed;
	bool has_full_window;
	uint64_t reported;              /* what `confirmed` was at the last status */
	struct commit_mark last_commit; /* of the last transaction that had a row */
	struct commit_mark this_commit;
	uint64_t transaction; /* the one at hand */
	bool has_rows;
	bool is_replaying; /* the stream is not yet past `position`, and is only checked against what we know */
	bool has_met_last_commit;
	bool was_unpublished;
	int64_t last_status;
	int64_t stall_timeout;
	int64_t heard_at; /* when the stream last brought a byte; 0 while it flows */
	int64_t asked_at; /* for a sign of life, since then; or 0 */
	bool in_transaction;
	bool has_baseline;       /* every table that was there at first has been described */
	struct instar_map ahead; /* of uint64_t: tables described from the catalog, and the position that is good for */
	struct instar_map lost;  /* tables whose rows were passed over for want of a description that fits */
	struct instar_buffer token;

	struct instar_map relations; /* of struct relation */
	uint64_t changes;            /* counts reports to the host, from 1 */
	struct instar_arena statement;
	bool statement_is_own;       /* its text is the very DDL, and whole */
	struct instar_map announced; /* of struct announcement */
	struct instar_value *values;
	size_t value_capacity;
	struct instar_arena generated;

	struct instar_map to_refresh;
	struct instar_map awaited; /* refreshed, and not yet seen in the stream */
	bool needs_survey;
	int64_t next_survey;
	int64_t next_refresh;
	uint64_t nonce; /* the last that the host asked for */
	bool needs_marker;
};

/* source.c */
int64_t source_clock(void); /* monotonic, in milliseconds */
const struct instar_table *source_table(const struct instar_source *source, uint64_t oid);
void source_close(struct instar_source *source);

/* examine.c, remove.c and sequences.c: callbacks that need no open source */
int examine_source(
	const struct instar_source_options *options, struct instar_findings *findings, struct instar_error *err);
int remove_source(
	const struct instar_source_options *options, struct instar_findings *findings, struct instar_error *err);
int sequences_read(const struct instar_source_options *options, const struct instar_table *const *tables,
	size_t table_count, struct instar_buffer *counters, struct instar_error *err);

/* setup.c */
struct inspection {
	bool logs_rows;
	bool is_standby;
	bool superuser;
	bool installed;
	bool has_trusted_owner;
	bool has_triggers;
	bool published;
	bool publishes_all;
};
int setup_inspect(PGconn *control, struct inspection *found, struct instar_error *err);
int setup_check_primary(const struct inspection *found, struct instar_error *err);
int setup_check_owner(const struct inspection *found, struct instar_error *err);
/* As an array of LIKE patterns on schema.name; `otherwise` if there are none. */
const char *setup_patterns(struct instar_arena *arena, const struct instar_names *patterns, const char *otherwise);
void setup_put_installation(struct instar_buffer *sql); /* starts a transaction, and does not commit it */
int setup_source(struct instar_source *source, const struct instar_source_options *options, struct instar_error *err);
int setup_script(const struct instar_source_options *options, struct instar_buffer *script, struct instar_error *err);

int setup_fail_gap(struct instar_error *err); /* adds why the changes in between are not skipped, and the way out */

/* vigil.c */
int vigil_inspect(struct instar_source *source, struct instar_error *err);
int vigil_weigh(struct instar_source *source, struct instar_error *err); /* the slot, and what holds it up */
void vigil_give_notice(struct instar_source *source);
PGresult *vigil_missing_standbys(PGconn *control, struct instar_error *err); /* one value: their slots, or NULL */

/* replay.c: a source that was restored has other transactions where the journal has its own */
int replay_begin(struct instar_source *source, struct instar_error *err);
int replay_row(struct instar_source *source, struct instar_error *err);
int replay_reach(struct instar_source *source, uint64_t lsn, struct instar_error *err);

/* intake.c: the stream's socket */
void intake_open(struct instar_source *source);
bool intake_has_more(struct instar_source *source);

/* stream.c: the replication protocol */
int stream_start(struct instar_source *source, struct instar_error *err);
int stream_read(struct instar_source *source, struct instar_error *err);
int stream_send_status(struct instar_source *source, struct instar_error *err);

/* wire.c: a cursor on a message; reading past its end sets `broken` and gives zeroes */
struct wire {
	const char *at;
	const char *end;
	bool broken;
};
uint64_t wire_number(struct wire *wire, size_t bytes);
const char *wire_bytes(struct wire *wire, size_t length);
const char *wire_string(struct wire *wire);
int wire_check(const struct wire *wire, struct instar_error *err);

/* pgoutput.c */
void pgoutput_begin(struct instar_source *source); /* tells the host of the transaction at hand */
int pgoutput_receive(struct instar_source *source, struct wire *wire, struct instar_error *err);

/* relation.c */
void relation_read(struct instar_source *source, struct wire *wire);
bool relation_fits(struct relation *relation, const struct instar_table *known,
	const char *description); /* leaves it to be mapped again */
void relation_map(struct instar_source *source, struct relation *relation);

void relation_free(struct relation *relation);

/* vouch.c: with no trigger to rely on, a Relation message is the only sign that a table may have changed */
int vouch_for(struct instar_source *source, struct relation *relation, struct instar_error *err);
int vouch_is_current(
	struct instar_source *source, const struct instar_table *table, struct instar_error *err); /* 1, 0 or -1 */
void vouch_note_ahead(struct instar_source *source, uint64_t oid, uint64_t lsn);
void vouch_pass(struct instar_source *source); /* forgets what the stream has caught up with */

/* labels.c */
void labels_find(struct relation *relation, const json_t *description);
bool labels_are_known(const struct relation *relation, const struct instar_value *image);

/* generated.c */
/* Fills in an image's generated columns. Returns 1, or 0 if they cannot be computed. */
int generated_compute(
	struct instar_source *source, struct relation *relation, struct instar_value *image, struct instar_error *err);

/* description.c */
json_t *description_of(const struct instar_table *table);    /* NULL for NULL; the caller lets go of it */
uint64_t description_root(const struct instar_table *table); /* 0 unless it is a partition */
uint64_t description_oid(const struct instar_table *table);
bool description_is_of(const char *text, const struct instar_table *table); /* by its digest */
uint64_t description_attnum(const json_t *column);
const char *description_type_identity(struct instar_arena *arena, const json_t *column);
const json_t *description_column(const json_t *description, uint64_t id);
struct instar_table *description_to_table(
	struct instar_arena *arena, uint64_t id, const char *text, const json_t *description);

/* soundness.c */
int soundness_check(uint64_t oid, const char *text, struct instar_error *err); /* empty if the table is gone */

/* log.c: the rows of _instar.log */
struct announcement *log_announcement(struct instar_source *source, uint64_t oid);
int log_receive(struct instar_source *source, const struct instar_value *values, struct instar_error *err);

/* changes.c */
/* Reports what has been announced as one change. `statement` is NULL where a reader had asked. */
int changes_report(struct instar_source *source, const char *statement, struct instar_error *err);
int changes_truncate(struct instar_source *source, const uint32_t *oids, size_t count, struct instar_error *err);

/* effects.c */
struct rewrite {
	bool happened;
	bool may_retype;
	const char *statement; /* if it is known to name every column that it altered */
};
void effects_find(struct instar_arena *arena, const json_t *before, const json_t *after, struct rewrite rewrite,
	struct instar_table_change *change);
/* For a change that no trigger saw, whose place among the rows is not known: whether those may be wrong. */
bool effects_need_copy(const struct instar_table *before, struct instar_table_change *change);

/* refresh.c: have tables described again, and hold markers back until they are */
void refresh_doubt(struct instar_source *source, uint64_t oid);
void refresh_lose_rows(struct instar_source *source, uint64_t oid);
bool refresh_is_idle(const struct instar_source *source);
int refresh_tend(struct instar_source *source, struct instar_error *err);

/* measure.c */
int measure_table(
	PGconn *server, const struct instar_table *table, struct instar_table_size *size, struct instar_error *err);

/* copier.c */
int copier_open(const struct instar_settings *settings, struct instar_copier **copier, struct instar_error *err);
int copier_read_chunk(struct instar_copier *copier, const struct instar_chunk_request *request,
	struct instar_buffer *snapshot, struct instar_error *err);
int copier_measure(struct instar_copier *copier, const struct instar_table *table, struct instar_table_size *size,
	struct instar_error *err);
void copier_close(struct instar_copier *copier);
bool copier_snapshot_sees(const char *snapshot, const struct instar_origin *origin);

#endif
