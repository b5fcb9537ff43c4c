/* service.c - start the supervisor, reload its configuration, and stop it */
#include "service/service.h"

#include "admin/admin.h"
#include "base/files.h"
#include "base/log.h"
#include "base/state_dir.h"
#include "cli/exit.h"
#include "service/notify.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void log_error(const char *prefix, const struct instar_error *err)
{
	struct instar_buffer text = { 0 };

	log_put_error(&text, err);
	log_line(LEVEL_ERROR, NULL, "%s%s", prefix, instar_buffer_text(&text));
	instar_buffer_free(&text);
}

struct pipeline *service_pipeline(const struct service *service, const char *name)
{
	struct pipeline *pipeline = service->pipelines;

	while (pipeline && !instar_same(pipeline->config->name, name))
		pipeline = pipeline->next;
	return pipeline;
}

/* Such as "2 running, 1 halted". */
static void notify_states(const struct service *service)
{
	size_t counts[STATE_STOPPED + 1] = { 0 };
	struct instar_buffer line = { 0 };

	for (const struct pipeline *pipeline = service->pipelines; pipeline; pipeline = pipeline->next)
		counts[pipeline->logged_state]++;
	for (enum state state = 0; state <= STATE_STOPPED; state++) {
		if (counts[state])
			instar_buffer_printf(&line, "%s%zu %s", line.length ? ", " : "Pipelines: ", counts[state],
				policy_state_name(state));
	}
	notify_status(line.length ? instar_buffer_text(&line) : "No pipelines");
	instar_buffer_free(&line);
}

void service_settle(struct service *service)
{
	for (struct pipeline **link = &service->pipelines; *link;) {
		struct pipeline *pipeline = *link;

		if (pipeline_settle(pipeline)) {
			link = &pipeline->next;
			continue;
		}
		*link = pipeline->next;
		pipeline_close(pipeline);
	}
	admin_settle(service->admin);
	notify_states(service);
	if (service->is_stopping && !service->pipelines)
		ev_break(service->loop, EVBREAK_ALL);
}

static void hand_over(struct pipeline *pipeline, json_t *successor)
{
	json_decref(pipeline->successor);
	pipeline->successor = successor;
}

static json_t *configured_as(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->pipeline_count; i++) {
		if (instar_same(config->pipelines[i].name, name))
			return config_pipeline_to_json(&config->pipelines[i], NULL);
	}
	return json_null();
}

/* The new pipelines are opened first, since only that can fail. */
static int reconcile(struct service *service, const struct config *config, struct instar_error *err)
{
	struct pipeline *added = NULL;
	struct pipeline **end = &added;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < config->pipeline_count; i++) {
		if (service_pipeline(service, config->pipelines[i].name))
			continue;
		*end = pipeline_open(service, configured_as(config, config->pipelines[i].name), err);
		if (*end)
			end = &(*end)->next;
		else
			rc = instar_context(err, "pipeline %s", config->pipelines[i].name);
	}
	while (rc < 0 && added) {
		struct pipeline *pipeline = added;

		added = pipeline->next;
		pipeline_close(pipeline);
	}
	for (end = &service->pipelines; rc == 0 && *end; end = &(*end)->next) {
		json_t *configured = configured_as(config, (*end)->config->name);

		if ((*end)->successor || !json_equal(configured, (*end)->configured))
			hand_over(*end, configured);
		else
			json_decref(configured);
	}
	if (rc == 0)
		*end = added;
	return rc;
}

static int reload(struct service *service, struct instar_error *err)
{
	struct config *config = config_load(service->config_path, err);
	if (!config) {
		err->kind = INSTAR_HALT;
		return -1;
	}
	int rc = instar_same(config->state_dir, service->state_dir)
		? reconcile(service, config, err)
		: instar_fail(err, INSTAR_HALT, "%s: \"state_dir\" can only change with a restart", config->path);
	config_free(config);
	if (rc == 0)
		log_line(LEVEL_INFO, NULL, "reloaded %s", service->config_path);
	return rc;
}

int service_reload(struct service *service, struct instar_error *err)
{
	if (service->is_stopping)
		return instar_fail(err, INSTAR_RETRY, "the service is stopping");
	notify_reloading();
	int rc = reload(service, err);
	notify_ready();
	return rc;
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
	struct service *service = ev_userdata(loop);
	struct instar_error err;

	(void)events;
	if (watcher->signum != SIGHUP) {
		service->is_stopping = true;
		notify_stopping();
		for (struct pipeline *pipeline = service->pipelines; pipeline; pipeline = pipeline->next)
			hand_over(pipeline, json_null());
	} else if (service_reload(service, &err) < 0) {
		log_error("not reloaded: ", &err);
	}
	service_settle(service);
}

static int enter_state_dir(const char *path, struct instar_error *err)
{
	if (files_make_folder(path, err) < 0)
		return -1;
	if (chdir(path) < 0)
		return instar_fail_errno(err, "cannot enter state_dir %s", path);
	int is_locked = state_dir_lock(path, err);
	if (is_locked == 0)
		return instar_fail(err, INSTAR_HALT, "another instar is already running with state_dir %s", path);
	return is_locked < 0 ? -1 : 0;
}

static int start(struct service *service, const struct config *config, struct instar_error *err)
{
	if (enter_state_dir(config->state_dir, err) < 0)
		return -1;
	/* The folder may have been there before, and open to others. */
	mode_t usual = umask(S_IRWXG | S_IRWXO);
	int rc = control_open(service, err) < 0 || admin_open(service, err) < 0 ? -1 : 0;
	umask(usual);
	return rc < 0 ? -1 : reconcile(service, config, err);
}

enum status service_run(const char *config_path)
{
	static const int handled[] = { SIGTERM, SIGINT, SIGHUP };
	struct service service = { .loop = ev_default_loop(0) };
	ev_signal signals[INSTAR_COUNT(handled)];
	struct instar_error err;

	signal(SIGPIPE, SIG_IGN);
	ev_set_userdata(service.loop, &service);
	notify_open(service.loop);
	for (size_t i = 0; i < INSTAR_COUNT(handled); i++) {
		ev_signal_init(&signals[i], on_signal, handled[i]);
		ev_signal_start(service.loop, &signals[i]);
	}
	struct config *config = config_load(config_path, &err);
	if (!config)
		return exit_with(STATUS_USAGE, &err);
	service.config_path = instar_strdup(config->path);
	service.state_dir = instar_strdup(config->state_dir);
	int rc = start(&service, config, &err);
	config_free(config);
	if (rc == 0) {
		log_line(
			LEVEL_INFO, NULL, "instar " INSTAR_VERSION " started, with its state in %s", service.state_dir);
		service_settle(&service);
		notify_ready();
		ev_run(service.loop, 0);
		log_line(LEVEL_INFO, NULL, "stopped");
	}
	admin_close(service.admin);
	control_close(&service);
	notify_close(service.loop);
	ev_loop_destroy(service.loop);
	free(service.config_path);
	free(service.state_dir);
	return rc < 0 ? exit_with(STATUS_FAILED, &err) : STATUS_DONE;
}
