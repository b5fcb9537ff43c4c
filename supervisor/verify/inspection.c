/* inspection.c - follow the supervisor's steps of a `verify`: choose the table, and ask for its copy */
#include "verify/inspection.h"

#include "writer/mending.h"

#include <stdlib.h>

static const json_t *order_of(const struct writer *writer)
{
	return json_object_get(writer->orders, "verify");
}

void inspection_free(struct writer *writer)
{
	if (!writer->inspection)
		return;
	findings_clear(&writer->inspection->findings);
	json_decref(writer->inspection->answer);
	free(writer->inspection);
	writer->inspection = NULL;
}

void inspection_add_facts(const struct writer *writer, json_t *facts)
{
	const struct inspection *inspection = writer->inspection;

	if (inspection && inspection->answer)
		json_object_set(facts, "answer", inspection->answer);
	else if (inspection && inspection->since)
		json_object_set_new(facts, "inspects",
			json_pack("{sI sI}", "table", (json_int_t)inspection->table_id, "since",
				(json_int_t)inspection->since));
}

int inspection_start_over(struct writer *writer, struct instar_error *err)
{
	struct inspection *inspection = writer->inspection;

	findings_clear(&inspection->findings);
	inspection->since = 0;
	inspection->copy = 0;
	if (!inspection->has_tally)
		return 0;
	inspection->has_tally = false;
	progress_touch(writer);
	if (tables_settle(writer, err) < 0)
		return -1;
	return writer->plugin->comparer->close_tally(writer->target, inspection->table_id, err);
}

int inspection_answer(struct writer *writer, json_t *answer, struct instar_error *err)
{
	struct inspection *inspection = writer->inspection;
	const struct instar_table *source = catalog_table(&writer->catalog, inspection->table_id);

	instar_json_set_id(answer, "step", inspection->step);
	instar_json_set_id(answer, "id", inspection->table_id);
	instar_json_set_text(answer, "table", source ? instar_table_name(&writer->scratch, source) : NULL);
	inspection->answer = answer;
	writer->must_commit = true;
	return inspection_start_over(writer, err);
}

static int answer_with(struct writer *writer, const char *state, const char *reason, struct instar_error *err)
{
	return inspection_answer(writer, findings_with_reason(state, reason), err);
}

bool inspection_is_ready(const struct bound_table *bound)
{
	return bound && !bound->binding->detached && bound->binding->need == INSTAR_NEED_NOTHING;
}

int inspection_prepare(struct writer *writer, struct bound_table *bound, struct instar_error *err)
{
	const char *loss = NULL;

	if (!bound->binding->exists)
		return answer_with(writer, TABLE_SKIPPED, "its creation was not applied to this target", err);
	if (bound->binding->write_mode == INSTAR_APPEND)
		return answer_with(writer, TABLE_SKIPPED, "it is a history, by \"write_mode: append\"", err);
	if (!bound->shape && mending_find_loss(writer, bound, &loss, err) < 0)
		return -1;
	if (loss)
		return answer_with(writer, TABLE_DIFFERENT, loss, err);
	if (prepare_table(writer, bound, err) < 0)
		return -1;
	if (instar_table_is_keyed(catalog_table(&writer->catalog, bound->shape->id)) &&
		!instar_target_is_keyed(bound->shape))
		return answer_with(writer, TABLE_SKIPPED, "the target has not taken the source's key", err);
	return 1;
}

static int ask_for_copy(struct writer *writer, struct bound_table *bound, struct instar_error *err)
{
	const struct place *place = &writer->checkpoint.place;

	/* Storing makes the writer look at the table anew, as somebody may have altered it. */
	if (tables_store(writer, instar_binding_draft(&writer->scratch, bound->binding), err) < 0)
		return -1;
	int rc = inspection_prepare(writer, bound, err);
	if (rc > 0)
		writer->inspection->since = place->batch + (place->offset != 0);
	return rc < 0 ? -1 : 0;
}

static bool is_covered(const struct writer *writer, const struct instar_table *table)
{
	uint64_t only = instar_json_id(order_of(writer), "table");

	return instar_table_is_visible(table) && table->selected && (!only || table->id == only) &&
		selection_has_table(writer->worker, table);
}

static uint64_t next_table(const struct writer *writer)
{
	uint64_t after = instar_json_id(order_of(writer), "after");
	const struct instar_table *table;

	for (size_t i = 0; (table = catalog_table_at(&writer->catalog, i)); i++) {
		if (table->id > after && is_covered(writer, table))
			return table->id;
	}
	return 0;
}

/* Returns whether there is news for the supervisor, or -1. */
static int advance(struct writer *writer, struct instar_error *err)
{
	struct inspection *inspection = writer->inspection;

	if (writer->plugin->abilities->is_log)
		return answer_with(writer, TABLE_SKIPPED, "it records events, and holds no tables", err) < 0 ? -1 : 1;
	if (!writer->plugin->comparer)
		return answer_with(writer, TABLE_SKIPPED, "its plugin cannot compare rows", err) < 0 ? -1 : 1;
	if (inspection->since) {
		if (inspection_is_ready(instar_map_get(&writer->tables, inspection->table_id)))
			return 0;
		return inspection_start_over(writer, err) < 0 ? -1 : 1;
	}
	if (!is_covered(writer, catalog_table(&writer->catalog, inspection->table_id)))
		inspection->table_id = next_table(writer);

	const struct instar_table *source = catalog_table(&writer->catalog, inspection->table_id);
	struct bound_table *bound = instar_map_get(&writer->tables, inspection->table_id);
	int rc;
	if (!source)
		rc = inspection_answer(writer, json_object(), err);
	else if (inspection_is_ready(bound))
		rc = ask_for_copy(writer, bound, err);
	else if (tables_follows(writer, source) || resync_is_awaited(writer, source->id))
		return 0;
	else
		rc = answer_with(writer, TABLE_HALTED, "it has halted on this target; \"instar status\" says why", err);
	return rc < 0 ? failure_blame(inspection->table_id, err) : 1;
}

static int begin_step(struct writer *writer, struct instar_error *err)
{
	/* Each commit brings new orders. */
	json_t *mends = json_incref(json_object_get(order_of(writer), "mend"));
	int rc = 0;

	writer->inspection = instar_zalloc(sizeof(*writer->inspection));
	writer->inspection->step = instar_json_id(order_of(writer), "step");
	for (size_t i = 0; rc == 0 && writer->plugin->comparer && i < json_array_size(mends); i++)
		rc = mending_require(writer, instar_json_id(json_array_get(mends, i), "table"), err);
	json_decref(mends);
	return rc;
}

static bool is_due(const struct writer *writer)
{
	uint64_t from = instar_json_id(order_of(writer), "from");

	return writer->inspection && writer->inspection->step == instar_json_id(order_of(writer), "step") &&
		!writer->inspection->answer && from && writer->checkpoint.place.batch > from;
}

int inspection_tend(struct writer *writer, struct instar_error *err)
{
	if (writer->in_transaction || (!writer->inspection && !order_of(writer)))
		return 0;
	if (writer->inspection && writer->inspection->step != instar_json_id(order_of(writer), "step")) {
		if (inspection_start_over(writer, err) < 0)
			return -1;
		inspection_free(writer);
	}
	if (!writer->inspection && order_of(writer) && begin_step(writer, err) < 0)
		return -1;
	int news = is_due(writer) ? advance(writer, err) : 0;
	instar_arena_free(&writer->scratch);
	if (news <= 0)
		return news;
	return progress_commit(writer, err) < 0 ? -1 : progress_report(writer, err);
}
