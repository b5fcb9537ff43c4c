/* probing.c - read the configuration, or list the plugins, in a thread
 *
 * Jobs run one at a time and in order, so the last reload to be asked for is the one that holds. The thread touches
 * nothing but its job. */
#include "admin/probing.h"

#include "metrics/metrics.h"
#include "service/notify.h"
#include "service/reload.h"

#include <pthread.h>
#include <stdlib.h>

enum task {
	TASK_RELOAD,
	TASK_LIST,
	TASK_LIST_AS_JSON,
};

struct job {
	struct job *next;
	struct service *service;
	struct request *request; /* NULL if nobody waits for it */
	enum task task;
	pthread_t thread;
	bool has_thread;
	ev_async done;

	struct config *config; /* NULL after a failure */
	struct instar_buffer listing;
	struct instar_error err;
};

static struct job *jobs; /* the first is running */

static void *work(void *argument)
{
	struct job *job = argument;

	job->config =
		(job->task == TASK_RELOAD ? config_load : config_load_folders)(job->service->config_path, &job->err);
	if (job->config && job->task == TASK_RELOAD)
		metrics_look_up(job->config);
	else if (job->config)
		local_put_plugins(&job->listing, job->config->plugin_dir, job->task == TASK_LIST_AS_JSON);
	ev_async_send(job->service->loop, &job->done);
	return NULL;
}

static void start(struct job *job)
{
	sigset_t all;
	sigset_t before;

	if (job->task == TASK_RELOAD && !job->service->is_stopping)
		notify_reloading();
	ev_async_start(job->service->loop, &job->done);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	job->has_thread = pthread_create(&job->thread, NULL, work, job) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!job->has_thread)
		work(job);
}

static struct job *take_first(void)
{
	struct job *job = jobs;

	if (job->has_thread)
		pthread_join(job->thread, NULL);
	ev_async_stop(job->service->loop, &job->done);
	jobs = job->next;
	return job;
}

static void free_job(struct job *job)
{
	config_free(job->config);
	instar_buffer_free(&job->listing);
	free(job);
}

static enum status conclude(struct job *job)
{
	if (job->task != TASK_RELOAD)
		return job->config ? STATUS_DONE : STATUS_USAGE;
	if (reload_take(job->service, job->config, &job->err) < 0)
		return job->err.kind == INSTAR_HALT ? STATUS_USAGE : STATUS_FAILED;

	json_t *abandoned = stored_abandoned(job->service);
	for (size_t i = 0; i < json_array_size(abandoned); i++) {
		stored_put_warning(&job->listing, json_string_value(json_array_get(abandoned, i)));
		instar_buffer_char(&job->listing, '\n');
	}
	json_decref(abandoned);
	return STATUS_DONE;
}

static void on_done(struct ev_loop *loop, ev_async *watcher, int events)
{
	struct job *job = take_first();
	enum status status = conclude(job);

	(void)watcher;
	(void)events;
	if (job->request) {
		instar_buffer_put(job->request->output, instar_buffer_text(&job->listing));
		job->request->err = job->err;
		job->request->memo = json_integer(status);
	}
	free_job(job);
	if (jobs)
		start(jobs);
	service_settle(ev_userdata(loop));
}

static void enqueue(struct service *service, enum task task, struct request *request)
{
	struct job **end = &jobs;

	for (; *end; end = &(*end)->next) {
		/* One that has yet to start will do for any number of signals. */
		if (!request && *end != jobs && (*end)->task == task)
			return;
	}
	*end = instar_zalloc(sizeof(**end));
	**end = (struct job){ .service = service, .request = request, .task = task };
	ev_async_init(&(*end)->done, on_done);
	if (*end == jobs)
		start(jobs);
}

/* Clients that ask and go must not leave a queue with no end. A reload is still carried out. */
static void forget_request(struct request *request)
{
	struct job **link = &jobs;

	while (*link && (*link)->request != request)
		link = &(*link)->next;
	struct job *job = *link;
	if (!job)
		return;
	job->request = NULL;
	if (job == jobs)
		return;
	*link = job->next;
	if (job->task == TASK_RELOAD)
		probing_reload(job->service);
	free_job(job);
}

static enum status check_listed(struct request *request)
{
	return request->memo ? (enum status)json_integer_value(request->memo) : STATUS_PENDING;
}

static enum status check_reloaded(struct request *request)
{
	enum status status = check_listed(request);

	return status == STATUS_DONE ? actions_check_taken(request) : status;
}

enum status serve_plugins(struct request *request)
{
	enqueue(request->service, request->invocation.options[OPTION_JSON] ? TASK_LIST_AS_JSON : TASK_LIST, request);
	request->clean_up = forget_request;
	return request_await(request, check_listed);
}

enum status serve_reload(struct request *request)
{
	enqueue(request->service, TASK_RELOAD, request);
	request->clean_up = forget_request;
	return request_await(request, check_reloaded);
}

void probing_reload(struct service *service)
{
	if (!service->is_stopping)
		enqueue(service, TASK_RELOAD, NULL);
}

void probing_close(void)
{
	while (jobs)
		free_job(take_first());
}
