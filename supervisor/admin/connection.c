/* connection.c - the admin socket's protocol: one command a line, each answered in turn */
#include "admin/connection.h"

#include "base/log.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	LONGEST_LINE = 16384
};

void connection_read(struct connection *connection)
{
	struct instar_buffer *input = &connection->input;
	ssize_t got = read(connection->watcher.fd, instar_buffer_reserve(input, LONGEST_LINE), LONGEST_LINE);

	input->length += got > 0 ? (size_t)got : 0;
	connection->has_finished |= got == 0;
	connection->is_broken |= got < 0 && errno != EAGAIN && errno != EINTR;
}

static const char *first_newline(const struct instar_buffer *input)
{
	return input->length ? memchr(input->data, '\n', input->length) : NULL;
}

/* A client that does not read its answers gets no more of them. */
bool connection_has_command(const struct connection *connection)
{
	const struct instar_buffer *input = &connection->input;

	if (connection->is_pending || connection->is_broken || connection->output.length)
		return false;
	return first_newline(input) || input->length >= LONGEST_LINE || (connection->has_finished && input->length);
}

static void end_reply(struct connection *connection, enum status status)
{
	if (status == STATUS_DONE) {
		instar_buffer_put(&connection->output, "OK\n");
	} else {
		instar_buffer_printf(&connection->output, "ERR %d ", status);
		log_put_error(&connection->output, &connection->request.err);
		instar_buffer_char(&connection->output, '\n');
	}
	request_end(&connection->request);
	connection->is_pending = false;
}

static enum status start_line(struct connection *connection, const char *line, size_t length, bool may_wait)
{
	struct request *request = &connection->request;

	if (length >= LONGEST_LINE) {
		connection->has_finished = true;
		connection->input.length = 0;
		return request_fail(request, STATUS_USAGE, "a line may be %d bytes long at most", LONGEST_LINE - 1);
	}
	if (strlen(line) != length)
		return request_fail(request, STATUS_USAGE, "the line holds a NUL byte");
	enum status status = request_start(request, line);
	if (status == STATUS_PENDING && !may_wait && commands_takes(request->invocation.command, OPTION_TIMEOUT))
		return request_fail(request, STATUS_FAILED, "too many commands are waiting already");
	return status;
}

void connection_start(struct connection *connection, struct service *service, bool may_wait)
{
	struct instar_buffer *input = &connection->input;
	const char *newline = first_newline(input);
	size_t length = newline ? (size_t)(newline - input->data) : input->length;
	size_t used = length + (newline != NULL);

	connection->request = (struct request){ .service = service, .output = &connection->output };
	const char *line = instar_arena_bytes(&connection->request.arena, input->data, length);
	input->length -= used;
	memmove(input->data, input->data + used, input->length);
	if (length < LONGEST_LINE && strspn(line, " \t\r") == length) {
		request_end(&connection->request);
		return;
	}
	enum status status = start_line(connection, line, length, may_wait);
	connection->is_pending = true;
	if (status != STATUS_PENDING)
		end_reply(connection, status);
}

bool connection_check(struct connection *connection)
{
	enum status status = connection->is_pending ? request_check(&connection->request) : STATUS_PENDING;

	if (status != STATUS_PENDING)
		end_reply(connection, status);
	return status != STATUS_PENDING;
}

/* One that has only finished sending still wants its answer. */
void connection_notice_hang_up(struct connection *connection)
{
	struct pollfd watched = { .fd = connection->watcher.fd };

	connection->is_broken |= connection->is_pending && poll(&watched, 1, 0) > 0;
}

static void send_output(struct connection *connection)
{
	struct instar_buffer *output = &connection->output;

	while (connection->sent < output->length && !connection->is_broken) {
		ssize_t sent = send(connection->watcher.fd, output->data + connection->sent,
			output->length - connection->sent, MSG_NOSIGNAL);

		if (sent < 0 && errno == EAGAIN)
			return;
		connection->is_broken = sent < 0 && errno != EINTR;
		connection->sent += sent > 0 ? (size_t)sent : 0;
	}
	instar_buffer_free(output);
	connection->sent = 0;
}

bool connection_tend(struct connection *connection, struct ev_loop *loop)
{
	ev_io *watcher = &connection->watcher;

	if (connection->output.length)
		send_output(connection);
	bool is_idle = !connection->is_pending && !connection->output.length && !connection->input.length;
	if (connection->is_broken || (connection->has_finished && is_idle))
		return false;
	int events = (connection->output.length ? EV_WRITE : 0) |
		(!connection->has_finished && connection->input.length < LONGEST_LINE ? EV_READ : 0);
	if (events != (watcher->events & (EV_READ | EV_WRITE))) {
		ev_io_stop(loop, watcher);
		ev_io_set(watcher, watcher->fd, events);
	}
	if (events)
		ev_io_start(loop, watcher);
	return true;
}

void connection_close(struct connection *connection, struct ev_loop *loop)
{
	ev_io_stop(loop, &connection->watcher);
	close(connection->watcher.fd);
	request_end(&connection->request);
	instar_buffer_free(&connection->input);
	instar_buffer_free(&connection->output);
	free(connection);
}
