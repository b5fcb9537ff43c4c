/* log.c - what the triggers and readers say through _instar.log */
#include "reader/source.h"

#include <stdlib.h>
#include <string.h>

enum {
	ID,
	KIND,
	RELATION,
	BODY
};

struct announcement *log_announcement(struct instar_source *source, uint64_t oid)
{
	struct announcement *announcement = instar_map_get(&source->announced, oid);

	if (!announcement) {
		announcement = INSTAR_NEW(&source->statement, struct announcement, 1);
		instar_map_put(&source->announced, oid, announcement);
	}
	return announcement;
}

/* A marker's body is "SLOT NONCE". One that has overtaken a description is sent again after it. */
static int receive_marker(struct instar_source *source, const char *body, struct instar_error *err)
{
	size_t length = strlen(source->slot);

	if (strncmp(body, source->slot, length) != 0 || body[length] != ' ')
		return 0;
	if (refresh_is_idle(source) && !source->is_afresh)
		return source->host.marker(source->host.stream, strtoull(body + length, NULL, 10), err);
	source->needs_marker = source->nonce != 0;
	return 0;
}

static const char *text_of(struct instar_source *source, const struct instar_value *value)
{
	return instar_arena_bytes(&source->statement, value->data, value->state == INSTAR_PRESENT ? value->length : 0);
}

int log_receive(struct instar_source *source, const struct instar_value *values, struct instar_error *err)
{
	const char *kind = text_of(source, &values[KIND]);
	const char *body = text_of(source, &values[BODY]);
	uint64_t oid = strtoull(text_of(source, &values[RELATION]), NULL, 10);

	if (instar_same(kind, "mark"))
		return receive_marker(source, body, err);
	source->statement_is_own = oid != 0;
	if (instar_same(kind, "end") || instar_same(kind, "refreshed"))
		return changes_report(source, kind[0] == 'e' ? body : NULL, err);
	if (instar_same(kind, "doubt")) {
		source->needs_survey = true;
		source->is_in_doubt = true;
		return changes_report(source, NULL, err);
	}

	struct announcement *announcement = log_announcement(source, oid);
	if (instar_same(kind, "rewrite")) {
		announcement->rewritten |= (unsigned)strtoul(body, NULL, 10);
		return 0;
	}
	announcement->description = strlen(body) > DIGEST_LENGTH ? body : NULL;
	if (soundness_check(oid, announcement->description ? body : "", err) < 0)
		return -1;
	announcement->announced = true;
	instar_map_remove(&source->awaited, oid);
	announcement->is_new |= instar_same(kind, "new");
	source->needs_inspection |= strstr(body, "\"logged\": false") && strstr(body, "\"root\": ");
	announcement->is_empty = instar_same(kind, "empty");
	return 0;
}
