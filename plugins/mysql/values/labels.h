/* labels.h - the labels of ENUM and SET that a table's definition does not show */
#ifndef LABELS_H
#define LABELS_H

#include "server.h"

struct shown_column {
	const char *database;
	const char *table;
	const char *name;
	const char *type; /* as SHOW COLUMNS has it */
};

/* Takes SHOW CREATE TABLE's text, and gives it with the true labels. Where a label may have been spoiled, this makes
 * a temporary table in the session, which needs CREATE TEMPORARY TABLES on the database. */
int labels_restore(struct server *server, const char *database, const char *table, struct instar_arena *arena,
	const char **definition, struct instar_error *err);
/* The same for the type of one column. */
int labels_restore_type(
	struct server *server, struct shown_column *column, struct instar_arena *arena, struct instar_error *err);

#endif
