/* commits.c - wait, with no lock, for the transactions that are in the log and not yet visible */
#include "reader/copier.h"

#include <mysqld_error.h>
#include <string.h>
#include <unistd.h>

enum {
	POLL_MICROSECONDS = 1000,
	MOST_POLLS = 1000,
};

/* Each commit holds such a lock from before it is logged until it is visible. The query's own lock shows that the
 * server keeps track of them. */
static const char commit_locks_query[] =
	"SELECT object_type = 'COMMIT', CONCAT_WS(' ', owner_thread_id, owner_event_id, object_instance_begin)"
	" FROM performance_schema.metadata_locks WHERE lock_status = 'GRANTED'"
	" AND (object_type = 'COMMIT' AND lock_type = 'INTENTION_EXCLUSIVE' OR object_name = 'metadata_locks')";

/* Outside a transaction, these two say how far the storage engines have committed. Another client's SHOW STATUS can
 * overwrite them, but only with a place that is committed too. */
static int query_committed(
	struct server *server, struct instar_arena *arena, struct place *place, struct instar_error *err)
{
	struct server_rows rows;

	if (server_query(server, "SHOW STATUS LIKE 'Binlog_snapshot_%'", arena, &rows, err) < 0)
		return -1;
	const char *file = server_cell(&rows, 0, 1);
	*place = (struct place){ file ? place_file_number(file, strlen(file)) : 0, server_number(&rows, 1, 1) };
	return 0;
}

static int await_mariadb(
	struct server *server, struct instar_arena *arena, struct place place, struct instar_error *err)
{
	struct server_rows prepared;
	struct place committed;

	/* XA COMMIT counts as committed before its rows are visible. */
	if (server_query(server, "XA RECOVER", arena, &prepared, err) < 0)
		return -1;
	for (int polls = 0; !prepared.row_count && polls < MOST_POLLS; polls++) {
		if (query_committed(server, arena, &committed, err) < 0)
			return -1;
		if (!place_is_before(committed, place))
			return 1;
		usleep(POLL_MICROSECONDS);
	}
	return 0;
}

static bool share_a_commit(const struct server_rows *first, const struct server_rows *now)
{
	for (size_t i = 0; i < first->row_count; i++) {
		for (size_t j = 0; server_number(first, i, 0) && j < now->row_count; j++) {
			if (instar_same(server_cell(first, i, 1), server_cell(now, j, 1)))
				return true;
		}
	}
	return false;
}

static int await_mysql(struct instar_copier *copier, struct instar_arena *arena, struct instar_error *err)
{
	struct server *server = &copier->server;
	struct server_rows first;

	if (server_query(server, commit_locks_query, arena, &first, err) < 0 &&
		mysql_errno(server->mysql) != ER_TABLEACCESS_DENIED_ERROR)
		return -1;
	copier->cannot_watch_commits = !first.row_count;

	struct server_rows now = first;
	for (int polls = 0; first.row_count && polls < MOST_POLLS; polls++) {
		if (!share_a_commit(&first, &now))
			return 1;
		usleep(POLL_MICROSECONDS);
		if (server_query(server, commit_locks_query, arena, &now, err) < 0)
			return -1;
	}
	return 0;
}

int commits_await(struct instar_copier *copier, struct place place, struct instar_error *err)
{
	struct instar_arena arena = { 0 };

	if (copier->cannot_watch_commits)
		return 0;
	int rc = copier->server.flavor.mariadb ? await_mariadb(&copier->server, &arena, place, err)
					       : await_mysql(copier, &arena, err);
	instar_arena_free(&arena);
	return rc;
}
