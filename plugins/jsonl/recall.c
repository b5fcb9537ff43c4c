/* recall.c - give the events of a feed, each in whichever format its line has */
#include "recall.h"

#include <instar/image.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct event {
	const char *table;
	int op; /* -1 for a schema change */
	const char *image;
};

static const char *text_member(struct instar_arena *arena, const char *object, const char *name)
{
	return instar_json_unquote(arena, instar_json_member(arena, object, name));
}

static int op_named(const char *name, const char *const names[static INSTAR_DELETE + 1])
{
	int op = INSTAR_DELETE;

	while (op >= 0 && !instar_same(name, names[op]))
		op--;
	return op;
}

static struct event native_event(struct instar_arena *arena, const char *line, const char *metadata)
{
	static const char *const names[] = { "SELECT", "INSERT", "UPDATE", "DELETE" };
	const char *namespace = text_member(arena, metadata, "SchemaName");
	const char *table = text_member(arena, metadata, "TableName");

	return (struct event){
		.table = namespace && table && strlen(table) > strlen(namespace) ? table + strlen(namespace) + 1 : NULL,
		.op = op_named(text_member(arena, metadata, "OperationName"), names),
		.image = instar_json_member(arena, line, "data"),
	};
}

static struct event debezium_event(struct instar_arena *arena, const char *line)
{
	static const char *const letters[] = { "r", "c", "u", "d" };
	int op = op_named(text_member(arena, line, "op"), letters);

	return (struct event){
		.table = text_member(arena, instar_json_member(arena, line, "source"), "table"),
		.op = op,
		.image = instar_json_member(arena, line, op == INSTAR_DELETE ? "before" : "after"),
	};
}

static bool recall_line(const char *line, struct instar_recollection *recollection)
{
	struct instar_arena arena = { 0 };
	const char *metadata = instar_json_member(&arena, line, "metadata");
	struct event event = metadata ? native_event(&arena, line, metadata) : debezium_event(&arena, line);

	if (event.table && event.op < 0)
		recollection->change(recollection, event.table);
	else if (event.table)
		recollection->row(recollection, event.table, (enum instar_op)event.op, event.image);
	instar_arena_free(&arena);
	return event.table != NULL;
}

int recall_feed(const char *path, struct instar_recollection *recollection, struct instar_error *err)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;
	ssize_t length;
	int rc = 0;

	if (!file)
		return errno == ENOENT ? 0 : instar_fail_errno(err, "cannot read %s", path);
	/* A line with no end is still being appended. */
	while (rc == 0 && (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n') {
		if (!recall_line(line, recollection))
			rc = instar_fail(err, INSTAR_HALT, "feed %s has a line that is no event", path);
	}
	if (ferror(file))
		rc = instar_fail_errno(err, "cannot read %s", path);
	free(line);
	fclose(file);
	return rc;
}
