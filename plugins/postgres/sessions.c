/* sessions.c - ask the server what instar's sessions are doing, and end those that nobody listens to any more */
#include "postgres.h"

#include <instar/sessions.h>

#include <libpq-events.h>

/* A process id alone may be another session's after a failover. */
#define NAME "concat(pid, ' ', extract(epoch FROM backend_start))"
#define OF_THIS_PROCESS                                                                                                \
	" FROM pg_stat_activity WHERE " NAME " = ANY (string_to_array($1, ',')) AND pid <> pg_backend_pid()"

/* The stream is always at work, and no thread waits for it. */
static const char activity_query[] =
	"SELECT CASE WHEN wait_event_type = 'Lock' THEN concat('a lock', (SELECT ' on ' || min(relation::regclass::text)"
	"    FROM pg_locks l WHERE l.pid = pg_stat_activity.pid AND (NOT granted OR locktype = 'tuple')),"
	"    ', behind server process ', array_to_string(pg_blocking_pids(pid), ', '))"
	"  WHEN wait_event = 'SyncRep' THEN 'a synchronous standby'"
	"  ELSE 'a long statement in server process ' || pid END" OF_THIS_PROCESS
	"  AND wait_event_type IS DISTINCT FROM 'Client'"
	"  AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = pid AND confirmed_flush_lsn IS NOT NULL) "
	"ORDER BY wait_event_type = 'Lock' DESC NULLS LAST";

/* A pool may have given the session of a connection that has gone silent to another client. */
static const char ending_query[] = "SELECT pg_terminate_backend(pid)" OF_THIS_PROCESS
				   " AND application_name = current_setting('application_name')";

static int on_event(PGEventId event, void *details, void *context)
{
	(void)context;
	if (event == PGEVT_CONNDESTROY)
		instar_sessions_remove(((const PGEventConnDestroy *)details)->conn);
	return true;
}

int pg_enlist(PGconn *connection, struct instar_error *err)
{
	PGresult *result =
		pg_query(connection, "SELECT " NAME " FROM pg_stat_get_activity(pg_backend_pid())", NULL, err);

	if (!result)
		return -1;
	if (PQntuples(result) && PQregisterEventProc(connection, on_event, "instar", NULL))
		instar_sessions_add(connection, PQgetvalue(result, 0, 0));
	PQclear(result);
	return 0;
}

int pg_inquire(
	const struct instar_settings *settings, bool gives_up, struct instar_buffer *activity, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	const char *const *sessions = PG_PARAMETERS(instar_sessions_list(&arena));
	PGconn *connection = pg_connect(settings, false, err);
	PGresult *result = connection ? pg_query(connection, activity_query, sessions, err) : NULL;
	int is_working = result ? PQntuples(result) > 0 : -1;
	struct instar_error ignored;

	if (is_working > 0)
		instar_buffer_put(activity, PQgetvalue(result, 0, 0));
	else if (is_working == 0 && gives_up)
		PQclear(pg_query(connection, ending_query, sessions, &ignored));
	PQclear(result);
	PQfinish(connection);
	instar_arena_free(&arena);
	return is_working;
}

int pg_take_over(PGconn *connection, const char *owner, struct instar_error *err)
{
	/* The lock only marks the session, and keeps nobody out: the epoch does that. Any role may take it. */
	static const char query[] =
		"SELECT pg_try_advisory_lock_shared(hashtext('_instar.writer'), hashtext($1)),"
		"  (SELECT count(pg_terminate_backend(pid)) FROM pg_locks JOIN pg_stat_activity USING (pid)"
		"    WHERE locktype = 'advisory' AND objsubid = 2"
		"      AND classid = hashtext('_instar.writer')::oid AND objid = hashtext($1)::oid"
		"      AND datname = current_database() AND usename = current_user AND pid <> pg_backend_pid())";
	PGresult *result = pg_query(connection, query, PG_PARAMETERS(owner), err);
	int rc = result ? 0 : -1;

	PQclear(result);
	return rc;
}
