/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The ioctls of mainline's rocket driver. Its own header is newer than most kernels. */
#ifndef SALVO_ROCKET_ABI_H
#define SALVO_ROCKET_ABI_H

#include <linux/ioctl.h>

#include "../salvo_portable.h"

#define ROCKET_NAME		"rocket"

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

/*
 * Only salvo's node has these keys in its fdinfo. The second gives an errno and then the members
 * of &struct drm_salvo_refusal, in their order.
 */
#define ROCKET_FDINFO_REFUSALS		"salvo-refusals:\t"
#define ROCKET_FDINFO_LAST_REFUSAL	"salvo-last-refusal:\t"
#define ROCKET_REFUSAL_FORMAT \
	"error=%d reason=%u word=%d task=%d reg=%x handle=%d access=%u value=%llx size=%llx limit=%llx"

#endif
