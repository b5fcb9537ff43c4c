/* counters.h - a source's AUTO_INCREMENT counters and sequences, for a target that is to take over */
#ifndef READER_COUNTERS_H
#define READER_COUNTERS_H

#include <instar/reader.h>

int counters_read(const struct instar_source_options *options, const struct instar_table *const *tables,
	size_t table_count, struct instar_buffer *counters, struct instar_error *err);

#endif
