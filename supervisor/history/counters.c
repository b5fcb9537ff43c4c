/* counters.c - how many schema changes each table has had, and how many the source has ignored */
#include "history/history.h"

void history_forget_counters(struct history *history)
{
	json_decref(history->counters.by_table);
	history->counters.by_table = NULL;
}

static void add(struct history *history, const char *table, int64_t count, uint64_t change_id)
{
	json_t *by_table = history->counters.by_table;

	json_object_set_new(by_table, table, json_integer(instar_json_int(by_table, table) + count));
	if (change_id > history->counters.last_change)
		history->counters.last_change = change_id;
}

void history_count(struct history *history, const json_t *change)
{
	const json_t *entries = json_object_get(change, "tables");

	for (size_t i = 0; history->counters.by_table && i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		if (instar_json_flag(entry, "ddl"))
			add(history, instar_json_text(entry, "name"), 1, instar_json_id(change, "id"));
	}
}

static int count_by_table(struct history *history, struct instar_error *err)
{
	json_t *rows = history_query(history,
		"SELECT name, count(*) AS count, max(change) AS last FROM versions WHERE is_ddl GROUP BY name", NULL,
		err);

	if (!rows)
		return -1;
	history->counters.by_table = json_object();
	history->counters.last_change = 0;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		add(history, instar_json_text(row, "name"), instar_json_int(row, "count"), instar_json_id(row, "last"));
	}
	json_decref(rows);
	return 0;
}

static int count_ignored(struct history *history, struct instar_error *err)
{
	json_t *rows =
		history_query(history, "SELECT count(*) AS count FROM verdicts WHERE target = '' AND verdict = ?",
			json_pack("[i]", VERDICT_WITHHOLD), err);

	if (!rows)
		return -1;
	history->counters.ignored = instar_json_int(json_array_get(rows, 0), "count");
	history->counters.knows_ignored = true;
	json_decref(rows);
	return 0;
}

json_t *history_counters(struct history *history, struct instar_error *err)
{
	if ((!history->counters.by_table && count_by_table(history, err) < 0) ||
		(!history->counters.knows_ignored && count_ignored(history, err) < 0))
		return NULL;
	json_t *last = history_statement(history, history->counters.last_change, err);
	if (!last)
		return NULL;
	return json_pack("{sO sI so}", "ddl_by_table", history->counters.by_table, "ignored_ddl",
		(json_int_t)history->counters.ignored, "last_captured_ddl", last);
}
