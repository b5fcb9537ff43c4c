/* remove.c - drop a pipeline's slot, and have the source take back what no other pipeline needs
 *
 * That second part is the procedure _instar.tidy(), so that a DBA can call it where this role cannot. */
#include "reader/source.h"

static void take_message(void *context, const PGresult *message)
{
	struct instar_findings *findings = context;
	bool is_warning = instar_same(PQresultErrorField(message, PG_DIAG_SEVERITY_NONLOCALIZED), "WARNING");

	findings->add(findings, is_warning ? INSTAR_FINDING_WARNING : INSTAR_FINDING_CHANGE,
		PQresultErrorField(message, PG_DIAG_MESSAGE_PRIMARY),
		PQresultErrorField(message, PG_DIAG_MESSAGE_HINT));
}

static int drop_own_slot(PGconn *control, const char *slot, struct instar_findings *findings, struct instar_error *err)
{
	int was_there = slot_drop(control, slot, err);

	if (was_there < 0)
		return instar_context(err, "cannot drop replication slot %s", slot);
	if (was_there)
		pg_finding(findings, INSTAR_FINDING_CHANGE, NULL, "Dropped replication slot %s.", slot);
	return 0;
}

/* Only the state directory can tell a slot of this pipeline from that of another service's with the same name. */
static int name_namesakes(
	PGconn *control, const char *pipeline, struct instar_findings *findings, struct instar_error *err)
{
	char start[SLOT_NAME_SIZE];

	slot_name(pipeline, NULL, start);
	PGresult *result = pg_query(control,
		"SELECT slot_name, format('If no service uses it: SELECT pg_drop_replication_slot(%L); then remove again.',"
		"  slot_name) FROM pg_replication_slots "
		"WHERE database = current_database() AND NOT active AND slot_name ~ ('^' || $1 || '[0-9a-f]{8}$')",
		PG_PARAMETERS(start), err);
	if (!result)
		return -1;
	for (int row = 0; row < PQntuples(result); row++)
		pg_finding(findings, INSTAR_FINDING_WARNING, PQgetvalue(result, row, 1),
			"Slot %s was made from another state_dir. It stays, and holds WAL.",
			PQgetvalue(result, row, 0));
	PQclear(result);
	return 0;
}

static int tidy(PGconn *control, struct instar_findings *findings, struct instar_error *err)
{
	/* A lesser role's procedure is not to be trusted with this one's rights. */
	PGresult *owner = pg_query(control,
		"SELECT o.rolname = current_user OR (o.rolsuper AND r.rolsuper),"
		"  format('Have %s run this in database %I: CALL _instar.tidy();',"
		"    CASE WHEN o.rolsuper THEN 'a superuser' ELSE 'role ' || o.oid::regrole END, current_database()) "
		"FROM pg_namespace JOIN pg_roles o ON o.oid = nspowner, pg_roles r "
		"WHERE nspname = '_instar' AND r.rolname = current_user",
		NULL, err);
	int rc = owner ? 0 : -1;

	if (PQntuples(owner) && pg_flag(owner, 0, 0)) {
		rc = pg_execute(control, "CALL _instar.tidy()", err);
	} else if (PQntuples(owner)) {
		pg_finding(findings, INSTAR_FINDING_WARNING, PQgetvalue(owner, 0, 1),
			"Schema _instar is another role's, so it stays, with the publication, triggers and replica identities.");
	}
	PQclear(owner);
	return rc;
}

/* Somebody has dropped the schema by hand, and with it the record of former identities. */
static const char drop_stray_publication[] =
	"DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_replication_slots"
	"  WHERE database = current_database() AND slot_name LIKE 'instar\\_%') THEN"
	"  DROP PUBLICATION " PUBLICATION "; RAISE INFO 'Dropped publication " PUBLICATION ".'; END IF; END $$";

static int take_back(PGconn *control, const struct instar_source_options *options, struct instar_findings *findings,
	struct instar_error *err)
{
	struct inspection found;
	char slot[SLOT_NAME_SIZE];

	slot_name(options->pipeline, options->journal_id, slot);
	if (setup_inspect(control, &found, err) < 0 || setup_check_primary(&found, err) < 0)
		return -1;
	if (options->journal_id && drop_own_slot(control, slot, findings, err) < 0)
		return -1;
	if (name_namesakes(control, options->pipeline, findings, err) < 0)
		return -1;
	PQsetNoticeReceiver(control, take_message, findings);
	if (found.installed)
		return tidy(control, findings, err);
	return found.published ? pg_execute(control, drop_stray_publication, err) : 0;
}

int remove_source(
	const struct instar_source_options *options, struct instar_findings *findings, struct instar_error *err)
{
	PGconn *control = pg_connect(options->settings, false, err);
	int rc = control ? take_back(control, options, findings, err) : -1;

	PQfinish(control);
	return rc;
}
