/* container.h - take arrays and records apart */
#ifndef INSTAR_VALUE_CONTAINER_H
#define INSTAR_VALUE_CONTAINER_H

#include "scan.h"

enum container_token {
	CONTAINER_OPEN,
	CONTAINER_MEMBER,
	CONTAINER_CLOSE,
	CONTAINER_END,
	CONTAINER_MALFORMED,
};

struct container {
	struct instar_value member; /* after CONTAINER_MEMBER, until the next token */
	bool follows_sibling;       /* a delimiter came before this token */

	struct scan rest;
	bool is_record;
	char delimiter;
	size_t depth;
	enum container_token last;      /* CONTAINER_END before the first */
	struct instar_buffer unescaped; /* allocated only for a member that has escapes */
};

/* `type` is a RECORD, or else the text is read as an array, whose bounds are passed over. */
void instar_container_open(struct container *container, const struct instar_type *type, struct scan text);
enum container_token instar_container_next(struct container *container);
void instar_container_close(struct container *container);

/* Text, unless `type` is an array that names its element. */
const struct instar_type *instar_element_type(const struct instar_type *type);

#endif
