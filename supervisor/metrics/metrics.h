/* metrics.h - /metrics and /healthz over HTTP */
#ifndef METRICS_H
#define METRICS_H

#include "service/service.h"

#include <sys/socket.h>

enum {
	MOST_ADDRESSES = 8
};

struct addresses {
	struct sockaddr_storage items[MOST_ADDRESSES];
	socklen_t sizes[MOST_ADDRESSES];
	size_t count;
	int failure; /* of getaddrinfo() */
};

/* server.c */
/* Starts, moves or ends the service's server, as the settings say. On failure it is as it was. */
int metrics_configure(struct service *service, const struct service_config *config, struct instar_error *err);
void metrics_close(struct metrics *metrics); /* may be NULL */

/* exposition.c */
void metrics_put_all(struct service *service, struct instar_buffer *text);
/* Returns false if something needs somebody. */
bool metrics_put_health(struct service *service, struct instar_buffer *text);

/* addresses.c */
void metrics_look_up(struct config *config); /* may wait for a name server */
/* Returns how many sockets listen, or -1 with errno. */
int metrics_listen(const struct addresses *addresses, int fds[MOST_ADDRESSES], struct instar_error *err);

#endif
