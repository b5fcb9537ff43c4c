/* policy.h - the supervisor's decisions, as pure functions */
#ifndef POLICY_H
#define POLICY_H

#include "base/protocol.h"
#include "config/config.h"

/* `stored` is what was decided before, or VERDICT_NONE. A halt is never stored: it is reconsidered each time. */
enum verdict policy_source_verdict(enum ddl_policy policy, enum verdict stored);
enum verdict policy_target_verdict(
	const struct target_config *target, enum verdict source, enum verdict stored, bool destroys);
/* Whether the other targets must wait, after applying a change, until this one has passed it. */
bool policy_gates(const struct target_config *target, bool destroys);

/* What the operator has asked of a pipeline. Stored, by number. */
enum mode {
	MODE_RUN,
	MODE_STOP,
	MODE_QUIESCE,
};

enum command {
	COMMAND_STOP,
	COMMAND_START,
	COMMAND_QUIESCE, /* once all that the source had committed is applied */
	COMMAND_RESUME,
};

/* Only `resume` ends a quiesce, since a target may have taken over meanwhile. */
enum mode policy_next_mode(enum mode mode, enum mode before_stop, enum command command);

enum state {
	STATE_STARTING,
	STATE_SNAPSHOTTING,
	STATE_RUNNING,
	STATE_RETRYING,
	STATE_HALTED,
	STATE_QUIESCED,
	STATE_STOPPED,
};

const char *policy_state_name(enum state state);

/* One worker, as far as the pipeline's state depends on it. */
struct standing {
	enum state state;
	bool stops_pipeline; /* if it is halted */
	bool is_drained;     /* it has nothing that it may apply, or cannot reach its target */
};

/* A pipeline is at rest only once its other targets have applied all that they may. */
enum state policy_pipeline_state(enum mode mode, struct standing source, const struct standing *targets, size_t count);

int64_t policy_backoff(unsigned failures); /* microseconds before the next start */

/* Whether a worker that this signal has ended is itself to blame. Somebody's kill -9 says nothing about it. */
bool policy_is_crash(int signal_number, bool lacks_memory);
/* Bytes that lie in a proxy's buffer show at neither end. So each stall in a row, after the first, doubles the wait. */
int64_t policy_patience(int64_t stall_timeout, unsigned stalls);

#endif
