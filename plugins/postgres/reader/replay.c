/* replay.c - make sure that the source still has the past that the journal was written from
 *
 * A server that was restored from a snapshot has its slot, and writes other transactions at positions that the journal
 * has passed. So a reader starts where the slot stands, and reads on to its own position without delivering anything:
 * it must meet its last transaction there, and none after it. */
#include "reader/source.h"

static int fail_diverged(struct instar_error *err)
{
	instar_fail(err, INSTAR_HALT,
		"the source's log is not the one that the journal was written from; was it restored?");
	return setup_fail_gap(err);
}

int replay_reach(struct instar_source *source, uint64_t lsn, struct instar_error *err)
{
	if (!source->is_replaying || lsn < source->position)
		return 0;
	if (!source->has_met_last_commit)
		return fail_diverged(err);
	source->is_replaying = false;
	return 0;
}

int replay_begin(struct instar_source *source, struct instar_error *err)
{
	source->has_met_last_commit |= source->this_commit.lsn == source->last_commit.lsn &&
		source->this_commit.time == source->last_commit.time;
	return replay_reach(source, source->this_commit.lsn, err);
}

int replay_row(struct instar_source *source, struct instar_error *err)
{
	return source->this_commit.lsn > source->last_commit.lsn ? fail_diverged(err) : 0;
}
