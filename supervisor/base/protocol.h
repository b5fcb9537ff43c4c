/* protocol.h - where the supervisor and its workers meet, and the words they share
 *
 * All run in the state directory, so these paths are short whatever its own is. Requests, replies and broadcasts are
 * JSON; docs/architecture.md lists them. Both ends are always the same build, so none of this has a version. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>

#define ADMIN_SOCKET "admin.sock"
#define CONTROL_SOCKET "control.sock"
#define BROADCAST_SOCKET "broadcast.sock"
#define LOCK_FILE "service.lock"

/* Within a pipeline's folder. */
#define FEED_SOCKET "feed.sock"
#define JOURNAL_FOLDER "journal"
#define CHUNK_FOLDER "chunks"
#define HISTORY_FILE "history.db"
#define PIPELINE_NOTES "pipeline" /* their name in that file */

/* A broadcast starts with the pipeline's name, a space and one of these. */
#define TOPIC_READER "r"  /* new orders are waiting */
#define TOPIC_WRITERS "w" /* likewise; a schema change may follow */

enum {
	WORKER_SETUP_FD = 3,
	ERRAND_RESULT_FD,
};

/* A place in the journal: of the next event, or with offset 0 of a batch's start. */
struct place {
	uint64_t batch;
	uint64_t offset;
};

static inline bool place_is_after(struct place a, struct place b)
{
	return a.batch != b.batch ? a.batch > b.batch : a.offset > b.offset;
}

/* What a writer is to do about a schema change. Some are stored, by number. */
enum verdict {
	VERDICT_NONE,
	VERDICT_APPLY,
	VERDICT_WITHHOLD, /* the source ignores it */
	VERDICT_IGNORE,   /* the target does, or the operator has skipped it there */
	VERDICT_ADOPT,    /* the operator has dealt with it during a quiesce */
	VERDICT_HALT_SOURCE,
	VERDICT_QUIESCE,
	VERDICT_HALT_TARGET,
	VERDICT_CHECK, /* met again after a target's halt: passes if the table fits */
};

/* Why a worker ends by itself. */
enum ending {
	ENDING_RETRY,
	ENDING_HALT,
	ENDING_SUSPEND, /* a halt of one table: the writer starts again without it */
	ENDING_QUIESCE,
};

/* Deleting the pipeline's folder instead would leave its slot on the source. */
#define START_OVER_HINT                                                                                                \
	"To start over, run \"instar remove\" on the pipeline, then \"instar reload\", then \"instar resync\" on it."

#endif
