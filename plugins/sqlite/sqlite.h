/* sqlite.h - what the SQLite connector's files share */
#ifndef SQLITE_CONNECTOR_H
#define SQLITE_CONNECTOR_H

#include <instar/sql.h>

#include <sqlite3.h>

struct instar_sql_connection {
	sqlite3 *db;
	char *path;
	const struct instar_stage *stage; /* of the statement that is running */
	struct instar_map stage_widths;   /* for which a virtual table exists */
	struct instar_buffer value;
};

/* connection.c */
int sqlite_connect(
	const char *path, bool observes, struct instar_sql_connection **connection, struct instar_error *err);
void sqlite_disconnect(struct instar_sql_connection *connection);
int sqlite_inquire(const struct instar_settings *settings, bool gives_up, struct instar_buffer *activity,
	struct instar_error *err);
int sqlite_fail(struct instar_sql_connection *connection, struct instar_error *err);
int64_t sqlite_run(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
	struct instar_error *err);
int sqlite_query(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
	struct instar_arena *arena, struct instar_sql_result *result, struct instar_error *err);

/* stage.c */
void sqlite_stage_phrase(struct instar_buffer *sql, size_t column_count);
int sqlite_stage_offer(
	struct instar_sql_connection *connection, const struct instar_stage *stage, struct instar_error *err);

/* types.c */
const char *sqlite_type_for(const struct instar_target *target, struct instar_arena *arena, const char *engine,
	const struct instar_type *type);
struct instar_type sqlite_type_of(const char *declared);
void sqlite_literal(struct instar_buffer *sql, const struct instar_type *type, const char *value);
void sqlite_give_value(sqlite3_context *context, struct instar_buffer *scratch, const struct instar_type *type,
	const struct instar_value *value);

/* describe.c */
int sqlite_describe(struct instar_sql_connection *connection, struct instar_arena *arena, const char *namespace,
	const char *name, struct instar_target_table **table, struct instar_error *err);
int sqlite_attachments(struct instar_sql_connection *connection, struct instar_arena *arena, const char *name,
	struct instar_sql_result *statements, struct instar_error *err);

#endif
