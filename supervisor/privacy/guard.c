/* guard.c - have a worker audit the privacy rules against the schema history */
#include "privacy/guard.h"

#include "base/clock.h"
#include "base/log.h"
#include "privacy/aliases.h"
#include "privacy/audit.h"

#include <string.h>

#define READER_WAIT (50 * MILLISECOND)

struct judgement {
	struct instar_findings findings;
	const struct target_config *target; /* whose rules are at hand; NULL for the source's */
	struct instar_error *err;           /* the first problem */
	bool has_problem;
	json_t *warnings;
};

static void take_finding(
	struct instar_findings *findings, enum instar_finding_kind kind, const char *text, const char *fix)
{
	struct judgement *judgement = (struct judgement *)findings;

	if (kind != INSTAR_FINDING_PROBLEM) {
		json_array_append_new(judgement->warnings, json_string(text));
	} else if (!judgement->has_problem) {
		judgement->has_problem = true;
		instar_fail(judgement->err, INSTAR_HALT, "%s", text);
		instar_hint(judgement->err, "%s", fix);
		if (judgement->target)
			instar_context(judgement->err, "the rules of target %s", judgement->target->name);
	}
}

static bool concerns(const struct worker *worker, const struct target_config *target)
{
	return !worker->target || worker->target == target;
}

bool guard_has_rules(const struct worker *worker)
{
	const struct pipeline_config *pipeline = worker->pipeline;
	bool has = pipeline->source.omit.count > 0;

	for (size_t i = 0; i < pipeline->target_count; i++)
		has |= concerns(worker, &pipeline->targets[i]) && audit_rules_are_private(&pipeline->targets[i].rules);
	return has;
}

void guard_screen_error(const struct worker *worker, struct instar_error *err)
{
	if (guard_has_rules(worker) && strncmp(err->detail, INSTAR_QUOTED_SQL, strlen(INSTAR_QUOTED_SQL)) == 0)
		instar_detail(err, "The source's SQL is withheld: it may hold private values.");
}

int guard_open_history(const struct worker *worker, struct history *history, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	int rc = history_open_to_read(
		history, instar_arena_printf(&arena, "%s/" HISTORY_FILE, worker->pipeline->name), err);

	instar_arena_free(&arena);
	return rc;
}

static int read_history(
	const struct worker *worker, struct instar_arena *arena, struct known_table **known, struct instar_error *err)
{
	struct history history = { 0 };
	int rc = guard_open_history(worker, &history, err);

	if (rc > 0)
		rc = known_add_history(arena, &history, known, err);
	history_close(&history);
	return rc;
}

/* Returns 1 if the rules hold, or 0 with the reason. Until the source has been seen, not even a wildcard can be judged.
 */
static int judge(const struct worker *worker, bool has_caught_up, struct instar_error *err)
{
	const struct pipeline_config *pipeline = worker->pipeline;
	struct instar_arena arena = { 0 };
	struct known_table *known = NULL;

	if (!guard_has_rules(worker))
		return 1;
	int rc = read_history(worker, &arena, &known, err);
	if (rc < 0 || (!known && !has_caught_up)) {
		instar_arena_free(&arena);
		if (rc < 0)
			return -1;
		instar_fail(err, INSTAR_HALT, "privacy rules cannot be checked before the source has been read");
		return 0;
	}
	struct judgement judgement = { .findings = { take_finding }, .err = err, .warnings = json_array() };
	audit_source(&pipeline->source, known, &judgement.findings);
	for (size_t i = 0; i < pipeline->target_count; i++) {
		judgement.target = worker->target ? NULL : &pipeline->targets[i];
		if (concerns(worker, &pipeline->targets[i]))
			audit_target(&pipeline->source, &pipeline->targets[i], known, &judgement.findings);
	}
	for (size_t i = 0; !worker->target && !judgement.has_problem && i < json_array_size(judgement.warnings); i++)
		log_line(LEVEL_WARNING, pipeline->name, "source: %s",
			json_string_value(json_array_get(judgement.warnings, i)));
	json_decref(judgement.warnings);
	instar_arena_free(&arena);
	return !judgement.has_problem;
}

int guard_judge(const struct worker *worker, bool has_caught_up, struct instar_error *err)
{
	int rc = judge(worker, has_caught_up, err);

	return rc == 0 && has_caught_up ? -1 : rc;
}

int guard_await(struct worker *worker, struct instar_error *err)
{
	uint64_t judged_end = UINT64_MAX;

	while (guard_has_rules(worker)) {
		json_t *journal = link_ask(worker, "journal", json_object(), err);

		if (!journal)
			return -1;
		bool has_halted = instar_json_flag(journal, "reader_halted");
		uint64_t end = instar_json_id(journal, "end");
		json_decref(journal);
		/* The reader releases nothing before it has passed the rules, on a source with no tables too. */
		int rc = has_halted || end != judged_end ? judge(worker, end > 0, err) : 0;
		if (rc != 0 || has_halted)
			return rc > 0 ? 0 : -1;
		if (worker_must_stop())
			return instar_fail(err, INSTAR_RETRY, "stopped before the privacy rules were checked");
		judged_end = end;
		worker_sleep(worker, -1, -1, READER_WAIT);
		link_listen(worker);
	}
	return 0;
}

const struct target_config *guard_configure(
	struct worker *worker, const struct catalog *catalog, uint64_t change_id, struct instar_error *err)
{
	struct target_config *config = INSTAR_NEW(&worker->arena, struct target_config, 1);
	struct history own = { 0 };
	struct history *history = worker->history ? worker->history : &own;
	int rc = audit_rules_are_private(&worker->target->rules);

	*config = *worker->target;
	if (rc > 0 && !worker->history)
		rc = guard_open_history(worker, &own, err);
	if (rc > 0)
		rc = aliases_add(&worker->arena, history, catalog, change_id, &config->rules, err);
	history_close(&own);
	return rc < 0 ? NULL : config;
}
