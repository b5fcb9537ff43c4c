/* rehearsal.h - run a migration on an empty likeness of the source, and report what the stream would
 *
 * The likeness lies in a database of its own, with instar's triggers. The migration logs in there as a role that owns
 * the likeness and has no other right, so the server itself keeps it from doing anything that lasts. */
#ifndef POSTGRES_REHEARSAL_H
#define POSTGRES_REHEARSAL_H

#include "reader/source.h"

/* rehearsal.c */
int rehearsal_run(const struct instar_source_options *options, const struct instar_rehearsal *rehearsal,
	struct instar_error *err);

/* listing.c */
/* With their names, columns and keys, but no defaults, indexes or user-defined types. */
int listing_report(const struct instar_settings *settings, const struct instar_host *host, struct instar_error *err);

/* scratch.c: the database and the role, which have one name */
struct scratch {
	char name[48];
	PGconn *keeper;   /* a superuser in another database; while it lives, no other run clears this one away */
	PGconn *overseer; /* a superuser in the scratch database */
	PGconn *actor;    /* the role */
	bool is_made;
};

int scratch_open(
	struct scratch *scratch, const struct instar_settings *settings, int version, struct instar_error *err);
int scratch_close(struct scratch *scratch, struct instar_error *err); /* also after a failure */

/* likeness.c */
struct likeness {
	int version;     /* the source's major */
	bool is_watched; /* its pipelines have event triggers, or would get them */
	PGresult *settings;
	PGresult *statements;
};

int likeness_read(struct likeness *likeness, const struct instar_settings *settings, struct instar_error *err);
/* Doubts each selected table that does not come out right. Leaves the actor's session as an application's would be. */
int likeness_build(const struct likeness *likeness, struct scratch *scratch, const struct instar_rehearsal *rehearsal,
	struct instar_error *err);
void likeness_free(struct likeness *likeness);

/* script.c: cut a script into statements, as psql would */
struct script {
	const char *at;
	size_t line;
	struct instar_buffer text; /* of the statement at hand, with no semicolon */
	/* Its tokens outside parentheses, each followed by a space: words in upper case, ' for a string, " for a quoted
	 * name. A psql command is one token, which starts with its backslash. */
	struct instar_buffer outline;
	size_t first_line;
	const char *problem; /* or NULL */
};

bool script_next(struct script *script); /* false at the end */

/* triage.c */
enum treatment {
	TREATMENT_RUN,
	TREATMENT_RUN_CODE, /* it may run DDL, or not, by what it finds */
	TREATMENT_PASS,     /* it changes no table's shape */
	TREATMENT_WRITE,    /* likewise, but it may add rows */
	TREATMENT_CLIENT,   /* only psql would see it */
	TREATMENT_REFUSE,
};

enum treatment triage_statement(const char *outline, const char **refusal);

/* perform.c */
struct performed {
	size_t line;
	const char *text;
	const char *doubt;   /* or NULL */
	const char *log_end; /* the last id that it may have given a row of _instar.log; NULL if it was not run */
	bool may_write;
	struct performed *next;
};

int perform_script(struct scratch *scratch, const char *text, struct instar_arena *arena, struct performed **first,
	struct instar_error *err);
const char *perform_log_end(struct scratch *scratch, struct instar_arena *arena, struct instar_error *err);

#endif
