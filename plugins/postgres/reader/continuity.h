/* continuity.h - how a reader finds its place again: after a restart, a failover, or the loss of the log */
#ifndef POSTGRES_CONTINUITY_H
#define POSTGRES_CONTINUITY_H

#include "postgres.h"

enum {
	SLOT_NAME_SIZE = 64,
	FAILOVER_SLOTS_SINCE = 170000,
};

struct server_identity {
	uint64_t system; /* shared by a primary and its standbys */
	uint64_t database;
	uint64_t timeline;
};

struct commit_mark {
	uint64_t lsn;
	int64_t time;
};

/* The fields of an instar_source that a restart token keeps. */
struct token_head {
	uint64_t position;
	bool has_baseline;
	struct commit_mark last_commit;
	uint64_t generation;
	uint64_t shift;
	struct server_identity server;
};

/* token.c */
int token_commit(struct instar_source *source, struct instar_error *err);
const char *token_read_head(
	const char *token, struct token_head *head); /* returns the rest; NULL if it is none of ours */
int token_restore(struct instar_source *source, const char *token, bool afresh, struct instar_error *err);

/* slot.c */
struct slot_state {
	bool exists;
	bool is_elsewhere; /* of another database */
	bool is_lost;
	bool is_active;
	uint64_t confirmed;
	uint64_t log_end;
	int64_t held; /* bytes of WAL */
};
void slot_name(const char *pipeline, const char *journal_id, char name[SLOT_NAME_SIZE]); /* with no id, how it starts */
int slot_inspect(PGconn *control, const char *name, struct slot_state *state, struct instar_error *err);
int slot_drop(PGconn *control, const char *name, struct instar_error *err); /* returns whether there was one, or -1 */
int slot_prepare(struct instar_source *source, struct instar_error *err);

/* failover.c */
int failover_identify(PGconn *connection, struct server_identity *identity, struct instar_error *err);
bool failover_same_database(const struct server_identity *a, const struct server_identity *b);
int failover_check_peer(PGconn *connection, const struct server_identity *expected, struct instar_error *err);
int failover_follow(struct instar_source *source, struct instar_error *err); /* from the token's server to this one */

/* afresh.c */
int afresh_end(struct instar_source *source, struct instar_error *err); /* begins a transaction for the host */

/* lineage.c */
enum kinship {
	KIN_BY_NUMBER,
	KIN_BY_NUMBER_OR_NAME,
	KIN_BY_NAME,
};
uint64_t lineage_id(const struct instar_source *source, uint64_t oid);
void lineage_inherit(struct instar_source *source, uint64_t oid, uint64_t id);
void lineage_forget(struct instar_source *source, uint64_t oid);
bool lineage_has_same_types(const struct instar_table *a, const struct instar_table *b); /* whatever their numbers */
void lineage_open(struct instar_source *source);
/* The server's description as it is to be stored, with the ids of `known`'s columns. It lives for the statement. */
const char *lineage_translate(struct instar_source *source, uint64_t oid, const char *text,
	const struct instar_table *known, enum kinship kinship);

#endif
