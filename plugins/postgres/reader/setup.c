/* setup.c - check a source, and give it the schema, triggers, publication and slot that a reader needs */
#include "reader/source.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
	SCHEMA_FORMAT = 1
};

static const unsigned char install_script[] = {
#include "schema.inc"
	'\n',
#include "describe.inc"
	'\n',
#include "arrange.inc"
	'\n',
#include "announce.inc"
	'\0'
};

static const unsigned char publish_script[] = {
#include "publish.inc"
	'\0'
};

static const char inspect_query[] =
	"SELECT current_setting('wal_level'), pg_is_in_recovery(), r.rolsuper, r.rolname,"
	"  (SELECT o.rolsuper FROM pg_namespace JOIN pg_roles o ON o.oid = nspowner WHERE nspname = '_instar'),"
	"  (SELECT count(*) = 3 FROM pg_event_trigger WHERE evtname LIKE '\\_instar\\_%' AND evtenabled = 'A'),"
	"  (SELECT puballtables FROM pg_publication WHERE pubname = '" PUBLICATION "') "
	"FROM pg_roles r WHERE r.rolname = current_user";

struct inspection {
	bool superuser;
	bool installed;
	bool has_triggers;
	bool published;
	bool publishes_all;
};

int setup_fail_gap(struct instar_error *err)
{
	instar_detail(err, "The changes in between cannot be read, and instar does not skip them.");
	return instar_hint(err,
		"To start over, stop instar, delete this pipeline's folder in state_dir, start it, and run "
		"\"instar resync\" on the pipeline.");
}

static int check_server(const PGresult *result, struct instar_error *err)
{
	if (!instar_same(PQgetvalue(result, 0, 0), "logical")) {
		instar_fail(err, INSTAR_RETRY, "wal_level is %s, not logical", PQgetvalue(result, 0, 0));
		return instar_hint(err, "Run ALTER SYSTEM SET wal_level = logical, and restart the server.");
	}
	if (pg_flag(result, 0, 1)) {
		instar_fail(err, INSTAR_RETRY, "the server is a standby");
		return instar_hint(err, "Point \"url\" at the primary.");
	}
	if (pg_flag(result, 0, 2) && !PQgetisnull(result, 0, 4) && !pg_flag(result, 0, 4)) {
		instar_fail(err, INSTAR_RETRY, "schema _instar belongs to a role that is no superuser");
		instar_detail(err, "Its functions are not to be trusted with a superuser's rights.");
		return instar_hint(err, "Connect as that role, or run the script that \"instar check --sql\" prints.");
	}
	return 0;
}

static int inspect(PGconn *control, struct inspection *found, struct instar_error *err)
{
	PGresult *result = pg_query(control, inspect_query, NULL, err);

	if (!result)
		return -1;
	*found = (struct inspection){
		.superuser = pg_flag(result, 0, 2),
		.installed = !PQgetisnull(result, 0, 4),
		.has_triggers = pg_flag(result, 0, 5),
		.published = !PQgetisnull(result, 0, 6),
		.publishes_all = pg_flag(result, 0, 6),
	};
	int rc = check_server(result, err);
	PQclear(result);
	return rc;
}

void setup_put_installation(struct instar_buffer *sql)
{
	instar_buffer_printf(sql,
		"BEGIN;\nSET LOCAL search_path = pg_catalog;\nSELECT pg_advisory_xact_lock(hashtext('_instar'));\n\n%s",
		(const char *)install_script);
}

static int install(PGconn *control, struct instar_error *err)
{
	struct instar_buffer sql = { 0 };

	setup_put_installation(&sql);
	instar_buffer_put(&sql, "COMMIT");
	int rc = pg_execute(control, instar_buffer_text(&sql), err);
	instar_buffer_free(&sql);
	return rc;
}

static int check_format(PGconn *control, struct instar_error *err)
{
	PGresult *result = pg_query(control, "SELECT _instar.format()", NULL, err);

	if (!result)
		return -1;
	long format = strtol(PQgetvalue(result, 0, 0), NULL, 10);
	PQclear(result);
	if (format == SCHEMA_FORMAT)
		return 0;
	instar_fail(
		err, INSTAR_HALT, "schema _instar has format %ld, and this version knows %d", format, SCHEMA_FORMAT);
	return instar_hint(err, "Upgrade instar.");
}

/* As an array of LIKE patterns on schema.name. */
static void put_patterns(struct instar_buffer *array, const struct instar_names *patterns)
{
	instar_buffer_put(array, "{");
	for (size_t i = 0; i < patterns->count; i++) {
		instar_buffer_put(array, i ? ",\"" : "\"");
		if (!strchr(patterns->items[i], '.'))
			instar_buffer_put(array, POSTGRES_DEFAULT_SCHEMA ".");
		for (const char *c = patterns->items[i]; *c; c++) {
			if (strchr("%_\\", *c))
				instar_buffer_put(array, "\\\\");
			if (*c == '"' || *c == '\\')
				instar_buffer_char(array, '\\');
			instar_buffer_char(array, (char)(*c == '*' ? '%' : *c));
		}
		instar_buffer_put(array, "\"");
	}
	instar_buffer_put(array, "}");
}

static int enrol(
	const struct instar_source *source, const struct instar_source_options *options, struct instar_error *err)
{
	struct instar_buffer tables = { 0 };
	struct instar_buffer exclude = { 0 };

	put_patterns(&tables, &options->tables);
	put_patterns(&exclude, &options->exclude);
	PGresult *result = pg_query(source->control, "SELECT _instar.enrol($1, $2, $3, $4)",
		PG_PARAMETERS(source->slot, options->tables.count ? instar_buffer_text(&tables) : "{%}",
			instar_buffer_text(&exclude), options->whole_rows ? "t" : "f"),
		err);
	int rc = result ? 0 : -1;
	PQclear(result);
	instar_buffer_free(&tables);
	instar_buffer_free(&exclude);
	return rc;
}

static int prepare_database(
	struct instar_source *source, const struct instar_source_options *options, struct instar_error *err)
{
	struct inspection found;

	if (inspect(source->control, &found, err) < 0)
		return -1;
	if (options->token && !found.published) {
		instar_fail(err, INSTAR_HALT, "publication " PUBLICATION " is gone");
		return setup_fail_gap(err);
	}
	if (found.installed && check_format(source->control, err) < 0)
		return -1;
	if ((!found.installed || (found.superuser && !found.has_triggers)) && install(source->control, err) < 0)
		return -1;
	if (enrol(source, options, err) < 0)
		return -1;
	if ((!found.published || (found.superuser && !found.publishes_all)) &&
		pg_execute(source->control, (const char *)publish_script, err) < 0)
		return -1;
	if (inspect(source->control, &found, err) < 0)
		return -1;
	source->watched = found.has_triggers && found.publishes_all;
	return 0;
}

static int create_slot(struct instar_source *source, struct instar_error *err)
{
	source->host.notice(
		source->host.stream, "creating the replication slot, which waits for the source's open transactions");
	PGresult *result = pg_query(source->control, "SELECT pg_create_logical_replication_slot($1, 'pgoutput')",
		PG_PARAMETERS(source->slot), err);

	source->host.notice(source->host.stream, NULL);
	if (!result)
		return instar_context(err, "cannot create replication slot %s", source->slot);
	PQclear(result);
	return 0;
}

static int prepare_slot(struct instar_source *source, struct instar_error *err)
{
	PGresult *slot = pg_query(source->control,
		"SELECT confirmed_flush_lsn - '0/0', wal_status = 'lost', pg_current_wal_flush_lsn() - '0/0' "
		"FROM pg_replication_slots WHERE slot_name = $1",
		PG_PARAMETERS(source->slot), err);

	if (!slot)
		return -1;
	bool exists = PQntuples(slot) > 0;
	bool lost = exists && pg_flag(slot, 0, 1);
	uint64_t confirmed = exists ? strtoull(PQgetvalue(slot, 0, 0), NULL, 10) : 0;
	uint64_t flushed = exists ? strtoull(PQgetvalue(slot, 0, 2), NULL, 10) : 0;
	PQclear(slot);

	source->is_replaying = confirmed < source->position;
	source->has_met_last_commit = confirmed > source->last_commit.lsn;

	if (!source->position && !lost)
		return exists ? 0 : create_slot(source, err);
	if (exists && !lost && confirmed <= source->position && flushed >= source->position)
		return 0;
	if (exists && !lost && confirmed <= source->position)
		instar_fail(err, INSTAR_HALT, "the source's log ends before the journal does; was it restored?");
	else if (exists && !lost)
		instar_fail(err, INSTAR_HALT, "replication slot %s is ahead of the journal", source->slot);
	else
		instar_fail(err, INSTAR_HALT, "replication slot %s %s", source->slot,
			exists ? "has lost its WAL" : "is gone");
	return setup_fail_gap(err);
}

int setup_source(struct instar_source *source, const struct instar_source_options *options, struct instar_error *err)
{
	snprintf(source->slot, sizeof(source->slot), "instar_%.40s_%.8s", options->pipeline, options->journal_id);
	for (char *c = source->slot; *c; c++)
		*c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
	if (prepare_database(source, options, err) < 0) {
		if (instar_same(err->hint, "Grant that to the role in \"url\"."))
			instar_hint(err,
				"Grant that to the role in \"url\", or have a superuser run what \"instar check --sql\" prints.");
		return -1;
	}
	/* Nobody should wait for a standby to confirm a marker. */
	if (pg_execute(source->control, "SET synchronous_commit = local", err) < 0 || prepare_slot(source, err) < 0)
		return -1;
	if (!source->watched)
		source->host.notice(source->host.stream,
			"polling the catalog for schema changes, as this role cannot create event triggers: "
			"\"instar check --sql\" prints what a superuser can run instead");
	return 0;
}

int setup_script(const struct instar_source_options *options, struct instar_buffer *script, struct instar_error *err)
{
	PGconn *control = pg_connect(options->settings, false, err);

	if (!control)
		return -1;
	instar_buffer_printf(script, "-- Set-up for pipeline %s. Run it as a superuser, in the source's database.\n",
		options->pipeline);
	instar_buffer_put(script,
		"-- The role also needs REPLICATION, and SELECT on the tables; the server needs wal_level = logical.\n");
	setup_put_installation(script);
	instar_buffer_put(script, "\nGRANT USAGE ON SCHEMA _instar TO ");
	instar_buffer_quote(script, '"', PQuser(control));
	instar_buffer_put(script,
		";\nGRANT EXECUTE ON FUNCTION _instar.format, _instar.enrol, _instar.mark, _instar.describe, "
		"_instar.survey,\n\t_instar.peek, _instar.refresh, _instar.try_arrange TO ");
	instar_buffer_quote(script, '"', PQuser(control));
	instar_buffer_printf(script,
		";\n\n-- A running reader's publication must not lose the log.\n"
		"DO $$ BEGIN\n\tIF NOT _instar.is_published('_instar.log'::regclass) AND EXISTS (\n"
		"\t\tSELECT FROM pg_publication WHERE pubname = '" PUBLICATION "') THEN\n"
		"\t\tALTER PUBLICATION " PUBLICATION " ADD TABLE _instar.log;\n\tEND IF;\nEND $$;\nCOMMIT;\n\n%s",
		(const char *)publish_script);
	PQfinish(control);
	return 0;
}
