/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_FENCE_H
#define SALVO_LIB_FENCE_H

#include "job.h"

/*
 * A sync_file for jobs that were just submitted with their out_sync. It signals when all have
 * ended, with an error if any failed. Returns -1 with errno alone.
 */
int fence_of_jobs(struct salvo_job *const *jobs, u32 count);

#endif
