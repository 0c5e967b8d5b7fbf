// SPDX-License-Identifier: MIT
/* The public face of the estimator in timing.h. */
#include "device/error.h"
#include "salvo.h"
#include "timing.h"

static int read_setting(double given, const char *name, double *setting)
{
	if (!isfinite(given) || given < 0)
		return fail(EINVAL, "%s is %g; it must be positive, or zero for the default", name,
			    given);
	if (given > 0)
		*setting = given;
	return 0;
}

static int read_board(const struct salvo_timing *given, struct timing_board *board)
{
	struct salvo_timing timing;

	*board = (struct timing_board){ TIMING_NPU_MHZ, TIMING_DRAM_MHZ, TIMING_TASK_US };
	if (!given)
		return 0;
	return copy_sized(&timing, sizeof(timing), given, "salvo_timing") ?:
	       read_setting(timing.npu_mhz, "npu_mhz", &board->npu_mhz) ?:
	       read_setting(timing.dram_mhz, "dram_mhz", &board->dram_mhz) ?:
	       read_setting(timing.task_us, "task_us", &board->task_us);
}

double salvo_estimate_task(const struct salvo_task_load *load, uint32_t cores,
			   const struct salvo_timing *timing)
{
	struct salvo_task_load task;
	struct timing_board board;

	if (copy_sized(&task, sizeof(task), load, "salvo_task_load") || read_board(timing, &board))
		return -1;
	return timing_task_us(&(struct timing_load){
		.cycles = task.cycles,
		.read = task.read,
		.written = task.written,
		.looked_up = task.looked_up,
		.table_words = task.table_words,
		.fetches_operand = task.fetches_operand,
	}, cores ?: 1, board);
}

double salvo_estimate_overhead(uint32_t jobs, uint32_t further_kicks)
{
	return jobs * TIMING_JOB_US + further_kicks * TIMING_KICK_US;
}
