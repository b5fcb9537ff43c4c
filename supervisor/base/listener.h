/* listener.h - accept connections on the event loop, also when descriptors run out */
#ifndef LISTENER_H
#define LISTENER_H

#include <ev.h>
#include <stddef.h>
#include <sys/socket.h>

struct listener {
	/* Gets each connection, which does not block. */
	void (*take)(struct listener *listener, int fd, const struct sockaddr *peer, socklen_t peer_size);
	void (*make_room)(struct listener *listener); /* by letting a connection go, if it can */
	void *owner;
	ev_io watcher;
	ev_timer pause;
};

void listener_start(struct listener *listener, struct ev_loop *loop, int fd); /* takes `fd`, which listens */
void listener_stop(struct listener *listener, struct ev_loop *loop);

/* `wanted`, or as many connections as leave most descriptors to the pipelines. */
size_t listener_allowance(size_t wanted);

#endif
