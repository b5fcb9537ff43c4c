/* failover.c - tell whether the server is the one that the journal was written from, or its rightful successor
 *
 * A promoted standby starts a timeline where its copy of the log ended. That must not be before the last transaction
 * that the journal has: the targets would keep rows that the source no longer knows. */
#include "reader/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char identity_query[] =
	"SELECT system_identifier, (SELECT oid FROM pg_database WHERE datname = current_database()),"
	"  left(pg_walfile_name(pg_current_wal_lsn()), 8) FROM pg_control_system()";

int failover_identify(PGconn *connection, struct server_identity *identity, struct instar_error *err)
{
	PGresult *result = pg_query(connection, identity_query, NULL, err);

	if (!result) {
		err->kind = INSTAR_RETRY; /* it may be a standby just now */
		return -1;
	}
	identity->system = (uint64_t)strtoll(PQgetvalue(result, 0, 0), NULL, 10);
	identity->database = strtoull(PQgetvalue(result, 0, 1), NULL, 10);
	identity->timeline = strtoull(PQgetvalue(result, 0, 2), NULL, 16);
	PQclear(result);
	return 0;
}

bool failover_same_database(const struct server_identity *a, const struct server_identity *b)
{
	return a->system == b->system && a->database == b->database;
}

int failover_check_peer(PGconn *connection, const struct server_identity *expected, struct instar_error *err)
{
	struct server_identity identity;

	if (failover_identify(connection, &identity, err) < 0)
		return -1;
	if (failover_same_database(&identity, expected) && identity.timeline == expected->timeline)
		return 0;
	instar_fail(err, INSTAR_RETRY, "two connections to \"url\" have reached different servers");
	return instar_hint(err, "See that only one of its hosts is a primary.");
}

/* Each line of a history is a timeline, the position at which the next one left it, and a reason. 0 if none. */
static uint64_t fork_from(const char *history, uint64_t timeline)
{
	for (const char *line = history; line; line = strchr(line + 1, '\n')) {
		char *rest;

		if (strtoull(line, &rest, 10) != timeline)
			continue;
		uint64_t high = strtoull(rest, &rest, 16);
		return *rest == '/' ? high << 32 | strtoull(rest + 1, NULL, 16) : 0;
	}
	return 0;
}

static int find_fork(struct instar_source *source, uint64_t *fork, struct instar_error *err)
{
	char command[48];

	*fork = 0;
	if (source->server.timeline < source->journaled.server.timeline)
		return 0;
	snprintf(command, sizeof(command), "TIMELINE_HISTORY %" PRIu64, source->server.timeline);
	PGresult *result = pg_query(source->stream, command, NULL, err);
	if (!result)
		return -1;
	*fork = fork_from(PQgetvalue(result, 0, 1), source->journaled.server.timeline);
	PQclear(result);
	return 0;
}

/* What the old primary wrote after the fork held nothing for this pipeline. */
static void go_back_to(struct instar_source *source, uint64_t fork)
{
	source->position = fork < source->position ? fork : source->position;
	source->confirmed = source->position;
	for (size_t i = 0; i < source->ahead.count; i++) {
		uint64_t *until = source->ahead.entries[i].value;

		*until = fork < *until ? fork : *until;
	}
	source->has_new_timeline = true;
}

int failover_follow(struct instar_source *source, struct instar_error *err)
{
	const struct server_identity *journaled = &source->journaled.server;
	uint64_t fork;

	if (!failover_same_database(journaled, &source->server)) {
		instar_fail(err, INSTAR_HALT,
			"the source is not the database that the journal was written from; was it restored or upgraded?");
		return setup_fail_gap(err);
	}
	if (journaled->timeline == source->server.timeline)
		return 0;
	if (find_fork(source, &fork, err) < 0)
		return -1;
	if (!fork) {
		instar_fail(err, INSTAR_HALT,
			"the source's timeline %" PRIu64 " does not descend from the journal's, %" PRIu64
			"; is it a former primary, or was it restored?",
			source->server.timeline, journaled->timeline);
		return setup_fail_gap(err);
	}
	if (fork <= source->last_commit.lsn) {
		instar_fail(err, INSTAR_HALT,
			"the source was promoted or restored at %" PRIX64 "/%" PRIX64
			", before the journal's last transaction",
			fork >> 32, fork & UINT32_MAX);
		setup_fail_gap(err);
		return instar_detail(err, "The targets may have rows that the source has lost.");
	}
	go_back_to(source, fork);
	return 0;
}
