/* setup.c - check a source, and give it the schema, triggers and publication that a reader needs */
#include "reader/source.h"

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
#include "tidy.inc"
	'\n',
#include "announce.inc"
	'\0'
};

static const unsigned char publish_script[] = {
#include "publish.inc"
	'\0'
};

/* Whoever owns the schema acts with the reader's rights. On a hosted server, CREATEROLE marks the administrator. */
static const char inspect_query[] =
	"SELECT current_setting('wal_level') = 'logical', pg_is_in_recovery(), r.rolsuper,"
	"  (SELECT o.rolsuper OR (NOT r.rolsuper AND (o.rolcreaterole OR pg_has_role(o.oid, r.oid, 'member')))"
	"    FROM pg_namespace JOIN pg_roles o ON o.oid = nspowner WHERE nspname = '_instar'),"
	"  (SELECT count(*) = 3 FROM pg_event_trigger WHERE evtname LIKE '\\_instar\\_%' AND evtenabled = 'A'),"
	"  (SELECT puballtables FROM pg_publication WHERE pubname = '" PUBLICATION "') "
	"FROM pg_roles r WHERE r.rolname = current_user";

int setup_fail_gap(struct instar_error *err)
{
	instar_detail(err, "The changes in between cannot be read, and instar does not skip them.");
	return instar_hint(err,
		"To go on from the end of the log and copy every table again, run \"instar resync\" on the pipeline.");
}

int setup_inspect(PGconn *control, struct inspection *found, struct instar_error *err)
{
	PGresult *result = pg_query(control, inspect_query, NULL, err);

	if (!result)
		return -1;
	*found = (struct inspection){
		.logs_rows = pg_flag(result, 0, 0),
		.is_standby = pg_flag(result, 0, 1),
		.superuser = pg_flag(result, 0, 2),
		.installed = !PQgetisnull(result, 0, 3),
		.has_trusted_owner = pg_flag(result, 0, 3),
		.has_triggers = pg_flag(result, 0, 4),
		.published = !PQgetisnull(result, 0, 5),
		.publishes_all = pg_flag(result, 0, 5),
	};
	PQclear(result);
	return 0;
}

int setup_check_primary(const struct inspection *found, struct instar_error *err)
{
	if (!found->is_standby)
		return 0;
	instar_fail(err, INSTAR_RETRY, "the server is a standby");
	return instar_hint(err, "Point \"url\" at the primary.");
}

int setup_check_owner(const struct inspection *found, struct instar_error *err)
{
	if (!found->installed || found->has_trusted_owner)
		return 0;
	instar_fail(err, INSTAR_RETRY, "schema _instar belongs to a role that is no superuser");
	instar_detail(err, "Its functions are not to be trusted with this role's rights.");
	return instar_hint(err, "Connect as that role, or run the script that \"instar check --sql\" prints.");
}

static int inspect(PGconn *control, struct inspection *found, struct instar_error *err)
{
	if (setup_inspect(control, found, err) < 0 || setup_check_primary(found, err) < 0)
		return -1;
	if (found->logs_rows)
		return setup_check_owner(found, err);
	instar_fail(err, INSTAR_RETRY, "wal_level is not logical");
	return instar_hint(err, "Run ALTER SYSTEM SET wal_level = logical, and restart the server.");
}

void setup_put_installation(struct instar_buffer *sql)
{
	instar_buffer_printf(sql,
		"SET search_path = pg_catalog;\nBEGIN;\nSELECT pg_advisory_xact_lock(hashtext('_instar'));\n\n%s",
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

const char *setup_patterns(struct instar_arena *arena, const struct instar_names *patterns, const char *otherwise)
{
	struct instar_buffer array = { 0 };

	put_patterns(&array, patterns);
	const char *text = patterns->count ? instar_arena_text(arena, instar_buffer_text(&array)) : otherwise;
	instar_buffer_free(&array);
	return text;
}

static int enrol(
	const struct instar_source *source, const struct instar_source_options *options, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	PGresult *result = pg_query(source->control, "SELECT _instar.enrol($1, $2, $3, $4, $5)",
		PG_PARAMETERS(source->slot, setup_patterns(&arena, &options->tables, "{%}"),
			setup_patterns(&arena, &options->exclude, "{}"), options->whole_rows ? "t" : "f",
			options->old_rows ? "t" : "f"),
		err);
	int rc = result ? 0 : -1;

	PQclear(result);
	instar_arena_free(&arena);
	return rc;
}

static int prepare_database(
	struct instar_source *source, const struct instar_source_options *options, struct instar_error *err)
{
	struct inspection found;

	if (inspect(source->control, &found, err) < 0)
		return -1;
	if (source->position && !found.published) {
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

static int connect_source(
	struct instar_source *source, const struct instar_source_options *options, struct instar_error *err)
{
	struct inspection found;

	source->control = pg_connect(options->settings, false, err);
	if (!source->control || inspect(source->control, &found, err) < 0 ||
		failover_identify(source->control, &source->server, err) < 0)
		return -1;
	source->stream = pg_connect(options->settings, true, err);
	if (!source->stream || failover_check_peer(source->stream, &source->server, err) < 0)
		return -1;
	return source->position ? failover_follow(source, err) : 0;
}

int setup_source(struct instar_source *source, const struct instar_source_options *options, struct instar_error *err)
{
	slot_name(options->pipeline, options->journal_id, source->slot);
	/* Until it has a slot, only this lock shows the removal of another pipeline that this one is there. */
	if (connect_source(source, options, err) < 0 ||
		pg_execute(source->control, "SELECT pg_advisory_lock_shared(hashtext('_instar.tidy'))", err) < 0)
		return -1;
	if (prepare_database(source, options, err) < 0) {
		if (instar_same(err->hint, "Grant that to the role in \"url\"."))
			instar_hint(err,
				"Grant that to the role in \"url\", or have a superuser run what \"instar check --sql\" prints.");
		return -1;
	}
	/* Nobody should wait for a standby to confirm a marker. */
	if (pg_execute(source->control, "SET synchronous_commit = local", err) < 0 || slot_prepare(source, err) < 0)
		return -1;
	vigil_give_notice(source);
	return pg_execute(source->control, "SELECT pg_advisory_unlock_all()", err);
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
