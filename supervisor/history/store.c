/* store.c - the history's file, and statements on it */
#include "history/history.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	HISTORY_FORMAT = 1,
	/* In WAL mode only an opening or a closing can be in the way. */
	BUSY_TIMEOUT_MS = 2000,
};

/* Ids of changes are never used twice, so a worker cannot mistake one that was rewound for its successor. */
static const char schema[] =
	"BEGIN;"
	"CREATE TABLE journal (id TEXT NOT NULL);"
	"INSERT INTO journal VALUES (lower(hex(randomblob(8))));"
	"CREATE TABLE changes (id INTEGER PRIMARY KEY AUTOINCREMENT, position TEXT NOT NULL, time INTEGER NOT NULL, statement TEXT);"
	"CREATE TABLE versions (table_id INTEGER NOT NULL, change INTEGER NOT NULL, name TEXT NOT NULL, short_name TEXT,"
	"  version INTEGER, is_ddl INTEGER NOT NULL, is_listed INTEGER NOT NULL, entry TEXT NOT NULL, UNIQUE (table_id, change));"
	"CREATE INDEX versions_by_change ON versions (change);"
	"CREATE TABLE verdicts (change INTEGER, target TEXT, verdict INTEGER NOT NULL, PRIMARY KEY (change, target));"
	"CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);"
	"PRAGMA user_version = 1;"
	"COMMIT";

static int fail(struct history *history, struct instar_error *err)
{
	int code = sqlite3_errcode(history->db);

	history->doubts_log |= code == SQLITE_IOERR;
	instar_fail(err, INSTAR_RETRY, "cannot use the schema history: %s", sqlite3_errmsg(history->db));
	if (code != SQLITE_CORRUPT && code != SQLITE_NOTADB)
		return -1;
	return instar_hint(err,
		"To start over, stop instar, delete the pipeline's folder in state_dir, and run \"instar remove\" on the "
		"pipeline, which names what is left on the source. Then start instar, and run \"instar resync\" on it.");
}

static void bind_all(sqlite3_stmt *statement, const json_t *parameters)
{
	for (size_t i = 0; i < json_array_size(parameters); i++) {
		const json_t *value = json_array_get(parameters, i);

		if (json_is_string(value))
			sqlite3_bind_text(statement, (int)i + 1, json_string_value(value), -1, SQLITE_STATIC);
		else if (json_is_integer(value) || json_is_boolean(value))
			sqlite3_bind_int64(statement, (int)i + 1, json_integer_value(value) + json_is_true(value));
	}
}

static json_t *row_of(sqlite3_stmt *statement)
{
	json_t *row = json_object();

	for (int i = 0; i < sqlite3_column_count(statement); i++) {
		const char *name = sqlite3_column_name(statement, i);

		if (sqlite3_column_type(statement, i) == SQLITE_INTEGER)
			json_object_set_new(row, name, json_integer(sqlite3_column_int64(statement, i)));
		else if (sqlite3_column_type(statement, i) == SQLITE_NULL)
			json_object_set_new(row, name, json_null());
		else
			instar_json_set_text(row, name, (const char *)sqlite3_column_text(statement, i));
	}
	return row;
}

static int empty_log(const struct history *history)
{
	return sqlite3_wal_checkpoint_v2(history->db, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
}

/* A sync that fails forgets every write since the last, and a power cut would then take all commits after that gap.
 * So the log is emptied into the file, from the cache, before anything is added to it. */
static int mend_log(struct history *history, struct instar_error *err)
{
	if (!history->doubts_log || !sqlite3_get_autocommit(history->db))
		return 0;
	if (empty_log(history) != SQLITE_OK)
		return fail(history, err);
	history->doubts_log = false;
	return 0;
}

json_t *history_query(struct history *history, const char *sql, json_t *parameters, struct instar_error *err)
{
	sqlite3_stmt *statement = NULL;
	json_t *rows = json_array();
	int code = sqlite3_prepare_v2(history->db, sql, -1, &statement, NULL);

	if (code == SQLITE_OK) {
		bind_all(statement, parameters);
		while ((code = sqlite3_step(statement)) == SQLITE_ROW)
			json_array_append_new(rows, row_of(statement));
	}
	if (code != SQLITE_DONE) {
		fail(history, err);
		json_decref(rows);
		rows = NULL;
	}
	sqlite3_finalize(statement);
	json_decref(parameters);
	return rows;
}

int history_run(struct history *history, const char *sql, json_t *parameters, struct instar_error *err)
{
	if (mend_log(history, err) < 0) {
		json_decref(parameters);
		return -1;
	}
	json_t *rows = history_query(history, sql, parameters, err);
	int rc = rows ? 0 : -1;

	json_decref(rows);
	return rc;
}

/* Returns 1, or 0 if the file is still empty. */
static int check_format(struct history *history, struct instar_error *err)
{
	json_t *rows = history_query(history, "PRAGMA user_version", NULL, err);

	if (!rows)
		return -1;
	int64_t format = instar_json_int(json_array_get(rows, 0), "user_version");
	json_decref(rows);
	if (format <= HISTORY_FORMAT)
		return format != 0;
	instar_fail(err, INSTAR_HALT, "the schema history was written by a newer version of instar");
	return instar_hint(err, "Run the newer release again.");
}

static int read_identity(struct history *history, struct instar_error *err)
{
	json_t *rows = history_query(
		history, "SELECT id, NOT EXISTS (SELECT 1 FROM changes) AS is_new FROM journal", NULL, err);

	if (!rows)
		return -1;
	snprintf(history->journal_id, sizeof(history->journal_id), "%s",
		instar_json_text(json_array_get(rows, 0), "id"));
	history->is_new = instar_json_int(json_array_get(rows, 0), "is_new") != 0;
	json_decref(rows);
	return 0;
}

/* SQLite would make it readable by all. Its log takes the same mode, and opening it reports any failure. */
static void create_privately(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (fd >= 0)
		close(fd);
}

int history_open(struct history *history, const char *path, struct instar_error *err)
{
	/* The history only grows, and the usual cache would grow with it to 2 MB for each pipeline. */
	static const char pragmas[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256";

	create_privately(path);
	if (sqlite3_open(path, &history->db) != SQLITE_OK ||
		sqlite3_busy_timeout(history->db, BUSY_TIMEOUT_MS) != SQLITE_OK)
		return fail(history, err);
	int is_made = check_format(history, err);
	if (is_made < 0)
		return -1;
	if (sqlite3_exec(history->db, pragmas, NULL, NULL, NULL) != SQLITE_OK ||
		(!is_made && sqlite3_exec(history->db, schema, NULL, NULL, NULL) != SQLITE_OK))
		return fail(history, err);
	/* Nothing tells how the last service ended. But that alone is no reason to wait for a backup that reads the
	 * file. */
	int code = is_made ? empty_log(history) : SQLITE_OK;
	history->doubts_log = code != SQLITE_OK && code != SQLITE_BUSY;
	return read_identity(history, err);
}

int history_open_to_read(struct history *history, const char *path, struct instar_error *err)
{
	struct stat file;
	int cause = stat(path, &file) < 0 ? errno : 0;

	if (cause == ENOENT)
		return 0;
	/* SQLite makes files beside it even to read. It gives them to the owner if it can, which takes root. */
	if (cause || (geteuid() != 0 && geteuid() != file.st_uid)) {
		errno = cause ? cause : EACCES;
		instar_fail_errno(err, "cannot read %s", path);
		return instar_hint(err, "Run the command as the service's user.");
	}
	if (sqlite3_open_v2(path, &history->db, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK ||
		sqlite3_busy_timeout(history->db, BUSY_TIMEOUT_MS) != SQLITE_OK)
		return fail(history, err);
	int is_made = check_format(history, err);
	if (is_made <= 0)
		return is_made;
	return read_identity(history, err) < 0 ? -1 : 1;
}

void history_close(struct history *history)
{
	history_forget_counters(history);
	sqlite3_close(history->db);
	history->db = NULL;
}
