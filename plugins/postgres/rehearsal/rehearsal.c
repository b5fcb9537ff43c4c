/* rehearsal.c - rehearse a migration, and hand the scratch database's log to the code that reads the source's */
#include "rehearsal/rehearsal.h"

#include <stdlib.h>

enum {
	ID,
	KIND,
	RELATION,
	BODY,
	LOG_COLUMNS
};

struct reading {
	const struct instar_rehearsal *rehearsal;
	struct scratch *scratch;
	struct instar_source *source;
	struct instar_arena arena;
	const char *last_id;
	struct instar_buffer truncated; /* of uint32_t: the tables of the TRUNCATE at hand */
	/* Tables that the migration has made, with no statement since that could have added rows. */
	struct instar_map empty;
};

static int report_truncation(struct reading *reading, struct instar_error *err)
{
	size_t count = reading->truncated.length / sizeof(uint32_t);

	reading->truncated.length = 0;
	return count ? changes_truncate(reading->source, (const uint32_t *)reading->truncated.data, count, err) : 0;
}

/* What the source's log would have said. NULL for nothing. */
static const char *real_kind(struct reading *reading, const char *kind, uint64_t oid)
{
	/* Here every table is empty. */
	if (instar_same(kind, "empty") && !instar_map_get(&reading->empty, oid))
		return "table";
	if (reading->source->watched)
		return kind;
	if (instar_same(kind, "rewrite"))
		return NULL;
	if (instar_same(kind, "new"))
		return "table";
	return instar_same(kind, "end") ? "refreshed" : kind;
}

static int take_row(struct reading *reading, const PGresult *rows, int row, struct instar_error *err)
{
	const char *kind = PQgetvalue(rows, row, KIND);
	uint32_t oid = (uint32_t)strtoul(PQgetvalue(rows, row, RELATION), NULL, 10);
	struct instar_value values[LOG_COLUMNS];

	if (instar_same(kind, "truncate")) {
		instar_buffer_add(&reading->truncated, &oid, sizeof(oid));
		return 0;
	}
	if (report_truncation(reading, err) < 0)
		return -1;
	if (instar_same(kind, "new"))
		instar_map_put(&reading->empty, oid, reading);
	if (instar_same(kind, "doubt"))
		reading->rehearsal->doubt(reading->source->host.stream,
			instar_arena_printf(&reading->arena, "instar's trigger cannot describe it: %s.",
				PQgetvalue(rows, row, BODY)));
	for (int column = 0; column < LOG_COLUMNS; column++)
		values[column] = instar_value_of(PQgetvalue(rows, row, column));
	values[KIND] = instar_value_of(real_kind(reading, kind, oid));
	return values[KIND].data ? log_receive(reading->source, values, err) : 0;
}

static int read_log(struct reading *reading, const char *end, struct instar_error *err)
{
	while (!instar_same(reading->last_id, end)) {
		PGresult *rows = pg_query(reading->scratch->overseer,
			"SELECT id, kind, relation, body FROM _instar.log WHERE id > $1 AND id <= $2 ORDER BY id LIMIT 100",
			PG_PARAMETERS(reading->last_id, end), err);
		int count = PQntuples(rows);
		int rc = rows ? 0 : -1;

		for (int row = 0; rc == 0 && row < count; row++)
			rc = take_row(reading, rows, row, err);
		reading->last_id = count ? instar_arena_text(&reading->arena, PQgetvalue(rows, count - 1, ID)) : end;
		PQclear(rows);
		if (rc < 0)
			return -1;
	}
	return report_truncation(reading, err);
}

/* The log is read at the end, so that it lacks what the script has rolled back. */
static int rehearse(struct reading *reading, struct instar_error *err)
{
	const struct instar_rehearsal *rehearsal = reading->rehearsal;
	struct instar_stream *stream = rehearsal->host->stream;
	const char *end_of_today = perform_log_end(reading->scratch, &reading->arena, err);
	struct performed *first = NULL;

	if (!end_of_today || read_log(reading, end_of_today, err) < 0 ||
		perform_script(reading->scratch, rehearsal->script, &reading->arena, &first, err) < 0)
		return -1;
	reading->source->has_baseline = true;
	for (const struct performed *statement = first; statement; statement = statement->next) {
		rehearsal->statement(stream, statement->line, statement->text);
		if (statement->doubt)
			rehearsal->doubt(stream, statement->doubt);
		if (statement->log_end && read_log(reading, statement->log_end, err) < 0)
			return -1;
		if (statement->may_write)
			instar_map_free(&reading->empty);
	}
	return 0;
}

int rehearsal_run(
	const struct instar_source_options *options, const struct instar_rehearsal *rehearsal, struct instar_error *err)
{
	struct likeness likeness = { 0 };
	struct scratch scratch = { 0 };
	struct reading reading = { .rehearsal = rehearsal, .scratch = &scratch, .last_id = "0" };
	struct instar_error other;
	int rc = -1;

	if (!rehearsal->script[0])
		return listing_report(options->settings, rehearsal->host, err);
	reading.source = instar_zalloc(sizeof(*reading.source));
	reading.source->host = *rehearsal->host;
	if (likeness_read(&likeness, options->settings, err) < 0 ||
		scratch_open(&scratch, options->settings, likeness.version, err) < 0 ||
		likeness_build(&likeness, &scratch, rehearsal, err) < 0)
		goto cleanup;
	reading.source->watched = likeness.is_watched;
	rc = rehearse(&reading, err);
cleanup:
	if (scratch_close(&scratch, rc < 0 ? &other : err) < 0)
		rc = -1;
	likeness_free(&likeness);
	source_close(reading.source);
	instar_map_free(&reading.empty);
	instar_buffer_free(&reading.truncated);
	instar_arena_free(&reading.arena);
	return rc;
}
