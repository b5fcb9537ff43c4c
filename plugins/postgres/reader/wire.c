/* wire.c - read the server's messages without leaving them */
#include "reader/source.h"

#include <string.h>

const char *wire_bytes(struct wire *wire, size_t length)
{
	const char *bytes = wire->at;

	if (length > (size_t)(wire->end - wire->at)) {
		wire->broken = true;
		wire->at = wire->end;
		return NULL;
	}
	wire->at += length;
	return bytes;
}

uint64_t wire_number(struct wire *wire, size_t bytes)
{
	const char *in = wire_bytes(wire, bytes);
	uint64_t number = 0;

	for (size_t i = 0; in && i < bytes; i++)
		number = number << 8 | (unsigned char)in[i];
	return number;
}

const char *wire_string(struct wire *wire)
{
	const char *text = wire_bytes(wire, strnlen(wire->at, (size_t)(wire->end - wire->at)) + 1);

	return text ? text : "";
}

int wire_check(const struct wire *wire, struct instar_error *err)
{
	return wire->broken ? instar_fail(err, INSTAR_RETRY, "the server sent a malformed replication message") : 0;
}
