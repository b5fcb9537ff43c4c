/* schema.h - what the schema history is to say of a change */
#ifndef READER_SCHEMA_H
#define READER_SCHEMA_H

#include "reader/reader.h"

/* NULL on failure. Of `reader` it reads the worker and the catalog alone. */
json_t *schema_entries(struct instar_stream *reader, const struct instar_change *change, bool by_configuration,
	struct instar_error *err);

#endif
