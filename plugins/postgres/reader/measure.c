/* measure.c - estimate a table's size, with its partitions, from the server's statistics */
#include "reader/source.h"

#include <stdlib.h>

/* pg_partition_tree() would lock. */
#define SIZE_QUERY(bytes)                                                                                              \
	"WITH RECURSIVE family (member, kind) AS ("                                                                    \
	"  SELECT c.oid, c.relkind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"                      \
	"  WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ('r', 'p')"                                        \
	"  UNION ALL SELECT c.oid, c.relkind FROM family JOIN pg_inherits ON inhparent = member AND kind = 'p'"        \
	"    JOIN pg_class c ON c.oid = inhrelid) "                                                                    \
	"SELECT sum(CASE kind WHEN 'r' THEN greatest(reltuples::int8, pg_stat_get_live_tuples(oid)) ELSE 0 END),"      \
	"  sum(CASE kind WHEN 'r' THEN " bytes " ELSE 0 END),"                                                         \
	"  bool_or(kind = 'r' AND reltuples >= 0) "                                                                    \
	"FROM family JOIN pg_class c ON c.oid = member"

static const char files_query[] = SIZE_QUERY("pg_table_size(oid)");
static const char pages_query[] = SIZE_QUERY("current_setting('block_size')::int8 * (relpages + coalesce("
					     "(SELECT t.relpages FROM pg_class t WHERE t.oid = c.reltoastrelid), 0))");

enum {
	ROWS,
	BYTES,
	WAS_COUNTED
};

static int64_t estimate(const PGresult *result, int column, bool zero_is_known)
{
	int64_t number = strtoll(PQgetvalue(result, 0, column), NULL, 10);

	return PQgetisnull(result, 0, column) || (!number && !zero_is_known) ? -1 : number;
}

int measure_table(
	PGconn *server, const struct instar_table *table, struct instar_table_size *size, struct instar_error *err)
{
	const char *const *name = PG_PARAMETERS(table->namespace, table->name);

	/* The files' sizes take a lock. Where that is not to be had, the last VACUUM's figures must do. */
	if (pg_execute(server, "BEGIN READ ONLY; SET LOCAL lock_timeout = '1ms'", err) < 0)
		return -1;
	PGresult *result = pg_query(server, files_query, name, err);
	bool has_files = result != NULL;
	if (pg_execute(server, "ROLLBACK", err) < 0) {
		PQclear(result);
		return -1;
	}
	if (!result && !(result = pg_query(server, pages_query, name, err)))
		return -1;
	size->bytes = estimate(result, BYTES, has_files);
	size->rows = estimate(result, ROWS, pg_flag(result, 0, WAS_COUNTED) || size->bytes == 0);
	PQclear(result);
	return 0;
}
