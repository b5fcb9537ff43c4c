/* heritage.h - the names by which privacy rules bind a table or column, besides its own */
#ifndef PRIVACY_HERITAGE_H
#define PRIVACY_HERITAGE_H

#include "worker/worker.h"

/* Sets the former names of `table` and its columns, which are the change's `after`. `catalog` is as before it. */
int heritage_settle(const struct worker *worker, struct instar_arena *arena, const struct catalog *catalog,
	const struct instar_table_change *change, struct instar_table *table, struct instar_error *err);

#endif
