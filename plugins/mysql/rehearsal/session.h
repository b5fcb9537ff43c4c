/* session.h - the session that would run a migration, as far as it bears on what instar would see */
#ifndef SESSION_H
#define SESSION_H

#include "ddl/parser.h"

struct variable {
	const char *name;    /* in lower case; a user's starts with @ */
	const char *value;   /* NULL if it cannot be told */
	const char *initial; /* the server's */
};

struct session {
	struct instar_arena arena;
	const struct flavor *flavor;
	const struct charsets *charsets;
	const char *database;
	struct variable *variables;
	size_t variable_count;
};

/* session.c */
/* With the server's global settings, and a client in utf8mb4. */
int session_open(
	struct session *session, struct server *server, const struct charsets *charsets, struct instar_error *err);
void session_close(struct session *session);
struct variable *session_variable(const struct session *session, const char *name); /* NULL if it is not tracked */
const char *session_value(const struct session *session, const char *name);         /* empty if it is not known */
bool session_is_on(const struct session *session, const char *name);
struct language session_language(const struct session *session);
struct statement_context session_context(const struct session *session);

/* assignments.c */
/* Reads what follows SET. Returns a sentence if that leaves the statements after it in doubt, else NULL. */
const char *assignments_run(struct session *session, struct parser *p);

#endif
