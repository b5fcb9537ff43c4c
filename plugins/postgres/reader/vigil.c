/* vigil.c - look now and then for what would keep changes out of the log unnoticed */
#include "reader/source.h"

#include <stdlib.h>

static const char vigil_query[] =
	"SELECT (SELECT concat(count(*) FILTER (WHERE evtenabled = 'A'), ' ', string_agg(xmin::text, ' ' ORDER BY oid))"
	"    FROM pg_event_trigger WHERE evtname LIKE '\\_instar\\_%'),"
	"  EXISTS (SELECT FROM pg_publication WHERE pubname = '" PUBLICATION
	"'), pg_partition_root(c.oid)::oid, c.oid::regclass "
	"FROM (SELECT) one LEFT JOIN pg_class c ON c.relispartition AND (c.relkind = 'f' OR (c.relkind = 'r' AND c.relpersistence = 'u'))";

static int check_vigil(struct instar_source *source, const PGresult *result, struct instar_error *err)
{
	const char *stamp = PQgetvalue(result, 0, 0);

	if (!pg_flag(result, 0, 1) || (source->watched && stamp[0] != '3'))
		return instar_fail(
			err, INSTAR_RETRY, "instar's event triggers or publication have been disabled or dropped");
	/* They may have been off for a while. */
	if (source->trigger_stamp && !instar_same(stamp, source->trigger_stamp)) {
		source->needs_survey = true;
		source->is_in_doubt = true;
	}
	free(source->trigger_stamp);
	source->trigger_stamp = instar_strdup(stamp);
	for (int row = 0; row < PQntuples(result); row++) {
		const struct instar_table *root = source_table(source, strtoull(PQgetvalue(result, row, 2), NULL, 10));

		if (!root || !root->selected)
			continue;
		instar_fail(err, INSTAR_RETRY,
			"partition %s of %s.%s is unlogged or foreign, so its changes are in no log",
			PQgetvalue(result, row, 3), root->namespace, root->name);
		return instar_hint(err, "Make it logged, detach it, or exclude the table.");
	}
	return 0;
}

int vigil_inspect(struct instar_source *source, struct instar_error *err)
{
	PGresult *result = pg_query(source->control, vigil_query, NULL, err);
	int rc = result ? check_vigil(source, result, err) : -1;

	PQclear(result);
	return rc;
}

PGresult *vigil_missing_standbys(PGconn *control, struct instar_error *err)
{
	return pg_query(control,
		"SELECT string_agg(name, ', ') "
		"FROM regexp_split_to_table(lower(current_setting('synchronized_standby_slots', true)), '[\\s,\"]+') name "
		"WHERE name <> '' AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = name AND active)",
		NULL, err);
}

void vigil_give_notice(struct instar_source *source)
{
	struct instar_buffer notice = { 0 };

	if (source->missing_standbys)
		instar_buffer_printf(&notice,
			"the source holds changes back until the standby of slot %s is connected: "
			"start it, or take the slot out of synchronized_standby_slots",
			source->missing_standbys);
	else if (!source->watched)
		instar_buffer_put(&notice,
			"polling the catalog for schema changes, as this role cannot create event triggers: "
			"\"instar check --sql\" prints what a superuser can run instead");
	source->host.notice(source->host.stream, notice.length ? instar_buffer_text(&notice) : NULL);
	instar_buffer_free(&notice);
}

static int watch_standbys(struct instar_source *source, struct instar_error *err)
{
	PGresult *result = vigil_missing_standbys(source->control, err);

	if (!result)
		return -1;
	const char *missing = PQgetisnull(result, 0, 0) ? NULL : PQgetvalue(result, 0, 0);
	if (!instar_same(missing, source->missing_standbys)) {
		free(source->missing_standbys);
		source->missing_standbys = instar_strdup(missing);
		vigil_give_notice(source);
	}
	PQclear(result);
	return 0;
}

int vigil_weigh(struct instar_source *source, struct instar_error *err)
{
	struct slot_state slot;

	if (slot_inspect(source->control, source->slot, &slot, err) < 0)
		return -1;
	source->log_held = slot.held;
	return PQserverVersion(source->control) >= FAILOVER_SLOTS_SINCE ? watch_standbys(source, err) : 0;
}
