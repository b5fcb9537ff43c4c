/* connection.c - open an SQLite file and run statements on it */
#include "digest.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	BUSY_TIMEOUT_MS = 10000,
	STEPS_PER_SIGN_OF_LIFE = 100000,
};

static atomic_bool has_stepped;

static int note_steps(void *context)
{
	(void)context;
	atomic_store_explicit(&has_stepped, true, memory_order_relaxed);
	return 0;
}

int sqlite_inquire(
	const struct instar_settings *settings, bool gives_up, struct instar_buffer *activity, struct instar_error *err)
{
	(void)settings;
	(void)gives_up;
	(void)activity;
	(void)err;
	return atomic_exchange(&has_stepped, false);
}

int sqlite_fail(struct instar_sql_connection *connection, struct instar_error *err)
{
	int code = sqlite3_extended_errcode(connection->db);
	enum instar_error_kind kind = INSTAR_RETRY;

	switch (code & 0xFF) {
	case SQLITE_CONSTRAINT:
		kind = code == SQLITE_CONSTRAINT_UNIQUE || code == SQLITE_CONSTRAINT_PRIMARYKEY ? INSTAR_CONFLICT
												: INSTAR_HALT;
		break;
	case SQLITE_ERROR:
	case SQLITE_MISMATCH:
	case SQLITE_TOOBIG:
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		kind = INSTAR_HALT;
		break;
	default:
		break;
	}
	return instar_fail(err, kind, "%s", sqlite3_errmsg(connection->db));
}

static int open_database(struct instar_sql_connection *connection, bool observes)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;

	if (!observes)
		return sqlite3_open_v2(connection->path, &connection->db, flags | SQLITE_OPEN_CREATE, NULL);
	/* A file that is not there yet has no tables. One that is opened read-only would keep a -wal beside it. */
	if (access(connection->path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR))
		flags |= SQLITE_OPEN_MEMORY;
	return sqlite3_open_v2(connection->path, &connection->db, flags, NULL);
}

int sqlite_connect(const char *path, bool observes, struct instar_sql_connection **opened, struct instar_error *err)
{
	/* WAL lets others read while a transaction is open. The legacy rename leaves their views alone in a rebuild. */
	static const char to_write[] =
		"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = OFF;"
		"PRAGMA legacy_alter_table = ON; PRAGMA cache_size = -8192;"
		"PRAGMA journal_size_limit = 67108864";
	static const char to_observe[] = "PRAGMA query_only = ON; PRAGMA schema_version";
	struct instar_sql_connection *connection = instar_zalloc(sizeof(*connection));

	connection->path = instar_strdup(path);
	if (open_database(connection, observes) == SQLITE_OK &&
		sqlite3_busy_timeout(connection->db, BUSY_TIMEOUT_MS) == SQLITE_OK &&
		sqlite_digest_register(connection->db) == SQLITE_OK &&
		/* Otherwise a quoted name that is no column would be taken for a string. */
		sqlite3_db_config(connection->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL) == SQLITE_OK &&
		sqlite3_exec(connection->db, observes ? to_observe : to_write, NULL, NULL, NULL) == SQLITE_OK) {
		sqlite3_progress_handler(connection->db, STEPS_PER_SIGN_OF_LIFE, note_steps, NULL);
		*opened = connection;
		return 0;
	}
	sqlite_fail(connection, err);
	instar_context(err, "cannot open %s", path);
	if (err->kind == INSTAR_HALT)
		instar_hint(err, "Set \"path\" to a sound SQLite database, or to a file that does not exist yet.");
	else
		instar_hint(
			err, "It must be a file in a folder that exists, both writable by the user that runs instar.");
	sqlite_disconnect(connection);
	return -1;
}

/* In WAL mode SQLite does not look, and goes on with a file that nobody else can see. */
static bool has_moved(const struct instar_sql_connection *connection)
{
	int moved = 0;

	return connection->db &&
		sqlite3_file_control(connection->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK && moved;
}

void sqlite_disconnect(struct instar_sql_connection *connection)
{
	/* Its log would be taken for that of the file which has the name now. */
	if (has_moved(connection)) {
		sqlite3_exec(connection->db, "ROLLBACK", NULL, NULL, NULL);
		sqlite3_wal_checkpoint_v2(connection->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	}
	sqlite3_close(connection->db);
	instar_map_free(&connection->stage_widths);
	instar_buffer_free(&connection->value);
	free(connection->path);
	free(connection);
}

int64_t sqlite_run(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
	struct instar_error *err)
{
	sqlite3_stmt *statement = NULL;
	int64_t changed = -1;

	if (instar_same(sql, "COMMIT") && has_moved(connection))
		return instar_fail(err, INSTAR_RETRY, "%s has been removed or replaced", connection->path);
	if (stage && sqlite_stage_offer(connection, stage, err) < 0)
		return -1;
	if (sqlite3_prepare_v2(connection->db, sql, -1, &statement, NULL) == SQLITE_OK &&
		sqlite3_step(statement) == SQLITE_DONE)
		changed = sqlite3_changes64(connection->db);
	else
		sqlite_fail(connection, err);
	sqlite3_finalize(statement);
	connection->stage = NULL;
	return changed;
}

/* SQLite spells a float with 15 digits, which may be another number's. */
static const char *text_of_cell(struct instar_arena *arena, sqlite3_stmt *statement, int column)
{
	bool is_float = sqlite3_column_type(statement, column) == SQLITE_FLOAT;
	double number = is_float ? sqlite3_column_double(statement, column) : 0;
	const char *text = (const char *)sqlite3_column_text(statement, column);

	if (is_float && strtod(text, NULL) != number)
		return instar_arena_printf(arena, "%.17g", number);
	return instar_arena_text(arena, text);
}

int sqlite_query(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
	struct instar_arena *arena, struct instar_sql_result *result, struct instar_error *err)
{
	struct instar_buffer cells = { 0 };
	sqlite3_stmt *statement = NULL;

	if (stage && sqlite_stage_offer(connection, stage, err) < 0)
		return -1;
	int code = sqlite3_prepare_v2(connection->db, sql, -1, &statement, NULL);
	*result = (struct instar_sql_result){ .column_count = (size_t)sqlite3_column_count(statement) };
	while (statement && (code = sqlite3_step(statement)) == SQLITE_ROW) {
		for (int i = 0; i < sqlite3_column_count(statement); i++) {
			const char *cell = text_of_cell(arena, statement, i);

			instar_buffer_add(&cells, &cell, sizeof(cell));
		}
		result->row_count++;
	}
	result->cells = INSTAR_NEW(arena, const char *, result->row_count * result->column_count);
	if (cells.length)
		memcpy(result->cells, cells.data, cells.length);
	int rc = code == SQLITE_DONE ? 0 : sqlite_fail(connection, err);
	sqlite3_finalize(statement);
	connection->stage = NULL;
	instar_buffer_free(&cells);
	return rc;
}
