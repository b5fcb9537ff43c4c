/* rivals.c - other services, pipelines and targets that write to the same place
 *
 * Fencing lets one writer commit at a time, but two services would take turns without end. So the checkpoint names the
 * run of a service that wrote it, and counts the runs. One that finds a later run than it has known stops. A target
 * that was restored from a backup shows an earlier one. */
#include "writer/rivals.h"

#include <string.h>

static int fail_without_notes(struct writer *writer, struct instar_error *err)
{
	instar_fail(err, INSTAR_HALT, "the target has lost its checkpoint");
	instar_detail(err,
		"Was it emptied, or restored from a backup that is older than the pipeline? If it is a new one that is to have no copy, give the target another name.");
	return failure_suggest_resync(writer, err);
}

int rivals_check_tenure(struct writer *writer, const char *checkpoint, struct instar_error *err)
{
	const struct worker *worker = writer->worker;
	uint64_t service = instar_json_id(worker->setup, "service");
	uint64_t known = instar_json_id(worker->setup, "tenure");
	json_t *json = checkpoint ? instar_json_parse(checkpoint) : NULL;
	uint64_t found = instar_json_id(json, "tenure");
	bool is_ours = instar_json_id(json, "service") == service;

	json_decref(json);
	writer->tenure = (struct tenure){
		.stored = found,
		.own = is_ours ? found : (found > known ? found : known) + 1,
		.follows_another = service && !is_ours,
	};
	/* It would be taken for a new one, which with no copy starts at the journal's end. */
	if (!checkpoint && instar_json_flag(worker->setup, "has_committed") && !worker->pipeline->source.snapshot &&
		!resync_last(writer, 0))
		return fail_without_notes(writer, err);
	if (is_ours || !known || found <= known)
		return 0;
	instar_fail(err, INSTAR_HALT, "another service has taken this target over");
	instar_detail(err, "It has a pipeline and target of the same names.");
	return instar_hint(err,
		"Take the target out of one of the two. To go on with this one, stop the other and run: instar resume %s",
		worker->pipeline->name);
}

void rivals_sign(const struct writer *writer, json_t *checkpoint)
{
	instar_json_set_id(checkpoint, "service", instar_json_id(writer->worker->setup, "service"));
	instar_json_set_id(checkpoint, "tenure", writer->tenure.own);
}

bool rivals_recall_loss(struct writer *writer, const char *note)
{
	static const char start[] = "{\"lost\":";

	if (strncmp(note, start, strlen(start)) != 0)
		return false;
	json_t *loss = instar_json_parse(note);
	if (!writer->losses)
		writer->losses = json_array();
	json_array_append_new(writer->losses, loss);
	return true;
}

static int fail_taken(const struct instar_target_table *table, const char *rival, struct instar_error *err)
{
	instar_fail(err, INSTAR_HALT, "table \"%s\" is written by another pipeline or target, %s", table->name, rival);
	return instar_hint(err,
		"Give one of the two another \"namespace\", or another \"table\" in \"map\". A resync takes the table from the other.");
}

static bool writes_to(
	struct writer *writer, const struct instar_binding *binding, const struct instar_target_table *table)
{
	struct instar_planner planner = tables_planner(writer, 0);
	const char *usual = writer->plugin->abilities->default_namespace;

	return binding->exists && !binding->retired && !binding->detached &&
		instar_plan_same_name(&planner, binding->table.name, table->name) &&
		instar_plan_same_name(&planner, binding->table.namespace ? binding->table.namespace : usual,
			table->namespace ? table->namespace : usual);
}

static int displace(struct writer *writer, const struct table_job *job, const struct instar_foreign_note *note,
	struct instar_error *err)
{
	json_t *json = instar_json_parse(note->value);
	const struct instar_binding *binding = instar_binding_from_json(&writer->scratch, json);

	json_decref(json);
	if (!writes_to(writer, binding, &job->draft->table))
		return 0;
	if (!job->resync && writer->config->existing_rows == EXISTING_HALT)
		return fail_taken(&job->draft->table, note->owner, err);
	struct instar_foreign_note loss = *note;
	loss.value = instar_arena_printf(&writer->scratch, "{\"lost\":%lld,\"to\":\"%s/%s\"}",
		(long long)binding->table.id, writer->worker->pipeline->name, writer->config->name);
	return writer->plugin->overrule(writer->target, &loss, err);
}

int rivals_take_table(struct writer *writer, const struct table_job *job, struct instar_error *err)
{
	const struct instar_target_table *table = &job->draft->table;
	struct instar_foreign_note *notes;

	for (size_t i = 0; !job->resync && i < json_array_size(writer->losses); i++) {
		const json_t *loss = json_array_get(writer->losses, i);

		if (instar_json_id(loss, "lost") == table->id)
			return fail_taken(table, instar_json_text(loss, "to"), err);
	}
	if (!writer->plugin->search_others || !writer->plugin->overrule)
		return 0;
	int64_t count = writer->plugin->search_others(writer->target, table->name, &writer->scratch, &notes, err);
	for (int64_t i = 0; i < count; i++) {
		if (strncmp(notes[i].name, BINDING_NOTE_PREFIX, strlen(BINDING_NOTE_PREFIX)) == 0 &&
			displace(writer, job, &notes[i], err) < 0)
			return -1;
	}
	return count < 0 ? -1 : 0;
}
