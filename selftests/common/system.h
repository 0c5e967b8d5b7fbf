/* SPDX-License-Identifier: MIT */
/* What the tests use besides the NPU: sysfs, other drivers' fences and buffers, and the model. */
#ifndef SELFTESTS_SYSTEM_H
#define SELFTESTS_SYSTEM_H

#include "uapi.h"

#define NPU_SYSFS	"/sys/devices/platform/salvo-npu"
#define DRIVER_SYSFS	"/sys/bus/platform/drivers/salvo"
#define BOARD_SWITCH	"/sys/module/salvo_lab/parameters/"
#define TRACING		"/sys/kernel/tracing"

/* Polls until @condition holds, and says whether it did within PATIENCE_NS. */
#define eventually(condition) ({					\
	s64 give_up_at = now_ns() + PATIENCE_NS;			\
	bool holds;							\
	while (!(holds = (condition)) && now_ns() < give_up_at)		\
		sleep_ns(5 * MS);					\
	holds;								\
})

/* A path may be a pattern, of which the first match counts. Text lasts until the next call. */
bool exists(const char *path);
const char *read_text(const char *path);
long long read_number(const char *path);
__printf(2, 3) int try_write_text(const char *path, const char *format, ...);
/* The number after the first @key in @text. */
long long number_after(const char *text, const char *key);

void drop_privileges(void);
void publish_rss(void);
bool npu_is_asleep(void);
/* Asleep, with no PM reference left and no file, buffer or fence holding the module. */
bool npu_is_unused(void);

/* A fence that the test signals, from sw_sync, vgem or the fake node. */
struct gate {
	int fd;
	u32 vgem_fence;
	int sync_file;
};

bool gate_close(struct gate *gate);
void gate_open(struct gate *gate);

/* A udmabuf with its memory mapped at *@data, or a negative errno. */
int try_udmabuf_create(size_t size, void **data);

/* Records only these events from now on. False if the kernel lacks one. */
bool trace_start(const char *events);
const char *trace_stop(void);

bool lab_present(void);
/* Under salvo-sim, which has the model but no kernel. */
bool node_is_fake(void);
/* Whether lab() and the three functions after it work. */
bool model_present(void);
__printf(1, 2) const char *lab(const char *format, ...);
void lab_task_ns(s64 ns);
/* One of the model's counters or statistics. */
long long lab_count(const char *name);
/* Every switch at its default, no fault armed, and the counters at zero. */
void lab_reset(void);

#endif
