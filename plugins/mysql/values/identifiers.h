/* identifiers.h - MariaDB's UUIDs and network addresses, as it prints them */
#ifndef IDENTIFIERS_H
#define IDENTIFIERS_H

#include "values/span.h"

#include <instar/memory.h>

enum {
	UUID_SIZE = 16,
	INET4_SIZE = 4,
	INET6_SIZE = 16,
};

/* As in row events, the bytes may lack their trailing zeros. */
void put_uuid(struct instar_buffer *text, struct span bytes);
void put_inet4(struct instar_buffer *text, struct span bytes);
void put_inet6(struct instar_buffer *text, struct span bytes);

#endif
