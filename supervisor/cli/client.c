/* client.c - run a command through the service's admin socket */
#include "cli/commands.h"

#include "base/clock.h"
#include "base/protocol.h"
#include "config/config.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define RECONNECT_PAUSE (10 * MILLISECOND)
/* How long after its own time-out the service may take to say so. */
#define ANSWER_GRACE (5 * SECOND)

/* From within the folder, since its whole path may be too long for a socket's address. */
static int connect_to_service(const char *state_dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = ADMIN_SOCKET };
	int fd = chdir(state_dir) < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		int cause = errno;

		close(fd);
		errno = cause;
		return -1;
	}
	return fd;
}

static void exchange(int fd, const struct invocation *invocation, int64_t deadline, struct instar_buffer *reply)
{
	enum {
		PIECE = 65536
	};
	struct pollfd watched = { .fd = fd, .events = POLLIN };

	commands_put_invocation(reply, invocation);
	ssize_t got = send(fd, reply->data, reply->length, MSG_NOSIGNAL);
	instar_buffer_clear(reply);
	shutdown(fd, SHUT_WR);
	while (got > 0 && (!deadline || clock_steady() < deadline + ANSWER_GRACE)) {
		if (poll(&watched, 1, deadline ? 100 : -1) <= 0)
			continue;
		got = read(fd, instar_buffer_reserve(reply, PIECE), PIECE);
		reply->length += got > 0 ? (size_t)got : 0;
	}
}

/* Prints a whole reply and returns its status; STATUS_PENDING if it was cut short. */
static enum status print_reply(struct instar_buffer *reply)
{
	const char *text = instar_buffer_text(reply);

	if (!reply->length || text[reply->length - 1] != '\n')
		return STATUS_PENDING;
	const char *newline = memrchr(text, '\n', reply->length - 1);
	const char *last = newline ? newline + 1 : text;
	if (!instar_same(last, "OK\n") && strncmp(last, "ERR ", strlen("ERR ")) != 0)
		return STATUS_PENDING;
	fwrite(text, 1, (size_t)(last - text), stdout);
	if (last[0] == 'O')
		return STATUS_DONE;

	char *message;
	long status = strtol(last + strlen("ERR "), &message, 10);
	fprintf(stderr, "instar:%s", message);
	return (enum status)status;
}

static enum status call(
	const char *state_dir, const struct invocation *invocation, int64_t deadline, struct instar_error *err)
{
	struct instar_buffer reply = { 0 };
	int fd = connect_to_service(state_dir);

	if (fd < 0 && errno != ENOENT && errno != ECONNREFUSED) {
		instar_fail_errno(err, "cannot reach %s/" ADMIN_SOCKET, state_dir);
		instar_hint(err, "Run the command as the service's user.");
		return exit_with(STATUS_FAILED, err);
	}
	if (fd < 0) {
		instar_fail(err, INSTAR_RETRY, "the service is not running with state_dir %s", state_dir);
		instar_hint(err, "Start it with: instar run");
		return STATUS_PENDING;
	}
	exchange(fd, invocation, deadline, &reply);
	close(fd);
	instar_fail(err, INSTAR_RETRY, "the service did not answer");
	enum status status = print_reply(&reply);
	instar_buffer_free(&reply);
	return status;
}

enum status client_call(const struct invocation *invocation)
{
	struct instar_error err;
	const char *path = local_config_path(invocation, &err);
	struct config *config = path ? config_load_folders(path, &err) : NULL;
	bool awaits_service = invocation->command->options & 1u << OPTION_TIMEOUT;
	int64_t deadline =
		invocation->timeout < 0 ? 0 : clock_steady() + (int64_t)(invocation->timeout * (double)SECOND);
	struct invocation attempt = *invocation;
	enum status status;

	if (!config)
		return exit_with(STATUS_USAGE, &err);
	while ((status = call(config->state_dir, &attempt, deadline, &err)) == STATUS_PENDING) {
		if (!awaits_service || (deadline && clock_steady() >= deadline)) {
			status = exit_with(awaits_service ? STATUS_TIMED_OUT : STATUS_FAILED, &err);
			break;
		}
		usleep(RECONNECT_PAUSE);
		if (deadline)
			attempt.timeout =
				clock_steady() < deadline ? (double)(deadline - clock_steady()) / (double)SECOND : 0;
	}
	config_free(config);
	return status;
}
