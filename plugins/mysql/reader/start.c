/* start.c - decide where in the server's log to start, and ask for it
 *
 * A file and an offset are used where they still hold, since the file's own time then proves that it is the same log.
 * GTIDs serve after a failover, and after a purge that took nothing unread. */
#include "reader/source.h"

#include <inttypes.h>

struct server_log {
	struct instar_arena arena;
	uint32_t server_id;
	struct point end;
	struct server_rows files;
};

/* The GTIDs are read after the place, and so may be ahead of it. */
static int query_log(struct server *server, struct server_log *log, struct instar_error *err)
{
	const char *sql = server->flavor.mariadb ? "SELECT @@global.gtid_binlog_pos, 1"
						 : "SELECT @@global.gtid_executed, @@global.gtid_mode = 'ON'";
	struct server_rows rows;

	if (place_query_server_id(server, &log->server_id, err) < 0 ||
		place_query_end(server, &log->end.place, err) < 0 ||
		server_query(server, "SHOW BINARY LOGS", &log->arena, &log->files, err) < 0 ||
		server_query(server, sql, &log->arena, &rows, err) < 0)
		return -1;
	log->end.has_gtids = server_number(&rows, 0, 1) != 0;
	log->end.gtids.mariadb = server->flavor.mariadb;
	if (!server_cell(&rows, 0, 0) || !gtid_set_parse(&log->end.gtids, server_cell(&rows, 0, 0)))
		return instar_fail(err, INSTAR_HALT, "the server's GTIDs are in an unknown form");
	return 0;
}

int start_fail_other_log(const struct instar_source *source, struct instar_error *err)
{
	instar_fail(err, INSTAR_HALT, "the server's binary log is not the one that the pipeline has read");
	instar_detail(err, "It was reset, or lost its end in a crash, or the server was restored from a backup.");
	return source_suggest_resync(source, err);
}

static void start_at_end(struct instar_source *source, const struct server_log *log)
{
	point_free(&source->token.done);
	point_free(&source->read);
	source->token.epoch++;
	source->token.server_id = log->server_id;
	source->token.done = point_copy(&log->end);
	if (log->end.has_gtids)
		source->token.done.place = (struct place){ 0 };
	source->read = point_copy(&source->token.done);
}

static int follow_failover(struct instar_source *source, const struct server_log *log, struct instar_error *err)
{
	struct token *token = &source->token;

	if (!token->done.has_gtids || !log->end.has_gtids || token->done.gtids.mariadb != log->end.gtids.mariadb) {
		instar_fail(err, INSTAR_HALT,
			"\"url\" leads to server %" PRIu32 ", and the pipeline has read the log of server %" PRIu32,
			log->server_id, token->server_id);
		instar_detail(err, "Only GTIDs could tell where to go on, and the two have none in common.");
		return source_suggest_resync(source, err);
	}
	token->epoch++;
	token->server_id = log->server_id;
	token->done.place = (struct place){ 0 };
	source->read.place = (struct place){ 0 };
	return 0;
}

static int check_has_all(const struct instar_source *source, const struct server_log *log, struct instar_error *err)
{
	struct instar_buffer gtids = { 0 };

	if (gtid_set_covers(&log->end.gtids, &source->token.done.gtids))
		return 0;
	gtid_set_put(&gtids, &source->token.done.gtids);
	instar_fail(err, INSTAR_HALT, "the server lacks transactions that the pipeline has already read");
	instar_detail(err, "The pipeline has read %s.", instar_buffer_text(&gtids));
	instar_hint(err, "If it is a replica that is still catching up, resume when it has.");
	instar_buffer_free(&gtids);
	return source_suggest_resync(source, err);
}

/* The row of the list of files, or their count. */
static size_t find_file(const struct server_log *log, uint32_t number)
{
	size_t row = 0;

	while (row < log->files.row_count && place_of_row(&log->files, row).file != number)
		row++;
	return row;
}

static bool has_lost_end(const struct server_log *log, struct place done)
{
	size_t row = find_file(log, done.file);

	return place_is_before(log->end.place, done) ||
		(row < log->files.row_count && place_is_before(place_of_row(&log->files, row), done));
}

/* All that is done lay in the purged files. If the server has such GTIDs in a later one, it has used them again. */
static int check_purged(struct instar_source *source, struct server_log *log, struct instar_error *err)
{
	const struct point *done = &source->token.done;
	struct gtid_set purged = { .mariadb = done->gtids.mariadb };
	struct server_rows rows;

	if (!done->place.file || done->place.file >= place_of_row(&log->files, 0).file)
		return 0;
	const char *sql = purged.mariadb ? instar_arena_printf(&log->arena, "SELECT binlog_gtid_pos(%s, 4)",
						   server_text(&log->arena, server_cell(&log->files, 0, 0)))
					 : "SELECT @@global.gtid_purged";
	if (server_query(&source->control, sql, &log->arena, &rows, err) < 0)
		return -1;
	if (!server_cell(&rows, 0, 0))
		return instar_fail(err, INSTAR_RETRY, "the server does not tell at which GTIDs its binary log starts");
	bool is_same_log = gtid_set_parse(&purged, server_cell(&rows, 0, 0)) && gtid_set_covers(&purged, &done->gtids);
	gtid_set_free(&purged);
	return is_same_log ? 0 : start_fail_other_log(source, err);
}

static int open_dump(struct instar_source *source, const char *file, struct instar_error *err)
{
	enum {
		FIRST_EVENT = 4
	};
	/* A request has 32 bits for the offset; what comes again is passed over. */
	uint64_t offset = source->read.place.offset <= UINT32_MAX ? source->read.place.offset : FIRST_EVENT;
	const struct dump_request request = {
		.replica_id = source->replica_id,
		.file = file,
		.offset = (uint32_t)offset,
		.gtids = &source->read.gtids,
	};

	source->is_by_gtid = !file;
	source->is_anchored = file != NULL;
	source->is_replaying = true;
	source->at = (struct place){ 0 };
	if (dump_open(source->settings, &request, source->wake_fd, &source->dump, err) < 0)
		return -1;
	if (dump_server_id(source->dump) != source->token.server_id)
		return instar_fail(err, INSTAR_RETRY, "\"url\" leads to more than one server");
	return 0;
}

static int open_by_gtids(struct instar_source *source, struct server_log *log, struct instar_error *err)
{
	if (check_has_all(source, log, err) < 0 || check_purged(source, log, err) < 0)
		return -1;
	return open_dump(source, NULL, err);
}

static int choose_start(struct instar_source *source, struct server_log *log, struct instar_error *err)
{
	const struct point *from = &source->read;
	const char *file = server_cell(&log->files, find_file(log, from->place.file), 0);
	bool may_use_gtids = from->has_gtids && log->end.has_gtids;
	/* After a failover, some of another domain's transactions may lie further on although they are done. */
	bool needs_gtids = !file || (from->gtids.mariadb && from->gtids.count > 1 && source->token.epoch > 1);

	if (has_lost_end(log, source->token.done.place))
		return start_fail_other_log(source, err);
	if (needs_gtids && may_use_gtids)
		return open_by_gtids(source, log, err);
	if (file)
		return open_dump(source, file, err);
	instar_fail(err, INSTAR_HALT,
		"the server has purged binary log file %" PRIu32 ", which the pipeline has yet to read",
		from->place.file);
	instar_hint(err, "Keep the log for longer than instar may be down, with binlog_expire_logs_seconds.");
	return source_suggest_resync(source, err);
}

int start_stream(struct instar_source *source, const char *token, struct instar_error *err)
{
	struct server_log log = { 0 };
	int rc = query_log(&source->control, &log, err);

	source->token.next_table_id = 1;
	if (rc == 0 && token)
		rc = token_parse(token, &source->token, &source->read, err);
	if (rc == 0 && (!token || source->is_afresh))
		start_at_end(source, &log);
	if (rc == 0 && log.server_id != source->token.server_id)
		rc = follow_failover(source, &log, err);
	if (rc == 0)
		rc = choose_start(source, &log, err);
	point_free(&log.end);
	instar_arena_free(&log.arena);
	return rc;
}

int start_again(struct instar_source *source, struct instar_error *err)
{
	struct server_log log = { 0 };
	int rc = query_log(&source->control, &log, err);

	dump_close(source->dump);
	source->dump = NULL;
	gather_reset(&source->transaction);
	if (rc == 0 && has_lost_end(&log, source->token.done.place))
		rc = start_fail_other_log(source, err);
	if (rc == 0)
		rc = open_by_gtids(source, &log, err);
	point_free(&log.end);
	instar_arena_free(&log.arena);
	return rc;
}
