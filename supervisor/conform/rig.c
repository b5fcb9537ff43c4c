/* rig.c - the service that the kit runs in its scratch folder, driven by the commands that a user would give */
#include "conform/kit.h"

#include "base/files.h"
#include "cli/exit.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LONGEST_ANSWER = 64 * 1024,
	MOST_WAITS = 40,
	MOST_WAITS_WHILE_RETRYING = 3,
};

static pid_t spawn(struct kit *kit, const char *command, const char *first, const char *second, int output)
{
	pid_t pid = process_fork(kit);

	if (pid != 0)
		return pid;
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	execl(LOADER_OWN_PROGRAM, "instar", command, "-c", kit->config_path, first, second, NULL);
	_exit(STATUS_FAILED);
}

/* Returns the exit status, or -1. */
static int ask(struct kit *kit, const char *command, const char *first, const char *second, char answer[LONGEST_ANSWER])
{
	int output = memfd_create("instar-answer", MFD_CLOEXEC);

	answer[0] = '\0';
	if (output < 0)
		return instar_fail_errno(kit->err, "cannot run %s", command);
	pid_t pid = spawn(kit, command, first, second, output);
	int how = pid > 0 ? process_await(pid) : -1;
	ssize_t length = files_read(output, answer, LONGEST_ANSWER - 1, 0);
	close(output);
	answer[length > 0 ? length - 1 : 0] = '\0';
	if (pid > 0 && how)
		report_fault(kit, "%s: %s", command, answer);
	return pid > 0 && WIFEXITED(how) ? WEXITSTATUS(how) : -1;
}

int rig_command(struct kit *kit, const char *command, const char *first, const char *second)
{
	char answer[LONGEST_ANSWER];

	return ask(kit, command, first, second, answer) == STATUS_DONE ? 0 : -1;
}

int rig_start(struct kit *kit)
{
	const char *path = instar_arena_printf(&kit->arena, "%s/log", kit->folder);
	int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (log < 0)
		return instar_fail_errno(kit->err, "cannot open %s", path);
	kit->service = spawn(kit, "run", NULL, NULL, log);
	close(log);
	return kit->service < 0 ? -1 : 0;
}

void rig_stop(struct kit *kit, int signal_number)
{
	if (kit->service > 0 && kill(kit->service, signal_number) == 0)
		process_await(kit->service);
	kit->service = 0;
}

static json_t *pipeline_status(struct kit *kit)
{
	char answer[LONGEST_ANSWER];
	json_t *status = ask(kit, "status", "--json", NULL, answer) == STATUS_DONE ? instar_json_parse(answer) : NULL;
	json_t *pipeline = json_incref(json_object_get(json_object_get(status, "pipelines"), kit->name));

	json_decref(status);
	return pipeline;
}

pid_t rig_writer(struct kit *kit)
{
	json_t *status = pipeline_status(kit);
	pid_t pid = (pid_t)instar_json_int(json_object_get(json_object_get(status, "targets"), KIT_TARGET), "pid");

	json_decref(status);
	return pid;
}

/* The service would retry for ever. */
int rig_catch_up(struct kit *kit)
{
	char answer[LONGEST_ANSWER];
	unsigned retrying = 0;

	for (unsigned waits = 0; waits < MOST_WAITS && retrying < MOST_WAITS_WHILE_RETRYING; waits++) {
		int outcome = ask(kit, "wait", kit->name, "--timeout=5", answer);

		if (outcome != STATUS_TIMED_OUT)
			return outcome == STATUS_DONE ? 0 : -1;
		json_t *status = pipeline_status(kit);
		if (instar_same(instar_json_text(status, "state"), "retrying")) {
			report_fault(kit, "the writer keeps failing: %s", instar_json_text(status, "reason"));
			retrying++;
		}
		json_decref(status);
	}
	return -1;
}
