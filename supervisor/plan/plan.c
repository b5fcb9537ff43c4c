/* plan.c - the errand: read the migration, rehearse it, try each target, and give the verdict */
#include "plan/plan.h"

#include "admin/admin.h"
#include "config/file.h"

enum {
	LARGEST_MIGRATION_MB = 4
};

struct sighting {
	struct observed_target observed;
	bool has_failed;
	struct instar_error failure;
};

enum status serve_plan(struct request *request)
{
	const char *path = request->invocation.options[OPTION_MIGRATION];

	if (path && path[0] != '/')
		return request_fail(request, STATUS_USAGE, "on the socket, --sql takes a file's absolute path");
	return serve_errand(request);
}

static int read_migration(struct errand *errand, struct instar_buffer *script)
{
	const char *path = errand->invocation->options[OPTION_MIGRATION];
	struct config_file file = { .name = path, .err = &errand->err, .is_standard_input = instar_same(path, "-") };

	if (!path)
		return instar_fail(&errand->err, INSTAR_HALT, "plan needs a migration: --sql FILE");
	if (file.is_standard_input)
		file.name = "standard input";
	if (config_file_read_as(&file, "migration", LARGEST_MIGRATION_MB, script) < 0)
		return -1;
	/* An empty script would ask a plugin for no more than its tables' names and columns. */
	instar_buffer_char(script, '\n');
	return 0;
}

/* SQLite keeps a database with no name in a file that it has already unlinked. */
static int copy_history(struct plan *plan, struct instar_error *err)
{
	const struct history *real = plan->errand->history;

	if (history_open(&plan->history, "", err) < 0)
		return -1;
	if (!real)
		return 0;
	sqlite3_backup *backup = sqlite3_backup_init(plan->history.db, "main", real->db, "main");
	int code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(plan->history.db);
	sqlite3_backup_finish(backup);
	if (code != SQLITE_DONE)
		return instar_fail(err, INSTAR_RETRY, "cannot read the schema history: %s", sqlite3_errstr(code));
	return 0;
}

static int judge(struct plan *plan, const char *script, struct instar_error *err)
{
	struct errand *errand = plan->errand;
	const struct pipeline_config *pipeline = errand->pipeline;
	struct sighting *sightings = INSTAR_NEW(&errand->arena, struct sighting, pipeline->target_count);

	/* Before the history is copied, which must have every change that a target has passed. */
	for (size_t i = 0; i < pipeline->target_count; i++) {
		sightings[i].has_failed =
			errand_observe_target(errand, &pipeline->targets[i], &sightings[i].observed) < 0;
		sightings[i].failure = errand->err;
	}
	int rc = copy_history(plan, err) < 0 ? -1 : rehearse_migration(plan, script, err);
	if (rc == 0)
		rc = rules_audit(plan, err);
	for (size_t i = 0; i < pipeline->target_count; i++) {
		if (rc == 0)
			trial_run(plan, &pipeline->targets[i], &sightings[i].observed,
				sightings[i].has_failed ? &sightings[i].failure : NULL);
		errand_leave_target(&sightings[i].observed);
	}
	if (rc == 0)
		aftermath_measure(plan);
	return rc;
}

static enum status conclude(struct plan *plan)
{
	struct errand *errand = plan->errand;
	const char *name = errand->pipeline->name;
	size_t halts = report_count(plan->report, "halts");
	size_t doubts = report_count(plan->report, "doubts");
	const char *unjudged = doubts ? "doubtful" : "passes";

	instar_json_set_text(plan->report, "result", halts ? "halts" : unjudged);
	(errand->invocation->options[OPTION_JSON] ? render_json : text_of_plan)(&errand->output, plan->report);
	if (halts) {
		instar_fail(&errand->err, INSTAR_HALT, "pipeline %s would halt or quiesce", name);
		return STATUS_AT_REST;
	}
	if (doubts) {
		instar_fail(&errand->err, INSTAR_HALT, "pipeline %s: the migration cannot be judged in full", name);
		return STATUS_FAILED;
	}
	return STATUS_DONE;
}

enum status plan_migration(struct errand *errand)
{
	struct plan plan = { .errand = errand };
	struct instar_buffer script = { 0 };
	enum status status = STATUS_USAGE;

	plan.report = json_pack("{ss sn s[] s[] s{} s[] s{}}", "pipeline", errand->pipeline->name, "result", "notes",
		"doubts", "targets", "statements", "copies");
	if (read_migration(errand, &script) < 0)
		goto cleanup;
	status = STATUS_FAILED;
	if (judge(&plan, instar_buffer_text(&script), &errand->err) < 0)
		instar_context(&errand->err, "pipeline %s", errand->pipeline->name);
	else
		status = conclude(&plan);
cleanup:
	history_close(&plan.history);
	catalog_free(&plan.today);
	instar_map_free(&plan.causes);
	json_decref(plan.report);
	instar_buffer_free(&script);
	return status;
}
