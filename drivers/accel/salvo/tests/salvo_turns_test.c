// SPDX-License-Identifier: GPL-2.0-only
/* Whom a free core serves, with no clock and no hardware. */
#include <kunit/test.h>
#include <linux/jiffies.h>

#include "../salvo_turns.h"

#define ALL_CORES	GENMASK(SALVO_MAX_CORES - 1, 0)
#define CLIENTS		3
#define QUEUES		3

struct crowd {
	struct salvo_turns turns;
	struct salvo_share shares[CLIENTS];
	struct salvo_ticket tickets[CLIENTS][QUEUES];
};

static int crowd_init(struct kunit *test)
{
	struct crowd *crowd = kunit_kzalloc(test, sizeof(*crowd), GFP_KERNEL);

	if (!crowd)
		return -ENOMEM;
	salvo_turns_init(&crowd->turns);
	for (int client = 0; client < CLIENTS; client++) {
		salvo_share_init(&crowd->shares[client]);
		for (int queue = 0; queue < QUEUES; queue++) {
			crowd->tickets[client][queue].share = &crowd->shares[client];
			crowd->tickets[client][queue].core_mask = ALL_CORES;
		}
	}
	test->priv = crowd;
	return 0;
}

static struct salvo_ticket *join(struct crowd *crowd, int client, int queue, enum salvo_level level)
{
	salvo_turns_join(&crowd->turns, &crowd->tickets[client][queue], level);
	return &crowd->tickets[client][queue];
}

/* Nobody's patience runs out, however slowly the test runs. */
static struct salvo_ticket *next(struct crowd *crowd, unsigned int core)
{
	for (int client = 0; client < CLIENTS; client++)
		crowd->shares[client].lines[SALVO_LEVEL_NORMAL][core].since = jiffies + 60 * HZ;
	return salvo_turns_next(&crowd->turns, core, NULL);
}

static struct salvo_ticket *serve(struct crowd *crowd, unsigned int core)
{
	struct salvo_ticket *ticket = next(crowd, core);

	if (ticket) {
		salvo_turns_leave(&crowd->turns, ticket);
		salvo_turns_take_core(ticket->share);
	}
	return ticket;
}

static void queue_waits_for_all_its_cores_and_no_other(struct kunit *test)
{
	struct crowd *crowd = test->priv;
	struct salvo_ticket *ticket;

	crowd->tickets[0][0].core_mask = BIT(0) | BIT(2);
	ticket = join(crowd, 0, 0, SALVO_LEVEL_NORMAL);
	KUNIT_EXPECT_PTR_EQ(test, next(crowd, 0), ticket);
	KUNIT_EXPECT_NULL(test, next(crowd, 1));
	KUNIT_EXPECT_EQ(test, crowd->turns.waiting, 1);
	KUNIT_EXPECT_PTR_EQ(test, serve(crowd, 2), ticket);
	KUNIT_EXPECT_NULL(test, next(crowd, 0));
	salvo_turns_leave(&crowd->turns, ticket);
	KUNIT_EXPECT_EQ(test, crowd->turns.waiting, 0);
}

static void level_comes_before_all_else(struct kunit *test)
{
	struct crowd *crowd = test->priv;
	struct salvo_ticket *low = join(crowd, 0, 0, SALVO_LEVEL_LOW);
	struct salvo_ticket *normal = join(crowd, 1, 0, SALVO_LEVEL_NORMAL);
	struct salvo_ticket *high = join(crowd, 1, 1, SALVO_LEVEL_HIGH);

	KUNIT_EXPECT_PTR_EQ(test, serve(crowd, 0), high);
	KUNIT_EXPECT_PTR_EQ(test, serve(crowd, 1), normal);
	KUNIT_EXPECT_PTR_EQ(test, serve(crowd, 2), low);
}

static void newcomer_goes_before_the_client_just_served(struct kunit *test)
{
	struct crowd *crowd = test->priv;
	struct salvo_ticket *newcomer;

	for (int queue = 0; queue < QUEUES; queue++)
		join(crowd, 0, queue, SALVO_LEVEL_NORMAL);
	KUNIT_EXPECT_PTR_EQ(test, serve(crowd, 1), &crowd->tickets[0][0]);
	newcomer = join(crowd, 1, 0, SALVO_LEVEL_NORMAL);
	salvo_turns_return_core(&crowd->turns, &crowd->shares[0], 1);
	KUNIT_EXPECT_PTR_EQ(test, serve(crowd, 1), newcomer);
	KUNIT_EXPECT_PTR_EQ(test, serve(crowd, 0), &crowd->tickets[0][1]);
}

static void fewest_cores_win_until_patience_runs_out(struct kunit *test)
{
	struct crowd *crowd = test->priv;
	struct salvo_ticket *rich = join(crowd, 0, 0, SALVO_LEVEL_NORMAL);
	struct salvo_ticket *poorer = join(crowd, 1, 0, SALVO_LEVEL_NORMAL);
	struct salvo_ticket *poorest;

	salvo_turns_take_core(rich->share);
	salvo_turns_take_core(rich->share);
	salvo_turns_take_core(poorer->share);
	KUNIT_EXPECT_PTR_EQ(test, next(crowd, 0), poorer);
	poorest = join(crowd, 2, 0, SALVO_LEVEL_NORMAL);
	KUNIT_EXPECT_PTR_EQ(test, next(crowd, 0), poorest);

	rich->share->lines[SALVO_LEVEL_NORMAL][0].since = jiffies - HZ / 10;
	KUNIT_EXPECT_PTR_EQ(test, salvo_turns_next(&crowd->turns, 0, NULL), rich);
}

static bool is_for_one_core(struct salvo_ticket *ticket)
{
	return ticket->core_mask == BIT(0);
}

static void queue_that_cannot_run_holds_up_no_other(struct kunit *test)
{
	struct crowd *crowd = test->priv;
	struct salvo_ticket *able;

	join(crowd, 0, 0, SALVO_LEVEL_HIGH);
	join(crowd, 0, 1, SALVO_LEVEL_NORMAL);
	join(crowd, 1, 0, SALVO_LEVEL_NORMAL);
	crowd->tickets[1][1].core_mask = BIT(0);
	able = join(crowd, 1, 1, SALVO_LEVEL_NORMAL);
	KUNIT_EXPECT_PTR_EQ(test, salvo_turns_next(&crowd->turns, 0, is_for_one_core), able);
}

static void search_gives_up_on_a_long_line_that_cannot_run(struct kunit *test)
{
	struct crowd *crowd = test->priv;
	struct salvo_ticket *many = kunit_kcalloc(test, 100, sizeof(*many), GFP_KERNEL), *able;

	KUNIT_ASSERT_NOT_NULL(test, many);
	for (int i = 0; i < 100; i++) {
		many[i].share = &crowd->shares[0];
		many[i].core_mask = i < 99 ? ALL_CORES : BIT(0);
		salvo_turns_join(&crowd->turns, &many[i], SALVO_LEVEL_NORMAL);
	}
	crowd->tickets[1][0].core_mask = BIT(0);
	able = join(crowd, 1, 0, SALVO_LEVEL_NORMAL);
	KUNIT_EXPECT_PTR_EQ(test, salvo_turns_next(&crowd->turns, 0, is_for_one_core), able);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(queue_waits_for_all_its_cores_and_no_other),
	KUNIT_CASE(level_comes_before_all_else),
	KUNIT_CASE(newcomer_goes_before_the_client_just_served),
	KUNIT_CASE(fewest_cores_win_until_patience_runs_out),
	KUNIT_CASE(queue_that_cannot_run_holds_up_no_other),
	KUNIT_CASE(search_gives_up_on_a_long_line_that_cannot_run),
	{}
};

static struct kunit_suite turns_suite = {
	.name = "salvo_turns",
	.init = crowd_init,
	.test_cases = cases,
};

kunit_test_suite(turns_suite);
