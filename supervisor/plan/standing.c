/* standing.c - say how a target stands before the migration, where that is not simply in step */
#include "plan/plan.h"

static void note_lag(struct trial *trial, const struct observed_target *observed)
{
	struct instar_error err;
	uint64_t passed = UINT64_MAX;
	size_t copies = 0;

	for (size_t i = 0; i < observed->notes.count; i++) {
		json_t *note = instar_same(observed->notes.names[i], CHECKPOINT_NOTE)
			? instar_json_parse(observed->notes.values[i])
			: NULL;

		passed = note ? instar_json_id(note, "change") : passed;
		json_decref(note);
	}
	for (size_t i = 0; i < observed->binding_count; i++)
		copies += observed->bindings[i]->need != INSTAR_NEED_NOTHING && !observed->bindings[i]->detached;
	if (passed == UINT64_MAX) {
		report_add(trial->standing, "notes",
			"It has not been written yet. Its first copy is taken to have just ended.");
		return;
	}
	json_t *rows = history_query(&trial->plan->history,
		"SELECT count(DISTINCT change) AS count FROM versions WHERE is_ddl AND change > ? AND change <= ?",
		json_pack("[I I]", (json_int_t)passed, (json_int_t)trial->plan->last_read), &err);
	size_t changes = (size_t)instar_json_int(json_array_get(rows, 0), "count");
	if (changes)
		report_add(trial->standing, "notes",
			"It lags behind by %zu schema change%s, which it is taken to meet first.", changes,
			changes == 1 ? "" : "s");
	if (copies)
		report_add(trial->standing, "notes", "It waits for %zu cop%s, which it is taken to get first.", copies,
			copies == 1 ? "y" : "ies");
	json_decref(rows);
}

/* With no history, what a target holds decides little. */
bool standing_note(struct trial *trial, const struct observed_target *observed, const struct instar_error *failure)
{
	bool has_run = trial->plan->last_read != 0;

	if (failure) {
		struct instar_error err = *failure;

		instar_context(&err, "It cannot be reached, and is judged as a new copy of the source");
		report_add_error(trial->standing, has_run || !observed->plugin.writer.size ? "doubts" : "notes", &err);
		return true;
	}
	if (has_run && !observed->is_of_another_journal)
		note_lag(trial, observed);
	if (has_run || !observed->is_of_another_journal)
		return false;
	report_add(trial->standing, "notes",
		"It is written from another state_dir, and is judged as a new copy of the source.");
	return true;
}

void standing_note_halt(struct trial *trial)
{
	struct instar_error err;
	json_t *notes = history_recall(&trial->plan->history, PIPELINE_NOTES, &err);
	const char *reason = instar_json_text(
		json_object_get(json_object_get(notes, "targets"), trial->worker.target->name), "halt");

	if (reason && !json_object_get(trial->standing, "halts"))
		report_add(
			trial->standing, "notes", "It is halted now, and is judged as if that were mended: %s", reason);
	json_decref(notes);
}
