/* token.c - the restart token
 *
 * A token is its format and the numbers of a struct token_head. Then come pairs: a table, and the position that it is
 * described ahead to, or 0 if its rows have been passed over. All are hexadecimal. */
#include "reader/source.h"

#include <stdlib.h>

enum {
	TOKEN_FORMAT = 2
};

/* This runs for every transaction, where printf would show in the profile. */
static void put_number(struct instar_buffer *token, uint64_t number)
{
	char digits[1 + 2 * sizeof(number)];
	size_t start = sizeof(digits);

	do {
		digits[--start] = "0123456789ABCDEF"[number & 0xF];
		number >>= 4;
	} while (number);
	if (token->length)
		digits[--start] = ' ';
	instar_buffer_add(token, digits + start, sizeof(digits) - start);
}

static uint64_t take_number(const char **text)
{
	char *rest;
	uint64_t number = strtoull(*text, &rest, 16);

	*text = rest;
	return number;
}

int token_commit(struct instar_source *source, struct instar_error *err)
{
	const uint64_t head[] = { TOKEN_FORMAT, source->position, source->has_baseline, source->last_commit.lsn,
		(uint64_t)source->last_commit.time, source->generation, source->shift, source->server.system,
		source->server.database, source->server.timeline };

	if (source->is_afresh)
		return 0;
	vouch_pass(source);
	instar_buffer_clear(&source->token);
	for (size_t i = 0; i < INSTAR_COUNT(head); i++)
		put_number(&source->token, head[i]);
	for (size_t i = 0; i < source->lost.count; i++) {
		put_number(&source->token, source->lost.entries[i].id);
		put_number(&source->token, 0);
	}
	for (size_t i = 0; i < source->ahead.count; i++) {
		const uint64_t *until = source->ahead.entries[i].value;

		put_number(&source->token, source->ahead.entries[i].id);
		put_number(&source->token, *until);
	}
	return source->host.commit(source->host.stream, instar_buffer_text(&source->token), err);
}

const char *token_read_head(const char *token, struct token_head *head)
{
	*head = (struct token_head){ 0 };
	if (!token || take_number(&token) != TOKEN_FORMAT)
		return NULL;
	head->position = take_number(&token);
	head->has_baseline = take_number(&token) != 0;
	head->last_commit.lsn = take_number(&token);
	head->last_commit.time = (int64_t)take_number(&token);
	head->generation = take_number(&token);
	head->shift = take_number(&token);
	head->server.system = take_number(&token);
	head->server.database = take_number(&token);
	head->server.timeline = take_number(&token);
	return token;
}

int token_restore(struct instar_source *source, const char *token, bool afresh, struct instar_error *err)
{
	const struct token_head *head = &source->journaled;
	const char *rest = token_read_head(token, &source->journaled);

	if (!rest) {
		instar_fail(err, INSTAR_HALT, "the journal was written by another source plugin, or a newer one");
		return instar_hint(err, "Go back to that one. For another source, give the pipeline a new name.");
	}
	source->is_afresh = afresh;
	source->generation = head->generation + afresh;
	source->shift = head->shift;
	if (afresh)
		return 0;
	source->position = head->position;
	source->confirmed = head->position;
	source->has_baseline = head->has_baseline;
	source->last_commit = head->last_commit;
	lineage_open(source);
	for (uint64_t oid; (oid = take_number(&rest));) {
		uint64_t until = take_number(&rest);

		if (until)
			vouch_note_ahead(source, oid, until);
		else
			refresh_lose_rows(source, oid);
	}
	return 0;
}
