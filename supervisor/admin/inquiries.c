/* inquiries.c - the commands that only report */
#include "admin/admin.h"

#include "service/reload.h"

#include <instar/value.h>

#include <string.h>
#include <unistd.h>

static json_t *service_to_json(const struct service *service)
{
	char time[INSTAR_TIME_SIZE];

	if (service->is_down)
		return json_pack("{sb}", "running", false);
	instar_time_text(service->started_at, time);
	return json_pack("{sb si ss ss sb so}", "running", true, "pid", getpid(), "version", INSTAR_VERSION, "started",
		time, "reload_failed", reload_has_failed(), "abandoned_pipelines", stored_abandoned(service));
}

enum status serve_status(struct request *request)
{
	if (request->invocation.options[OPTION_WATCH])
		return request_fail(request, STATUS_USAGE, "status --watch runs only from the command line");

	json_t *pipelines = json_object();
	for (struct pipeline *pipeline = request->service->pipelines; pipeline; pipeline = pipeline->next) {
		if (!request->pipeline || request->pipeline == pipeline)
			json_object_set_new(pipelines, pipeline->config->name, status_to_json(pipeline));
	}
	return request_report(request,
		json_pack("{so so}", "pipelines", pipelines, "service", service_to_json(request->service)),
		render_status);
}

enum status serve_mon(struct request *request)
{
	struct pipeline *pipeline = request->pipeline;
	json_t *counters = history_counters(&pipeline->history, &request->err);

	if (!counters)
		return STATUS_FAILED;
	json_t *targets = json_object();
	json_object_set_new(counters, "targets", targets);
	for (size_t i = 0; i < pipeline->config->target_count; i++) {
		const struct child *writer = &pipeline->writers[i];
		json_t *last = history_statement(
			&pipeline->history, instar_json_id(writer->facts, "last_applied"), &request->err);

		if (!last) {
			json_decref(counters);
			return STATUS_FAILED;
		}
		json_object_set_new(targets, writer->target->name,
			json_pack("{sI sI so}", "rows", (json_int_t)instar_json_int(writer->facts, "rows"),
				"ignored_ddl", (json_int_t)instar_json_int(writer->facts, "ignored"),
				"last_applied_ddl", last));
	}
	return request_report(request, counters, render_counters);
}

enum status serve_history(struct request *request)
{
	const char *name = request->invocation.arguments[1];
	json_t *versions = history_versions(&request->pipeline->history, name, &request->err);

	if (!versions || !name || json_array_size(versions))
		return request_report(request, versions, render_history);
	json_decref(versions);
	return request_fail(request, STATUS_FAILED, "pipeline %s has never followed a table %s",
		request->pipeline->config->name, name);
}

enum status serve_schema(struct request *request)
{
	const char *position = request->invocation.options[OPTION_AT];

	if (position && (!position[0] || position[strspn(position, "0123456789ABCDEFabcdef/-:.")]))
		return request_fail(request, STATUS_USAGE,
			"\"%s\" is not a position, as status, history and feeds give them", position);
	json_t *table = request_table(request, position);
	if (!table)
		return STATUS_FAILED;
	json_t *summary = instar_table_summary(instar_table_from_json(&request->arena, table));
	json_decref(table);
	return request_report(request, summary, render_schema);
}

enum status serve_help(struct request *request)
{
	commands_put_help(request->output);
	return STATUS_DONE;
}
