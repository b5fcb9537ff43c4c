/* listing.c - report today's tables for an empty script, which needs no scratch database and no special right */
#include "rehearsal/rehearsal.h"

#include <stdlib.h>

static const unsigned char listing_query[] = {
#include "listing.inc"
	'\0'
};

static int report_table(const struct instar_host *host, const PGresult *tables, int row, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	json_t *description = instar_json_parse(PQgetvalue(tables, row, 1));
	struct instar_table_change entry = { .table_id = strtoull(PQgetvalue(tables, row, 0), NULL, 10),
		.discovered = true };

	entry.after = description_to_table(&arena, entry.table_id, NULL, description);
	int rc = host->change(host->stream, &(struct instar_change){ .tables = &entry, .table_count = 1 }, err);
	json_decref(description);
	instar_arena_free(&arena);
	return rc;
}

int listing_report(const struct instar_settings *settings, const struct instar_host *host, struct instar_error *err)
{
	PGconn *source = pg_connect(settings, false, err);
	PGresult *tables = source ? pg_query(source, (const char *)listing_query, NULL, err) : NULL;
	int rc = tables ? 0 : -1;

	for (int row = 0; rc == 0 && row < PQntuples(tables); row++)
		rc = report_table(host, tables, row, err);
	PQclear(tables);
	PQfinish(source);
	return rc;
}
