/* token.h - where a reader starts again */
#ifndef TOKEN_H
#define TOKEN_H

#include "reader/gtid.h"
#include "reader/place.h"

/* Between two transactions. */
struct point {
	struct place place; /* in file 0 while only the GTIDs tell */
	uint32_t file_time; /* when that file was begun, which tells it from another of its name */
	bool has_gtids;     /* the last transaction had one */
	struct gtid_set gtids;
};

struct token {
	uint32_t epoch;
	uint32_t server_id;
	uint64_t next_table_id;
	bool is_surveyed; /* the tables that were there at the first start are known */
	struct point done;
};

/* `from` is where reading must start, to meet again a prepared XA transaction; or NULL if that is `done`. */
void token_put(struct instar_buffer *text, const struct token *token, const struct point *from);
/* The caller frees both points, also on failure. */
int token_parse(const char *text, struct token *token, struct point *from, struct instar_error *err);

struct point point_copy(const struct point *point);
void point_free(struct point *point);

#endif
