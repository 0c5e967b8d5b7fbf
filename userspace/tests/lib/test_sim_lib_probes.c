// SPDX-License-Identifier: MIT
/* Each probe finds its own assumption false, and no other, and leaves the NPU usable. */
#include "support.h"

#define each_assumption(i)	for (enum salvo_assumption i = 0; salvo_assumption_name(i); i++)
#define IN_CHAIN		(BIT(SALVO_ASSUME_LINKED) | BIT(SALVO_ASSUME_WRITTEN_WEIGHTS) | \
				 BIT(SALVO_ASSUME_POOL_IN_CHAIN) | \
				 BIT(SALVO_ASSUME_MIXED_PRECISION))

static int open_afresh(void **state __maybe_unused)
{
	device = assert_made(salvo_device_open(NULL));
	control_model("clear");
	return 0;
}

static int close_and_disarm(void **state)
{
	unsetenv("SALVO_AVOID");
	control_model("inject=none");
	return close_device(state);
}

#define fresh_test(name) cmocka_unit_test_setup_teardown(name, open_afresh, close_and_disarm)

static void set_switch(enum salvo_assumption assumption, bool holds)
{
	char command[64];

	if (assumption == SALVO_ASSUME_LINKED)
		snprintf(command, sizeof(command), "stale-chain=%s", holds ? "off" : "on");
	else
		snprintf(command, sizeof(command), "%s=%s", salvo_assumption_name(assumption),
			 holds ? "on" : "off");
	control_model(command);
}

static u32 false_assumptions(void)
{
	u32 mask = 0;

	each_assumption(i) {
		int holds = salvo_device_check(device, i);

		assert_ok(holds < 0);
		mask |= holds ? 0 : BIT(i);
	}
	return mask;
}

static void assert_answer(enum salvo_assumption assumption, int holds, const char *words)
{
	const char *reason = "";

	assert_int_equal(salvo_device_explain(device, assumption, &reason), holds);
	if (!strstr(reason, words))
		fail_msg("\"%s\" lacks \"%s\"", reason, words);
}

static void all_hold_and_each_is_probed_once(void **state __maybe_unused)
{
	assert_int_equal(false_assumptions(), 0);
	assert_int_equal(model_count("resets"), 0);
	control_model("clear");
	assert_int_equal(false_assumptions(), 0);
	assert_int_equal(model_count("kicks"), 0);
}

static u32 resting_on(enum salvo_assumption assumption)
{
	if (assumption == SALVO_ASSUME_CONSTANT_WITH_OPERAND)
		return BIT(SALVO_ASSUME_DIGITS);
	return assumption == SALVO_ASSUME_LINKED ? IN_CHAIN : 0;
}

static void each_switch_fails_its_own_probe(void **state)
{
	each_assumption(i) {
		u32 found;

		set_switch(i, false);
		found = false_assumptions();
		set_switch(i, true);
		assert_int_equal(found, BIT(i) | resting_on(i));
		assert_int_equal(model_count("resets"), i == SALVO_ASSUME_MIXED_PRECISION);
		close_device(state);
		open_afresh(state);
	}
}

static void a_stepped_handle_links_no_probe(void **state __maybe_unused)
{
	assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_STEPPED));
	assert_answer(SALVO_ASSUME_MIXED_PRECISION, 0, "not linked");
	assert_answer(SALVO_ASSUME_INT16_TABLE, 1, "right result");
	assert_int_equal(model_count("kicks"), model_count("tasks"));

	assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_AUTO));
	assert_answer(SALVO_ASSUME_MIXED_PRECISION, 1, "same bytes");
}

static void an_avoided_probe_never_runs(void **state __maybe_unused)
{
	enum salvo_dispatch dispatch;

	setenv("SALVO_AVOID", "int8-to-fp16, linked,tall-pool", 1);
	assert_answer(SALVO_ASSUME_INT8_TO_FP16, 0, "SALVO_AVOID");
	assert_answer(SALVO_ASSUME_TALL_POOL, 0, "SALVO_AVOID");
	assert_ok(salvo_device_get_dispatch(device, &dispatch, NULL));
	assert_int_equal(dispatch, SALVO_DISPATCH_STEPPED);
	assert_int_equal(model_count("kicks"), 0);

	setenv("SALVO_AVOID", "linked,int8", 1);
	assert_refused(salvo_device_check(device, SALVO_ASSUME_SUBNORMALS) < 0, EINVAL, "'int8'");
}

static void a_hang_or_a_fault_is_a_no(void **state __maybe_unused)
{
	assert_answer(SALVO_ASSUME_LINKED, 1, "same bytes");
	control_model("inject=hang");
	assert_answer(SALVO_ASSUME_INT8_TO_FP16, 0, "hung the NPU, which recovered");
	control_model("inject=iommu-fault");
	assert_answer(SALVO_ASSUME_POOL_IN_CHAIN, 0, "faulted");
	assert_answer(SALVO_ASSUME_INT16_TABLE, 1, "right result");
}

static void a_core_that_stays_dead_ends_all_probing(void **state __maybe_unused)
{
	assert_answer(SALVO_ASSUME_LINKED, 1, "same bytes");
	control_model("inject=hang,core=0");
	control_model("inject=hang,core=2");
	assert_refused(salvo_device_check(device, SALVO_ASSUME_INT16_TABLE) < 0, EIO,
		       "SALVO_AVOID=int16-table");
	control_model("clear");
	assert_refused(salvo_device_check(device, SALVO_ASSUME_SUBNORMALS) < 0, EIO,
		       "power the board off");
	assert_int_equal(model_count("kicks"), 0);
}

static void bad_arguments_are_refused(void **state __maybe_unused)
{
	assert_null(salvo_assumption_get_info(SALVO_ASSUME_MIXED_PRECISION + 1));
	assert_null(salvo_assumption_name(-1));
	assert_refused(salvo_device_check(device, 99) < 0, EINVAL, "unknown assumption 99");
	assert_int_equal(salvo_device_check(NULL, SALVO_ASSUME_LINKED), -1);
	assert_int_equal(salvo_device_explain(device, SALVO_ASSUME_LINKED, NULL), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fresh_test(all_hold_and_each_is_probed_once),
		fresh_test(each_switch_fails_its_own_probe),
		fresh_test(a_stepped_handle_links_no_probe),
		fresh_test(an_avoided_probe_never_runs),
		fresh_test(a_hang_or_a_fault_is_a_no),
		fresh_test(a_core_that_stays_dead_ends_all_probing),
		fresh_test(bad_arguments_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
