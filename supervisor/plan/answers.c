/* answers.c - stand in for the supervisor, which a writer asks for the history and for verdicts */
#include "plan/plan.h"

#include "service/policy.h"

static json_t *verdict_for(struct trial *trial, const json_t *request, struct instar_error *err)
{
	const struct target_config *target = trial->worker.target;
	uint64_t change_id = instar_json_id(request, "change");
	int for_source = history_verdict(&trial->plan->history, change_id, "", err);
	int for_target = history_verdict(&trial->plan->history, change_id, target->name, err);

	if (for_source < 0 || for_target < 0)
		return NULL;
	enum verdict source = policy_source_verdict(trial->worker.pipeline->source.on_ddl, (enum verdict)for_source);
	enum verdict verdict =
		policy_target_verdict(target, source, (enum verdict)for_target, instar_json_flag(request, "destroys"));
	if (trial->outcome != trial->standing && (verdict == VERDICT_WITHHOLD || verdict == VERDICT_IGNORE))
		instar_json_set_flag(trial->outcome, "ignored", true);
	return json_pack("{si}", "verdict", change_id == trial->mended ? VERDICT_APPLY : verdict);
}

static json_t *answer(struct trial *trial, const char *what, const json_t *request, struct instar_error *err)
{
	struct history *history = &trial->plan->history;

	if (instar_same(what, "verdict"))
		return verdict_for(trial, request, err);
	if (instar_same(what, "change"))
		return history_change(history, instar_json_id(request, "id"), err);
	if (instar_same(what, "catalog")) {
		json_t *tables = history_catalog(
			history, instar_json_id(request, "change"), instar_json_id(request, "after"), err);

		return tables ? json_pack("{so}", "tables", tables) : NULL;
	}
	/* A target with no checkpoint starts just before the migration. */
	if (instar_same(what, "journal"))
		return json_pack("{sb sI}", "known", true, "change", (json_int_t)trial->plan->last_real);
	return json_object();
}

json_t *answers_give(struct worker *worker, const char *what, json_t *request, struct instar_error *err)
{
	json_t *reply = answer((struct trial *)worker, what, request, err);

	json_decref(request);
	return reply;
}
