/* token.c - the restart token as text: numbers and sets of GTIDs, with spaces between */
#include "reader/token.h"

#include <stdlib.h>
#include <string.h>

enum {
	TOKEN_FORMAT = 1
};

/* This runs for every transaction, and printf would show in a profile. */
static void put_number(struct instar_buffer *text, uint64_t number)
{
	char digits[24];
	size_t start = sizeof(digits);

	digits[--start] = ' ';
	do {
		digits[--start] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	instar_buffer_add(text, digits + start, sizeof(digits) - start);
}

static void put_point(struct instar_buffer *text, const struct point *point)
{
	put_number(text, point->place.file);
	put_number(text, point->place.offset);
	put_number(text, point->file_time);
	put_number(text, point->has_gtids);
	instar_buffer_char(text, '[');
	gtid_set_put(text, &point->gtids);
	instar_buffer_put(text, "] ");
}

void token_put(struct instar_buffer *text, const struct token *token, const struct point *from)
{
	put_number(text, TOKEN_FORMAT);
	put_number(text, token->done.gtids.mariadb);
	put_number(text, token->epoch);
	put_number(text, token->server_id);
	put_number(text, token->next_table_id);
	put_number(text, token->is_surveyed);
	put_point(text, &token->done);
	if (from)
		put_point(text, from);
}

static uint64_t take_number(char **text)
{
	return strtoull(*text, text, 10);
}

static bool take_point(char **text, bool mariadb, struct point *point)
{
	point->place.file = (uint32_t)take_number(text);
	point->place.offset = take_number(text);
	point->file_time = (uint32_t)take_number(text);
	point->has_gtids = take_number(text) != 0;
	point->gtids.mariadb = mariadb;

	char *start = strchr(*text, '[');
	char *end = start ? strchr(start, ']') : NULL;
	if (!end)
		return false;
	*end = '\0';
	*text = end + 1;
	return gtid_set_parse(&point->gtids, start + 1);
}

static bool take_fields(char *text, struct token *token, struct point *from)
{
	if (take_number(&text) != TOKEN_FORMAT)
		return false;
	bool mariadb = take_number(&text) != 0;
	token->epoch = (uint32_t)take_number(&text);
	token->server_id = (uint32_t)take_number(&text);
	token->next_table_id = take_number(&text);
	token->is_surveyed = take_number(&text) != 0;
	if (!take_point(&text, mariadb, &token->done))
		return false;
	if (strchr(text, '['))
		return take_point(&text, mariadb, from);
	*from = point_copy(&token->done);
	return true;
}

int token_parse(const char *text, struct token *token, struct point *from, struct instar_error *err)
{
	char *copy = instar_strdup(text);

	*token = (struct token){ 0 };
	*from = (struct point){ 0 };
	bool is_read = take_fields(copy, token, from);
	free(copy);
	if (is_read)
		return 0;
	instar_fail(err, INSTAR_HALT, "the journal was written by another plugin, or a newer version of this one");
	return instar_hint(err, "Go back to that one. For another source, give the pipeline a new name.");
}

struct point point_copy(const struct point *point)
{
	struct point copy = *point;

	copy.gtids = gtid_set_copy(&point->gtids);
	return copy;
}

void point_free(struct point *point)
{
	gtid_set_free(&point->gtids);
}
