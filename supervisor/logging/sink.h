/* sink.h - a place where lines of the log go, and that is never waited for
 *
 * What it does not take at once is kept, up to a limit; beyond that, lines are counted and dropped. */
#ifndef SINK_H
#define SINK_H

#include <instar/memory.h>

#include <sys/un.h>

struct sink {
	int fd;                     /* -1 if it is not in use */
	struct sockaddr_un address; /* with a path, each line is a datagram to there */
	struct instar_buffer backlog;
	size_t dropped;
};

/* These return a descriptor, or -1 with errno. */
int sink_open_stderr(void);
int sink_open_file(const char *path);

void sink_use(struct sink *sink, int fd); /* takes `fd`, which may be -1 */
void sink_add(struct sink *sink, const struct instar_buffer *line);
bool sink_flush(struct sink *sink); /* returns whether nothing is left */

#endif
