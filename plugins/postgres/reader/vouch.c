/* vouch.c - with no trigger to rely on, make sure of a table's description before its rows are read
 *
 * The server sends a Relation message again after anything that may have changed the table. If the catalog still has
 * the description that is known, all is well. If it has another that the rows fit, that one is taken at once, ahead of
 * its place, so that no row is passed over. Otherwise the rows are lost, and a copy makes up for them. */
#include "reader/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	VISIBILITY_ATTEMPTS = 1000,
	VISIBILITY_PAUSE_US = 5000,
};

/* The description, which is empty if the table is gone or locked, and a position that it is good up to. */
static PGresult *describe_now(struct instar_source *source, uint64_t oid, struct instar_error *err)
{
	static const char query[] =
		"SELECT _instar.peek($1), pg_current_wal_insert_lsn() - '0/0', pg_current_snapshot()";
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, oid);
	/* The transaction at hand may itself have altered the table, and is in the log a moment before it is visible.
	 */
	for (int attempt = 0; attempt < VISIBILITY_ATTEMPTS; attempt++) {
		PGresult *now = pg_query(source->control, query, PG_PARAMETERS(text), err);

		if (!now ||
			copier_snapshot_sees(
				PQgetvalue(now, 0, 2), &(struct instar_origin){ .transaction = source->transaction }))
			return now;
		PQclear(now);
		usleep(VISIBILITY_PAUSE_US);
	}
	instar_fail(err, INSTAR_RETRY, "a transaction is in the source's log, but is still not visible");
	instar_detail(err, "Is it waiting for a synchronous standby?");
	return NULL;
}

int vouch_is_current(struct instar_source *source, const struct instar_table *table, struct instar_error *err)
{
	PGresult *now = describe_now(source, description_oid(table), err);
	int is_current = now ? description_is_of(PQgetvalue(now, 0, 0), table) : -1;

	PQclear(now);
	return is_current;
}

void vouch_note_ahead(struct instar_source *source, uint64_t oid, uint64_t lsn)
{
	uint64_t *until = instar_zalloc(sizeof(*until));

	*until = lsn;
	free(instar_map_put(&source->ahead, oid, until));
}

void vouch_pass(struct instar_source *source)
{
	for (size_t i = source->ahead.count; i-- > 0;) {
		const uint64_t *until = source->ahead.entries[i].value;

		if (*until <= source->position)
			free(instar_map_remove(&source->ahead, source->ahead.entries[i].id));
	}
}

static int take_ahead(
	struct instar_source *source, struct relation *relation, const PGresult *now, struct instar_error *err)
{
	struct announcement *announcement = log_announcement(source, relation->oid);

	announcement->announced = true;
	announcement->is_ahead = true;
	announcement->description = instar_arena_text(&source->statement, PQgetvalue(now, 0, 0));
	vouch_note_ahead(source, relation->oid, strtoull(PQgetvalue(now, 0, 1), NULL, 10));
	return changes_report(source, NULL, err);
}

int vouch_for(struct instar_source *source, struct relation *relation, struct instar_error *err)
{
	const struct instar_table *known = source_table(source, relation->oid);
	uint64_t root = description_root(known);
	int rc = 0;

	relation->is_vouched = true;
	known = root ? source_table(source, root) : known;
	if ((source->watched && !source->is_in_doubt) || !known || !known->selected)
		return 0;
	PGresult *now = describe_now(source, description_oid(known), err);
	if (!now)
		return -1;
	const char *description = PQgetvalue(now, 0, 0);
	if (description_is_of(description, known)) {
		PQclear(now);
		return 0;
	}
	if (soundness_check(relation->oid, description, err) < 0) {
		PQclear(now);
		return -1;
	}
	/* Triggers' descriptions must not be overtaken, and a partition's columns cannot be told apart by their order.
	 */
	if (!source->watched && !root && description[0] &&
		relation_fits(
			relation, known, lineage_translate(source, relation->oid, description, known, KIN_BY_NUMBER)))
		rc = take_ahead(source, relation, now, err);
	else
		refresh_lose_rows(source, relation->oid);
	PQclear(now);
	return rc;
}
