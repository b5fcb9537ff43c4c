/* reload.c - take on a configuration: first open all that is new, since only that can fail, then swap */
#include "service/reload.h"

#include "base/state_dir.h"
#include "logging/logging.h"
#include "metrics/metrics.h"
#include "service/hooks.h"
#include "service/notify.h"
#include "service/succession.h"

#include <unistd.h>

static bool has_failed;

bool reload_has_failed(void)
{
	return has_failed;
}

static json_t *configured_as(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->pipeline_count; i++) {
		if (instar_same(config->pipelines[i].name, name))
			return config_pipeline_to_json(&config->pipelines[i], NULL);
	}
	return json_null();
}

static int open_added(
	struct service *service, const struct config *config, struct pipeline **added, struct instar_error *err)
{
	for (size_t i = 0; i < config->pipeline_count; i++) {
		const char *name = config->pipelines[i].name;

		if (service_pipeline(service, name))
			continue;
		*added = pipeline_open(service, configured_as(config, name), err);
		if (!*added)
			return instar_context(err, "pipeline %s", name);
		added = &(*added)->next;
	}
	return 0;
}

static void swap_pipelines(struct service *service, const struct config *config, struct pipeline *added)
{
	struct pipeline **end = &service->pipelines;

	for (; *end; end = &(*end)->next)
		succession_offer(*end, configured_as(config, (*end)->config->name));
	*end = added;
}

static void warn_of_abandoned(const struct service *service)
{
	json_t *abandoned = stored_abandoned(service);

	for (size_t i = 0; i < json_array_size(abandoned); i++) {
		const char *name = json_string_value(json_array_get(abandoned, i));
		struct instar_buffer text = { 0 };

		stored_put_warning(&text, name);
		log_line(LEVEL_WARNING, NULL, "%s", instar_buffer_text(&text));
		instar_buffer_free(&text);
	}
	json_decref(abandoned);
}

/* One that has never run leaves no state, which would pass for abandoned. */
static void close_added(struct pipeline *added)
{
	struct instar_error ignored;

	while (added) {
		struct pipeline *pipeline = added;

		added = pipeline->next;
		history_close(&pipeline->history);
		if (pipeline->record.has_new_folder)
			state_dir_discard(".", pipeline->config->name, &ignored);
		pipeline_close(pipeline);
	}
}

int reload_apply(struct service *service, const struct config *config, struct instar_error *err)
{
	struct pipeline *added = NULL;
	int log_fd = -1;
	bool has_opened = logging_prepare(&config->service, &log_fd, err) == 0 &&
		open_added(service, config, &added, err) == 0 && metrics_configure(service, &config->service, err) == 0;

	if (has_opened) {
		logging_configure(&config->service, log_fd);
		hooks_configure(service->hooks, config);
		swap_pipelines(service, config, added);
		warn_of_abandoned(service);
	} else {
		close_added(added);
		if (log_fd >= 0)
			close(log_fd);
	}
	return has_opened ? 0 : -1;
}

static int apply_again(struct service *service, const struct config *config, struct instar_error *err)
{
	if (!config) {
		err->kind = INSTAR_HALT;
		return -1;
	}
	if (!instar_same(config->state_dir, service->state_dir))
		return instar_fail(err, INSTAR_HALT, "%s: \"state_dir\" can only change with a restart", config->path);
	return reload_apply(service, config, err);
}

int reload_take(struct service *service, const struct config *config, struct instar_error *err)
{
	if (service->is_stopping)
		return instar_fail(err, INSTAR_RETRY, "the service is stopping");
	/* A mistake in the file must not keep the log in one that has been rotated. */
	logging_reopen();
	has_failed = apply_again(service, config, err) < 0;
	if (has_failed)
		log_error(LEVEL_ERROR, "not reloaded: ", err);
	else
		log_line(LEVEL_INFO, NULL, "reloaded %s", service->config_path);
	notify_ready();
	return has_failed ? -1 : 0;
}
