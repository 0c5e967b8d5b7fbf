/* SPDX-License-Identifier: MIT */
#ifndef _UAPI_SALVO_ACCEL_H_
#define _UAPI_SALVO_ACCEL_H_

#include "drm.h"

#if defined(__cplusplus)
extern "C" {
#endif

/**
 * DOC: Conventions
 *
 * - Structures have the same layout for 32- and 64-bit programs. Pointers travel as __u64.
 * - Padding and unknown flags must be zero, or the ioctl fails with EINVAL.
 * - A structure grows only at its end, zero in a new field means the old behaviour, and
 *   DRM_SALVO_PARAM_FEATURES announces it. A new field of an ioctl's own argument also takes a
 *   flag, because older kernels do not see it. Constants keep their values.
 * - A count past its DRM_SALVO_PARAM_MAX_* limit fails with E2BIG, and an unknown handle with
 *   ENOENT. Once the device is unbound, every ioctl fails with ENODEV.
 * - No field is both input and output, so an interrupted ioctl can be repeated as it is.
 * - No device address crosses this interface. Programs address slots, and jobs bind slots to
 *   buffers.
 */

#define DRM_SALVO_GET_PARAM		0x00
#define DRM_SALVO_BO_CREATE		0x01
#define DRM_SALVO_BO_SYNC		0x02
#define DRM_SALVO_QUEUE_CREATE		0x03
#define DRM_SALVO_QUEUE_DESTROY		0x04
#define DRM_SALVO_PROGRAM_CREATE	0x05
#define DRM_SALVO_PROGRAM_DESTROY	0x06
#define DRM_SALVO_SUBMIT		0x07
#define DRM_SALVO_WAIT			0x08

/*
 * Bind offsets and cache ranges are multiples of the cache line, because the CPU would write a
 * partly covered line back over the NPU's output.
 */
#define DRM_SALVO_ALIGN			64

/* Closes a task: start the engines that it configured, and go on once they have finished. */
#define DRM_SALVO_WAIT_WORD		0x00810000000f0008ULL

/**
 * DOC: Strands
 *
 * Marker words divide a program into phases, and a phase into strands. A phase starts once the one
 * before it has ended. Its strands run in any order, on any of the queue's cores, and at the same
 * time if the queue has DRM_SALVO_QUEUE_BORROW. So no strand may write what another of its phase
 * reads or writes. Nothing checks that: strands that race spoil only their own results. Running
 * them in written order on one core is always correct.
 *
 * DRM_SALVO_STRAND_WORD starts another strand of this phase, and DRM_SALVO_BARRIER_WORD the next
 * phase. A strand inherits registers from the words before it like any task, but it starts with no
 * LUT and nothing in CBUF. Between two strands a core may go to another job.
 *
 * DRM_SALVO_CUT_WORD only ends the kick. The strand goes on from the interrupt, on the same core.
 *
 * A marker must stand between two tasks. Of several in a row, the strongest counts.
 */
#define DRM_SALVO_CUT_WORD		0x0002000000000001ULL
#define DRM_SALVO_STRAND_WORD		0x0002000000000002ULL
#define DRM_SALVO_BARRIER_WORD		0x0002000000000003ULL

/* Bits of DRM_SALVO_PARAM_FEATURES */
/* The three marker words, and DRM_SALVO_QUEUE_BORROW. */
#define DRM_SALVO_FEATURE_STRANDS	0x1
/* The members failed_task and failed_core of struct drm_salvo_wait_job. */
#define DRM_SALVO_FEATURE_FAILED_TASK	0x2

/**
 * struct drm_salvo_array - An array of structures in the caller's memory.
 *
 * A stride shorter than the structure's first released size is EINVAL. A stride longer than the
 * kernel's structure is accepted up to 4096 bytes if the extra bytes are zero, and is E2BIG
 * otherwise.
 */
struct drm_salvo_array {
	/** @ptr: Address of the first element. Ignored if @count is zero. */
	__u64 ptr;
	/** @count: Number of elements. */
	__u32 count;
	/** @stride: Size of one element in bytes. Ignored if @count is zero. */
	__u32 stride;
};

/**
 * enum drm_salvo_param - What DRM_IOCTL_SALVO_GET_PARAM can read.
 */
enum drm_salvo_param {
	/** @DRM_SALVO_PARAM_CORE_MASK: Bit N is set if physical core N is present. */
	DRM_SALVO_PARAM_CORE_MASK = 0,
	/** @DRM_SALVO_PARAM_HW_VERSION: The NPU's version number; 0x46495245 on the RK3588. */
	DRM_SALVO_PARAM_HW_VERSION = 1,
	/**
	 * @DRM_SALVO_PARAM_ADDRESS_SPACE: Bytes that one file's buffers and programs share. Each
	 * takes one more page as a guard.
	 */
	DRM_SALVO_PARAM_ADDRESS_SPACE = 2,
	/** @DRM_SALVO_PARAM_FEATURES: The DRM_SALVO_FEATURE_* bits. */
	DRM_SALVO_PARAM_FEATURES = 3,
	/** @DRM_SALVO_PARAM_CLOCK_HZ: The rate at which a job would run now. */
	DRM_SALVO_PARAM_CLOCK_HZ = 4,
	/**
	 * @DRM_SALVO_PARAM_DISPATCH_MODES: Bit N is set if the caller would get
	 * &enum drm_salvo_dispatch N by asking for it.
	 */
	DRM_SALVO_PARAM_DISPATCH_MODES = 5,
	/** @DRM_SALVO_PARAM_MAX_WORDS: Command words in a program. */
	DRM_SALVO_PARAM_MAX_WORDS = 6,
	/** @DRM_SALVO_PARAM_MAX_TASKS: Tasks in a program. */
	DRM_SALVO_PARAM_MAX_TASKS = 7,
	/** @DRM_SALVO_PARAM_MAX_RELOCS: Relocations in a program. */
	DRM_SALVO_PARAM_MAX_RELOCS = 8,
	/** @DRM_SALVO_PARAM_MAX_SLOTS: Slots in a program. */
	DRM_SALVO_PARAM_MAX_SLOTS = 9,
	/** @DRM_SALVO_PARAM_MAX_TIMEOUT_NS: The longest that any strand can hold a core. */
	DRM_SALVO_PARAM_MAX_TIMEOUT_NS = 10,
	/** @DRM_SALVO_PARAM_MAX_PROGRAMS: Programs in a file, destroyed ones with jobs too. */
	DRM_SALVO_PARAM_MAX_PROGRAMS = 11,
	/** @DRM_SALVO_PARAM_MAX_QUEUES: Queues in a file, destroyed ones with jobs too. */
	DRM_SALVO_PARAM_MAX_QUEUES = 12,
	/** @DRM_SALVO_PARAM_MAX_QUEUED_JOBS: Unfinished jobs on a queue. */
	DRM_SALVO_PARAM_MAX_QUEUED_JOBS = 13,
	/** @DRM_SALVO_PARAM_MAX_JOBS: Jobs in one SUBMIT, and in one WAIT. */
	DRM_SALVO_PARAM_MAX_JOBS = 14,
	/** @DRM_SALVO_PARAM_MAX_SYNCS: Syncobjs that a job waits for, and that it signals. */
	DRM_SALVO_PARAM_MAX_SYNCS = 15,
	/** @DRM_SALVO_PARAM_MAX_RANGES: Cache ranges in a job, and in one WAIT. */
	DRM_SALVO_PARAM_MAX_RANGES = 16,
	/** @DRM_SALVO_PARAM_VERDICT_HISTORY: How many of its latest jobs a queue remembers. */
	DRM_SALVO_PARAM_VERDICT_HISTORY = 17,
};

/**
 * struct drm_salvo_get_param - Argument of DRM_IOCTL_SALVO_GET_PARAM.
 */
struct drm_salvo_get_param {
	/** @param: An &enum drm_salvo_param. An unknown one is EINVAL. */
	__u32 param;
	/** @pad: Must be zero. */
	__u32 pad;
	/** @value: Returns the value. */
	__u64 value;
};

/**
 * struct drm_salvo_bo_create - Argument of DRM_IOCTL_SALVO_BO_CREATE.
 *
 * Makes a zeroed buffer whose pages stay resident. DRM_IOCTL_GEM_CLOSE drops it, and the PRIME
 * ioctls share it. Fails with ENOSPC if it does not fit the file's address space.
 *
 * Mappings are cached and the NPU is not coherent. Clean what the CPU wrote before a job reads or
 * overwrites it, and invalidate what a job wrote before the CPU reads it.
 */
struct drm_salvo_bo_create {
	/** @size: Bytes wanted, at least 1. The buffer is rounded up to whole pages. */
	__u64 size;
	/** @flags: Must be zero. */
	__u32 flags;
	/** @handle: Returns the GEM handle. */
	__u32 handle;
	/** @mmap_offset: Returns the offset at which to mmap() the device file. */
	__u64 mmap_offset;
};

/**
 * struct drm_salvo_range - Part of a buffer, for cache maintenance.
 *
 * A range that passes the end of the buffer is ERANGE. A buffer imported from another driver is
 * EINVAL: its exporter keeps it coherent, through DMA_BUF_IOCTL_SYNC.
 */
struct drm_salvo_range {
	/** @handle: The buffer. */
	__u32 handle;
	/** @pad: Must be zero. */
	__u32 pad;
	/** @offset: First byte; a multiple of DRM_SALVO_ALIGN. */
	__u64 offset;
	/** @size: Bytes; a multiple of DRM_SALVO_ALIGN. Zero does nothing. */
	__u64 size;
};

/**
 * enum drm_salvo_cache_op - Directions of cache maintenance.
 */
enum drm_salvo_cache_op {
	/** @DRM_SALVO_CACHE_CLEAN: Let the NPU see what the CPU wrote. */
	DRM_SALVO_CACHE_CLEAN = 1,
	/** @DRM_SALVO_CACHE_INVALIDATE: Let the CPU see what the NPU wrote. */
	DRM_SALVO_CACHE_INVALIDATE = 2,
};

/**
 * struct drm_salvo_bo_sync - Argument of DRM_IOCTL_SALVO_BO_SYNC. It waits for no job.
 */
struct drm_salvo_bo_sync {
	/** @range: The bytes to maintain. */
	struct drm_salvo_range range;
	/** @op: An &enum drm_salvo_cache_op. */
	__u32 op;
	/** @pad: Must be zero. */
	__u32 pad;
};

/**
 * enum drm_salvo_priority - Which queue a free core serves first.
 *
 * A running strand is never preempted. Within a priority, files take turns, and so do the queues
 * of a file.
 */
enum drm_salvo_priority {
	/** @DRM_SALVO_PRIORITY_NORMAL: The default. */
	DRM_SALVO_PRIORITY_NORMAL = 0,
	/**
	 * @DRM_SALVO_PRIORITY_LOW: Starts when no other queue is ready for its core. A job that has
	 * started competes for one core as a normal one, so that it ends.
	 */
	DRM_SALVO_PRIORITY_LOW = 1,
	/** @DRM_SALVO_PRIORITY_HIGH: Needs CAP_SYS_NICE, or fails with EACCES. */
	DRM_SALVO_PRIORITY_HIGH = 2,
};

/* Run the strands of a phase at once, on as many of the queue's cores as are free. */
#define DRM_SALVO_QUEUE_BORROW		0x1

/**
 * struct drm_salvo_queue_create - Argument of DRM_IOCTL_SALVO_QUEUE_CREATE.
 *
 * A queue runs its jobs one at a time, in order. To keep every core busy, use a queue for each, or
 * strands. Fails with ENOSPC at DRM_SALVO_PARAM_MAX_QUEUES.
 */
struct drm_salvo_queue_create {
	/** @core_mask: Cores that may run its jobs; zero for all. An absent core is EINVAL. */
	__u32 core_mask;
	/** @priority: An &enum drm_salvo_priority. */
	__u32 priority;
	/** @flags: Zero or DRM_SALVO_QUEUE_BORROW. */
	__u32 flags;
	/** @queue: Returns the queue's handle, which is never zero. */
	__u32 queue;
};

/**
 * struct drm_salvo_queue_destroy - Argument of DRM_IOCTL_SALVO_QUEUE_DESTROY.
 *
 * Does not wait. A running job finishes and the others are cancelled, as when the file is closed,
 * each once its own dependencies have signalled.
 */
struct drm_salvo_queue_destroy {
	/** @queue: The queue's handle. */
	__u32 queue;
	/** @pad: Must be zero. */
	__u32 pad;
};

/**
 * enum drm_salvo_dispatch - How the tasks of a program reach the NPU. Each way is one job.
 */
enum drm_salvo_dispatch {
	/** @DRM_SALVO_DISPATCH_LINKED: As a hardware chain, with one kick and one interrupt. */
	DRM_SALVO_DISPATCH_LINKED = 0,
	/** @DRM_SALVO_DISPATCH_STEPPED: One kick per task, from the previous task's interrupt. */
	DRM_SALVO_DISPATCH_STEPPED = 1,
	/**
	 * @DRM_SALVO_DISPATCH_INLINE: As one hardware task with the wait words left in. This is an
	 * experiment that may change or go. It fails with EOPNOTSUPP unless the module parameter
	 * unsafe_inline is set, and with EPERM without CAP_SYS_RAWIO.
	 */
	DRM_SALVO_DISPATCH_INLINE = 2,
};

/* Bits of drm_salvo_slot.access */
#define DRM_SALVO_ACCESS_READ		0x1
#define DRM_SALVO_ACCESS_WRITE		0x2

/**
 * struct drm_salvo_slot - A span of memory that a program addresses and each job supplies.
 */
struct drm_salvo_slot {
	/** @size: Bytes that the program may reach; at least 1 and below 4 GiB. */
	__u64 size;
	/** @access: DRM_SALVO_ACCESS_READ, DRM_SALVO_ACCESS_WRITE or both. */
	__u32 access;
	/** @pad: Must be zero. */
	__u32 pad;
};

/**
 * struct drm_salvo_reloc - Marks the value in a command word as an offset into a slot.
 */
struct drm_salvo_reloc {
	/** @word: Index of a word that writes an address register. */
	__u32 word;
	/** @slot: Index of the slot. */
	__u32 slot;
};

/**
 * enum drm_salvo_reason - Why a program was refused. Later kernels may add reasons.
 *
 * The errno is EINVAL unless stated. ``value``, ``size`` and ``limit`` are the members of
 * &struct drm_salvo_refusal, and are zero where a reason does not name them. For a reason marked
 * "Field", ``size`` is the mask of a field in the register and ``value`` is that field, shifted
 * down. The word at fault is the last that wrote the register, which may lie in an earlier task, or
 * the one that closes the task if the register has its default.
 */
enum drm_salvo_reason {
	/** @DRM_SALVO_REASON_NONE: The program was not refused for what it contains. */
	DRM_SALVO_REASON_NONE = 0,
	/**
	 * @DRM_SALVO_REASON_TOO_MANY_WORDS: It has ``value`` words, of at most ``limit``. E2BIG.
	 */
	DRM_SALVO_REASON_TOO_MANY_WORDS = 1,
	/**
	 * @DRM_SALVO_REASON_TOO_MANY_RELOCS: It has ``value`` relocations, of at most ``limit``.
	 * E2BIG.
	 */
	DRM_SALVO_REASON_TOO_MANY_RELOCS = 2,
	/**
	 * @DRM_SALVO_REASON_TOO_MANY_SLOTS: It has ``value`` slots, of at most ``limit``. E2BIG.
	 */
	DRM_SALVO_REASON_TOO_MANY_SLOTS = 3,
	/**
	 * @DRM_SALVO_REASON_TOO_MANY_TASKS: It has ``value`` tasks or more, of at most ``limit``.
	 * E2BIG.
	 */
	DRM_SALVO_REASON_TOO_MANY_TASKS = 4,
	/**
	 * @DRM_SALVO_REASON_TOO_SLOW: The tasks so far need a timeout of ``value`` ns, of at most
	 * ``limit``. E2BIG.
	 */
	DRM_SALVO_REASON_TOO_SLOW = 5,
	/**
	 * @DRM_SALVO_REASON_INLINE_TOO_LONG: Written out in full for DRM_SALVO_DISPATCH_INLINE, the
	 * tasks so far take ``value`` words, of at most ``limit``. E2BIG.
	 */
	DRM_SALVO_REASON_INLINE_TOO_LONG = 6,
	/** @DRM_SALVO_REASON_NO_TASK: It holds no task. */
	DRM_SALVO_REASON_NO_TASK = 7,
	/** @DRM_SALVO_REASON_SLOT_SIZE: The slot's size, ``value``, is zero or above ``limit``. */
	DRM_SALVO_REASON_SLOT_SIZE = 8,
	/**
	 * @DRM_SALVO_REASON_SLOT_FLAGS: The slot's access, ``value``, is zero or has bits outside
	 * ``limit``.
	 */
	DRM_SALVO_REASON_SLOT_FLAGS = 9,
	/** @DRM_SALVO_REASON_SLOT_PAD: The slot's padding is ``value`` and not zero. */
	DRM_SALVO_REASON_SLOT_PAD = 10,
	/**
	 * @DRM_SALVO_REASON_RELOC_ORDER: Relocation number ``value`` does not name a later word
	 * than the one before it, which names word ``limit``.
	 */
	DRM_SALVO_REASON_RELOC_ORDER = 11,
	/**
	 * @DRM_SALVO_REASON_RELOC_WORD: Relocation number ``value`` names a word past the ``limit``
	 * words of the program.
	 */
	DRM_SALVO_REASON_RELOC_WORD = 12,
	/**
	 * @DRM_SALVO_REASON_RELOC_SLOT: Relocation number ``value`` names a slot past the ``limit``
	 * slots of the program.
	 */
	DRM_SALVO_REASON_RELOC_SLOT = 13,
	/**
	 * @DRM_SALVO_REASON_RELOC_TARGET: Relocation number ``value`` names a word that writes no
	 * address register.
	 */
	DRM_SALVO_REASON_RELOC_TARGET = 14,
	/**
	 * @DRM_SALVO_REASON_TARGET: The word, ``value``, is neither a write to the unit that owns
	 * its register nor a known special word.
	 */
	DRM_SALVO_REASON_TARGET = 15,
	/**
	 * @DRM_SALVO_REASON_REGISTER: The word, ``value``, writes a register that programs may not
	 * write.
	 */
	DRM_SALVO_REASON_REGISTER = 16,
	/**
	 * @DRM_SALVO_REASON_TRAILER: The word, ``value``, is a link or a sync but is not among the
	 * last ``limit`` words before the one that closes its task.
	 */
	DRM_SALVO_REASON_TRAILER = 17,
	/**
	 * @DRM_SALVO_REASON_ENABLE: The enable word's mask, ``value``, is no known kind of task.
	 */
	DRM_SALVO_REASON_ENABLE = 18,
	/**
	 * @DRM_SALVO_REASON_WAIT: The task writes the units in enable mask ``value``, from which
	 * the wait word cannot tell what to start.
	 */
	DRM_SALVO_REASON_WAIT = 19,
	/**
	 * @DRM_SALVO_REASON_UNCLOSED: The words from this one on are closed by no wait or enable
	 * word.
	 */
	DRM_SALVO_REASON_UNCLOSED = 20,
	/**
	 * @DRM_SALVO_REASON_LUT_UPLOAD: The word, ``value``, breaks off a table upload that lacks
	 * ``limit`` entries. If ``limit`` is zero, it writes the LUT's port outside an upload.
	 */
	DRM_SALVO_REASON_LUT_UPLOAD = 21,
	/**
	 * @DRM_SALVO_REASON_LUT_NO_DPU: The task uploads a table, but its enable mask, ``value``,
	 * lacks the DPU.
	 */
	DRM_SALVO_REASON_LUT_NO_DPU = 22,
	/**
	 * @DRM_SALVO_REASON_LUT_EMPTY: The task uses the LUT, but its strand has uploaded only
	 * ``value`` of its ``limit`` tables.
	 */
	DRM_SALVO_REASON_LUT_EMPTY = 23,
	/**
	 * @DRM_SALVO_REASON_RESERVED: The register holds ``value``, which has bits outside
	 * ``limit``.
	 */
	DRM_SALVO_REASON_RESERVED = 24,
	/**
	 * @DRM_SALVO_REASON_UNBOUNDED: Field. It selects a mode whose memory accesses have no known
	 * bound, and must be ``limit``.
	 */
	DRM_SALVO_REASON_UNBOUNDED = 25,
	/**
	 * @DRM_SALVO_REASON_UNDEFINED: Field. It selects arithmetic that is not known in this kind
	 * of task, and must be ``limit``.
	 */
	DRM_SALVO_REASON_UNDEFINED = 26,
	/**
	 * @DRM_SALVO_REASON_CODE: Field. It holds a precision, mode or operation that is not known
	 * to work in this kind of task. Bit N of ``limit`` is set if code N is accepted.
	 */
	DRM_SALVO_REASON_CODE = 27,
	/** @DRM_SALVO_REASON_TOO_SMALL: Field. It must be at least ``limit``. */
	DRM_SALVO_REASON_TOO_SMALL = 28,
	/** @DRM_SALVO_REASON_TOO_LARGE: Field. It must be at most ``limit``. */
	DRM_SALVO_REASON_TOO_LARGE = 29,
	/** @DRM_SALVO_REASON_NOT_MULTIPLE: Field. It must be a multiple of ``limit``. */
	DRM_SALVO_REASON_NOT_MULTIPLE = 30,
	/** @DRM_SALVO_REASON_MISMATCH: Field. The task's other registers require ``limit``. */
	DRM_SALVO_REASON_MISMATCH = 31,
	/**
	 * @DRM_SALVO_REASON_READER: Field. A DPU stage and the reader of its operand disagree,
	 * which hangs the core. It must be ``limit``.
	 */
	DRM_SALVO_REASON_READER = 32,
	/**
	 * @DRM_SALVO_REASON_BANKS: Field. It gives an operand fewer CBUF banks than the ``limit``
	 * that it needs.
	 */
	DRM_SALVO_REASON_BANKS = 33,
	/**
	 * @DRM_SALVO_REASON_REUSE: Field. It reuses an operand that the previous task did not leave
	 * in CBUF. ``limit`` is the register in which the two tasks differ, or DRM_SALVO_NONE if no
	 * convolution comes right before.
	 */
	DRM_SALVO_REASON_REUSE = 34,
	/**
	 * @DRM_SALVO_REASON_NO_RELOC: The task uses an address, ``value``, that has no relocation.
	 */
	DRM_SALVO_REASON_NO_RELOC = 35,
	/**
	 * @DRM_SALVO_REASON_SPLIT_OPERAND: The two addresses of a fused operand must lie in one
	 * slot, and the first lies in slot ``limit``.
	 */
	DRM_SALVO_REASON_SPLIT_OPERAND = 36,
	/**
	 * @DRM_SALVO_REASON_ACCESS: The task accesses ``size`` bytes at offset ``value`` of a slot
	 * that allows only the DRM_SALVO_ACCESS_* bits in ``limit``.
	 */
	DRM_SALVO_REASON_ACCESS = 37,
	/**
	 * @DRM_SALVO_REASON_EXTENT: The task accesses ``size`` bytes at offset ``value`` of a slot
	 * of ``limit`` bytes.
	 */
	DRM_SALVO_REASON_EXTENT = 38,
	/**
	 * @DRM_SALVO_REASON_MARKER: The marker, ``value``, does not stand between two tasks, or the
	 * program is for DRM_SALVO_DISPATCH_INLINE, which has one kick.
	 */
	DRM_SALVO_REASON_MARKER = 39,
};

/* In a field that holds an index or a register: none applies. */
#define DRM_SALVO_NONE			0xffffffffU

/**
 * struct drm_salvo_refusal - Where and why a program was refused.
 */
struct drm_salvo_refusal {
	/** @reason: An &enum drm_salvo_reason. It says what @value, @size and @limit hold. */
	__u32 reason;
	/** @word: Index of the word at fault, or DRM_SALVO_NONE. */
	__u32 word;
	/** @task: Index of the task at fault, or DRM_SALVO_NONE. */
	__u32 task;
	/** @reg: Offset of the register at fault, or DRM_SALVO_NONE. */
	__u32 reg;
	/** @slot: Index of the slot concerned, or DRM_SALVO_NONE. */
	__u32 slot;
	/** @access: The DRM_SALVO_ACCESS_* bit of the access concerned, or zero. */
	__u32 access;
	/** @value: What was found: a value, a count, or the offset of an access. */
	__u64 value;
	/** @size: Bytes of the access concerned, the mask of the field concerned, or zero. */
	__u64 size;
	/** @limit: What was required or allowed. */
	__u64 limit;
};

/**
 * struct drm_salvo_program_create - Argument of DRM_IOCTL_SALVO_PROGRAM_CREATE.
 *
 * Copies, validates and links a program: tasks back to back, each a run of register writes closed
 * by DRM_SALVO_WAIT_WORD or by an ordinary enable word. A word holds a target in bits 63:48, a
 * value in 47:16 and a register in 15:0. A register that a task leaves alone keeps its last value
 * in this program, with its relocation, or else has a fixed default.
 *
 * A refused program fails with EINVAL, or with E2BIG if it is past a limit, and fills @refusal.
 * ENOSPC means that the file has DRM_SALVO_PARAM_MAX_PROGRAMS or that its address space is full.
 */
struct drm_salvo_program_create {
	/** @words: Address of the __u64 command words. */
	__u64 words;
	/** @word_count: Number of words. */
	__u32 word_count;
	/** @dispatch: The &enum drm_salvo_dispatch wanted. */
	__u32 dispatch;
	/** @relocs: The &struct drm_salvo_reloc entries, in strictly ascending order of word. */
	struct drm_salvo_array relocs;
	/** @slots: The &struct drm_salvo_slot entries. */
	struct drm_salvo_array slots;
	/** @flags: Must be zero. */
	__u32 flags;
	/** @program: Returns the program's handle, which is never zero. */
	__u32 program;
	/**
	 * @dispatch_used: Returns the mode in force. It differs from @dispatch only when the module
	 * parameter dispatch=stepped overrides DRM_SALVO_DISPATCH_LINKED.
	 */
	__u32 dispatch_used;
	/** @task_count: Returns the number of tasks. */
	__u32 task_count;
	/** @kick_count: Returns the number of kicks, and so of interrupts, that one job takes. */
	__u32 kick_count;
	/** @pad: Must be zero. */
	__u32 pad;
	/**
	 * @timeout_ns: Returns how long one strand may hold a core before it is reset. One of
	 * several kicks gets longer while each ends within half a second of the last, and an
	 * interrupt that is pending then gets as long again to be served, up to
	 * DRM_SALVO_PARAM_MAX_TIMEOUT_NS.
	 */
	__u64 timeout_ns;
	/** @refusal: Returns the details of a refusal. */
	struct drm_salvo_refusal refusal;
};

/**
 * struct drm_salvo_program_destroy - Argument of DRM_IOCTL_SALVO_PROGRAM_DESTROY.
 *
 * Jobs that are already queued still run.
 */
struct drm_salvo_program_destroy {
	/** @program: The program's handle. */
	__u32 program;
	/** @pad: Must be zero. */
	__u32 pad;
};

/* Do not wait for the buffer's implicit fences. The job still adds its own. */
#define DRM_SALVO_BINDING_NO_IMPLICIT_WAIT	0x1

/**
 * struct drm_salvo_binding - The memory behind one slot of one job.
 *
 * The job takes a write fence on the buffer if the program writes any slot bound to it, and a
 * read fence otherwise. It keeps the buffer and its addresses until shortly after it has ended.
 */
struct drm_salvo_binding {
	/** @handle: The buffer. */
	__u32 handle;
	/** @flags: Zero or DRM_SALVO_BINDING_NO_IMPLICIT_WAIT. */
	__u32 flags;
	/**
	 * @offset: Where the slot starts; a multiple of DRM_SALVO_ALIGN. A slot that would pass the
	 * end of the buffer is ERANGE.
	 */
	__u64 offset;
};

/**
 * struct drm_salvo_sync - A syncobj to wait for or to signal.
 */
struct drm_salvo_sync {
	/** @handle: The syncobj. */
	__u32 handle;
	/** @flags: Must be zero. */
	__u32 flags;
	/** @point: The point on a timeline syncobj, or zero for a binary one. */
	__u64 point;
};

/**
 * struct drm_salvo_job - One run of a program.
 */
struct drm_salvo_job {
	/** @queue: The queue's handle. */
	__u32 queue;
	/** @program: The program's handle. */
	__u32 program;
	/** @bindings: One &struct drm_salvo_binding per slot, in order. */
	struct drm_salvo_array bindings;
	/** @cleans: The &struct drm_salvo_range entries to clean during the ioctl. */
	struct drm_salvo_array cleans;
	/**
	 * @in_syncs: The &struct drm_salvo_sync entries to wait for. Each must have its fence
	 * already, or the ioctl fails with EINVAL. One that ends in an error cancels the job. A
	 * timeline remembers the error only of its latest point and of those still pending.
	 */
	struct drm_salvo_array in_syncs;
	/** @out_syncs: The &struct drm_salvo_sync entries that receive the job's fence. */
	struct drm_salvo_array out_syncs;
	/** @flags: Must be zero. */
	__u32 flags;
	/** @pad: Must be zero. */
	__u32 pad;
	/** @seqno: Returns the job's number on its queue, from 1. Valid only on success. */
	__u64 seqno;
};

/**
 * struct drm_salvo_submit - Argument of DRM_IOCTL_SALVO_SUBMIT.
 *
 * Queues all of the jobs or none, and never waits for a dependency. Every dependency is looked up
 * before the first job is queued, so jobs of one call are ordered only by their queues. Fails with
 * EAGAIN if a queue would pass DRM_SALVO_PARAM_MAX_QUEUED_JOBS; libdrm's drmIoctl() spins on that.
 *
 * A job that fails cancels those already queued behind it. Later submits run normally. Implicit
 * fences only order: their errors cancel nothing.
 */
struct drm_salvo_submit {
	/** @jobs: At least one &struct drm_salvo_job. The array must be writable. */
	struct drm_salvo_array jobs;
	/** @flags: Must be zero. */
	__u32 flags;
	/** @pad: Must be zero. */
	__u32 pad;
};

/**
 * enum drm_salvo_verdict - How a job ended, and the error on its fence.
 */
enum drm_salvo_verdict {
	/** @DRM_SALVO_VERDICT_PENDING: It has not ended. */
	DRM_SALVO_VERDICT_PENDING = 0,
	/** @DRM_SALVO_VERDICT_DONE: It ran to its end. */
	DRM_SALVO_VERDICT_DONE = 1,
	/** @DRM_SALVO_VERDICT_TIMED_OUT: The core fell silent and was reset. ETIMEDOUT. */
	DRM_SALVO_VERDICT_TIMED_OUT = 2,
	/** @DRM_SALVO_VERDICT_FAULTED: The IOMMU refused an access. EFAULT. */
	DRM_SALVO_VERDICT_FAULTED = 3,
	/** @DRM_SALVO_VERDICT_CANCELLED: It never started. ECANCELED. */
	DRM_SALVO_VERDICT_CANCELLED = 4,
	/** @DRM_SALVO_VERDICT_DEVICE_ERROR: A DMA error, or the core could not be set up. EIO. */
	DRM_SALVO_VERDICT_DEVICE_ERROR = 5,
	/** @DRM_SALVO_VERDICT_UNPLUGGED: The device was unbound. ENODEV. */
	DRM_SALVO_VERDICT_UNPLUGGED = 6,
};

/**
 * struct drm_salvo_wait_job - A job to wait for, and its verdict.
 *
 * If several strands fail, the first failure counts. The first release ended at @fault_offset.
 */
struct drm_salvo_wait_job {
	/** @queue: The queue's handle. */
	__u32 queue;
	/** @pad: Must be zero. */
	__u32 pad;
	/** @seqno: The job's number. One that the queue has not given out is EINVAL. */
	__u64 seqno;
	/** @verdict: Returns an &enum drm_salvo_verdict. */
	__u32 verdict;
	/** @fault_slot: Returns the slot in which the job faulted, or DRM_SALVO_NONE. */
	__u32 fault_slot;
	/** @fault_offset: Returns the offset of the fault in @fault_slot, or zero. */
	__u64 fault_offset;
	/**
	 * @failed_task: Returns the index of the task at which the job timed out, faulted or met a
	 * DMA error, or else DRM_SALVO_NONE. Within a kick of several tasks it rests on the NPU's
	 * task counter; with DRM_SALVO_DISPATCH_STEPPED it is exact.
	 */
	__u32 failed_task;
	/** @failed_core: Returns the physical core that ran @failed_task, or DRM_SALVO_NONE. */
	__u32 failed_core;
};

/**
 * struct drm_salvo_wait - Argument of DRM_IOCTL_SALVO_WAIT.
 *
 * Waits until all of the jobs have ended, and succeeds only if all are done. It fails with ETIME
 * if one is still pending at the deadline, and otherwise with EIO if one failed; the verdicts are
 * valid in both cases. A job that its queue no longer remembers is ESTALE.
 */
struct drm_salvo_wait {
	/** @jobs: At least one &struct drm_salvo_wait_job. The array must be writable. */
	struct drm_salvo_array jobs;
	/** @invalidates: The &struct drm_salvo_range entries to invalidate, on success only. */
	struct drm_salvo_array invalidates;
	/** @deadline_ns: Absolute, on CLOCK_MONOTONIC. One in the past polls. */
	__s64 deadline_ns;
	/** @flags: Must be zero. */
	__u32 flags;
	/** @pad: Must be zero. */
	__u32 pad;
};

#define DRM_IOCTL_SALVO_GET_PARAM \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_SALVO_GET_PARAM, struct drm_salvo_get_param)
#define DRM_IOCTL_SALVO_BO_CREATE \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_SALVO_BO_CREATE, struct drm_salvo_bo_create)
#define DRM_IOCTL_SALVO_BO_SYNC \
	DRM_IOW(DRM_COMMAND_BASE + DRM_SALVO_BO_SYNC, struct drm_salvo_bo_sync)
#define DRM_IOCTL_SALVO_QUEUE_CREATE \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_SALVO_QUEUE_CREATE, struct drm_salvo_queue_create)
#define DRM_IOCTL_SALVO_QUEUE_DESTROY \
	DRM_IOW(DRM_COMMAND_BASE + DRM_SALVO_QUEUE_DESTROY, struct drm_salvo_queue_destroy)
#define DRM_IOCTL_SALVO_PROGRAM_CREATE \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_SALVO_PROGRAM_CREATE, struct drm_salvo_program_create)
#define DRM_IOCTL_SALVO_PROGRAM_DESTROY \
	DRM_IOW(DRM_COMMAND_BASE + DRM_SALVO_PROGRAM_DESTROY, struct drm_salvo_program_destroy)
#define DRM_IOCTL_SALVO_SUBMIT \
	DRM_IOW(DRM_COMMAND_BASE + DRM_SALVO_SUBMIT, struct drm_salvo_submit)
#define DRM_IOCTL_SALVO_WAIT \
	DRM_IOW(DRM_COMMAND_BASE + DRM_SALVO_WAIT, struct drm_salvo_wait)

#if defined(__cplusplus)
}
#endif

#endif /* _UAPI_SALVO_ACCEL_H_ */
