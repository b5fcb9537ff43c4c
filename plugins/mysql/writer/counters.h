/* counters.h - AUTO_INCREMENT and sequences on a target, so that it can take over from its source */
#ifndef WRITER_COUNTERS_H
#define WRITER_COUNTERS_H

#include "writer/writer.h"

#include <instar/json.h>

/* Of a column that counts by itself, and that starts no other index. */
#define COUNTER_INDEX "_instar_counter"

struct handover {
	struct instar_sql_connection *connection;
	struct instar_arena arena;
	const json_t *counters; /* as reader/counters.c writes them */
	const struct instar_target_table *const *tables;
	size_t table_count;
};

/* counters.c */
int counters_raise(struct instar_target *target, const char *counters, const struct instar_target_table *const *tables,
	size_t table_count, struct instar_error *err);
/* For a statement that has failed since it would leave an AUTO_INCREMENT column with no index. */
int counters_add_index(struct instar_sql_connection *connection, const char *statement, struct instar_error *err);
const json_t *counters_of(const struct handover *handover, const struct instar_target_table *table); /* or NULL */
/* The name of the target's column for the source's column that `entry` names; NULL if it gets none. */
const char *counters_column(const struct instar_target_table *table, const json_t *entry);
int counters_run(struct handover *handover, const char *sql, struct instar_error *err);

/* sequences.c */
int sequences_raise(struct handover *handover, struct instar_error *err);

#endif
