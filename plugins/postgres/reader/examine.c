/* examine.c - what a source lacks, and what opening it would change; every query here only reads */
#include "reader/source.h"

#include <ctype.h>

static const unsigned char server_query[] = {
#include "examine_server.inc"
	'\0'
};

static const unsigned char tables_query[] = {
#include "examine_tables.inc"
	'\0'
};

/* $1 says whether the schema or the publication is yet to be made. */
static const char rights_query[] =
	"SELECT 'problem', format('Role %I may not create instar''s schema and publication.', current_user),"
	"  format('Run GRANT CREATE ON DATABASE %I TO %I, or have a superuser run what \"instar check --sql\" prints.',"
	"    current_database(), current_user)"
	"  WHERE $1::boolean AND NOT has_database_privilege(current_database(), 'create') "
	"UNION ALL SELECT 'problem', format('Role %I may not use schema _instar.', current_user),"
	"  'Have a superuser run what \"instar check --sql\" prints.'"
	"  FROM pg_namespace n JOIN pg_proc p ON pronamespace = n.oid AND proname = 'enrol' WHERE nspname = '_instar'"
	"    AND NOT (has_schema_privilege(n.oid, 'usage') AND has_function_privilege(p.oid, 'execute')) "
	"UNION ALL SELECT 'problem', 'Transactions are read-only by default, and instar writes markers to the log.',"
	"  format('ALTER ROLE %I IN DATABASE %I SET default_transaction_read_only = off;', current_user, current_database())"
	"  WHERE current_setting('default_transaction_read_only')::boolean";

struct examination {
	const struct instar_source_options *options;
	struct instar_findings *findings;
	PGconn *control;
	struct inspection found;
	char slot[SLOT_NAME_SIZE];
	struct slot_state slot_state;
};

static void add_problem(struct examination *examination, struct instar_error *problem)
{
	problem->message[0] = (char)toupper((unsigned char)problem->message[0]);
	pg_finding(examination->findings, INSTAR_FINDING_PROBLEM, problem->hint[0] ? problem->hint : NULL, "%s.%s%s",
		problem->message, problem->detail[0] ? " " : "", problem->detail);
}

static void add_change(struct examination *examination, const char *text)
{
	examination->findings->add(examination->findings, INSTAR_FINDING_CHANGE, text, NULL);
}

/* Trying is the one sure test of the role's right, of pg_hba.conf and of a free sender. */
static void try_replication(struct examination *examination)
{
	struct instar_error problem;

	if (examination->slot_state.is_active)
		return;
	PGconn *stream = pg_connect(examination->options->settings, true, &problem);
	if (!stream) {
		instar_context(&problem, "a connection for replication fails");
		add_problem(examination, &problem);
	}
	PQfinish(stream);
}

static bool will_be_watched(const struct inspection *found)
{
	return found->superuser || found->has_triggers;
}

static void foretell_objects(struct examination *examination)
{
	const struct inspection *found = &examination->found;

	if (!found->installed)
		add_change(examination, "Creates schema _instar, with instar's own functions and four small tables.");
	if (found->superuser && !found->has_triggers)
		add_change(examination,
			"Creates event triggers _instar_on_command_end, _instar_on_drop and _instar_on_rewrite, "
			"which write each schema change to the log, and set REPLICA IDENTITY FULL on tables that come to need it.");
	if (!found->published || (found->superuser && !found->publishes_all))
		add_change(examination,
			found->superuser ? "Creates publication " PUBLICATION ", for all tables."
					 : "Creates publication " PUBLICATION ", for the followed tables.");
	if (!will_be_watched(found))
		pg_finding(examination->findings, INSTAR_FINDING_WARNING,
			"Have a superuser run what \"instar check --sql\" prints.",
			"Unless this role may create event triggers, instar will poll the catalog for schema changes.");
}

static void foretell_slot(struct examination *examination)
{
	const struct slot_state *slot = &examination->slot_state;
	bool has_run = examination->options->journal_id != NULL;

	if (slot->is_lost || slot->is_elsewhere)
		pg_finding(examination->findings, INSTAR_FINDING_PROBLEM,
			"Once the pipeline has halted, run \"instar resync\" on it.", "Slot %s %s.", examination->slot,
			slot->is_lost ? "was invalidated, and has lost its WAL" : "belongs to another database");
	else if (!slot->exists)
		pg_finding(examination->findings, INSTAR_FINDING_CHANGE,
			has_run ? "If the pipeline has had it and lost it, it halts until \"instar resync\"." : NULL,
			"Creates replication slot %s%s, which holds WAL until instar has read it.", examination->slot,
			has_run ? "" : "ID");
}

static int examine_standbys(struct examination *examination, struct instar_error *err)
{
	PGresult *missing = vigil_missing_standbys(examination->control, err);

	if (!missing)
		return -1;
	if (!PQgetisnull(missing, 0, 0))
		pg_finding(examination->findings, INSTAR_FINDING_PROBLEM,
			"Start that standby, or take the slot out of synchronized_standby_slots.",
			"The server holds changes back until the standby of slot %s is connected.",
			PQgetvalue(missing, 0, 0));
	PQclear(missing);
	return 0;
}

static int examine_tables(struct examination *examination, struct instar_error *err)
{
	const struct instar_source_options *options = examination->options;
	struct instar_arena arena = { 0 };
	int rc = pg_query_findings(examination->control, (const char *)tables_query,
		PG_PARAMETERS(setup_patterns(&arena, &options->tables, "{%}"),
			setup_patterns(&arena, &options->exclude, "{}"), options->whole_rows ? "t" : "f",
			will_be_watched(&examination->found) ? "t" : "f", options->old_rows ? "t" : "f"),
		examination->findings, err);

	instar_arena_free(&arena);
	return rc;
}

static int examine(struct examination *examination, struct instar_error *err)
{
	const struct inspection *found = &examination->found;
	struct instar_findings *findings = examination->findings;
	PGconn *control = examination->control;
	struct instar_error problem;

	pg_examine_link(control, findings);
	if (setup_inspect(control, &examination->found, err) < 0 || setup_check_primary(found, err) < 0 ||
		slot_inspect(control, examination->slot, &examination->slot_state, err) < 0)
		return -1;
	if (!found->logs_rows)
		pg_finding(findings, INSTAR_FINDING_PROBLEM,
			"Run ALTER SYSTEM SET wal_level = logical, and restart the server.",
			"wal_level is not logical.");
	if (setup_check_owner(found, &problem) < 0)
		add_problem(examination, &problem);
	try_replication(examination);
	foretell_objects(examination);
	foretell_slot(examination);
	if (pg_query_findings(control, rights_query, PG_PARAMETERS(found->installed && found->published ? "f" : "t"),
		    findings, err) < 0 ||
		pg_query_findings(
			control, (const char *)server_query, PG_PARAMETERS(examination->slot), findings, err) < 0)
		return -1;
	return examine_standbys(examination, err) < 0 ? -1 : examine_tables(examination, err);
}

int examine_source(
	const struct instar_source_options *options, struct instar_findings *findings, struct instar_error *err)
{
	struct examination examination = { .options = options, .findings = findings };

	slot_name(options->pipeline, options->journal_id, examination.slot);
	examination.control = pg_connect(options->settings, false, err);
	int rc = examination.control ? examine(&examination, err) : -1;
	PQfinish(examination.control);
	return rc;
}
