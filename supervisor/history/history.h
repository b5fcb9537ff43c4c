/* history.h - a pipeline's schema history, and the decisions taken on it: an SQLite file that only the supervisor
 * writes
 *
 * Every function that returns int gives -1 on failure; one that returns JSON gives NULL. */
#ifndef HISTORY_H
#define HISTORY_H

#include "base/protocol.h"

#include <instar/json.h>

#include <sqlite3.h>

struct history {
	sqlite3 *db;
	char journal_id[17];
	bool doubts_log; /* a sync of it may have failed */
	bool is_new;     /* no change has been recorded yet */

	/* Counted once and then kept up, so that a long history does not slow each scrape of the metrics. */
	struct {
		json_t *by_table; /* or NULL */
		uint64_t last_change;
		int64_t ignored;
		bool knows_ignored;
	} counters;
};

/* store.c */
int history_open(struct history *history, const char *path, struct instar_error *err);
/* Beside the service, or without one. Returns 1, or 0 if there is no history. */
int history_open_to_read(struct history *history, const char *path, struct instar_error *err);
void history_close(struct history *history);
/* Runs one statement, with the elements of `parameters`, which it takes. Returns its rows, as objects. */
json_t *history_query(struct history *history, const char *sql, json_t *parameters, struct instar_error *err);
int history_run(struct history *history, const char *sql, json_t *parameters, struct instar_error *err);

/* versions.c */
/* Stores a change with its tables, and sets its "id". */
int history_record(struct history *history, json_t *change, struct instar_error *err);
/* Forgets the changes after this one: the journal has lost them, and the source will send them again. */
int history_rewind(struct history *history, uint64_t change_id, struct instar_error *err);
json_t *history_change(struct history *history, uint64_t change_id, struct instar_error *err);
/* The next few tables by id, each as of a change. */
json_t *history_catalog(struct history *history, uint64_t change_id, uint64_t after_table, struct instar_error *err);
/* The versions that users are shown, oldest first: all, or of the tables that have had this name. */
json_t *history_versions(struct history *history, const char *name, struct instar_error *err);
/* Each version, dropped or not, of the tables that have had this name, with its definition; oldest first. */
json_t *history_lineage(struct history *history, const char *name, struct instar_error *err);
json_t *history_table_name(struct history *history, uint64_t table_id); /* its latest; NULL if that is not known */
json_t *history_statement(
	struct history *history, uint64_t change_id, struct instar_error *err); /* JSON null if none */

/* counters.c */
/* Statements by table, how many the source ignored, and the last one. */
json_t *history_counters(struct history *history, struct instar_error *err);
void history_count(struct history *history, const json_t *change); /* that has just been stored */
void history_forget_counters(struct history *history);

/* decisions.c; a target named "" is the source */
int history_verdict(struct history *history, uint64_t change_id, const char *target, struct instar_error *err);
int history_set_verdict(struct history *history, uint64_t change_id, const char *target, enum verdict verdict,
	struct instar_error *err);
/* What has to outlive the service, by name: JSON null where there is nothing. */
json_t *history_recall(struct history *history, const char *name, struct instar_error *err);
int history_remember(struct history *history, const char *name, const json_t *value, struct instar_error *err);
/* The same, without waiting for the disk. */
int history_jot(struct history *history, const char *name, const json_t *value, struct instar_error *err);

#endif
