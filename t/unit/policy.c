/* policy.c - test the supervisor's verdicts, states and backoff */
#include "service/policy.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_source_keeps_to_a_stored_verdict(void **state)
{
	static const struct {
		enum ddl_policy policy;
		enum verdict stored;
		enum verdict verdict;
	} examples[] = {
		{ DDL_PROCESS, VERDICT_NONE, VERDICT_APPLY },
		{ DDL_IGNORE, VERDICT_NONE, VERDICT_WITHHOLD },
		{ DDL_HALT, VERDICT_NONE, VERDICT_HALT_SOURCE },
		{ DDL_QUIESCE, VERDICT_NONE, VERDICT_QUIESCE },
		{ DDL_HALT, VERDICT_APPLY, VERDICT_APPLY },
		{ DDL_PROCESS, VERDICT_WITHHOLD, VERDICT_WITHHOLD },
		{ DDL_QUIESCE, VERDICT_ADOPT, VERDICT_ADOPT },
	};

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(examples); i++)
		assert_int_equal(policy_source_verdict(examples[i].policy, examples[i].stored), examples[i].verdict);
}

static void a_target_decides_what_the_source_lets_through(void **state)
{
	static const struct {
		enum ddl_policy on_ddl;
		enum destroy_policy on_destroy;
		enum verdict source;
		enum verdict stored;
		bool destroys;
		enum verdict verdict;
	} examples[] = {
		{ DDL_PROCESS, DESTROY_APPLY, VERDICT_APPLY, VERDICT_NONE, true, VERDICT_APPLY },
		{ DDL_IGNORE, DESTROY_APPLY, VERDICT_APPLY, VERDICT_NONE, false, VERDICT_IGNORE },
		{ DDL_HALT, DESTROY_APPLY, VERDICT_APPLY, VERDICT_NONE, false, VERDICT_HALT_TARGET },
		{ DDL_HALT, DESTROY_APPLY, VERDICT_APPLY, VERDICT_HALT_TARGET, false, VERDICT_CHECK },
		{ DDL_PROCESS, DESTROY_APPLY, VERDICT_APPLY, VERDICT_HALT_TARGET, false, VERDICT_APPLY },
		{ DDL_HALT, DESTROY_APPLY, VERDICT_APPLY, VERDICT_IGNORE, false, VERDICT_IGNORE },
		{ DDL_PROCESS, DESTROY_HALT, VERDICT_APPLY, VERDICT_NONE, false, VERDICT_APPLY },
		{ DDL_PROCESS, DESTROY_HALT, VERDICT_APPLY, VERDICT_NONE, true, VERDICT_HALT_TARGET },
		{ DDL_IGNORE, DESTROY_HALT, VERDICT_APPLY, VERDICT_NONE, true, VERDICT_IGNORE },
		{ DDL_HALT, DESTROY_APPLY, VERDICT_WITHHOLD, VERDICT_NONE, false, VERDICT_WITHHOLD },
		{ DDL_HALT, DESTROY_APPLY, VERDICT_ADOPT, VERDICT_NONE, false, VERDICT_ADOPT },
		{ DDL_IGNORE, DESTROY_APPLY, VERDICT_QUIESCE, VERDICT_NONE, false, VERDICT_QUIESCE },
		{ DDL_PROCESS, DESTROY_APPLY, VERDICT_HALT_SOURCE, VERDICT_IGNORE, false, VERDICT_IGNORE },
	};

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(examples); i++) {
		const struct target_config target = { .on_ddl = examples[i].on_ddl,
			.on_destroy = examples[i].on_destroy };

		assert_int_equal(
			policy_target_verdict(&target, examples[i].source, examples[i].stored, examples[i].destroys),
			examples[i].verdict);
	}
}

static void only_a_halt_of_the_pipeline_holds_others_back(void **state)
{
	static const struct {
		struct target_config target;
		bool gates_any;
		bool gates_destroying;
	} examples[] = {
		{ { .on_ddl = DDL_PROCESS }, false, false },
		{ { .on_ddl = DDL_HALT }, true, true },
		{ { .on_destroy = DESTROY_HALT }, false, true },
		{ { .on_ddl = DDL_HALT, .halt_scope = SCOPE_TARGET }, false, false },
		{ { .on_ddl = DDL_HALT, .halt_scope = SCOPE_TABLE }, false, false },
	};

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(examples); i++) {
		assert_int_equal(policy_gates(&examples[i].target, false), examples[i].gates_any);
		assert_int_equal(policy_gates(&examples[i].target, true), examples[i].gates_destroying);
	}
}

static void only_start_ends_a_stop(void **state)
{
	(void)state;
	assert_int_equal(policy_next_mode(MODE_QUIESCE, MODE_RUN, COMMAND_STOP), MODE_STOP);
	assert_int_equal(policy_next_mode(MODE_STOP, MODE_RUN, COMMAND_RESUME), MODE_STOP);
	assert_int_equal(policy_next_mode(MODE_STOP, MODE_RUN, COMMAND_QUIESCE), MODE_STOP);
	assert_int_equal(policy_next_mode(MODE_STOP, MODE_RUN, COMMAND_START), MODE_RUN);
	assert_int_equal(policy_next_mode(MODE_STOP, MODE_QUIESCE, COMMAND_START), MODE_QUIESCE);
	assert_int_equal(policy_next_mode(MODE_RUN, MODE_RUN, COMMAND_QUIESCE), MODE_QUIESCE);
	assert_int_equal(policy_next_mode(MODE_QUIESCE, MODE_RUN, COMMAND_RESUME), MODE_RUN);
}

#define IS(name)                                                                                                       \
	{                                                                                                              \
		.state = STATE_##name, .stops_pipeline = true                                                          \
	}
#define DRAINED                                                                                                        \
	{                                                                                                              \
		.state = STATE_RUNNING, .is_drained = true                                                             \
	}
#define HALTED_ALONE                                                                                                   \
	{                                                                                                              \
		.state = STATE_HALTED                                                                                  \
	}

static void a_pipeline_rests_once_its_targets_have_drained(void **state)
{
	static const struct {
		enum mode mode;
		struct standing source;
		struct standing targets[2];
		const char *name;
	} examples[] = {
		{ MODE_RUN, IS(RUNNING), { IS(RUNNING), DRAINED }, "running" },
		{ MODE_RUN, IS(RUNNING), { IS(SNAPSHOTTING), DRAINED }, "snapshotting" },
		{ MODE_RUN, IS(STARTING), { IS(SNAPSHOTTING), DRAINED }, "starting" },
		{ MODE_RUN, IS(STARTING), { IS(RETRYING), DRAINED }, "retrying" },
		{ MODE_RUN, IS(RUNNING), { IS(HALTED), IS(RUNNING) }, "running" },
		{ MODE_RUN, IS(RUNNING), { IS(HALTED), DRAINED }, "halted" },
		{ MODE_RUN, IS(RUNNING), { HALTED_ALONE, DRAINED }, "running" },
		{ MODE_RUN, IS(RUNNING), { HALTED_ALONE, HALTED_ALONE }, "halted" },
		{ MODE_RUN, IS(HALTED), { IS(RUNNING), DRAINED }, "running" },
		{ MODE_RUN, IS(HALTED), { DRAINED, DRAINED }, "halted" },
		{ MODE_RUN, IS(RUNNING), { IS(QUIESCED), IS(QUIESCED) }, "quiesced" },
		{ MODE_QUIESCE, IS(RUNNING), { DRAINED, DRAINED }, "quiesced" },
		{ MODE_STOP, IS(HALTED), { IS(HALTED), DRAINED }, "stopped" },
	};

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(examples); i++) {
		enum state found = policy_pipeline_state(examples[i].mode, examples[i].source, examples[i].targets, 2);

		assert_string_equal(policy_state_name(found), examples[i].name);
	}
}

static void backoff_doubles_up_to_five_seconds(void **state)
{
	static const struct {
		unsigned failures;
		int64_t microseconds;
	} examples[] = { { 1, 25000 }, { 2, 50000 }, { 8, 3200000 }, { 9, 5000000 }, { UINT32_MAX, 5000000 } };

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(examples); i++)
		assert_int_equal(policy_backoff(examples[i].failures), examples[i].microseconds);
}

static void only_its_own_faults_count_against_a_worker(void **state)
{
	(void)state;
	assert_true(policy_is_crash(SIGSEGV, false));
	assert_true(policy_is_crash(SIGKILL, true));
	assert_false(policy_is_crash(SIGKILL, false));
	assert_false(policy_is_crash(0, false));
}

static void patience_doubles_from_the_second_stall(void **state)
{
	(void)state;
	assert_int_equal(policy_patience(30, 0), 30);
	assert_int_equal(policy_patience(30, 1), 30);
	assert_int_equal(policy_patience(30, 3), 120);
	assert_int_equal(policy_patience(30, UINT32_MAX), 30 * 128);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_source_keeps_to_a_stored_verdict),
		cmocka_unit_test(a_target_decides_what_the_source_lets_through),
		cmocka_unit_test(only_a_halt_of_the_pipeline_holds_others_back),
		cmocka_unit_test(only_start_ends_a_stop),
		cmocka_unit_test(a_pipeline_rests_once_its_targets_have_drained),
		cmocka_unit_test(backoff_doubles_up_to_five_seconds),
		cmocka_unit_test(only_its_own_faults_count_against_a_worker),
		cmocka_unit_test(patience_doubles_from_the_second_stall),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
