/* sequences.c - read the sequences that feed the followed tables, for a PostgreSQL target that is to take over
 *
 * The counters are a JSON array of sequences. Each has its settings, its state, and in "feeds" the ids of its columns.
 */
#include "reader/source.h"

#include <inttypes.h>

/* $1 is an array of the tables' OIDs. A default is plain if it is nextval() and nothing else. */
static const char sequences_query[] =
	"WITH feeds (sequence, relation, attnum, is_plain) AS ("
	"  SELECT objid, refobjid, refobjsubid, true FROM pg_depend"
	"  WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'"
	"  UNION SELECT refobjid, adrelid, adnum, pg_get_expr(adbin, adrelid) ~ "
	"    '^\\(?nextval\\(''([^'']|'''')*''::regclass\\)(\\)::[a-z]+)?$'"
	"  FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid"
	"    AND refclassid = 'pg_class'::regclass) "
	"SELECT c.oid::regclass, json_build_object('schema', nspname, 'name', relname,"
	"  'type', seqtypid::regtype, 'start', seqstart, 'increment', seqincrement, 'min', seqmin, 'max', seqmax,"
	"  'cache', seqcache, 'cycle', seqcycle,"
	"  'feeds', (SELECT json_agg(json_build_object('table', relation::int8, 'attnum', attnum, 'plain', is_plain,"
	"      'beside', t.relnamespace = c.relnamespace) ORDER BY relation, attnum)"
	"    FROM feeds JOIN pg_class t ON t.oid = relation WHERE sequence = c.oid AND relation = ANY ($1::oid[]))) "
	"FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace "
	"WHERE c.oid IN (SELECT sequence FROM feeds WHERE relation = ANY ($1::oid[])) ORDER BY c.oid";

struct reading {
	PGconn *server;
	struct instar_map tables; /* by OID */
	struct instar_buffer sql;
};

/* From the server's numbers to the ids that a target's columns are bound to. */
static void identify_feed(const struct reading *reading, json_t *feed)
{
	const struct instar_table *const *table = instar_map_get(&reading->tables, instar_json_id(feed, "table"));
	json_t *description = description_of(*table);
	const json_t *columns = json_object_get(description, "columns");

	instar_json_set_id(feed, "table", (*table)->id);
	for (size_t i = 0; i < json_array_size(columns); i++) {
		if (description_attnum(json_array_get(columns, i)) == instar_json_id(feed, "attnum"))
			instar_json_set_id(feed, "column", instar_json_id(json_array_get(columns, i), "id"));
	}
	json_decref(description);
}

/* pg_sequences would not show the value of one that has been restarted and not used since. */
static int read_state(struct reading *reading, const char *name, json_t *sequence, struct instar_error *err)
{
	instar_buffer_clear(&reading->sql);
	instar_buffer_printf(&reading->sql, "SELECT last_value, is_called FROM %s", name);
	PGresult *state = pg_query(reading->server, instar_buffer_text(&reading->sql), NULL, err);
	if (!state)
		return instar_context(err, "cannot read sequence %s", name);
	instar_json_set_text(sequence, "last", PQgetvalue(state, 0, 0));
	json_object_set_new(sequence, "called", json_boolean(pg_flag(state, 0, 1)));
	PQclear(state);
	return 0;
}

static int read_all(struct reading *reading, struct instar_buffer *counters, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	json_t *sequences = json_array();

	instar_buffer_clear(&reading->sql);
	instar_buffer_put(&reading->sql, "{");
	for (size_t i = 0; i < reading->tables.count; i++)
		instar_buffer_printf(&reading->sql, "%s%" PRIu64, i ? "," : "", reading->tables.entries[i].id);
	instar_buffer_put(&reading->sql, "}");
	PGresult *result =
		pg_query(reading->server, sequences_query, PG_PARAMETERS(instar_buffer_text(&reading->sql)), err);
	int rc = result ? 0 : -1;
	for (int row = 0; rc == 0 && row < PQntuples(result); row++) {
		json_t *sequence = instar_json_parse(PQgetvalue(result, row, 1));
		const json_t *feeds = json_object_get(sequence, "feeds");

		for (size_t i = 0; i < json_array_size(feeds); i++)
			identify_feed(reading, json_array_get(feeds, i));
		rc = read_state(reading, PQgetvalue(result, row, 0), sequence, err);
		json_array_append_new(sequences, sequence);
	}
	instar_buffer_put(counters, instar_json_dump(&arena, sequences));
	json_decref(sequences);
	instar_arena_free(&arena);
	PQclear(result);
	return rc;
}

int sequences_read(const struct instar_source_options *options, const struct instar_table *const *tables,
	size_t table_count, struct instar_buffer *counters, struct instar_error *err)
{
	struct reading reading = { .server = pg_connect(options->settings, false, err) };
	int rc = reading.server ? pg_execute(reading.server, "SET lock_timeout = '5s'", err) : -1;

	for (size_t i = 0; i < table_count; i++)
		instar_map_put(&reading.tables, description_oid(tables[i]), (void *)&tables[i]);
	if (rc == 0)
		rc = read_all(&reading, counters, err);
	instar_map_free(&reading.tables);
	instar_buffer_free(&reading.sql);
	PQfinish(reading.server);
	return rc;
}
