/* addresses.c - the sockets that metrics_listen names */
#include "metrics/metrics.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int listen_on(const struct addrinfo *address)
{
	const int yes = 1;
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
	if (address->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &yes, sizeof(yes));
	if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	int cause = errno;
	close(fd);
	errno = cause;
	return -1;
}

/* /etc/hosts may give a name the same address twice. */
static bool is_repeated(const struct addrinfo *first, const struct addrinfo *address)
{
	for (; first != address; first = first->ai_next) {
		if (first->ai_addrlen == address->ai_addrlen &&
			memcmp(first->ai_addr, address->ai_addr, address->ai_addrlen) == 0)
			return true;
	}
	return false;
}

int metrics_listen(const char *host, const char *port, int fds[MOST_ADDRESSES], struct instar_error *err)
{
	const struct addrinfo wanted = { .ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found = NULL;
	int code = getaddrinfo(host, port, &wanted, &found);
	bool has_failed = false;
	int cause = 0;
	int count = 0;

	for (const struct addrinfo *at = found; at && count < MOST_ADDRESSES && !has_failed; at = at->ai_next) {
		if (is_repeated(found, at))
			continue;
		fds[count] = listen_on(at);
		if (fds[count] >= 0) {
			count++;
			continue;
		}
		cause = errno;
		/* A name such as localhost has addresses of a family that this machine may lack. */
		has_failed = cause != EAFNOSUPPORT && cause != EADDRNOTAVAIL;
	}
	if (found)
		freeaddrinfo(found);
	while (has_failed && count)
		close(fds[--count]);
	if (count)
		return count;
	instar_fail(err, INSTAR_RETRY, "%s", code ? gai_strerror(code) : strerror(cause));
	errno = cause;
	return -1;
}
