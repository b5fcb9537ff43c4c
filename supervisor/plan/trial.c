/* trial.c - take one target's writer from its checkpoint to the end of the migration
 *
 * After a halt the writer is started again, so that every halt is found: as if the operator had applied a change that
 * a policy stopped, and otherwise without the table. */
#include "plan/plan.h"

static json_t *outcome_of(struct trial *trial, uint64_t change_id)
{
	json_t *statement = instar_map_get(&trial->plan->causes, change_id);

	return statement ? report_object(report_object(statement, "targets"), trial->worker.target->name)
			 : trial->standing;
}

static bool is_suspended(const struct trial *trial, uint64_t table_id)
{
	const json_t *suspended = json_object_get(trial->worker.setup, "suspended");

	for (size_t i = 0; i < json_array_size(suspended); i++) {
		if (instar_json_id(json_array_get(suspended, i), "table") == table_id)
			return true;
	}
	return false;
}

/* A target of the source's engine follows types by their definitions, for which there are no steps. */
static bool follows_types(const struct trial *trial, const struct instar_table *table, const char *former_definitions)
{
	const struct writer *writer = &trial->writer;

	return table->definitions && !instar_same(table->definitions, former_definitions) &&
		instar_same(writer->plugin->abilities->engine, table->engine) && tables_are_managed(writer) &&
		!instar_json_flag(trial->outcome, "ignored");
}

static void note_table(struct trial *trial, const json_t *entry, const char *former_definitions)
{
	struct writer *writer = &trial->writer;
	uint64_t id = instar_json_id(entry, "table");
	const struct instar_table *table = catalog_table(&writer->catalog, id);
	const struct bound_table *bound = instar_map_get(&writer->tables, id);
	const char *name = instar_json_text(entry, "name");

	if (is_suspended(trial, id) && !json_object_get(trial->outcome, "halts"))
		report_add(trial->outcome, "notes", "Table %s is not judged, since it has halted before.", name);
	if (!bound || !tables_follows(writer, table))
		return;
	instar_map_put(&trial->touched, id, trial->outcome);
	if (bound->binding->need != INSTAR_NEED_NOTHING && bound->binding->need_since >= writer->checkpoint.place.batch)
		report_add(trial->outcome, "copies", "%s", name);
	if (follows_types(trial, table, former_definitions))
		report_add(trial->outcome, "notes", "The user-defined types of %s are made like the source's.", name);
}

static int meet(struct trial *trial, uint64_t change_id, struct instar_error *err)
{
	struct writer *writer = &trial->writer;
	json_t *change = history_change(&trial->plan->history, change_id, err);
	const json_t *entries = json_object_get(change, "tables");
	const char **definitions = INSTAR_NEW(&writer->scratch, const char *, json_array_size(entries));

	if (!change)
		return -1;
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const struct instar_table *before =
			catalog_table(&writer->catalog, instar_json_id(json_array_get(entries, i), "table"));

		definitions[i] = before ? instar_arena_text(&writer->scratch, before->definitions) : NULL;
	}
	trial->outcome = outcome_of(trial, change_id);
	writer->checkpoint.place = (struct place){ writer->checkpoint.place.batch + 1, 0 };
	int rc = changes_apply(writer, change_id, err) < 0 ? -1 : progress_commit(writer, err);
	bool is_reported = trial->outcome != trial->standing;
	stand_in_tell(&trial->stand_in, is_reported && change_id != trial->mended ? trial->outcome : NULL);
	for (size_t i = 0; rc == 0 && is_reported && i < json_array_size(entries); i++)
		note_table(trial, json_array_get(entries, i), definitions[i]);
	json_decref(change);
	instar_arena_free(&writer->scratch);
	return rc;
}

static int meet_up_to(struct trial *trial, uint64_t last, struct instar_error *err)
{
	for (;;) {
		json_t *rows = history_query(&trial->plan->history, "SELECT min(id) AS id FROM changes WHERE id > ?",
			json_pack("[I]", (json_int_t)trial->writer.checkpoint.change_id), err);

		if (!rows)
			return -1;
		uint64_t next = instar_json_id(json_array_get(rows, 0), "id");
		json_decref(rows);
		if (!next || next > last)
			return 0;
		if (meet(trial, next, err) < 0)
			return -1;
	}
}

static int go_through(struct trial *trial, struct instar_error *err)
{
	struct writer *writer = &trial->writer;

	writer->origin.position = "";
	if (startup_run(writer, err) < 0 || meet_up_to(trial, trial->plan->last_real, err) < 0)
		return -1;
	if (writer->checkpoint.change_id <= trial->plan->last_real && aftermath_copy(trial, false, err) < 0)
		return -1;
	stand_in_tell(&trial->stand_in, NULL);
	if (meet_up_to(trial, UINT64_MAX, err) < 0 || aftermath_copy(trial, true, err) < 0)
		return -1;
	return aftermath_write(trial, err);
}

static void name_table(struct trial *trial, struct instar_error *err)
{
	struct writer *writer = &trial->writer;
	struct instar_error other;
	uint64_t change_id = writer->failed_change ? writer->failed_change : writer->checkpoint.change_id;
	json_t *rows = history_query(&trial->plan->history,
		"SELECT name FROM versions WHERE table_id = ? AND change <= ? ORDER BY change DESC LIMIT 1",
		json_pack("[I I]", (json_int_t)err->table_id, (json_int_t)change_id), &other);

	if (json_array_size(rows))
		instar_context(err, "table %s", instar_json_text(json_array_get(rows, 0), "name"));
	json_decref(rows);
}

/* Returns whether the writer can get further when it starts again. */
static bool take_failure(struct trial *trial, struct instar_error *err)
{
	const struct writer *writer = &trial->writer;
	enum verdict verdict = writer->failed_verdict;
	bool is_by_source = verdict == VERDICT_QUIESCE || verdict == VERDICT_HALT_SOURCE;

	name_table(trial, err);
	if (err->kind == INSTAR_RETRY) {
		report_add_error(trial->outcome, "doubts", err);
		return false;
	}
	report_add_halt(trial->outcome, verdict == VERDICT_QUIESCE,
		is_by_source ? SCOPE_PIPELINE : writer->config->halt_scope, err);
	if (is_by_source || verdict == VERDICT_HALT_TARGET || verdict == VERDICT_CHECK) {
		trial->mended = writer->failed_change;
		return true;
	}
	if (!err->table_id || is_suspended(trial, err->table_id)) {
		report_add(trial->outcome, "notes", "Nothing after this is judged for the target.");
		return false;
	}
	json_array_append_new(
		report_list(trial->worker.setup, "suspended"), json_pack("{sI}", "table", (json_int_t)err->table_id));
	return true;
}

void trial_run(struct plan *plan, const struct target_config *config, const struct observed_target *observed,
	const struct instar_error *failure)
{
	struct trial trial = { .plan = plan };
	struct worker *worker = &trial.worker;
	struct instar_error err;

	*worker = (struct worker){
		.setup = json_object(),
		.pipeline = plan->errand->pipeline,
		.target = config,
		.journal_id = (plan->errand->history ? plan->errand->history : &plan->history)->journal_id,
		.answer = answers_give,
	};
	trial.standing = trial.outcome = report_object(report_object(plan->report, "targets"), config->name);
	stand_in_open(&trial.stand_in, observed, standing_note(&trial, observed, failure), &worker->plugin.writer);
	for (bool goes_on = observed->plugin.writer.size != 0; goes_on;) {
		trial.writer = (struct writer){
			.worker = worker,
			.config = config,
			.plugin = &worker->plugin.writer,
			.target = (struct instar_target *)&trial.stand_in,
		};
		goes_on = go_through(&trial, &err) < 0 && take_failure(&trial, &err);
		writer_free(&trial.writer);
	}
	standing_note_halt(&trial);
	stand_in_close(&trial.stand_in);
	instar_map_free(&trial.touched);
	json_decref(worker->setup);
	instar_arena_free(&worker->arena);
}
