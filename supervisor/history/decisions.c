/* decisions.c - verdicts, and the supervisor's other notes that must survive it */
#include "history/history.h"

#include <instar/fault.h>

int history_verdict(struct history *history, uint64_t change_id, const char *target, struct instar_error *err)
{
	json_t *rows = history_query(history, "SELECT verdict FROM verdicts WHERE change = ? AND target = ?",
		json_pack("[I s]", (json_int_t)change_id, target), err);
	int verdict = rows ? (int)instar_json_int(json_array_get(rows, 0), "verdict") : -1;

	json_decref(rows);
	return verdict;
}

int history_set_verdict(
	struct history *history, uint64_t change_id, const char *target, enum verdict verdict, struct instar_error *err)
{
	if (instar_fault("ddl-verdict", err) < 0)
		return -1;
	/* A stored verdict of the source is never taken back. */
	if (verdict == VERDICT_WITHHOLD)
		history->counters.knows_ignored = false;
	return history_run(history, "REPLACE INTO verdicts VALUES (?, ?, ?)",
		json_pack("[I s i]", (json_int_t)change_id, target, verdict), err);
}

json_t *history_recall(struct history *history, const char *name, struct instar_error *err)
{
	json_t *rows = history_query(history, "SELECT value FROM notes WHERE name = ?", json_pack("[s]", name), err);

	if (!rows)
		return NULL;
	json_t *value = instar_json_parse(instar_json_text(json_array_get(rows, 0), "value"));
	json_decref(rows);
	return value ? value : json_null();
}

int history_remember(struct history *history, const char *name, const json_t *value, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	int rc = history_run(history, "REPLACE INTO notes VALUES (?, ?)",
		json_pack("[s s]", name, instar_json_dump(&arena, value)), err);

	instar_arena_free(&arena);
	return rc;
}

/* In WAL mode this risks only the note itself, and only in a power cut. */
int history_jot(struct history *history, const char *name, const json_t *value, struct instar_error *err)
{
	if (history_run(history, "PRAGMA synchronous = NORMAL", NULL, err) < 0)
		return -1;
	int rc = history_remember(history, name, value, err);
	sqlite3_exec(history->db, "PRAGMA synchronous = FULL", NULL, NULL, NULL);
	return rc;
}
