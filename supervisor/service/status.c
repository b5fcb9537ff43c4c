/* status.c - how a pipeline stands, from what its workers have reported */
#include "service/service.h"

#include "service/lag.h"

#include <instar/value.h>

#include <stdlib.h>

static enum mode mode_of(const struct pipeline *pipeline)
{
	return pipeline->service->is_down ? MODE_STOP : pipeline->mode;
}

static enum state state_of(const struct child *child)
{
	enum mode mode = mode_of(child->pipeline);

	if (mode == MODE_STOP || (mode == MODE_QUIESCE && child->target))
		return mode == MODE_STOP ? STATE_STOPPED : STATE_QUIESCED;
	if (child->trouble != STATE_STARTING || !child->is_started)
		return child->trouble;
	/* A new pipeline has not looked for tables until its first transaction. */
	if (!child->target && !child->pipeline->end)
		return STATE_STARTING;
	return instar_json_id(child->facts, "want_count") ? STATE_SNAPSHOTTING : STATE_RUNNING;
}

static struct standing standing_of(const struct child *child)
{
	return (struct standing){
		.state = state_of(child),
		.stops_pipeline = !child->target || child->target->halt_scope != SCOPE_TARGET ||
			child->halted_verdict == VERDICT_HALT_SOURCE || child->halted_verdict == VERDICT_QUIESCE,
		.is_drained = child->is_started &&
			(instar_json_flag(child->facts, "held") || child_passed(child) >= child->pipeline->end),
	};
}

enum state status_of_pipeline(struct pipeline *pipeline)
{
	size_t count = pipeline->config->target_count;
	struct standing *targets = instar_zalloc(count * sizeof(*targets));

	for (size_t i = 0; i < count; i++) {
		const struct child *writer = &pipeline->writers[i];

		targets[i] = standing_of(writer);
		/* The end that is known may be older than the place where another has halted. */
		for (size_t j = 0; j < count && !instar_json_flag(writer->facts, "held"); j++) {
			if (child_is_resting(&pipeline->writers[j]) &&
				place_is_after(child_place(&pipeline->writers[j]), child_place(writer)))
				targets[i].is_drained = false;
			if (pipeline->writers[j].halted_change > instar_json_id(writer->facts, "change"))
				targets[i].is_drained = false;
		}
		targets[i].is_drained |= child_is_down(writer);
	}
	enum state state = policy_pipeline_state(mode_of(pipeline), standing_of(&pipeline->reader), targets, count);
	free(targets);
	return state;
}

bool status_has_halt(struct pipeline *pipeline)
{
	for (size_t i = 0; i < pipeline_child_count(pipeline); i++) {
		if (child_is_resting(pipeline_child(pipeline, i)) ||
			json_array_size(pipeline_child(pipeline, i)->suspended))
			return true;
	}
	return false;
}

static void put_reason(struct instar_buffer *text, const char *reason)
{
	if (reason)
		instar_buffer_printf(text, "%s%s", text->length ? "\n" : "", reason);
}

static void put_reasons_of(const struct child *child, struct instar_buffer *text)
{
	put_reason(text, child->reason);
	put_reason(text, child->watch.waiting);
	for (size_t i = 0; i < json_array_size(child->suspended); i++)
		put_reason(text, instar_json_text(json_array_get(child->suspended, i), "reason"));
	if (instar_json_flag(child->facts, "paused") && child->is_started)
		put_reason(text,
			"source: paused, as the journal has reached \"journal_limit\". Nothing is dropped: the source keeps "
			"its log until the slowest target catches up, or the limit is raised.");
}

void status_put_reasons(struct pipeline *pipeline, struct instar_buffer *text)
{
	if (pipeline->service->is_down) {
		put_reason(text, instar_json_text(json_object_get(pipeline->notes, "last"), "reason"));
		return;
	}
	if (pipeline->mode != MODE_RUN) {
		instar_buffer_printf(text, "A command has %s it. To go on: instar %s %s",
			pipeline->mode == MODE_STOP ? "stopped" : "quiesced",
			pipeline->mode == MODE_STOP ? "start" : "resume", pipeline->config->name);
		return;
	}
	for (size_t i = 0; i < pipeline_child_count(pipeline); i++)
		put_reasons_of(pipeline_child(pipeline, i), text);
}

static json_t *text_or_null(struct instar_buffer *text)
{
	return text->length ? json_string(instar_buffer_text(text)) : json_null();
}

static json_t *child_to_json(const struct child *child, enum state state)
{
	struct instar_buffer reasons = { 0 };
	const char *position = instar_json_text(child->facts, "position");

	put_reasons_of(child, &reasons);
	json_t *json = json_pack("{ss so ss? so sI}", "state", policy_state_name(state), "pid",
		child->pid && !child->is_ending ? json_integer(child->pid) : json_null(), "position",
		position && position[0] ? position : NULL, "reason", text_or_null(&reasons), "restarts",
		(json_int_t)(child->record.starts ? child->record.starts - 1 : 0));
	instar_buffer_free(&reasons);
	return json;
}

static json_t *copy_to_json(const json_t *copy)
{
	int64_t rows = instar_json_int(copy, "rows");
	int64_t estimate = instar_json_int(copy, "estimate");
	double seconds = json_number_value(json_object_get(copy, "seconds"));
	/* Beyond the estimate, nothing says how much is left. */
	json_t *left = rows > 0 && estimate > rows
		? json_integer((json_int_t)(seconds * (double)(estimate - rows) / (double)rows) + 1)
		: NULL;

	return json_pack("{sO sI so? sI so? sO?}", "table", json_object_get(copy, "name"), "rows", (json_int_t)rows,
		"estimated_rows", estimate > 0 ? json_integer(estimate) : NULL, "seconds", (json_int_t)seconds,
		"seconds_left", left, "waiting", json_object_get(copy, "waiting"));
}

/* What only a live reader knows is not given from its last report. */
static json_t *reader_to_json(const struct child *reader)
{
	const json_t *live = reader->is_started ? reader->facts : NULL;
	const json_t *running = json_object_get(live, "copies");
	int64_t held = live ? instar_json_int(live, "log_held") : -1;
	json_t *json = child_to_json(reader, state_of(reader));
	json_t *copies = json_array();

	for (size_t i = 0; i < json_array_size(running); i++)
		json_array_append_new(copies, copy_to_json(json_array_get(running, i)));
	json_object_update_new(json,
		json_pack("{sb so? so}", "paused", instar_json_flag(live, "paused"), "log_held_bytes",
			held < 0 ? NULL : json_integer(held), "copies", copies));
	json_object_set_new(json, "excluded", json_copy(json_object_get(reader->pipeline->notes, "excluded")));
	instar_json_set_text(json, "notice", instar_json_text(reader->facts, "notice"));
	return json;
}

static json_t *writer_to_json(const struct child *writer, enum state pipeline_state)
{
	const json_t *wants = json_object_get(writer->facts, "wants");
	bool is_held = writer->is_started && instar_json_flag(writer->facts, "held") && pipeline_state == STATE_HALTED;
	json_t *json = child_to_json(writer, is_held ? STATE_HALTED : state_of(writer));
	json_t *copying = json_array();

	for (size_t i = 0; i < json_array_size(wants); i++)
		json_array_append(copying, json_object_get(json_array_get(wants, i), "name"));
	json_object_update_new(json,
		json_pack("{sf sI sI sI sI so}", "lag_seconds", lag_seconds(writer), "rows",
			(json_int_t)instar_json_int(writer->facts, "rows"), "ignored_ddl",
			(json_int_t)instar_json_int(writer->facts, "ignored"), "halted_tables",
			(json_int_t)json_array_size(writer->suspended), "tables_to_copy",
			(json_int_t)instar_json_int(writer->facts, "want_count"), "copying", copying));
	return json;
}

json_t *status_to_json(struct pipeline *pipeline)
{
	enum state state = status_of_pipeline(pipeline);
	struct instar_buffer reasons = { 0 };
	json_t *source = reader_to_json(&pipeline->reader);
	json_t *targets = json_object();

	for (size_t i = 0; i < pipeline->config->target_count; i++)
		json_object_set_new(
			targets, pipeline->writers[i].target->name, writer_to_json(&pipeline->writers[i], state));
	status_put_reasons(pipeline, &reasons);
	json_t *json = json_pack("{ss so sI sI so so}", "state", policy_state_name(state), "reason",
		text_or_null(&reasons), "journal_bytes",
		(json_int_t)instar_json_int(pipeline->reader.facts, "journal_bytes"), "journal_limit",
		(json_int_t)pipeline->config->journal_limit, "source", source, "targets", targets);
	if (pipeline->service->is_down) {
		char time[INSTAR_TIME_SIZE];

		instar_time_text(instar_json_int(pipeline->notes, "time"), time);
		instar_json_set_text(json, "last_seen", time);
		instar_json_set_text(
			json, "last_state", instar_json_text(json_object_get(pipeline->notes, "last"), "state"));
	}
	instar_buffer_free(&reasons);
	return json;
}
