/* place.c - compare places in the binary log, spell them, and ask where it ends */
#include "reader/place.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	FIRST_WITHOUT_MASTER_STATUS = 80200
};

bool place_is_before(struct place a, struct place b)
{
	return a.file != b.file ? a.file < b.file : a.offset < b.offset;
}

uint32_t place_file_number(const char *name, size_t length)
{
	const char *dot = memrchr(name, '.', length);
	uint32_t number = 0;

	for (const char *digit = dot ? dot + 1 : name; digit < name + length; digit++)
		number = number * 10 + (uint32_t)(*digit - '0');
	return number;
}

void place_to_position(struct place place, uint32_t epoch, char position[INSTAR_POSITION_SIZE])
{
	snprintf(position, INSTAR_POSITION_SIZE, "%04" PRIu32 "/%010" PRIu32 "/%013" PRIu64, epoch, place.file,
		place.offset);
}

struct place place_of_position(const char *position)
{
	const char *file = strchr(position, '/');
	const char *offset = file ? strchr(file + 1, '/') : NULL;

	if (!offset)
		return (struct place){ 0 };
	return (struct place){ (uint32_t)strtoul(file + 1, NULL, 10), strtoull(offset + 1, NULL, 10) };
}

int place_query_status(
	struct server *server, struct instar_arena *arena, struct server_rows *rows, struct instar_error *err)
{
	bool is_renamed = !server->flavor.mariadb && server->flavor.version >= FIRST_WITHOUT_MASTER_STATUS;

	if (server_query(server, is_renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS", arena, rows, err) < 0)
		return -1;
	if (rows->row_count)
		return 0;
	instar_fail(err, INSTAR_HALT, "the server writes no binary log");
	return instar_hint(err,
		"Start it with log_bin and binlog_format=ROW. Then resume, or resync if the pipeline has run before.");
}

struct place place_of_row(const struct server_rows *rows, size_t row)
{
	const char *name = server_cell(rows, row, 0);
	const char *offset = server_cell(rows, row, 1);

	if (!name || !offset)
		return (struct place){ 0 };
	return (struct place){ place_file_number(name, strlen(name)), strtoull(offset, NULL, 10) };
}

int place_query_end(struct server *server, struct place *end, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	struct server_rows rows;
	int rc = place_query_status(server, &arena, &rows, err);

	*end = place_of_row(&rows, 0);
	instar_arena_free(&arena);
	return rc;
}

int place_query_server_id(struct server *server, uint32_t *id, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	struct server_rows rows;
	int rc = server_query(server, "SELECT @@global.server_id", &arena, &rows, err);

	*id = (uint32_t)server_number(&rows, 0, 0);
	instar_arena_free(&arena);
	return rc;
}
