/* refresh.c - have the source describe the tables that are new or in doubt
 *
 * A description always comes through the stream, so it is right at its position. This one way serves the first
 * look at a database, statements that no trigger saw, and servers with no triggers at all. */
#include "reader/source.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	TABLES_PER_TRANSACTION = 50,
	LOCKED_PAUSE_MS = 200,
	INSPECTION_INTERVAL_MS = 10000,
	LEAST_POLL_INTERVAL_MS = 2000,
	WATCHED_POLL_INTERVAL_MS = 600000, /* a session can turn event triggers off for itself */
	POLL_SHARE = 20,                   /* polling takes at most one part in so many of a connection's time */
};

void refresh_doubt(struct instar_source *source, uint64_t oid)
{
	if (!instar_map_get(&source->awaited, oid))
		instar_map_put(&source->to_refresh, oid, source);
}

void refresh_lose_rows(struct instar_source *source, uint64_t oid)
{
	if (instar_map_put(&source->lost, oid, source))
		return;
	refresh_doubt(source, oid);
	/* With no triggers, a partition's rows may not fit because its root has changed. */
	source->needs_survey |= !source->watched;
	uint64_t root = description_root(source_table(source, oid));
	if (root)
		refresh_doubt(source, root);
}

bool refresh_is_idle(const struct instar_source *source)
{
	return !source->needs_survey && !source->to_refresh.count && !source->awaited.count && !source->lost.count;
}

static int survey(struct instar_source *source, struct instar_error *err)
{
	int64_t started = source_clock();
	PGresult *result = pg_query(source->control, "SELECT * FROM _instar.survey()", NULL, err);
	struct instar_map present = { 0 };
	const struct instar_table *known;

	if (!result)
		return -1;
	for (int row = 0; row < PQntuples(result); row++) {
		uint64_t oid = strtoull(PQgetvalue(result, row, 0), NULL, 10);

		known = source_table(source, oid);
		instar_map_put(&present, oid, source);
		if (!known || !description_is_of(PQgetvalue(result, row, 1), known))
			instar_map_put(&source->to_refresh, oid, source);
	}
	for (size_t i = 0; !source->is_afresh && (known = source->host.table_at(source->host.stream, i)); i++) {
		if (!instar_map_get(&present, description_oid(known)))
			instar_map_put(&source->to_refresh, description_oid(known), source);
	}
	instar_map_free(&present);
	PQclear(result);

	int64_t interval = (source_clock() - started) * POLL_SHARE;
	int64_t least = source->watched ? WATCHED_POLL_INTERVAL_MS : LEAST_POLL_INTERVAL_MS;
	source->next_survey = source_clock() + (interval > least ? interval : least);
	source->needs_survey = false;
	return 0;
}

/* Returns whether the table is arranged, or -1. */
static int arrange(struct instar_source *source, uint64_t oid, struct instar_error *err)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, oid);
	PGresult *result = pg_query(source->control, "SELECT _instar.try_arrange($1)", PG_PARAMETERS(text), err);
	if (!result) {
		err->kind = INSTAR_RETRY;
		instar_context(err, "cannot prepare a table for replication");
		return instar_hint(err,
			"Exclude it, give it to instar's role, or have a superuser run what \"instar check --sql\" prints.");
	}
	int arranged = pg_flag(result, 0, 0);
	PQclear(result);
	return arranged;
}

/* A table that is locked. One that nobody follows must hold up no marker, and is left to the next survey. */
static void put_off(struct instar_source *source, uint64_t oid)
{
	const struct instar_table *known = source_table(source, oid);

	if (known && !known->selected && !description_root(known) && !instar_map_get(&source->lost, oid))
		source->next_survey = source_clock() + LEAST_POLL_INTERVAL_MS;
	else
		instar_map_put(&source->to_refresh, oid, source);
}

static int refresh_page(
	struct instar_source *source, const struct instar_map_entry *page, size_t count, struct instar_error *err)
{
	struct instar_buffer oids = { 0 };

	instar_buffer_put(&oids, "{");
	for (size_t i = 0; i < count; i++) {
		int arranged = arrange(source, page[i].id, err);

		if (arranged < 0) {
			instar_buffer_free(&oids);
			return -1;
		}
		if (arranged)
			instar_buffer_printf(&oids, "%s%" PRIu64, oids.length > 1 ? "," : "", page[i].id);
		if (arranged)
			instar_map_put(&source->awaited, page[i].id, source);
		else
			put_off(source, page[i].id);
	}
	instar_buffer_put(&oids, "}");
	PGresult *locked =
		pg_query(source->control, "SELECT _instar.refresh($1)", PG_PARAMETERS(instar_buffer_text(&oids)), err);
	instar_buffer_free(&oids);
	if (!locked)
		return -1;
	for (int row = 0; row < PQntuples(locked); row++) {
		uint64_t oid = strtoull(PQgetvalue(locked, row, 0), NULL, 10);

		instar_map_remove(&source->awaited, oid);
		put_off(source, oid);
	}
	PQclear(locked);
	return 0;
}

static int refresh(struct instar_source *source, struct instar_error *err)
{
	struct instar_map tables = source->to_refresh;
	int rc = 0;

	source->to_refresh = (struct instar_map){ 0 };
	for (size_t done = 0; rc == 0 && done < tables.count; done += TABLES_PER_TRANSACTION) {
		size_t left = tables.count - done;

		rc = refresh_page(source, tables.entries + done,
			left < TABLES_PER_TRANSACTION ? left : TABLES_PER_TRANSACTION, err);
		if (rc == 0)
			rc = stream_send_status(source, err);
	}
	instar_map_free(&tables);
	source->next_refresh = source->to_refresh.count ? source_clock() + LOCKED_PAUSE_MS : 0;
	return rc;
}

static int send_marker(struct instar_source *source, struct instar_error *err)
{
	char body[sizeof(source->slot) + 24];

	snprintf(body, sizeof(body), "%s %" PRIu64, source->slot, source->nonce);
	PGresult *result = pg_query(source->control, "SELECT _instar.mark($1)", PG_PARAMETERS(body), err);
	if (!result)
		return -1;
	PQclear(result);
	source->needs_marker = false;
	return 0;
}

int refresh_tend(struct instar_source *source, struct instar_error *err)
{
	/* A transaction may yet describe the tables that it has put in doubt. */
	if (source->in_transaction && !refresh_is_idle(source))
		return 0;
	if (source->is_replaying)
		return 0;
	/* Only once the tables are known, which takes the descriptions that are on their way. */
	if ((source->needs_inspection || source_clock() >= source->next_inspection) && refresh_is_idle(source)) {
		if (vigil_inspect(source, err) < 0)
			return -1;
		source->needs_inspection = false;
		source->next_inspection = source_clock() + INSPECTION_INTERVAL_MS;
	}
	bool poll_is_due = !source->awaited.count && source_clock() >= source->next_survey;
	if ((source->needs_survey || poll_is_due) && survey(source, err) < 0)
		return -1;
	if (source->to_refresh.count && source_clock() >= source->next_refresh && refresh(source, err) < 0)
		return -1;
	/* Even with no table to describe, it takes a transaction to end the baseline. */
	bool wants_marker = source->needs_marker || (!source->has_baseline && !source->nonce);
	if (!wants_marker || source->to_refresh.count || source->needs_inspection)
		return 0;
	source->nonce += !source->nonce;
	return send_marker(source, err);
}
