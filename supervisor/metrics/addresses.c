/* addresses.c - the sockets that metrics_listen names */
#include "metrics/metrics.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

/* /etc/hosts may give a name the same address twice. */
static void add_once(struct addresses *addresses, const struct addrinfo *found)
{
	for (size_t i = 0; i < addresses->count; i++) {
		if (memcmp(&addresses->items[i], found->ai_addr, found->ai_addrlen) == 0)
			return;
	}
	memcpy(&addresses->items[addresses->count], found->ai_addr, found->ai_addrlen);
	addresses->sizes[addresses->count++] = found->ai_addrlen;
}

void metrics_look_up(struct config *config)
{
	const struct addrinfo wanted = { .ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct service_config *service = &config->service;
	struct addresses *addresses = INSTAR_NEW(&config->arena, struct addresses, 1);
	struct addrinfo *found = NULL;

	if (!service->metrics_listen)
		return;
	service->metrics_addresses = addresses;
	addresses->failure = getaddrinfo(service->metrics_host, service->metrics_port, &wanted, &found);
	if (addresses->failure)
		return;
	for (const struct addrinfo *at = found; at && addresses->count < MOST_ADDRESSES; at = at->ai_next)
		add_once(addresses, at);
	freeaddrinfo(found);
}

static int listen_on(const struct sockaddr_storage *address, socklen_t size)
{
	const int yes = 1;
	int fd = socket(address->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
	if (address->ss_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &yes, sizeof(yes));
	if (bind(fd, (const struct sockaddr *)address, size) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	int cause = errno;
	close(fd);
	errno = cause;
	return -1;
}

int metrics_listen(const struct addresses *addresses, int fds[MOST_ADDRESSES], struct instar_error *err)
{
	bool has_failed = false;
	int cause = 0;
	int count = 0;

	for (size_t i = 0; i < addresses->count && !has_failed; i++) {
		fds[count] = listen_on(&addresses->items[i], addresses->sizes[i]);
		if (fds[count] >= 0) {
			count++;
			continue;
		}
		cause = errno;
		/* A name such as localhost has addresses of a family that this machine may lack. */
		has_failed = cause != EAFNOSUPPORT && cause != EADDRNOTAVAIL;
	}
	while (has_failed && count)
		close(fds[--count]);
	if (count)
		return count;
	instar_fail(err, INSTAR_RETRY, "%s", addresses->failure ? gai_strerror(addresses->failure) : strerror(cause));
	errno = cause;
	return -1;
}
