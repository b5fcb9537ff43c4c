/* listener.c - accept one connection in each turn of the loop, and pause while that fails */
#include "base/listener.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAUSE_SECONDS 0.05

enum {
	SHARE_OF_DESCRIPTORS = 4
};

static void on_connection(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct listener *listener = watcher->data;
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);
	int fd = accept4(watcher->fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

	(void)events;
	if (fd >= 0) {
		listener->take(listener, fd, (struct sockaddr *)&peer, size);
		return;
	}
	if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
		return;
	/* The connection is still there, so the socket stays readable and the loop would spin. */
	listener->make_room(listener);
	ev_io_stop(loop, watcher);
	ev_timer_set(&listener->pause, PAUSE_SECONDS, 0);
	ev_timer_start(loop, &listener->pause);
}

static void on_end_of_pause(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct listener *listener = timer->data;

	(void)events;
	ev_io_start(loop, &listener->watcher);
}

void listener_start(struct listener *listener, struct ev_loop *loop, int fd)
{
	ev_io_init(&listener->watcher, on_connection, fd, EV_READ);
	ev_timer_init(&listener->pause, on_end_of_pause, 0, 0);
	listener->watcher.data = listener;
	listener->pause.data = listener;
	ev_io_start(loop, &listener->watcher);
}

void listener_stop(struct listener *listener, struct ev_loop *loop)
{
	ev_io_stop(loop, &listener->watcher);
	ev_timer_stop(loop, &listener->pause);
	close(listener->watcher.fd);
}

size_t listener_allowance(size_t wanted)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur / SHARE_OF_DESCRIPTORS >= wanted)
		return wanted;
	return limit.rlim_cur / SHARE_OF_DESCRIPTORS;
}
