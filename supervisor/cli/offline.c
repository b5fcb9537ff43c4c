/* offline.c - answer the commands that only report while the service is down
 *
 * The pipelines are put together from their notes, with no workers, and the service's own code reports on them. */
#include "cli/client.h"

#include "admin/admin.h"
#include "service/notes.h"
#include "service/reload.h"

bool offline_can_answer(const struct command_entry *command)
{
	return command->serve == serve_status || command->serve == serve_mon || command->serve == serve_history ||
		command->serve == serve_schema;
}

/* The file cannot be read in full without the variables that hold its passwords. */
static void configure_from_notes(struct pipeline *pipeline, const char *name)
{
	json_t *targets = json_object_get(pipeline->notes, "targets");
	struct pipeline_config *config = INSTAR_NEW(&pipeline->arena, struct pipeline_config, 1);
	const char *target_name;
	json_t *notes;

	config->name = instar_arena_text(&pipeline->arena, name);
	config->journal_limit = instar_json_id(pipeline->notes, "journal_limit");
	config->targets = INSTAR_NEW(&pipeline->arena, struct target_config, json_object_size(targets));
	pipeline->writers = INSTAR_NEW(&pipeline->arena, struct child, json_object_size(targets));
	pipeline->config = config;
	child_init(&pipeline->reader, pipeline, NULL);
	json_object_foreach (targets, target_name, notes) {
		config->targets[config->target_count].name = target_name;
		child_init(&pipeline->writers[config->target_count], pipeline, &config->targets[config->target_count]);
		config->target_count++;
	}
	for (size_t i = 0; i < pipeline_child_count(pipeline); i++)
		notes_restore(pipeline_child(pipeline, i));
}

/* Puts it first in the service's list, unless its history is still empty. */
static int add_pipeline(struct service *service, const char *name, struct instar_error *err)
{
	struct pipeline *pipeline = instar_zalloc(sizeof(*pipeline));
	int rc = history_open_to_read(
		&pipeline->history, instar_arena_printf(&pipeline->arena, "%s/" HISTORY_FILE, name), err);

	pipeline->service = service;
	if (rc > 0 && notes_recall(pipeline, err) < 0)
		rc = -1;
	if (rc <= 0) {
		pipeline_close(pipeline);
		return rc < 0 ? instar_context(err, "pipeline %s", name) : 0;
	}
	configure_from_notes(pipeline, name);
	pipeline->next = service->pipelines;
	service->pipelines = pipeline;
	return 0;
}

static enum status serve(struct request *request)
{
	const char *name = request->invocation.arguments[0];

	request->pipeline = name ? service_pipeline(request->service, name) : NULL;
	if (name && !request->pipeline)
		return request_fail(request, STATUS_USAGE,
			"the service is not running, and its state directory has no pipeline \"%s\"", name);
	return request->invocation.command->serve(request);
}

enum status offline_answer(const struct invocation *invocation, struct instar_buffer *output, struct instar_error *err)
{
	struct service service = { .is_down = true };
	struct request request = { .service = &service, .invocation = *invocation, .output = output };
	struct instar_names names = stored_pipelines(&request.arena);
	enum status status = STATUS_PENDING;

	for (size_t i = names.count; i > 0 && status == STATUS_PENDING; i--) {
		if (add_pipeline(&service, names.items[i - 1], &request.err) < 0)
			status = STATUS_FAILED;
	}
	if (status == STATUS_PENDING && service.pipelines)
		status = serve(&request);
	if (status > STATUS_DONE)
		*err = request.err;
	while (service.pipelines) {
		struct pipeline *pipeline = service.pipelines;

		service.pipelines = pipeline->next;
		pipeline_close(pipeline);
	}
	instar_arena_free(&request.arena);
	return status;
}
