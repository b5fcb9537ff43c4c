/* intake.c - take the stream off its socket in a way that costs the server little
 *
 * The server sends each row by itself. Rows share a packet only while they cannot leave, which a network sees to. */
#include "reader/source.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
	NARROW_WINDOW = 48 * 1024,
	REFILL_MS = 1,
};

static bool is_on_this_machine(int socket)
{
	union {
		struct sockaddr any;
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	} ours = { 0 }, theirs = { 0 };

	if (getsockname(socket, &ours.any, &(socklen_t){ sizeof(ours) }) < 0 ||
		getpeername(socket, &theirs.any, &(socklen_t){ sizeof(theirs) }) < 0)
		return false;
	if (ours.any.sa_family == AF_INET)
		return ours.four.sin_addr.s_addr == theirs.four.sin_addr.s_addr;
	return ours.any.sa_family == AF_INET6 && IN6_ARE_ADDR_EQUAL(&ours.six.sin6_addr, &theirs.six.sin6_addr);
}

void intake_open(struct instar_source *source)
{
	int socket = PQsocket(source->stream);

	if (is_on_this_machine(socket))
		setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &(int){ NARROW_WINDOW }, sizeof(int));
}

bool intake_has_more(struct instar_source *source)
{
	struct pollfd socket = { .fd = PQsocket(source->stream), .events = POLLIN };
	bool was_full = source->has_full_window;
	int waiting = 0;

	ioctl(socket.fd, FIONREAD, &waiting);
	source->has_full_window = waiting && (was_full || waiting >= NARROW_WINDOW / 2);
	/* More lies behind a window that was full, and the host would pause for long. */
	return waiting || (was_full && poll(&socket, 1, REFILL_MS) > 0);
}
