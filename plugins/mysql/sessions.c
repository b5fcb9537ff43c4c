/* sessions.c - ask the server what instar's sessions are doing, and end those that nobody listens to any more */
#include "server.h"

#include <instar/sessions.h>

#include <inttypes.h>
#include <string.h>

/* An id alone may be another session's after a failover. A user needs no privilege to see its own. */
#define NAME "CONCAT(id, ' ', host)"
#define FROM_SESSIONS " FROM information_schema.processlist WHERE "

/* As MariaDB and MySQL call a wait for the client. */
#define IS_NOT_ON_NETWORK                                                                                              \
	"COALESCE(state, '') NOT IN ('Writing to net', 'Reading from net', 'Sending to client', 'Receiving from client')"

enum {
	ID,
	STATE,
	IS_WORKING,
};

void server_enlist(struct server *server)
{
	struct instar_arena arena = { 0 };
	struct instar_error ignored; /* an inquiry then fails too, and so gives nothing up */
	struct server_rows rows;

	if (server_query(server, "SELECT " NAME FROM_SESSIONS "id = CONNECTION_ID()", &arena, &rows, &ignored) == 0 &&
		server_cell(&rows, 0, 0))
		instar_sessions_add(server->mysql, server_cell(&rows, 0, 0));
	instar_arena_free(&arena);
}

static bool describe_work(const struct server_rows *sessions, struct instar_buffer *activity)
{
	for (size_t i = 0; i < sessions->row_count; i++) {
		const char *state = server_cell(sessions, i, STATE);

		if (!server_number(sessions, i, IS_WORKING))
			continue;
		instar_buffer_printf(activity, "%s in connection %" PRIu64 " (%s)",
			strstr(state, " lock") ? "a lock" : "a long statement", server_number(sessions, i, ID), state);
		return true;
	}
	return false;
}

int server_inquire(
	const struct instar_settings *settings, bool gives_up, struct instar_buffer *activity, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	const char *query = instar_arena_printf(&arena,
		"SELECT id, COALESCE(state, ''), command IN ('Query', 'Init DB') AND " IS_NOT_ON_NETWORK FROM_SESSIONS
		"FIND_IN_SET(" NAME ", %s)",
		server_text(&arena, instar_sessions_list(&arena)));
	struct instar_error ignored; /* it may have ended meanwhile */
	struct server_rows sessions = { 0 };
	struct server server;
	int is_working = -1;

	if (server_connect(settings, SERVER_UNBOUND, &server, err) == 0 &&
		server_query(&server, query, &arena, &sessions, err) == 0)
		is_working = describe_work(&sessions, activity);
	for (size_t i = 0; is_working == 0 && gives_up && i < sessions.row_count; i++)
		server_execute(&server, instar_arena_printf(&arena, "KILL %" PRIu64, server_number(&sessions, i, ID)),
			&ignored);
	server_close(&server);
	instar_arena_free(&arena);
	return is_working;
}

int server_is_reading_log(struct server *server, unsigned long id, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	const char *query = instar_arena_printf(&arena,
		"SELECT 1" FROM_SESSIONS "id = %lu AND command LIKE 'Binlog Dump%%' AND " IS_NOT_ON_NETWORK
		" AND COALESCE(state, '') NOT LIKE '%% has sent all binlog %%'",
		id);
	struct server_rows rows;
	int rc = server_query(server, query, &arena, &rows, err) < 0 ? -1 : rows.row_count > 0;

	instar_arena_free(&arena);
	return rc;
}
