/* policy.c - the supervisor's decisions, as pure functions */
#include "service/policy.h"

#include "base/clock.h"

#include <signal.h>

#define FIRST_BACKOFF (25 * MILLISECOND)
#define LAST_BACKOFF (5 * SECOND)

enum verdict policy_source_verdict(enum ddl_policy policy, enum verdict stored)
{
	static const enum verdict by_policy[] = {
		[DDL_PROCESS] = VERDICT_APPLY,
		[DDL_IGNORE] = VERDICT_WITHHOLD,
		[DDL_HALT] = VERDICT_HALT_SOURCE,
		[DDL_QUIESCE] = VERDICT_QUIESCE,
	};

	return stored != VERDICT_NONE ? stored : by_policy[policy];
}

static bool is_by_hand(const struct target_config *target, bool destroys)
{
	return target->on_ddl == DDL_HALT ||
		(target->on_ddl == DDL_PROCESS && destroys && target->on_destroy == DESTROY_HALT);
}

enum verdict policy_target_verdict(
	const struct target_config *target, enum verdict source, enum verdict stored, bool destroys)
{
	if (stored == VERDICT_IGNORE)
		return VERDICT_IGNORE;
	if (source != VERDICT_APPLY)
		return source;
	if (is_by_hand(target, destroys))
		return stored == VERDICT_HALT_TARGET ? VERDICT_CHECK : VERDICT_HALT_TARGET;
	return target->on_ddl == DDL_IGNORE ? VERDICT_IGNORE : VERDICT_APPLY;
}

bool policy_gates(const struct target_config *target, bool destroys)
{
	return target->halt_scope == SCOPE_PIPELINE && is_by_hand(target, destroys);
}

enum mode policy_next_mode(enum mode mode, enum mode before_stop, enum command command)
{
	switch (command) {
	case COMMAND_STOP:
		return MODE_STOP;
	case COMMAND_START:
		return mode == MODE_STOP ? before_stop : mode;
	case COMMAND_QUIESCE:
		return mode == MODE_STOP ? MODE_STOP : MODE_QUIESCE;
	case COMMAND_RESUME:
		return mode == MODE_STOP ? MODE_STOP : MODE_RUN;
	}
	return mode;
}

const char *policy_state_name(enum state state)
{
	static const char *const names[] = { "starting", "snapshotting", "running", "retrying", "halted", "quiesced",
		"stopped" };

	return names[state];
}

static bool is_resting(enum state state)
{
	return state == STATE_HALTED || state == STATE_QUIESCED;
}

enum state policy_pipeline_state(enum mode mode, struct standing source, const struct standing *targets, size_t count)
{
	bool is_in[STATE_STOPPED + 1] = { false };
	bool is_stopping = source.state == STATE_HALTED;
	bool all_rest = true;
	bool all_drained = true;

	if (mode != MODE_RUN)
		return mode == MODE_STOP ? STATE_STOPPED : STATE_QUIESCED;
	is_in[source.state] = true;
	for (size_t i = 0; i < count; i++) {
		bool rests = is_resting(targets[i].state);

		is_in[targets[i].state] = true;
		is_stopping |= rests && targets[i].stops_pipeline;
		all_rest &= rests;
		all_drained &= rests || targets[i].is_drained;
	}
	if (all_rest || (is_stopping && all_drained))
		return is_in[STATE_QUIESCED] ? STATE_QUIESCED : STATE_HALTED;
	if (is_in[STATE_RETRYING])
		return STATE_RETRYING;
	if (is_in[STATE_STARTING])
		return STATE_STARTING;
	return is_in[STATE_SNAPSHOTTING] ? STATE_SNAPSHOTTING : STATE_RUNNING;
}

int64_t policy_backoff(unsigned failures)
{
	int64_t delay = FIRST_BACKOFF;

	for (unsigned i = 1; i < failures && delay < LAST_BACKOFF; i++)
		delay *= 2;
	return delay < LAST_BACKOFF ? delay : LAST_BACKOFF;
}

bool policy_is_crash(int signal_number, bool lacks_memory)
{
	switch (signal_number) {
	case SIGSEGV:
	case SIGABRT:
	case SIGBUS:
	case SIGILL:
	case SIGFPE:
	case SIGTRAP:
	case SIGSYS:
		return true;
	default:
		return signal_number == SIGKILL && lacks_memory;
	}
}

int64_t policy_patience(int64_t stall_timeout, unsigned stalls)
{
	enum {
		MOST_DOUBLINGS = 7
	};
	unsigned doublings = stalls ? stalls - 1 : 0;

	return stall_timeout << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);
}
