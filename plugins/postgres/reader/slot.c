/* slot.c - the pipeline's replication slot: its name, its making, its state and its end */
#include "reader/source.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	DROP_ATTEMPTS = 40,
	DROP_PAUSE_US = 50000,
};

void slot_name(const char *pipeline, const char *journal_id, char name[SLOT_NAME_SIZE])
{
	snprintf(name, SLOT_NAME_SIZE, "instar_%.40s_%.8s", pipeline, journal_id ? journal_id : "");
	for (char *c = name; *c; c++)
		*c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
}

int slot_inspect(PGconn *control, const char *name, struct slot_state *state, struct instar_error *err)
{
	PGresult *result = pg_query(control,
		"SELECT database IS DISTINCT FROM current_database(), wal_status = 'lost' OR restart_lsn IS NULL, active,"
		"  confirmed_flush_lsn - '0/0', pg_current_wal_flush_lsn() - '0/0', pg_current_wal_lsn() - restart_lsn "
		"FROM pg_replication_slots WHERE slot_name = $1",
		PG_PARAMETERS(name), err);

	if (!result)
		return -1;
	*state = (struct slot_state){ .exists = PQntuples(result) > 0, .held = -1 };
	if (state->exists) {
		state->is_elsewhere = pg_flag(result, 0, 0);
		state->is_lost = pg_flag(result, 0, 1);
		state->is_active = pg_flag(result, 0, 2);
		state->confirmed = strtoull(PQgetvalue(result, 0, 3), NULL, 10);
		state->log_end = strtoull(PQgetvalue(result, 0, 4), NULL, 10);
		state->held = strtoll(PQgetvalue(result, 0, 5), NULL, 10);
	}
	PQclear(result);
	return 0;
}

int slot_drop(PGconn *control, const char *name, struct instar_error *err)
{
	/* The server may not have noticed yet that the last reader is gone. */
	for (int attempt = 1;; attempt++) {
		PGresult *result = PQexecParams(control,
			"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1", 1,
			NULL, &name, NULL, NULL, 0);
		bool in_use = pg_failed_with(result, "55006");
		int rc = pg_succeeded(result) ? PQntuples(result) : pg_fail(control, result, err);

		PQclear(result);
		if (!in_use)
			return rc;
		if (attempt == DROP_ATTEMPTS)
			return instar_hint(err,
				"Another service may run on a copy of this state_dir: stop it. If none does, end that "
				"process with pg_terminate_backend().");
		usleep(DROP_PAUSE_US);
	}
}

/* Positions must sort later than the journal's, though the log of a restored server may have started over. */
static void shift_positions(struct instar_source *source, uint64_t start)
{
	uint64_t last = source->journaled.position + source->shift;

	if (start + source->shift < last)
		source->shift = ((last >> 32) - (start >> 32) + 1) << 32;
}

static int create(struct instar_source *source, struct instar_error *err)
{
	bool can_fail_over = PQserverVersion(source->control) >= FAILOVER_SLOTS_SINCE;

	source->host.notice(
		source->host.stream, "creating the replication slot, which waits for the source's open transactions");
	PGresult *result = pg_query(source->control,
		can_fail_over
			? "SELECT lsn - '0/0' FROM pg_create_logical_replication_slot($1, 'pgoutput', failover => true)"
			: "SELECT lsn - '0/0' FROM pg_create_logical_replication_slot($1, 'pgoutput')",
		PG_PARAMETERS(source->slot), err);
	source->host.notice(source->host.stream, NULL);
	if (!result)
		return instar_context(err, "cannot create replication slot %s", source->slot);
	shift_positions(source, strtoull(PQgetvalue(result, 0, 0), NULL, 10));
	PQclear(result);
	return 0;
}

static int check_place(const struct instar_source *source, const struct slot_state *slot, struct instar_error *err)
{
	if (!slot->exists || slot->is_elsewhere)
		instar_fail(err, INSTAR_HALT, "replication slot %s is gone%s", source->slot,
			source->has_new_timeline ? ": the promoted server had no copy of it" : "");
	else if (slot->is_lost)
		instar_fail(
			err, INSTAR_HALT, "replication slot %s was invalidated, and has lost its WAL", source->slot);
	else if (slot->confirmed > source->position)
		instar_fail(err, INSTAR_HALT, "replication slot %s is ahead of the journal", source->slot);
	else if (slot->log_end < source->position)
		instar_fail(err, INSTAR_HALT, "the source's log ends before the journal does; was it restored?");
	else
		return 0;
	return setup_fail_gap(err);
}

int slot_prepare(struct instar_source *source, struct instar_error *err)
{
	struct slot_state slot;

	if (slot_inspect(source->control, source->slot, &slot, err) < 0)
		return -1;
	if (source->position) {
		source->is_replaying = slot.confirmed < source->position;
		source->has_met_last_commit = slot.confirmed > source->last_commit.lsn;
		return check_place(source, &slot, err);
	}
	if (slot.exists && !slot.is_lost && !slot.is_elsewhere && !source->is_afresh)
		return 0;
	return slot_drop(source->control, source->slot, err) < 0 ? -1 : create(source, err);
}
