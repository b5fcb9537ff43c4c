/* topic.h - what a statement that defines no table is about */
#ifndef TOPIC_H
#define TOPIC_H

#include "ddl/parser.h"

enum topic {
	TOPIC_UNKNOWN,
	TOPIC_NO_TABLE,
	TOPIC_ROUTINE, /* defines one, and so may have semicolons of its own */
	TOPIC_VIEW,    /* creates a view or a sequence, whose name follows */
	TOPIC_CODE,    /* runs statements that the text does not show, or not one by one */
	TOPIC_SET,
	TOPIC_USE,
};

/* Takes the statement's first words. */
enum topic topic_take(struct parser *p);
/* Where the first of the text's statements ends; the client sends several at once if its delimiter is another. */
const char *topic_end_of_first(struct parser p);

/* Whether DDL starts after the first word, as where a delimiter is missing. */
bool topic_hides_definition(struct parser p);

#endif
