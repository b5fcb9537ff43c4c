/* sink.c - write lines to a file, a pipe, a terminal or a socket without ever waiting */
#include "logging/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FLAGS (O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

enum {
	LARGEST_BACKLOG = 1024 * 1024
};

/* O_NONBLOCK on stderr itself would reach the shell that shares it. A terminal can be opened a second time. */
int sink_open_stderr(void)
{
	int fd = isatty(STDERR_FILENO) ? open("/proc/self/fd/2", OPEN_FLAGS) : -1;

	return fd >= 0 ? fd : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int sink_open_file(const char *path)
{
	return open(path, OPEN_FLAGS | O_CREAT, S_IRUSR | S_IWUSR | S_IRGRP);
}

void sink_use(struct sink *sink, int fd)
{
	if (sink->fd >= 0)
		close(sink->fd);
	sink->fd = fd;
	if (fd >= 0)
		return;
	instar_buffer_free(&sink->backlog);
	sink->dropped = 0;
}

void sink_add(struct sink *sink, const struct instar_buffer *line)
{
	if (sink->dropped || sink->backlog.length + line->length >= LARGEST_BACKLOG) {
		sink->dropped++;
		return;
	}
	instar_buffer_add(&sink->backlog, line->data, line->length);
	instar_buffer_char(&sink->backlog, '\n');
}

/* A pipe or a socket that polls as writable takes PIPE_BUF bytes without blocking. */
static ssize_t write_line(const struct sink *sink, const char *line, size_t length)
{
	struct pollfd watched = { .fd = sink->fd, .events = POLLOUT };

	if (!sink->address.sun_path[0])
		return poll(&watched, 1, 0) > 0 ? write(sink->fd, line, length < PIPE_BUF ? length : PIPE_BUF) : -1;
	ssize_t sent = sendto(sink->fd, line, length - 1, MSG_DONTWAIT | MSG_NOSIGNAL,
		(const struct sockaddr *)&sink->address, sizeof(sink->address));
	return sent >= 0 || errno == EMSGSIZE ? (ssize_t)length : -1;
}

bool sink_flush(struct sink *sink)
{
	struct instar_buffer *backlog = &sink->backlog;
	size_t done = 0;

	while (done < backlog->length) {
		const char *line = backlog->data + done;
		const char *newline = memchr(line, '\n', backlog->length - done);
		ssize_t written = write_line(sink, line, (size_t)(newline - line) + 1);

		if (written <= 0)
			break;
		done += (size_t)written;
	}
	backlog->length -= done;
	if (done)
		memmove(backlog->data, backlog->data + done, backlog->length);
	return !backlog->length;
}
