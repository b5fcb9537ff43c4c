/* versions.c - schema changes, and the versions of tables that they made */
#include "history/history.h"

#include "base/protocol.h"

#include <instar/fault.h>
#include <instar/value.h>

#define NAMED_TABLES "(SELECT table_id FROM versions WHERE name = ?1 OR short_name = ?1)"

static int finish(struct history *history, int rc, struct instar_error *err)
{
	if (rc == 0 && history_run(history, "COMMIT", NULL, err) == 0)
		return 0;
	sqlite3_exec(history->db, "ROLLBACK", NULL, NULL, NULL);
	return -1;
}

static int insert_version(struct history *history, json_int_t change_id, const json_t *entry, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	int rc = history_run(history, "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		json_pack("[O I s s? O? b b s]", json_object_get(entry, "table"), change_id,
			instar_json_text(entry, "name"), instar_json_text(entry, "short_name"),
			json_object_get(json_object_get(entry, "after"), "version"), instar_json_flag(entry, "ddl"),
			instar_json_flag(entry, "listed"), instar_json_dump(&arena, entry)),
		err);

	instar_arena_free(&arena);
	return rc;
}

int history_record(struct history *history, json_t *change, struct instar_error *err)
{
	const json_t *entries = json_object_get(change, "tables");

	if (history_run(history, "BEGIN", NULL, err) < 0)
		return -1;
	int rc = history_run(history, "INSERT INTO changes (position, time, statement) VALUES (?, ?, ?)",
		json_pack("[s I s?]", instar_json_text(change, "position"), (json_int_t)instar_json_int(change, "time"),
			instar_json_text(change, "statement")),
		err);
	json_int_t id = sqlite3_last_insert_rowid(history->db);
	for (size_t i = 0; rc == 0 && i < json_array_size(entries); i++)
		rc = insert_version(history, id, json_array_get(entries, i), err);
	if (rc == 0)
		rc = instar_fault("ddl-record", err);
	json_object_set_new(change, "id", json_integer(id));
	history->is_new = false;
	if (finish(history, rc, err) < 0)
		return -1;
	history_count(history, change);
	return instar_fault("ddl-recorded", err);
}

int history_rewind(struct history *history, uint64_t change_id, struct instar_error *err)
{
	static const char *const deletes[] = { "DELETE FROM versions WHERE change > ?",
		"DELETE FROM changes WHERE id > ?" };
	json_t *last = history_query(
		history, "SELECT 1 FROM changes WHERE id = ?", json_pack("[I]", (json_int_t)change_id), err);
	int rc = last ? history_run(history, "BEGIN", NULL, err) : -1;

	if (rc == 0 && change_id && !json_array_size(last)) {
		instar_fail(err, INSTAR_HALT, "the schema history is older than the journal: state_dir is damaged");
		rc = instar_hint(err, START_OVER_HINT);
	}
	for (size_t i = 0; rc == 0 && i < INSTAR_COUNT(deletes); i++)
		rc = history_run(history, deletes[i], json_pack("[I]", (json_int_t)change_id), err);
	if (sqlite3_changes(history->db))
		history_forget_counters(history);
	json_decref(last);
	if (rc == 0)
		rc = instar_fault("recovery-rewind", err);
	return finish(history, rc, err);
}

/* Turns rows with an "entry" into those entries, each with its row's other columns. Takes `rows`. */
static json_t *entries_of(json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		json_t *entry = instar_json_parse(instar_json_text(row, "entry"));

		json_object_del(row, "entry");
		json_object_update_new(row, entry);
	}
	return rows;
}

json_t *history_change(struct history *history, uint64_t change_id, struct instar_error *err)
{
	json_t *rows = history_query(
		history, "SELECT * FROM changes WHERE id = ?", json_pack("[I]", (json_int_t)change_id), err);
	json_t *change = json_incref(json_array_get(rows, 0));

	if (rows && !change)
		instar_fail(err, INSTAR_HALT, "the schema history lacks a change that the journal names");
	json_decref(rows);
	json_t *entries = change ? history_query(history, "SELECT entry FROM versions WHERE change = ? ORDER BY rowid",
					   json_pack("[I]", (json_int_t)change_id), err)
				 : NULL;
	if (!entries) {
		json_decref(change);
		return NULL;
	}
	json_object_set_new(change, "tables", entries_of(entries));
	return change;
}

json_t *history_catalog(struct history *history, uint64_t change_id, uint64_t after_table, struct instar_error *err)
{
	return entries_of(history_query(history,
		"SELECT change, entry FROM (SELECT table_id, max(change) AS change FROM versions WHERE table_id > ?2 AND change <= ?1"
		"  GROUP BY table_id ORDER BY table_id LIMIT 50) JOIN versions USING (table_id, change) ORDER BY table_id",
		json_pack("[I I]", (json_int_t)change_id, (json_int_t)after_table), err));
}

static json_t *with_readable_times(json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		char time[INSTAR_TIME_SIZE];

		instar_time_text(instar_json_int(json_array_get(rows, i), "time"), time);
		instar_json_set_text(json_array_get(rows, i), "time", time);
	}
	return rows;
}

json_t *history_versions(struct history *history, const char *name, struct instar_error *err)
{
	return with_readable_times(history_query(history,
		"SELECT name AS \"table\", version, position, time, statement FROM versions JOIN changes ON id = change"
		" WHERE is_listed AND (?1 IS NULL OR table_id IN " NAMED_TABLES
		") GROUP BY table_id, version ORDER BY min(change), name",
		json_pack("[s?]", name), err));
}

json_t *history_lineage(struct history *history, const char *name, struct instar_error *err)
{
	return entries_of(history_query(history,
		"SELECT position, entry FROM versions JOIN changes ON id = change WHERE table_id IN " NAMED_TABLES
		" ORDER BY change",
		json_pack("[s]", name), err));
}

json_t *history_statement(struct history *history, uint64_t change_id, struct instar_error *err)
{
	json_t *rows = with_readable_times(history_query(history, "SELECT statement, time FROM changes WHERE id = ?",
		json_pack("[I]", (json_int_t)change_id), err));

	if (!rows)
		return NULL;
	json_t *statement = json_array_size(rows) ? json_incref(json_array_get(rows, 0)) : json_null();
	json_decref(rows);
	return statement;
}

json_t *history_table_name(struct history *history, uint64_t table_id)
{
	struct instar_error ignored;
	json_t *rows =
		history_query(history, "SELECT name FROM versions WHERE table_id = ? ORDER BY change DESC LIMIT 1",
			json_pack("[I]", (json_int_t)table_id), &ignored);
	json_t *name = json_incref(json_object_get(json_array_get(rows, 0), "name"));

	json_decref(rows);
	return name;
}
