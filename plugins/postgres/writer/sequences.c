/* sequences.c - give a target the source's sequences at a quiesce, and keep them out of the way of later changes */
#include "writer/writer.h"

static const unsigned char raise_script[] = {
#include "raise_sequence.inc"
	'\0'
};

/* The statements that take the defaults which that script has set off one table. */
static const char release_query[] =
	"SELECT string_agg(format('ALTER TABLE %s ALTER %I DROP DEFAULT;', adrelid::regclass, attname), '') "
	"FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum"
	"  JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass "
	"WHERE adrelid = to_regclass(format('%I.%I', $1::text, $2::text)) AND refobjid <> adrelid"
	"  AND obj_description(refobjid, 'pg_class') = 'Made by instar quiesce'";

static const char *schema_of(const struct instar_target_table *table)
{
	return table->namespace ? table->namespace : POSTGRES_DEFAULT_SCHEMA;
}

/* Gives the feed the target's names. False if the target lacks its column. */
static bool place_feed(json_t *feed, const struct instar_target_table *const *tables, size_t table_count)
{
	for (size_t i = 0; i < table_count; i++) {
		for (size_t j = 0; tables[i]->id == instar_json_id(feed, "table") && j < tables[i]->column_count; j++) {
			const struct instar_target_column *column = &tables[i]->columns[j];

			if (column->role != INSTAR_FOLLOWING || column->source_id != instar_json_id(feed, "column"))
				continue;
			instar_json_set_text(feed, "schema", schema_of(tables[i]));
			instar_json_set_text(feed, "table", tables[i]->name);
			instar_json_set_text(feed, "column", column->name);
			return true;
		}
	}
	return false;
}

/* In a transaction of its own, so that a table is locked only for a moment. */
static int raise_sequence(PGconn *server, const json_t *sequence, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	PGresult *result = pg_query(server,
		"SELECT set_config('instar.sequence', $1, false), set_config('lock_timeout', '5s', false)",
		PG_PARAMETERS(instar_json_dump(&arena, sequence)), err);
	int rc = result ? pg_execute(server, (const char *)raise_script, err) : -1;

	PQclear(result);
	instar_arena_free(&arena);
	if (rc < 0)
		instar_context(err, "sequence %s.%s", instar_json_text(sequence, "schema"),
			instar_json_text(sequence, "name"));
	return rc;
}

int sequences_raise(struct instar_target *target, const char *counters, const struct instar_target_table *const *tables,
	size_t table_count, struct instar_error *err)
{
	json_t *sequences = instar_json_parse(counters);
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < json_array_size(sequences); i++) {
		const json_t *sequence = json_array_get(sequences, i);
		json_t *feeds = json_object_get(sequence, "feeds");

		for (size_t j = json_array_size(feeds); j-- > 0;) {
			if (!place_feed(json_array_get(feeds, j), tables, table_count))
				json_array_remove(feeds, j);
		}
		if (json_array_size(feeds))
			rc = raise_sequence(instar_sql_connection_of(target)->server, sequence, err);
	}
	json_decref(sequences);
	return rc;
}

static bool could_clash(const struct instar_step *step)
{
	return step->kind == INSTAR_RETYPE_COLUMN || step->kind == INSTAR_RENAME_COLUMN ||
		step->kind == INSTAR_SET_NULLABILITY;
}

int sequences_release(PGconn *server, const struct instar_plan *plan, struct instar_error *err)
{
	bool clashes = false;

	for (size_t i = 0; i < plan->step_count; i++)
		clashes |= could_clash(&plan->steps[i]);
	if (!clashes)
		return 0;
	const struct instar_target_table *table = plan->steps[0].table;
	PGresult *result = pg_query(server, release_query, PG_PARAMETERS(schema_of(table), table->name), err);
	int rc = result ? 0 : -1;
	if (result && !PQgetisnull(result, 0, 0))
		rc = pg_execute(server, PQgetvalue(result, 0, 0), err);
	PQclear(result);
	return rc;
}
