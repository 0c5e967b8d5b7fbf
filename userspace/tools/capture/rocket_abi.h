/* SPDX-License-Identifier: MIT */
/* The ioctls of mainline's rocket driver. Few distributions have its header yet. */
#ifndef SALVO_CAPTURE_ROCKET_ABI_H
#define SALVO_CAPTURE_ROCKET_ABI_H

#include <sys/ioctl.h>

#include "kernel_shim.h"

struct rocket_create_bo {
	u32 size;
	u32 handle;
	u64 address;
	u64 mmap_offset;
};

struct rocket_task {
	u32 address;
	u32 word_count;
};

struct rocket_job {
	u64 tasks;
	u64 in_handles;
	u64 out_handles;
	u32 task_count;
	u32 task_stride;
	u32 in_count;
	u32 out_count;
};

struct rocket_submit {
	u64 jobs;
	u32 job_count;
	u32 job_stride;
	u64 reserved;
};

struct rocket_prep_bo {
	u32 handle;
	u32 reserved;
	s64 deadline_ns;
};

struct rocket_fini_bo {
	u32 handle;
	u32 reserved;
};

#define ROCKET_CREATE_BO	_IOWR('d', 0x40, struct rocket_create_bo)
#define ROCKET_SUBMIT		_IOW('d', 0x41, struct rocket_submit)
#define ROCKET_PREP_BO		_IOW('d', 0x42, struct rocket_prep_bo)
#define ROCKET_FINI_BO		_IOW('d', 0x43, struct rocket_fini_bo)

#endif
