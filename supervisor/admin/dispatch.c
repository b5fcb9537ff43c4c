/* dispatch.c - run a command's errand in a process of its own, and pass on what it has to say */
#include "admin/admin.h"

#include "base/files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct dispatch {
	ev_child exit_watcher; /* active for as long as the process lives */
	int result_fd;
	enum status (*then)(struct request *request, enum status outcome);
};

static void on_exit_of_errand(struct ev_loop *loop, ev_child *watcher, int events)
{
	(void)events;
	ev_child_stop(loop, watcher);
	service_settle(ev_userdata(loop));
}

void dispatch_cancel(struct request *request)
{
	struct dispatch *dispatch = request->dispatch;

	if (!dispatch)
		return;
	/* Once its event is pending it has been reaped, and its id may be another's. */
	if (ev_is_active(&dispatch->exit_watcher) && !ev_is_pending(&dispatch->exit_watcher))
		kill(dispatch->exit_watcher.pid, SIGKILL);
	ev_child_stop(request->service->loop, &dispatch->exit_watcher);
	close(dispatch->result_fd);
	free(dispatch);
	request->dispatch = NULL;
}

static enum status take_result(struct request *request)
{
	int fd = request->dispatch->result_fd;
	int how = request->dispatch->exit_watcher.rstatus;
	off_t length = lseek(fd, 0, SEEK_END) - (off_t)sizeof(request->err);
	const char *command = request->invocation.command->name;

	if (WIFSIGNALED(how))
		return request_fail(request, STATUS_FAILED, "the process for %s was ended by a signal: %s", command,
			strsignal(WTERMSIG(how)));
	if (length < 0 || WEXITSTATUS(how) >= STATUS_COUNT ||
		files_read(fd, (char *)&request->err, sizeof(request->err), 0) < 0 ||
		files_read(fd, instar_buffer_reserve(request->output, (size_t)length), (size_t)length,
			sizeof(request->err)) != length)
		return request_fail(
			request, STATUS_FAILED, "the process for %s exited with status %d", command, WEXITSTATUS(how));
	request->output->length += (size_t)length;
	return (enum status)WEXITSTATUS(how);
}

static enum status check_errand(struct request *request)
{
	if (ev_is_active(&request->dispatch->exit_watcher))
		return STATUS_PENDING;
	enum status (*then)(struct request * request, enum status outcome) = request->dispatch->then;
	enum status outcome = take_result(request);
	dispatch_cancel(request);
	return then ? then(request, outcome) : outcome;
}

static json_t *setup_for(const struct request *request, json_t *brief)
{
	struct instar_buffer line = { 0 };

	commands_put_invocation(&line, &request->invocation);
	line.length--;
	json_t *setup = json_pack("{sO so*}", "pipeline", request->pipeline->configured, "brief", brief);
	instar_json_set_text(setup, "line", instar_buffer_text(&line));
	/* It starts in that folder, whose own name need not be UTF-8. */
	instar_json_set_text(setup, "state_dir", ".");
	instar_buffer_free(&line);
	return setup;
}

enum status dispatch_errand(
	struct request *request, json_t *brief, enum status (*then)(struct request *request, enum status outcome))
{
	const char *const words[] = { "errand", request->pipeline->config->name, request->invocation.command->name };
	int fd = memfd_create("instar-result", MFD_CLOEXEC);

	if (fd < 0) {
		instar_fail_errno(&request->err, "cannot start a process");
		json_decref(brief);
		return STATUS_FAILED;
	}
	pid_t pid = spawn_self(words, setup_for(request, brief), fd, &request->err);
	if (!pid) {
		close(fd);
		return STATUS_FAILED;
	}
	request->dispatch = instar_zalloc(sizeof(*request->dispatch));
	request->dispatch->result_fd = fd;
	request->dispatch->then = then;
	ev_child_init(&request->dispatch->exit_watcher, on_exit_of_errand, pid, 0);
	ev_child_start(request->service->loop, &request->dispatch->exit_watcher);
	return request_await(request, check_errand);
}

enum status serve_errand(struct request *request)
{
	return dispatch_errand(request, NULL, NULL);
}
