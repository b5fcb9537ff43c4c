/* host.h - a reader's host that keeps tables as the real one does, and drops all else
 *
 * A table whose name starts with x is not selected, and a column whose name does is omitted. */
#ifndef FUZZ_HOST_H
#define FUZZ_HOST_H

#include <instar/reader.h>

struct instar_stream {
	struct instar_map tables;
	struct instar_buffer token; /* of the last commit */
	void (*try_value)(const struct instar_column *column, const struct instar_value *value); /* or NULL */
};

struct instar_host host_for(struct instar_stream *stream);
void host_free(struct instar_stream *stream);

#endif
