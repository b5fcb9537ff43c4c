/* rehearsal.h - what the stream would report of a migration, found without sending any of it to the server */
#ifndef REHEARSAL_H
#define REHEARSAL_H

#include "reader/source.h"
#include "rehearsal/session.h"

struct rehearsal {
	const struct instar_rehearsal *request;
	struct instar_source *source; /* it has today's tables, and no log */
	struct session session;
	struct name_list temporary; /* tables, of which the log says nothing */
	struct name_list views;     /* and sequences: no tables, though RENAME TABLE takes them */
	struct name_list untold;    /* tables that a statement in doubt has made */
	struct instar_arena arena;  /* for one statement */
};

/* rehearsal.c */
int rehearsal_run(
	const struct instar_source_options *options, const struct instar_rehearsal *request, struct instar_error *err);
void rehearsal_doubt(struct rehearsal *rehearsal, const char *format, ...) INSTAR_PRINTF(2);

/* definition.c */
/* Of a statement that defines tables or databases. */
int definition_rehearse(struct rehearsal *rehearsal, struct syntax *syntax, const char *text, struct instar_error *err);

#endif
