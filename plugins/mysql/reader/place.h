/* place.h - places in one server's binary log */
#ifndef PLACE_H
#define PLACE_H

#include "server.h"

struct place {
	uint32_t file; /* the number that ends its name */
	uint64_t offset;
};

bool place_is_before(struct place a, struct place b);
uint32_t place_file_number(const char *name, size_t length);

/* As users see it. `epoch` counts the logs that the pipeline has followed. */
void place_to_position(struct place place, uint32_t epoch, char position[INSTAR_POSITION_SIZE]);
struct place place_of_position(const char *position);

/* The log's status: its file, position, and the databases that it is limited to and leaves out. */
int place_query_status(
	struct server *server, struct instar_arena *arena, struct server_rows *rows, struct instar_error *err);
struct place place_of_row(const struct server_rows *rows, size_t row); /* from a file's name and a number */
int place_query_end(struct server *server, struct place *end, struct instar_error *err);

/* Tells a server from those that may take over from it. */
int place_query_server_id(struct server *server, uint32_t *id, struct instar_error *err);

#endif
