/* likeness.c - read the source's schema, and build it with no rows in the scratch database */
#include "rehearsal/rehearsal.h"

#include <stdlib.h>

enum {
	KIND,
	STATEMENT,
	SCHEMA,
	TABLE
};

static const unsigned char likeness_query[] = {
#include "likeness.inc"
	'\0'
};

static const unsigned char stage_script[] = {
#include "stage.inc"
	'\0'
};

static const char watched_query[] =
	"SELECT rolsuper OR (SELECT count(*) = 3 FROM pg_event_trigger WHERE evtname LIKE '\\_instar\\_%'"
	" AND evtenabled = 'A') FROM pg_roles WHERE rolname = current_user";

/* These decide what a name or a literal means, and whether a change of type rewrites a table. The scratch role
 * has another name, so "$user" is spelled out. */
static const char settings_query[] =
	"SELECT name, replace(reset_val, '\"$user\"', quote_ident(current_user)) FROM pg_settings"
	" WHERE name IN ('search_path', 'TimeZone', 'DateStyle', 'IntervalStyle')";

static int read_from(PGconn *source, struct likeness *likeness, struct instar_error *err)
{
	PGresult *watched = pg_query(source, watched_query, NULL, err);

	if (!watched)
		return -1;
	likeness->is_watched = pg_flag(watched, 0, 0);
	PQclear(watched);
	likeness->version = PQserverVersion(source) / 10000;
	likeness->settings = pg_query(source, settings_query, NULL, err);
	if (!likeness->settings || pg_execute(source, "SET lock_timeout = '1s'", err) < 0)
		return -1;
	likeness->statements = PQexec(source, (const char *)likeness_query);
	if (pg_succeeded(likeness->statements))
		return 0;
	pg_fail(source, likeness->statements, err);
	if (pg_failed_with(likeness->statements, "55P03"))
		instar_hint(err,
			"A transaction is altering a table, or has locked it exclusively. Try again when it has ended.");
	return instar_context(err, "cannot read the schema");
}

int likeness_read(struct likeness *likeness, const struct instar_settings *settings, struct instar_error *err)
{
	PGconn *source = pg_connect(settings, false, err);
	int rc = source ? read_from(source, likeness, err) : -1;

	PQfinish(source);
	return rc;
}

void likeness_free(struct likeness *likeness)
{
	PQclear(likeness->settings);
	PQclear(likeness->statements);
}

/* Returns 1, or 0 if the server refuses it. Only extensions are made by the superuser, before any of the source's code
 * is there. */
static int try_statement(const PGresult *statements, int row, struct scratch *scratch, struct instar_error *err)
{
	bool is_extension = instar_same(PQgetvalue(statements, row, KIND), "extension");
	PGconn *server = is_extension ? scratch->overseer : scratch->actor;

	if (pg_execute(server, PQgetvalue(statements, row, STATEMENT), err) == 0)
		return 1;
	if (PQstatus(server) != CONNECTION_OK)
		return -1;
	return is_extension;
}

static void doubt_table(
	const PGresult *statements, int row, const struct instar_rehearsal *rehearsal, const struct instar_error *cause)
{
	const struct instar_host *host = rehearsal->host;
	const char *schema = PQgetvalue(statements, row, SCHEMA);
	const char *table = PQgetvalue(statements, row, TABLE);
	struct instar_arena arena = { 0 };

	if (table[0] && host->selects(host->stream, schema, table, instar_same(schema, POSTGRES_DEFAULT_SCHEMA)))
		rehearsal->doubt(host->stream,
			instar_arena_printf(&arena, "Table %s.%s cannot be built in full in the scratch database: %s.",
				schema, table, cause->message));
	instar_arena_free(&arena);
}

/* What fails is tried again for as long as anything succeeds, and then once more for the reason. */
static int run_statements(const PGresult *statements, struct scratch *scratch, const struct instar_rehearsal *rehearsal,
	struct instar_error *err)
{
	int count = PQntuples(statements);
	bool *is_done = instar_zalloc((size_t)count + 1);
	int rc = 0;

	for (int idle_passes = 0; rc >= 0 && idle_passes < 2;) {
		bool has_advanced = false;

		for (int row = 0; rc >= 0 && row < count; row++) {
			if (is_done[row])
				continue;
			rc = try_statement(statements, row, scratch, err);
			is_done[row] = rc > 0;
			has_advanced |= rc > 0;
			if (rc == 0 && idle_passes)
				doubt_table(statements, row, rehearsal, err);
		}
		idle_passes += !has_advanced;
	}
	free(is_done);
	return rc < 0 ? -1 : 0;
}

static int install_triggers(PGconn *overseer, struct instar_error *err)
{
	struct instar_buffer sql = { 0 };

	setup_put_installation(&sql);
	instar_buffer_printf(&sql, "\n%s\nCOMMIT", (const char *)stage_script);
	int rc = pg_execute(overseer, instar_buffer_text(&sql), err);
	instar_buffer_free(&sql);
	return rc < 0 ? -1 : pg_execute(overseer, "CALL _instar.announce_today()", err);
}

static int take_settings(const PGresult *settings, PGconn *actor, struct instar_error *err)
{
	if (pg_execute(actor, "RESET ALL; SET standard_conforming_strings = on", err) < 0)
		return -1;
	for (int row = 0; row < PQntuples(settings); row++) {
		PGresult *result = pg_query(actor, "SELECT pg_catalog.set_config($1, $2, false)",
			PG_PARAMETERS(PQgetvalue(settings, row, 0), PQgetvalue(settings, row, 1)), err);

		if (!result)
			return -1;
		PQclear(result);
	}
	return 0;
}

int likeness_build(const struct likeness *likeness, struct scratch *scratch, const struct instar_rehearsal *rehearsal,
	struct instar_error *err)
{
	if (pg_execute(scratch->actor, "SET check_function_bodies = off", err) < 0 ||
		run_statements(likeness->statements, scratch, rehearsal, err) < 0 ||
		install_triggers(scratch->overseer, err) < 0 ||
		take_settings(likeness->settings, scratch->actor, err) < 0)
		return instar_context(err, "cannot build the scratch database");
	return 0;
}
