/* snapshot.c - tie what a chunk reads to a place in the log
 *
 * A chunk of a table with a key may see more than it claims, since the host corrects it by key; so it needs no lock.
 * Any other, and one that cascades reach, must see exactly that, and holds the table's writers back while its
 * snapshot starts. */
#include "reader/copier.h"

#include <mysqld_error.h>

enum {
	SECONDS_BETWEEN_LOCKS = 3
};

/* With autocommit off, InnoDB's own table lock also waits for a prepared transaction whose client has gone. */
static const char locker_settings[] =
	"SET autocommit = 0, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, innodb_table_locks = 1";

static const char lock_refused[] =
	"its copy needs a brief read lock, and a transaction that has written to it stays open";

static int wait_because(const char *reason, struct instar_error *err)
{
	instar_fail(err, INSTAR_RETRY, "%s", reason);
	return INSTAR_CHUNK_BUSY;
}

int snapshot_fail(const struct server *server, struct instar_error *err)
{
	unsigned int code = mysql_errno(server->mysql);

	if (code == ER_LOCK_WAIT_TIMEOUT || code == ER_LOCK_DEADLOCK || code == ER_TABLE_DEF_CHANGED)
		return wait_because("another session has locked the table, or is changing it", err);
	server_fail(server, err);
	/* The table's database is gone, as the stream will say. */
	if (code == ER_BAD_DB_ERROR)
		err->kind = INSTAR_HALT;
	return -1;
}

static int connect_locker(struct instar_copier *copier, struct instar_error *err)
{
	uint32_t server_id;

	if (copier->locker.mysql)
		return 0;
	if (server_connect(copier->settings, SERVER_PLAIN, &copier->locker, err) < 0 ||
		place_query_server_id(&copier->locker, &server_id, err) < 0)
		return -1;
	if (server_id != copier->server_id)
		return instar_fail(err, INSTAR_RETRY, "\"url\" leads to more than one server");
	return server_execute(&copier->locker, locker_settings, err);
}

/* Writers queue behind a lock that waits, so one that fails is not tried again at once. */
static int lock(struct instar_copier *copier, const struct instar_table *table, struct instar_error *err)
{
	struct instar_buffer sql = { 0 };

	if (copier->busy_table == table->id && time(NULL) < copier->busy_until)
		return wait_because(lock_refused, err);
	if (connect_locker(copier, err) < 0)
		return -1;
	instar_buffer_put(&sql, "LOCK TABLES ");
	server_put_name(&sql, table->namespace, table->name);
	instar_buffer_put(&sql, " READ");
	int rc = server_execute(&copier->locker, instar_buffer_text(&sql), err);
	instar_buffer_free(&sql);
	copier->is_locked = rc == 0;
	if (rc == 0)
		return INSTAR_CHUNK_READ;
	copier->busy_table = table->id;
	copier->busy_until = time(NULL) + SECONDS_BETWEEN_LOCKS;
	int outcome = snapshot_fail(&copier->locker, err);
	/* The server does not say which privilege it misses. */
	if (mysql_errno(copier->locker.mysql) == ER_DBACCESS_DENIED_ERROR)
		instar_hint(err, "Grant LOCK TABLES on that database to the user in \"url\".");
	return outcome == INSTAR_CHUNK_BUSY ? wait_because(lock_refused, err) : outcome;
}

static int unlock(struct instar_copier *copier, struct instar_error *err)
{
	if (!copier->is_locked)
		return 0;
	copier->is_locked = false;
	return server_execute(&copier->locker, "UNLOCK TABLES", err);
}

static int has_snapshots(struct server *server, const struct instar_table *table, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	const char *sql = instar_arena_printf(&arena,
		"SELECT MIN(engine = 'InnoDB') FROM information_schema.tables WHERE table_schema = %s AND table_name = %s",
		server_text(&arena, table->namespace), server_text(&arena, table->name));
	struct server_rows rows;
	int rc = server_query(server, sql, &arena, &rows, err) < 0 ? -1 : server_number(&rows, 0, 0) != 0;

	instar_arena_free(&arena);
	return rc;
}

static int take_under_lock(struct instar_copier *copier, const struct instar_table *table, bool is_exact,
	struct place *place, struct instar_error *err)
{
	int outcome = lock(copier, table, err);

	if (outcome != INSTAR_CHUNK_READ)
		return outcome;
	if (place_query_end(&copier->locker, place, err) < 0)
		return -1;
	int is_versioned = is_exact ? has_snapshots(&copier->locker, table, err) : 1;
	/* An engine with no snapshots stays locked while it is read, as it would for any SELECT. */
	if (is_versioned <= 0)
		return is_versioned < 0 ? -1 : INSTAR_CHUNK_READ;
	if (server_execute(&copier->server, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", err) < 0)
		return -1;
	return unlock(copier, err) < 0 ? -1 : INSTAR_CHUNK_READ;
}

int snapshot_take(struct instar_copier *copier, const struct instar_chunk_request *request, struct place *place,
	struct instar_error *err)
{
	bool is_exact = request->exact || !instar_table_is_keyed(request->table);
	int is_visible = 0;

	if (!is_exact)
		is_visible = place_query_end(&copier->server, place, err) < 0 ? -1 : commits_await(copier, *place, err);
	if (is_visible)
		return is_visible < 0 ? -1 : INSTAR_CHUNK_READ;
	return take_under_lock(copier, request->table, is_exact, place, err);
}

int snapshot_release(struct instar_copier *copier, struct instar_error *err)
{
	return unlock(copier, err) < 0 ? -1 : server_execute(&copier->server, "COMMIT", err);
}

bool snapshot_sees(const char *snapshot, const struct instar_origin *origin)
{
	return !place_is_before(place_of_position(snapshot), place_of_position(origin->position));
}
