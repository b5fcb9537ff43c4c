/* source.c - the PostgreSQL reader's callbacks, and its restart token
 *
 * A token is its format, the position, whether the baseline is complete, and the position and time of the last commit
 * that had a row. Then come pairs: a table, and the position that it is described ahead to, or 0 if its rows have been
 * passed over. All are hexadecimal. */
#include "reader/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum {
	TOKEN_FORMAT = 1,
	STATUS_INTERVAL_MS = 1000,
	WEIGHING_INTERVAL_MS = 2000,
};

int64_t source_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* This runs for every transaction, where printf would show in the profile. */
static void put_number(struct instar_buffer *token, uint64_t number)
{
	char digits[1 + 2 * sizeof(number)];
	size_t start = sizeof(digits);

	do {
		digits[--start] = "0123456789ABCDEF"[number & 0xF];
		number >>= 4;
	} while (number);
	if (token->length)
		digits[--start] = ' ';
	instar_buffer_add(token, digits + start, sizeof(digits) - start);
}

int source_commit(struct instar_source *source, struct instar_error *err)
{
	const uint64_t head[] = { TOKEN_FORMAT, source->position, source->has_baseline, source->last_commit.lsn,
		(uint64_t)source->last_commit.time };

	vouch_pass(source);
	instar_buffer_clear(&source->token);
	for (size_t i = 0; i < INSTAR_COUNT(head); i++)
		put_number(&source->token, head[i]);
	for (size_t i = 0; i < source->lost.count; i++) {
		put_number(&source->token, source->lost.entries[i].id);
		put_number(&source->token, 0);
	}
	for (size_t i = 0; i < source->ahead.count; i++) {
		const uint64_t *until = source->ahead.entries[i].value;

		put_number(&source->token, source->ahead.entries[i].id);
		put_number(&source->token, *until);
	}
	return source->host.commit(source->host.stream, instar_buffer_text(&source->token), err);
}

/* Returns the position, and leaves `rest` after it. */
static uint64_t token_position(const char *token, char **rest)
{
	return strtoul(token, rest, 10) == TOKEN_FORMAT ? strtoull(*rest, rest, 16) : 0;
}

static int restore(struct instar_source *source, const char *token, struct instar_error *err)
{
	char *rest;

	source->position = token_position(token, &rest);
	if (!source->position)
		return instar_fail(
			err, INSTAR_HALT, "the journal was written by another source plugin, or a newer one");
	source->confirmed = source->position;
	source->has_baseline = strtoul(rest, &rest, 16) != 0;
	source->last_commit.lsn = strtoull(rest, &rest, 16);
	source->last_commit.time = (int64_t)strtoull(rest, &rest, 16);
	for (uint64_t oid; (oid = strtoull(rest, &rest, 16));) {
		uint64_t until = strtoull(rest, &rest, 16);

		if (until)
			vouch_note_ahead(source, oid, until);
		else
			refresh_lose_rows(source, oid);
	}
	return 0;
}

void source_close(struct instar_source *source)
{
	for (size_t i = 0; i < source->relations.count; i++)
		relation_free(source->relations.entries[i].value);
	for (size_t i = 0; i < source->ahead.count; i++)
		free(source->ahead.entries[i].value);
	instar_map_free(&source->ahead);
	free(source->trigger_stamp);
	PQfinish(source->stream);
	PQfinish(source->control);
	instar_map_free(&source->relations);
	instar_map_free(&source->lost);
	instar_map_free(&source->announced);
	instar_map_free(&source->to_refresh);
	instar_map_free(&source->awaited);
	instar_buffer_free(&source->token);
	instar_arena_free(&source->statement);
	instar_arena_free(&source->generated);
	free(source->values);
	free(source);
}

static int open_source(const struct instar_source_options *options, const struct instar_host *host,
	struct instar_source **opened, struct instar_error *err)
{
	struct instar_source *source = instar_zalloc(sizeof(*source));

	source->host = *host;
	source->changes = 1;
	source->log_held = -1;
	source->needs_survey = true;
	if (options->token && restore(source, options->token, err) < 0)
		goto failed;
	source->control = pg_connect(options->settings, false, err);
	if (!source->control || setup_source(source, options, err) < 0)
		goto failed;
	source->stream = pg_connect(options->settings, true, err);
	if (!source->stream || stream_start(source, err) < 0)
		goto failed;
	*opened = source;
	return 0;
failed:
	source_close(source);
	return -1;
}

static int descriptor(struct instar_source *source)
{
	return PQsocket(source->stream);
}

static int weigh_slot(struct instar_source *source, struct instar_error *err)
{
	PGresult *result = pg_query(source->control,
		"SELECT coalesce(max(pg_current_wal_lsn() - restart_lsn), -1) FROM pg_replication_slots "
		"WHERE slot_name = $1",
		PG_PARAMETERS(source->slot), err);

	if (!result)
		return -1;
	source->log_held = strtoll(PQgetvalue(result, 0, 0), NULL, 10);
	source->next_weighing = source_clock() + WEIGHING_INTERVAL_MS;
	PQclear(result);
	return 0;
}

static int64_t log_held(struct instar_source *source)
{
	return source->log_held;
}

static int tend(struct instar_source *source, struct instar_error *err)
{
	if (source_clock() - source->last_status >= STATUS_INTERVAL_MS && stream_send_status(source, err) < 0)
		return -1;
	if (source_clock() >= source->next_weighing && weigh_slot(source, err) < 0)
		return -1;
	return refresh_tend(source, err);
}

static int confirm(struct instar_source *source, const char *token, struct instar_error *err)
{
	char *rest;

	(void)err;
	source->confirmed = token_position(token, &rest);
	return 0;
}

static void mark(struct instar_source *source, uint64_t nonce, bool thorough)
{
	source->nonce = nonce;
	source->needs_marker = true;
	source->needs_survey |= thorough && !source->watched;
	source->needs_inspection |= thorough;
}

static const struct instar_setting settings[] = {
	{ .name = "url", .kind = INSTAR_SETTING_SECRET, .required = true },
	{ .name = "password_file", .kind = INSTAR_SETTING_PATH },
	{ .name = "scratch_url", .kind = INSTAR_SETTING_SECRET },
	{ 0 },
};

const struct instar_reader postgres_reader = {
	.size = sizeof(postgres_reader),
	.settings = settings,
	.open = open_source,
	.close = source_close,
	.read = stream_read,
	.descriptor = descriptor,
	.tend = tend,
	.confirm = confirm,
	.mark = mark,
	.copier_open = copier_open,
	.read_chunk = copier_read_chunk,
	.copier_close = copier_close,
	.snapshot_sees = copier_snapshot_sees,
	.doubt = refresh_doubt,
	.setup_script = setup_script,
	.log_held = log_held,
	.measure = copier_measure,
};
