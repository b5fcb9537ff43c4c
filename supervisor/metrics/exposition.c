/* exposition.c - the service's status in Prometheus's text format
 *
 * Every metric is a member of the JSON that `status` and `mon` give, so the two cannot disagree. */
#include "metrics/metrics.h"

#include "base/clock.h"
#include "logging/logging.h"
#include "service/alerts.h"
#include "service/hooks.h"
#include "service/reload.h"

#include <inttypes.h>
#include <string.h>

/* What a metric has a sample for. */
enum subject {
	OF_SERVICE,
	OF_PIPELINE,
	OF_SOURCE,
	OF_TARGET,
	OF_COPY,
	OF_TABLE,
};

struct metric {
	const char *name; /* a counter if it ends in _total, else a gauge */
	enum subject subject;
	const char *member;
	const char *help;
};

static const struct metric metrics[] = {
	{ "start_time_seconds", OF_SERVICE, "started_at", "When the service started, since the epoch." },
	{ "last_reload_successful", OF_SERVICE, "reloaded", "0 if the last reload has failed." },
	{ "abandoned_pipelines", OF_SERVICE, "abandoned",
		"Pipelines that have state but have left the configuration." },
	{ "log_lines_dropped_total", OF_SERVICE, "dropped", "Lines that the log did not take in time." },
	{ "on_halt_failures_total", OF_SERVICE, "hook_failures", "Runs of on_halt that have failed." },
	{ "pipeline_state", OF_PIPELINE, "state", "1 for the state that the pipeline is in." },
	{ "journal_bytes", OF_PIPELINE, "journal_bytes", "Size of the journal and of copies on their way." },
	{ "journal_limit_bytes", OF_PIPELINE, "journal_limit", "The setting journal_limit." },
	{ "journal_full", OF_SOURCE, "paused", "1 while the reader pauses at journal_limit." },
	{ "source_state", OF_SOURCE, "state", "1 for the state that the reader is in." },
	{ "source_restarts_total", OF_SOURCE, "restarts", "Starts of the reader after its first." },
	{ "source_log_held_bytes", OF_SOURCE, "log_held_bytes", "Log that the source keeps for the pipeline." },
	{ "source_ddl_total", OF_PIPELINE, "ddl", "Schema changes captured, one for each table changed." },
	{ "source_ignored_ddl_total", OF_PIPELINE, "ignored_ddl", "Schema changes that no target was told of." },
	{ "table_ddl_total", OF_TABLE, NULL, "Schema changes captured for a table." },
	{ "target_state", OF_TARGET, "state", "1 for the state that the target is in." },
	{ "target_restarts_total", OF_TARGET, "restarts", "Starts of the writer after its first." },
	{ "target_rows_total", OF_TARGET, "rows", "Rows committed to the target, copied ones included." },
	{ "target_lag_seconds", OF_TARGET, "lag_seconds",
		"Time since the target was known to have all of the source." },
	{ "target_ignored_ddl_total", OF_TARGET, "ignored_ddl", "Schema changes that the target ignored or skipped." },
	{ "target_halted_tables", OF_TARGET, "halted_tables", "Tables that have halted by themselves." },
	{ "target_tables_to_copy", OF_TARGET, "tables_to_copy", "Tables that wait for a copy or are being copied." },
	{ "copy_rows", OF_COPY, "rows", "Rows that a running copy has read." },
	{ "copy_estimated_rows", OF_COPY, "estimated_rows", "The source's estimate of the rows that a copy reads." },
};

struct label {
	const char *name; /* NULL for none */
	const char *value;
};

struct series {
	const char *name;
	struct label labels[3];
};

static void put_escaped(struct instar_buffer *text, const char *value)
{
	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			instar_buffer_char(text, '\\');
		instar_buffer_char(text, (char)(*value == '\n' ? 'n' : *value));
	}
}

static void put_series(struct instar_buffer *text, const struct series *series)
{
	size_t count = 0;

	instar_buffer_printf(text, "instar_%s", series->name);
	for (size_t i = 0; i < INSTAR_COUNT(series->labels); i++) {
		if (!series->labels[i].name)
			continue;
		instar_buffer_printf(text, "%c%s=\"", count++ ? ',' : '{', series->labels[i].name);
		put_escaped(text, series->labels[i].value);
		instar_buffer_char(text, '"');
	}
	instar_buffer_put(text, count ? "} " : " ");
}

/* Text is a state, which has a sample for each that there is. What is not known has none. */
static void put_samples(struct instar_buffer *text, struct series series, const json_t *value)
{
	for (enum state state = 0; json_is_string(value) && state <= STATE_STOPPED; state++) {
		series.labels[2] = (struct label){ "state", policy_state_name(state) };
		put_series(text, &series);
		instar_buffer_printf(text, "%d\n", instar_same(json_string_value(value), policy_state_name(state)));
	}
	if (!json_is_number(value) && !json_is_boolean(value))
		return;
	put_series(text, &series);
	if (json_is_real(value))
		instar_buffer_printf(text, "%.3f\n", json_real_value(value));
	else
		instar_buffer_printf(text, "%" PRId64 "\n", (int64_t)json_integer_value(value) + json_is_true(value));
}

static void put_for_pipeline(
	struct instar_buffer *text, const struct metric *metric, const char *name, json_t *pipeline)
{
	static const struct {
		const char *member; /* of the pipeline */
		const char *label;  /* if that holds several */
	} places[] = {
		[OF_SOURCE] = { "source", NULL },
		[OF_TARGET] = { "targets", "target" },
		[OF_COPY] = { "copies", "table" },
		[OF_TABLE] = { "ddl_by_table", "table" },
	};
	json_t *place =
		metric->subject == OF_PIPELINE ? pipeline : json_object_get(pipeline, places[metric->subject].member);
	struct series series = { metric->name, { { "pipeline", name }, { places[metric->subject].label, NULL } } };
	json_t *each;

	if (!series.labels[1].name) {
		put_samples(text, series, json_object_get(place, metric->member));
		return;
	}
	json_object_foreach (place, series.labels[1].value, each)
		put_samples(text, series, metric->member ? json_object_get(each, metric->member) : each);
}

static json_t *facts_of_pipeline(struct pipeline *pipeline)
{
	struct instar_error ignored; /* those metrics are then absent */
	json_t *facts = status_to_json(pipeline);
	json_t *counters = history_counters(&pipeline->history, &ignored);
	const json_t *running = json_object_get(json_object_get(facts, "source"), "copies");
	json_t *by_table = json_object_get(counters, "ddl_by_table");
	json_t *copies = json_object();
	json_int_t sum = 0;
	const char *name;
	json_t *count;

	/* By name, since two copies of one table must not be two samples of one series. */
	for (size_t i = 0; i < json_array_size(running); i++)
		json_object_set(
			copies, instar_json_text(json_array_get(running, i), "table"), json_array_get(running, i));
	json_object_set_new(facts, "copies", copies);
	json_object_foreach (by_table, name, count)
		sum += json_integer_value(count);
	json_object_set_new(counters, "ddl", json_integer(sum));
	json_object_update_new(facts, counters);
	return facts;
}

static json_t *facts_of_service(const struct service *service)
{
	json_t *abandoned = stored_abandoned(service);
	json_t *facts = json_pack("{sI sb sI sI sI}", "started_at", (json_int_t)(service->started_at / SECOND),
		"reloaded", !reload_has_failed(), "abandoned", (json_int_t)json_array_size(abandoned), "dropped",
		(json_int_t)logging_dropped_lines(), "hook_failures", (json_int_t)hooks_failures(service->hooks));

	json_decref(abandoned);
	return facts;
}

static void put_heading(struct instar_buffer *text, const char *name, const char *help)
{
	instar_buffer_printf(text, "# HELP instar_%s %s\n# TYPE instar_%s %s\n", name, help, name,
		instar_same(strrchr(name, '_'), "_total") ? "counter" : "gauge");
}

void metrics_put_all(struct service *service, struct instar_buffer *text)
{
	json_t *own = facts_of_service(service);
	json_t *pipelines = json_object();
	const char *name;
	json_t *facts;

	for (struct pipeline *pipeline = service->pipelines; pipeline; pipeline = pipeline->next)
		json_object_set_new(pipelines, pipeline->config->name, facts_of_pipeline(pipeline));
	put_heading(text, "build_info", "Always 1; the label has the version.");
	put_samples(text, (struct series){ "build_info", { { "version", INSTAR_VERSION } } }, json_true());
	for (const struct metric *metric = metrics; metric < metrics + INSTAR_COUNT(metrics); metric++) {
		put_heading(text, metric->name, metric->help);
		if (metric->subject == OF_SERVICE) {
			put_samples(
				text, (struct series){ .name = metric->name }, json_object_get(own, metric->member));
			continue;
		}
		json_object_foreach (pipelines, name, facts)
			put_for_pipeline(text, metric, name, facts);
	}
	json_decref(own);
	json_decref(pipelines);
}

/* NULL if it is well, or at rest because somebody wants it so. */
static const char *ailment_of(struct pipeline *pipeline)
{
	for (size_t i = 0; pipeline->mode == MODE_RUN && i < pipeline_child_count(pipeline); i++) {
		const struct child *child = pipeline_child(pipeline, i);

		if (child->trouble == STATE_HALTED || json_array_size(child->suspended))
			return "halted";
		if (alerts_has_retried_long(child))
			return "retrying";
	}
	return NULL;
}

/* With no reasons, which may quote rows: anybody who reaches the port can read this. */
bool metrics_put_health(struct service *service, struct instar_buffer *text)
{
	for (struct pipeline *pipeline = service->pipelines; pipeline; pipeline = pipeline->next) {
		const char *ailment = ailment_of(pipeline);

		if (ailment)
			instar_buffer_printf(text, "%s: %s\n", pipeline->config->name, ailment);
	}
	if (text->length)
		return false;
	instar_buffer_put(text, "ok\n");
	return true;
}
