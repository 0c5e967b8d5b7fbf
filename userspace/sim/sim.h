/* SPDX-License-Identifier: MIT */
/* The fake node's objects. One lock guards them all, and an int result is 0 or a negative errno. */
#ifndef SIM_H
#define SIM_H

#include <errno.h>
#include <pthread.h>

#include "array.h"
#include "model/machine.h"
#include "salvo_image.h"
#include "salvo_limits.h"
#include "shared.h"

#define ALL_CORES	(BIT(NPU_CORES) - 1)
/* Page 0 is never mapped. */
#define ADDRESS_SPACE	(BIT_ULL(32) - MMU_PAGE_SIZE)

struct fence {
	unsigned int refs;
	bool signalled;
	bool is_gate;
	int error;
	u64 timestamp_ns;
};

struct table_entry {
	u32 handle;
	void *object;
};

/* Objects by handle. */
struct table {
	/* In order of handle. */
	DECLARE_ARRAY(struct table_entry, entries);
	/* Handles count up from @last, as the driver's own do. DRM's take the lowest free one. */
	bool counts_up;
	u32 last;
};

struct extent {
	u32 iova;
	size_t size;
};

/* One open() of the node. */
struct client {
	unsigned int refs;
	u64 id;
	struct machine_space *space;
	/* In order of address. */
	DECLARE_ARRAY(struct extent, extents);
	struct table buffers, programs, queues, syncobjs;
	/* These count the destroyed ones that still have jobs. */
	unsigned int queue_count, program_count;
	/* When each core last served it, in turns. */
	u64 served[NPU_CORES];
	/* NULL unless it has opened the node for rocket's programs. */
	struct rocket_file *rocket;
};

struct buffer_use {
	struct fence *fence;
	bool write;
};

struct buffer {
	unsigned int refs;
	struct client *client;
	struct extent extent;
	/* Only cache maintenance carries data from one view to the other. */
	u8 *cpu_view, *npu_view;
	/* The file behind @cpu_view, or -1. */
	int fd;
	DECLARE_ARRAY(struct buffer_use, uses);
};

struct program {
	unsigned int refs;
	struct client *client;
	struct salvo_image image;
	enum drm_salvo_dispatch dispatch;
	/* Holds a copy for each core, filled when that core first runs a strand of the program. */
	struct extent extent;
	u8 *copies;
	u32 placed;
	/* The job that each copy is bound for. */
	const struct job *bound[NPU_CORES];
};

struct verdict {
	enum drm_salvo_verdict verdict;
	u32 fault_slot, fault_offset, task, core;
};

#define VERDICT(kind) ((struct verdict){ kind, DRM_SALVO_NONE, 0, DRM_SALVO_NONE, DRM_SALVO_NONE })

struct queue {
	unsigned int refs;
	struct client *client;
	u32 core_mask;
	enum drm_salvo_priority priority;
	bool borrows;
	/* A job that fails cancels none behind it. */
	bool keeps_going;
	/* When a core last served it, in turns. */
	u64 served;
	/* Job numbers. Jobs up to @doomed that have not started are cancelled. */
	u64 submitted, ended, doomed;
	struct verdict verdicts[SALVO_VERDICT_HISTORY];
};

struct dependency {
	struct fence *fence;
	bool is_explicit;
};

struct binding {
	struct buffer *buffer;
	u32 iova;
};

struct job {
	struct job *next;
	struct queue *queue;
	struct program *program;
	struct fence *fence;
	DECLARE_ARRAY(struct binding, bindings);
	DECLARE_ARRAY(struct dependency, dependencies);
	u64 seqno;
	/* Pending until a strand fails. */
	struct verdict verdict;
	/* The strands of this phase that have not started, and the first of the next phase. */
	DECLARE_ARRAY(u32, strands);
	u32 next_phase;
	/* How many cores it holds, and how many it may hold in this phase. */
	u32 running, width;
	bool started;
};

struct syncobj;

extern struct sim {
	struct sim_shared *shared;
	struct machine *machine;
} sim;

/* preload.c */
__printf(1, 2) void report(const char *format, ...);
/* For what cannot be undone: memory that ends here ends the process. */
void require_memory(bool available);

/* scheduler.c */
u64 real_ns(void);
void sim_lock(void);
void sim_unlock(void);
/* Sleep until a fence or a syncobj changes. Returns false once @deadline_ns has passed. */
bool sim_wait(s64 deadline_ns);
void sim_wake(void);
int scheduler_start(void);
void scheduler_forget(void);
void scheduler_push(struct job *job);
bool scheduler_control(const char *command, char *reply, size_t size);

/* order.c */
void order_set(const struct sim_order *order);
/* Make the next phase of @job the current one. */
void order_start_phase(struct job *job);
/* The core that is to be offered work first. The others follow in turn. */
unsigned int order_first_core(void);
void order_note_start(unsigned int core);

/* client.c */
struct client *client_create(u64 id);
void client_close(struct client *client);
void client_put(struct client *client);
int client_map(struct client *client, struct extent *extent, void *memory, u32 access);
void client_unmap(struct client *client, const struct extent *extent);

/* table.c */
int table_add(struct table *table, void *object, u32 *handle);
void *table_get(const struct table *table, u32 handle);
void *table_remove(struct table *table, u32 handle);
/* Remove any one object. Returns NULL, and frees the table's memory, once it is empty. */
void *table_pop(struct table *table);

/* ioctl.c */
int node_ioctl(struct client *client, u32 request, void *argument);
/* Check an array of the caller's, of which array_at() then gives the elements. */
int array_check(const struct drm_salvo_array *array, size_t size, u32 limit);
/* The same for a structure that was released with @first_size bytes. */
int grown_array_check(const struct drm_salvo_array *array, size_t first_size, size_t size,
		      u32 limit);

static inline void *user_memory(u64 address)
{
	return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline void *array_at(const struct drm_salvo_array *array, u32 index)
{
	return user_memory(array->ptr + (u64)index * array->stride);
}

/* buffer.c */
int buffer_create(struct client *client, void *argument);
int buffer_close(struct client *client, void *argument);
int buffer_sync(struct client *client, void *argument);
int buffer_mmap(struct client *client, void **address, size_t size, int protection, int flags,
		u64 offset);
void buffer_put(struct buffer *buffer);
void buffer_add_use(struct buffer *buffer, struct fence *fence, bool write);
int ranges_check(const struct client *client, const struct drm_salvo_array *ranges);
void ranges_sync(const struct client *client, const struct drm_salvo_array *ranges,
		 enum drm_salvo_cache_op op);

/* program.c */
int program_create(struct client *client, void *argument);
/* With no handle. On success the caller has the only reference. */
int program_build(struct client *client, const struct salvo_source *source,
		  struct drm_salvo_refusal *refusal, struct program **built);
int program_destroy(struct client *client, void *argument);
void program_put(struct program *program);
/* Point @core's copy at the job's buffers. */
void program_bind(const struct job *job, unsigned int core);
void program_unbind(const struct job *job);
u32 program_iova(const struct program *program, unsigned int core);
u32 dispatch_modes(void);

/* queue.c */
int queue_create(struct client *client, void *argument);
int queue_destroy(struct client *client, void *argument);
int queue_wait(struct client *client, void *argument);
void queue_close(struct queue *queue);
void queue_put(struct queue *queue);

/* submit.c */
int job_submit(struct client *client, void *argument);
void job_free(struct job *job);

/* fence.c */
struct fence *fence_create(void);
struct fence *fence_get(struct fence *fence);
void fence_put(struct fence *fence);
void fence_signal(struct fence *fence, int error);
/* Signals once both have. It takes the error of @second, or with @either that of @first too. */
struct fence *fence_join(struct fence *first, struct fence *second, bool either);
void fences_forget(void);

/* gate.c. "new" replies with the descriptor of a sync file, and that number signals it. */
bool gate_control(const char *value, char *reply, size_t size);

/* sync_file.c */
int fence_export(struct fence *fence, int *fd);
/* A new reference to the fence behind @fd, or NULL if that is not one of our sync files. */
struct fence *fence_import(int fd);
int sync_file_ioctl(struct fence *fence, u32 request, void *argument);
/* Make readable those whose fences have signalled. */
void sync_files_settle(void);
void sync_files_forget(void);

/* syncobj.c */
int syncobj_create(struct client *client, void *argument);
int syncobj_destroy(struct client *client, void *argument);
int syncobj_export(struct client *client, void *argument);
int syncobj_import(struct client *client, void *argument);
int syncobj_wait(struct client *client, void *argument);
int syncobj_timeline_wait(struct client *client, void *argument);
int syncobj_reset(struct client *client, void *argument);
int syncobj_signal(struct client *client, void *argument);
int syncobj_timeline_signal(struct client *client, void *argument);
int syncobj_query(struct client *client, void *argument);
int syncobj_transfer(struct client *client, void *argument);
void syncobj_free(struct syncobj *syncobj);
struct fence *syncobj_find(const struct syncobj *syncobj, u64 point);
void syncobj_set(struct syncobj *syncobj, u64 point, struct fence *fence);

#endif
