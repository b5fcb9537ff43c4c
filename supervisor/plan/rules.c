/* rules.c - find the privacy rules that name nothing, even after the migration: the pipeline halts at those */
#include "plan/plan.h"

#include "privacy/audit.h"

struct objections {
	struct instar_findings findings;
	json_t *part; /* of the report */
};

static void take_finding(
	struct instar_findings *findings, enum instar_finding_kind kind, const char *text, const char *fix)
{
	struct instar_error err;

	if (kind != INSTAR_FINDING_PROBLEM)
		return;
	instar_fail(&err, INSTAR_HALT, "%s", text);
	instar_hint(&err, "%s", fix ? fix : "");
	report_add_halt(((struct objections *)findings)->part, false, SCOPE_PIPELINE, &err);
}

int rules_audit(struct plan *plan, struct instar_error *err)
{
	const struct pipeline_config *pipeline = plan->errand->pipeline;
	struct objections objections = { { take_finding }, plan->report };
	struct known_table *known = NULL;

	/* With no history, a rule may well name a column of the past. */
	if (!plan->last_read)
		return 0;
	if (known_add_history(&plan->errand->arena, &plan->history, &known, err) < 0)
		return -1;
	audit_source(&pipeline->source, known, &objections.findings);
	for (size_t i = 0; i < pipeline->target_count; i++) {
		objections.part = report_object(report_object(plan->report, "targets"), pipeline->targets[i].name);
		audit_target(&pipeline->source, &pipeline->targets[i], known, &objections.findings);
	}
	return 0;
}
