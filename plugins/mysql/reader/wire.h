/* wire.h - the fields of an event, checked once after they have all been taken */
#ifndef READER_WIRE_H
#define READER_WIRE_H

#include "values/span.h"

#include <instar/memory.h>

struct wire {
	struct span rest;
	bool broken; /* it ended too soon; all that was taken since is empty or 0 */
};

static inline struct span wire_bytes(struct wire *wire, uint64_t length)
{
	struct span bytes = { wire->rest.end, wire->rest.end };

	if (!span_split(&wire->rest, length, &bytes))
		*wire = (struct wire){ bytes, true };
	return bytes;
}

static inline uint64_t wire_number(struct wire *wire, size_t size)
{
	return span_little_endian(wire_bytes(wire, size));
}

static inline struct span wire_counted(struct wire *wire)
{
	return wire_bytes(wire, wire_number(wire, 1));
}

/* The protocol's length-encoded integer. */
static inline uint64_t wire_packed(struct wire *wire)
{
	uint64_t number = 0;

	if (span_split_packed(&wire->rest, &number))
		return number;
	*wire = (struct wire){ { wire->rest.end, wire->rest.end }, true };
	return 0;
}

static inline bool wire_is_over(const struct wire *wire)
{
	return wire->rest.at == wire->rest.end;
}

static inline char *wire_text(struct instar_arena *arena, struct span bytes)
{
	return instar_arena_bytes(arena, (const char *)bytes.at, span_length(bytes));
}

static inline void wire_put(struct instar_buffer *bytes, uint64_t number, size_t size)
{
	for (size_t i = 0; i < size; i++)
		instar_buffer_char(bytes, (char)(number >> 8 * i));
}

#endif
