/* SPDX-License-Identifier: MIT */
/* The ioctls of Rockchip's rknpu driver, as of its version 0.9.8. */
#ifndef SALVO_TRACE_VENDOR_ABI_H
#define SALVO_TRACE_VENDOR_ABI_H

#include <sys/ioctl.h>

#include "words.h"

#define VENDOR_CORES		3
#define VENDOR_RANGES		5

#define VENDOR_ACTION		0
#define VENDOR_SUBMIT		1
#define VENDOR_MEM_CREATE	2
#define VENDOR_MEM_MAP		3
#define VENDOR_MEM_DESTROY	4
#define VENDOR_MEM_SYNC		5

/* The driver is built either as a DRM driver or as the misc device /dev/rknpu. */
#define VENDOR_DRM_REQUEST(number, size)  _IOC(_IOC_READ | _IOC_WRITE, 'd', 0x40 + (number), size)
#define VENDOR_MISC_REQUEST(number, size) _IOC(_IOC_READ | _IOC_WRITE, 'r', number, size)

#define VENDOR_ACTION_DRIVER_VERSION	1

struct vendor_action {
	u32 action;
	u32 value;
};

struct vendor_mem_create {
	u32 handle;
	u32 flags;
	u64 size;
	u64 object;
	u64 address;
	u64 sram_size;
	/* Older drivers have no domains, and end here. */
	u32 domain;
	u32 core_mask;
};

#define VENDOR_OLD_MEM_CREATE_SIZE	offsetof(struct vendor_mem_create, domain)

struct vendor_mem_map {
	u32 handle;
	u32 reserved;
	u64 offset;
};

struct vendor_mem_destroy {
	u32 handle;
	u32 reserved;
	u64 object;
};

#define VENDOR_SYNC_TO_DEVICE	0x1
#define VENDOR_SYNC_FROM_DEVICE	0x2

struct vendor_mem_sync {
	u32 flags;
	u32 reserved;
	u64 object;
	u64 offset;
	u64 size;
};

struct vendor_range {
	u32 first;
	u32 count;
};

#define VENDOR_SUBMIT_PC	0x01
#define VENDOR_SUBMIT_NONBLOCK	0x02
#define VENDOR_SUBMIT_FENCE_OUT	0x10

struct vendor_submit {
	u32 flags;
	u32 timeout_ms;
	/* On the RK3588 only @ranges say what runs. */
	u32 task_start;
	u32 task_number;
	u32 task_counter;
	s32 priority;
	u64 task_object;
	/* Older drivers have a kernel pointer in these two. */
	u32 domain;
	u32 reserved;
	u64 task_base_address;
	u64 elapsed_ns;
	u32 core_mask;
	s32 fence_fd;
	struct vendor_range ranges[VENDOR_RANGES];
};

struct vendor_task {
	u32 flags;
	u32 op_index;
	u32 enable_mask;
	u32 interrupt_mask;
	u32 interrupt_clear;
	u32 interrupt_status;
	/* Words without the trailer. */
	u32 amount;
	u32 offset;
	/* Only the low 32 bits count; a runtime may sign-extend them. */
	u64 address;
};

struct vendor_job {
	struct vendor_range range;
	u32 core_mask;
};

/* What each core runs. Returns the number of @jobs. */
static inline u32 vendor_jobs(const struct vendor_submit *submit,
			      struct vendor_job jobs[VENDOR_CORES])
{
	u32 all = GENMASK(VENDOR_CORES - 1, 0), mask = submit->core_mask & all, count = 0;

	/* Without a mask the kernel picks a core, and runtimes give every core the same range. */
	for (u32 core = 0; core < VENDOR_CORES; core++) {
		struct vendor_range range = submit->ranges[mask == all ? core + 2 : core];

		if (range.count && (mask ? mask & BIT(core) : !count))
			jobs[count++] = (struct vendor_job){ range, mask & BIT(core) };
	}
	return count;
}

/* The PC fetches words in pairs. */
static inline u32 vendor_task_words(u32 amount)
{
	return min_t(u64, ALIGN((u64)amount + TRAILER_WORDS, 2), TASK_MAX_WORDS);
}

#endif
