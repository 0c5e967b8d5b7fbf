/* SPDX-License-Identifier: MIT */
#ifndef SALVO_H
#define SALVO_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/**
 * DOC: Conventions
 *
 * Errors
 *   A function that fails returns NULL or -1, sets errno, and leaves a sentence for
 *   salvo_last_error(). The library never prints and never exits. A function that is given NULL
 *   for an object fails too, with the errno and the sentence of the failure that came before, so
 *   calls can be nested.
 *
 * Ownership
 *   Each object that is created or opened has a function that destroys or closes it, which accepts
 *   NULL. Objects keep alive what they use, so they can be destroyed in any order. Memory that the
 *   caller passes in is not used after the call returns.
 *
 * Structures
 *   One that starts with ``size`` may grow at its end: zero it and set ``size`` to its sizeof.
 *   One that the library returns by pointer may grow too, and lives as long as its object.
 *   Enumerations may gain values.
 *
 * Threads
 *   Devices, buffers, programs, queues, weights, ropes and fronts may be shared between threads.
 *   So may a decoder once it is loaded. A command list, a job, a sequence, or a chain with its
 *   tensors is for one thread at a time. No object may be used in a child after fork().
 */

struct salvo_buffer;
struct salvo_chain;
struct salvo_commands;
struct salvo_decoder;
struct salvo_device;
struct salvo_front;
struct salvo_job;
struct salvo_program;
struct salvo_queue;
struct salvo_rope;
struct salvo_sequence;
struct salvo_tensor;
struct salvo_timing;
struct salvo_weights;

/* A timeout that never passes. */
#define SALVO_FOREVER		(-1)

/* Offsets of bindings are multiples of this, and cache ranges are widened to it. */
#define SALVO_ALIGN		64

/* An RK3588 has no more cores than this. */
#define SALVO_MAX_CORES		3

/* Positions lie below this. */
#define SALVO_POSITION_LIMIT	16777216U

/**
 * salvo_version() - Name the library's release.
 *
 * Return: A string such as "0.1.0".
 */
const char *salvo_version(void);

/**
 * salvo_last_error() - Explain this thread's latest failure.
 *
 * Return: A sentence with no full stop or newline, valid until the thread's next failure.
 */
const char *salvo_last_error(void);

/* Devices */

/**
 * enum salvo_dispatch - How the tasks of a job reach the NPU.
 * @SALVO_DISPATCH_AUTO: Linked if a short chain gives the same bytes both ways, else stepped. The
 *	check takes two jobs, once per device handle, when the mode is first needed.
 * @SALVO_DISPATCH_LINKED: As a hardware chain, with one kick and one interrupt.
 * @SALVO_DISPATCH_STEPPED: One kick per task, from the previous task's interrupt.
 * @SALVO_DISPATCH_INLINE: As one hardware task with the wait words left in. This experiment may
 *	hang the NPU, needs CAP_SYS_RAWIO and the module parameter unsafe_inline, and may go away.
 */
enum salvo_dispatch {
	SALVO_DISPATCH_AUTO = 0,
	SALVO_DISPATCH_LINKED = 1,
	SALVO_DISPATCH_STEPPED = 2,
	SALVO_DISPATCH_INLINE = 3,
};

/**
 * enum salvo_param - What salvo_device_query() can read.
 * @SALVO_PARAM_CORE_MASK: Bit N is set if core N is present.
 * @SALVO_PARAM_HW_VERSION: The NPU's version number.
 * @SALVO_PARAM_ADDRESS_SPACE: Bytes that one handle's buffers and programs share.
 * @SALVO_PARAM_FEATURES: One bit per extension of the driver.
 * @SALVO_PARAM_CLOCK_HZ: The rate at which a job would run now.
 * @SALVO_PARAM_DISPATCH_MODES: Bit N is set if the driver would grant &enum salvo_dispatch N.
 * @SALVO_PARAM_MAX_WORDS: Command words in a program.
 * @SALVO_PARAM_MAX_TASKS: Tasks in a program.
 * @SALVO_PARAM_MAX_RELOCS: Addresses in a program.
 * @SALVO_PARAM_MAX_SLOTS: Slots in a program.
 * @SALVO_PARAM_MAX_TIMEOUT_NS: The longest timeout that a program may need.
 * @SALVO_PARAM_MAX_PROGRAMS: Programs of one handle.
 * @SALVO_PARAM_MAX_QUEUES: Queues of one handle.
 * @SALVO_PARAM_MAX_QUEUED_JOBS: Unfinished jobs on a queue.
 * @SALVO_PARAM_MAX_JOBS: Jobs in one submit or wait.
 * @SALVO_PARAM_MAX_SYNCS: Fences that a job waits for.
 * @SALVO_PARAM_MAX_RANGES: Ranges that a job cleans, and that one wait invalidates.
 * @SALVO_PARAM_VERDICT_HISTORY: How many of its latest jobs a queue remembers.
 */
enum salvo_param {
	SALVO_PARAM_CORE_MASK = 0,
	SALVO_PARAM_HW_VERSION = 1,
	SALVO_PARAM_ADDRESS_SPACE = 2,
	SALVO_PARAM_FEATURES = 3,
	SALVO_PARAM_CLOCK_HZ = 4,
	SALVO_PARAM_DISPATCH_MODES = 5,
	SALVO_PARAM_MAX_WORDS = 6,
	SALVO_PARAM_MAX_TASKS = 7,
	SALVO_PARAM_MAX_RELOCS = 8,
	SALVO_PARAM_MAX_SLOTS = 9,
	SALVO_PARAM_MAX_TIMEOUT_NS = 10,
	SALVO_PARAM_MAX_PROGRAMS = 11,
	SALVO_PARAM_MAX_QUEUES = 12,
	SALVO_PARAM_MAX_QUEUED_JOBS = 13,
	SALVO_PARAM_MAX_JOBS = 14,
	SALVO_PARAM_MAX_SYNCS = 15,
	SALVO_PARAM_MAX_RANGES = 16,
	SALVO_PARAM_VERDICT_HISTORY = 17,
};

/**
 * struct salvo_device_info - What does not change while a device is open.
 * @path: The node that was opened.
 * @description: The driver's description of itself.
 * @driver_version: The driver's version, such as "1.0.0".
 * @core_mask: Bit N is set if core N is present.
 * @core_count: The number of cores.
 */
struct salvo_device_info {
	const char *path;
	const char *description;
	const char *driver_version;
	uint32_t core_mask;
	uint32_t core_count;
};

/**
 * salvo_device_open() - Open the NPU. Each handle has an address space of its own.
 * @path: The node. NULL means $SALVO_DEVICE if that is set, and else the first node under
 *	/dev/accel, or render node under /dev/dri, whose driver is salvo.
 *
 * Return: The device, or NULL: ENODEV if there is none, EACCES if a node could not be opened.
 */
struct salvo_device *salvo_device_open(const char *path);

/**
 * salvo_device_close() - Give up a device. The node closes with the last object made from it.
 * @device: The device.
 */
void salvo_device_close(struct salvo_device *device);

/**
 * salvo_device_get_info() - Describe a device.
 * @device: The device.
 *
 * Return: The description.
 */
const struct salvo_device_info *salvo_device_get_info(const struct salvo_device *device);

/**
 * salvo_device_query() - Ask the driver for a property or a limit.
 * @device: The device.
 * @param: What to read.
 * @value: Returns the value.
 *
 * Return: 0 or -1.
 */
int salvo_device_query(struct salvo_device *device, enum salvo_param param, uint64_t *value);

/**
 * salvo_device_set_dispatch() - Name the mode of the programs and chains made from now on.
 * @device: The device.
 * @dispatch: The mode. With any but the default, %SALVO_DISPATCH_AUTO, no check runs.
 *
 * Return: 0 or -1. A mode that the driver withholds fails when a program is made.
 */
int salvo_device_set_dispatch(struct salvo_device *device, enum salvo_dispatch dispatch);

/**
 * salvo_device_get_dispatch() - Find the mode in force, running the check if it is due.
 * @device: The device.
 * @dispatch: Returns the mode, which is never %SALVO_DISPATCH_AUTO.
 * @reason: If not NULL, returns a static phrase that says why.
 *
 * Return: 0, or -1 if the check could not run even in stepped mode.
 */
int salvo_device_get_dispatch(struct salvo_device *device, enum salvo_dispatch *dispatch,
			      const char **reason);

/**
 * enum salvo_assumption - What libsalvo would like to rely on, though no board has shown it.
 * @SALVO_ASSUME_LINKED: A linked task reads what the one before it wrote.
 * @SALVO_ASSUME_CONSTANT_WITH_OPERAND: One fp16 task applies constants and a second cube.
 * @SALVO_ASSUME_SUBNORMALS: Subnormal fp16 operands and results are kept.
 * @SALVO_ASSUME_PASS_PITCH: An element-wise task can leave gaps between the planes it writes.
 * @SALVO_ASSUME_WRITTEN_WEIGHTS: A matmul reads weights that an earlier task of its kick wrote.
 * @SALVO_ASSUME_TALL_POOL: A plane up to 512 wide can be pooled by windows 1 wide and 2 to 16 high.
 * @SALVO_ASSUME_POOL_IN_CHAIN: A matmul or element-wise task reads what its kick has pooled.
 * @SALVO_ASSUME_DIGITS: A matmul's fp32 output rounds as IEEE 754 does, so that its low byte can
 *	hold an integer, and a small int8 matmul can gather such bytes into rows.
 * @SALVO_ASSUME_INT16_TABLE: An int8 matmul can store the table's 16 bits, which may be fp16.
 * @SALVO_ASSUME_INT8_TO_FP16: An int8 matmul stores fp16.
 * @SALVO_ASSUME_MIXED_PRECISION: fp16 and integer tasks can share a kick.
 *
 * After the first, their probes go from the safest to the riskiest.
 */
enum salvo_assumption {
	SALVO_ASSUME_LINKED = 0,
	SALVO_ASSUME_CONSTANT_WITH_OPERAND = 1,
	SALVO_ASSUME_SUBNORMALS = 2,
	SALVO_ASSUME_PASS_PITCH = 3,
	SALVO_ASSUME_WRITTEN_WEIGHTS = 4,
	SALVO_ASSUME_TALL_POOL = 5,
	SALVO_ASSUME_POOL_IN_CHAIN = 6,
	SALVO_ASSUME_DIGITS = 7,
	SALVO_ASSUME_INT16_TABLE = 8,
	SALVO_ASSUME_INT8_TO_FP16 = 9,
	SALVO_ASSUME_MIXED_PRECISION = 10,
};

/* The probe has integer tasks of an untried form. Others like them have hung boards. */
#define SALVO_PROBE_MAY_HANG	0x1

/**
 * struct salvo_assumption_info - An assumption, for people.
 * @name: One word, such as "written-weights".
 * @text: What is assumed, as a phrase.
 * @flags: %SALVO_PROBE_MAY_HANG or 0.
 */
struct salvo_assumption_info {
	const char *name;
	const char *text;
	uint32_t flags;
};

/**
 * salvo_assumption_get_info() - Describe an assumption.
 * @assumption: The assumption.
 *
 * Return: Static data, or NULL past the last assumption.
 */
const struct salvo_assumption_info *salvo_assumption_get_info(enum salvo_assumption assumption);

/**
 * salvo_assumption_name() - Name an assumption.
 * @assumption: The assumption.
 *
 * Return: A static word, or NULL past the last assumption.
 */
const char *salvo_assumption_name(enum salvo_assumption assumption);

/**
 * salvo_device_check() - Find whether an assumption holds on this NPU.
 * @device: The device.
 * @assumption: The assumption.
 *
 * Its probe, of one or two short jobs, runs once per handle. No probe runs, and the answer is 0, if
 * the environment variable SALVO_AVOID names the assumption, or if it is about tasks that share a
 * kick and the handle's are stepped. A probe that hangs gives 0 once every core has worked again.
 *
 * Return: 1 if it holds, 0 if not, or -1: EIO if the NPU did not recover from a probe.
 */
int salvo_device_check(struct salvo_device *device, enum salvo_assumption assumption);

/**
 * salvo_device_explain() - As salvo_device_check(), and say why.
 * @device: The device.
 * @assumption: The assumption.
 * @reason: Returns a static phrase, unless the call fails.
 *
 * Return: As salvo_device_check().
 */
int salvo_device_explain(struct salvo_device *device, enum salvo_assumption assumption,
			 const char **reason);

/**
 * enum salvo_finding - How a probe ended.
 * @SALVO_FINDING_NONE: It has not run, or gave no answer.
 * @SALVO_FINDING_HOLDS: Its results were right.
 * @SALVO_FINDING_WRONG: Its results were wrong.
 * @SALVO_FINDING_HUNG: It hung or faulted, and the NPU recovered.
 */
enum salvo_finding {
	SALVO_FINDING_NONE = 0,
	SALVO_FINDING_HOLDS = 1,
	SALVO_FINDING_WRONG = 2,
	SALVO_FINDING_HUNG = 3,
};

/**
 * salvo_device_get_finding() - Tell what this handle's probe has found, without running it.
 * @device: The device.
 * @assumption: The assumption.
 *
 * Return: The finding; %SALVO_FINDING_NONE also for a NULL device or an unknown assumption.
 */
enum salvo_finding salvo_device_get_finding(struct salvo_device *device,
					    enum salvo_assumption assumption);

/**
 * salvo_dispatch_name() - Name a mode.
 * @dispatch: The mode.
 *
 * Return: "auto", "linked", "stepped", "inline" or "unknown".
 */
const char *salvo_dispatch_name(enum salvo_dispatch dispatch);

/* Data in the caller's memory */

/**
 * enum salvo_type - The type of an element, in the CPU's byte order.
 * @SALVO_F16: IEEE half precision, in which the NPU computes.
 * @SALVO_BF16: bfloat16, rounded to half precision on the way in.
 * @SALVO_F32: float, rounded to half precision on the way in.
 * @SALVO_I8: int8_t, for the operands of a w8a8 matmul.
 * @SALVO_I32: int32_t, for its result.
 */
enum salvo_type {
	SALVO_F16 = 1,
	SALVO_BF16 = 2,
	SALVO_F32 = 3,
	SALVO_I8 = 4,
	SALVO_I32 = 5,
};

/**
 * struct salvo_array - A vector, or a row-major matrix. It needs no alignment.
 * @data: The first element, or NULL for an optional array that is absent.
 * @type: The type of the elements.
 * @stride: Bytes from one row to the next, or zero if there is no gap.
 */
struct salvo_array {
	const void *data;
	enum salvo_type type;
	size_t stride;
};

/**
 * salvo_quantize() - Round each row to int8 with a scale of its own, on the CPU.
 * @values: @rows by @columns floating-point values: weights, whose rows are output channels, or
 *	activations, whose rows are tokens.
 * @rows: Number of rows.
 * @columns: Number of columns.
 * @quantized: Returns @rows by @columns values from -127 to 127.
 * @scales: Returns for each row what a step of 1 is worth.
 *
 * Return: 0, or -1: ERANGE if a value is not finite.
 */
int salvo_quantize(struct salvo_array values, uint32_t rows, uint32_t columns, int8_t *quantized,
		   float *scales);

/**
 * salvo_dequantize() - Scale the result of a w8a8 matmul. This step runs on the CPU.
 * @sums: @rows by @columns sums.
 * @rows: Number of rows.
 * @columns: Number of columns.
 * @row_scales: The activations' scales.
 * @column_scales: The weights' scales.
 * @values: Returns @rows by @columns values.
 */
void salvo_dequantize(const int32_t *sums, uint32_t rows, uint32_t columns,
		      const float *row_scales, const float *column_scales, float *values);

/* Weights and rotary embeddings */

/**
 * typedef salvo_row_reader - Supplies a matrix in pieces, so that no whole copy is needed.
 * @context: The caller's own pointer.
 * @first: The first row. A row may be asked for more than once.
 * @count: How many rows.
 * @rows: Returns them, with no gap.
 *
 * Return: 0, or -1 with errno set.
 */
typedef int (*salvo_row_reader)(void *context, uint32_t first, uint32_t count, void *rows);

/**
 * struct salvo_weights_desc - A linear layer.
 * @size: The size of this structure.
 * @outputs: N, the number of output channels.
 * @inputs: K, the number of input channels.
 * @matrix: N rows of K values, as PyTorch stores them. %SALVO_I8 selects w8a8.
 * @bias: N floating-point values; optional, and not for w8a8.
 * @reader: Supplies the rows, in the type of @matrix, if that has no data.
 * @context: For @reader.
 */
struct salvo_weights_desc {
	size_t size;
	uint32_t outputs;
	uint32_t inputs;
	struct salvo_array matrix;
	struct salvo_array bias;
	salvo_row_reader reader;
	void *context;
};

/**
 * salvo_weights_create() - Pack a layer into device memory, once for all chains and row counts.
 * @device: The device. NULL passes on the failure of salvo_device_open().
 * @desc: The layer.
 *
 * Return: The weights, or NULL: ERANGE if a value is not finite in half precision, ENOSPC if the
 * handle's address space is full.
 */
struct salvo_weights *salvo_weights_create(struct salvo_device *device,
					   const struct salvo_weights_desc *desc);

/**
 * salvo_weights_destroy() - Give up weights.
 * @weights: The weights.
 */
void salvo_weights_destroy(struct salvo_weights *weights);

/**
 * enum salvo_pairing - Which two dimensions of a head turn together.
 * @SALVO_PAIRING_NEOX: i and i + head_dim / 2, as in Hugging Face checkpoints.
 * @SALVO_PAIRING_INTERLEAVED: 2i and 2i + 1, as in GPT-J and in Llama's GGUF files.
 */
enum salvo_pairing {
	SALVO_PAIRING_NEOX = 0,
	SALVO_PAIRING_INTERLEAVED = 1,
};

/**
 * enum salvo_rope_scaling - How the frequencies are stretched for long contexts.
 * @SALVO_ROPE_SCALING_NONE: They are not.
 * @SALVO_ROPE_SCALING_LINEAR: All are divided by the factor.
 * @SALVO_ROPE_SCALING_LLAMA3: The low ones are divided by the factor, as in Llama 3.1.
 */
enum salvo_rope_scaling {
	SALVO_ROPE_SCALING_NONE = 0,
	SALVO_ROPE_SCALING_LINEAR = 1,
	SALVO_ROPE_SCALING_LLAMA3 = 2,
};

/**
 * struct salvo_rope_desc - A rotary position embedding.
 * @size: The size of this structure.
 * @head_dim: Dimensions of a head; even, and up to 1024. A chain needs a multiple of 16 from 32.
 * @pairing: Which dimensions turn together.
 * @theta: Pair i turns by theta ^ (-2i / head_dim) radians a position, before scaling.
 * @scaling: The kind of scaling.
 * @original_positions: For llama3, original_max_position_embeddings.
 * @factor: For any scaling, the factor.
 * @low_freq_factor: For llama3, the setting of that name.
 * @high_freq_factor: For llama3, the setting of that name.
 * @frequencies: Optional, in place of @theta and any scaling: for each of the head_dim / 2 pairs,
 *	radians a position. Zero leaves a pair unturned.
 * @magnitude: A factor on each cosine and sine, as in YaRN; up to 16. Zero means 1.
 */
struct salvo_rope_desc {
	size_t size;
	uint32_t head_dim;
	enum salvo_pairing pairing;
	double theta;
	enum salvo_rope_scaling scaling;
	uint32_t original_positions;
	double factor;
	double low_freq_factor;
	double high_freq_factor;
	const double *frequencies;
	double magnitude;
};

/**
 * salvo_rope_create() - Prepare the angles of every position, once for all layers and devices.
 * @desc: The embedding.
 *
 * Return: The rope, or NULL.
 */
struct salvo_rope *salvo_rope_create(const struct salvo_rope_desc *desc);

/**
 * salvo_rope_destroy() - Give up a rope.
 * @rope: The rope.
 */
void salvo_rope_destroy(struct salvo_rope *rope);

/* Chains */

/**
 * DOC: Building a chain
 *
 * A chain is a list of operations on tensors that all have the same number of rows, one per token.
 * Declare inputs, append operations, mark outputs and compile; then write, run and read as often as
 * you like. Nothing is computed on the CPU between a run's first task and its last.
 *
 * A chain remembers the first failure in building it, and every later step up to
 * salvo_chain_compile() repeats that failure. These steps also pass on a NULL device or chain from
 * the call that failed to make it. So calls can be nested, and checked once at the end. Tensors
 * belong to their chain.
 */

/**
 * salvo_chain_create() - Start an empty chain.
 * @device: The device.
 * @rows: The number of rows in each tensor.
 *
 * Return: The chain, or NULL.
 */
struct salvo_chain *salvo_chain_create(struct salvo_device *device, uint32_t rows);

/**
 * salvo_chain_destroy() - Free a chain and its tensors. A run in flight finishes unseen.
 * @chain: The chain.
 */
void salvo_chain_destroy(struct salvo_chain *chain);

/**
 * salvo_chain_input() - Declare a tensor that the caller writes. It is zero until then.
 * @chain: The chain.
 * @type: %SALVO_F16, or %SALVO_I8 for a w8a8 matmul.
 * @columns: The length of a row.
 *
 * Return: The tensor, or NULL.
 */
struct salvo_tensor *salvo_chain_input(struct salvo_chain *chain, enum salvo_type type,
				       uint32_t columns);

/**
 * salvo_chain_rms_norm() - Append x / sqrt(mean(x * x) + epsilon) * gain.
 * @chain: The chain.
 * @x: The operand.
 * @width: How many columns share a mean, up to 8192: all of a row, or one head, which is a multiple
 *	of 16 that divides the row.
 * @gain: @width values; optional.
 * @epsilon: Such that @width * @epsilon is at least 6.2e-5; at most 1.
 *
 * Return: The result, or NULL.
 */
struct salvo_tensor *salvo_chain_rms_norm(struct salvo_chain *chain, struct salvo_tensor *x,
					  uint32_t width, struct salvo_array gain, float epsilon);

/**
 * salvo_chain_matmul() - Append x times the transposed matrix, plus the bias.
 * @chain: The chain.
 * @x: The operand, with as many columns as the weights have inputs.
 * @weights: Weights on the chain's device.
 *
 * With int8 weights, @x is an int8 input and the result is exact int32, which can only be an
 * output. Quantising and dequantising are left to the CPU.
 *
 * Return: The result, or NULL.
 */
struct salvo_tensor *salvo_chain_matmul(struct salvo_chain *chain, struct salvo_tensor *x,
					struct salvo_weights *weights);

/**
 * salvo_chain_rope() - Append the rotation of each head by its row's position.
 * @chain: The chain.
 * @x: The operand, whose rows are whole heads.
 * @rope: The embedding.
 *
 * Return: The result, with its dimensions in the order of @x; or NULL.
 */
struct salvo_tensor *salvo_chain_rope(struct salvo_chain *chain, struct salvo_tensor *x,
				      struct salvo_rope *rope);

/**
 * salvo_chain_add() - Append a + b, element by element.
 * @chain: The chain.
 * @a: An operand.
 * @b: An operand with as many columns.
 *
 * Return: The result, or NULL.
 */
struct salvo_tensor *salvo_chain_add(struct salvo_chain *chain, struct salvo_tensor *a,
				     struct salvo_tensor *b);

/**
 * salvo_chain_multiply() - Append a * b, element by element.
 * @chain: The chain.
 * @a: An operand.
 * @b: An operand with as many columns.
 *
 * Return: The result, or NULL.
 */
struct salvo_tensor *salvo_chain_multiply(struct salvo_chain *chain, struct salvo_tensor *a,
					  struct salvo_tensor *b);

/**
 * salvo_chain_silu() - Append x / (1 + exp(-x)).
 * @chain: The chain.
 * @x: The operand.
 *
 * Return: The result, or NULL.
 */
struct salvo_tensor *salvo_chain_silu(struct salvo_chain *chain, struct salvo_tensor *x);

/**
 * salvo_chain_softmax() - Append the softmax of each row of x + mask.
 * @chain: The chain.
 * @x: The operand, of up to 32768 columns.
 * @mask: NULL, or a tensor with as many columns: 0 keeps an element and minus infinity hides it.
 *	A row that is all hidden gives zeros.
 *
 * Return: The result, or NULL.
 */
struct salvo_tensor *salvo_chain_softmax(struct salvo_chain *chain, struct salvo_tensor *x,
					 struct salvo_tensor *mask);

/**
 * salvo_chain_name() - Name a tensor, for messages and for the list of stages.
 * @chain: The chain.
 * @tensor: The tensor.
 * @name: The name, of which 31 bytes are kept.
 *
 * Return: @tensor, or NULL.
 */
struct salvo_tensor *salvo_chain_name(struct salvo_chain *chain, struct salvo_tensor *tensor,
				      const char *name);

/**
 * salvo_chain_output() - Mark a result as one that the caller reads.
 * @chain: The chain.
 * @tensor: The result of an operation. Later operations may still use it.
 *
 * Return: @tensor, or NULL.
 */
struct salvo_tensor *salvo_chain_output(struct salvo_chain *chain, struct salvo_tensor *tensor);

/* Divide each run into strands, which take as many cores of the mask as are free. */
#define SALVO_CHAIN_SPREAD	0x1

/**
 * struct salvo_chain_options - Where a chain runs.
 * @size: The size of this structure.
 * @core_mask: The cores that it may use; zero for all.
 * @flags: Zero, to run on one of those cores, or %SALVO_CHAIN_SPREAD.
 * @workspace: Optional: a buffer for the inputs, outputs and scratch, which chains that never run
 *	at once can share. Write every input, and set the position, before each run.
 */
struct salvo_chain_options {
	size_t size;
	uint32_t core_mask;
	uint32_t flags;
	struct salvo_buffer *workspace;
};

/**
 * salvo_chain_compile() - Turn the operations into programs, and allocate all that a run needs.
 * @chain: The chain, to which nothing can be appended afterwards.
 * @options: The options, or NULL for the defaults.
 *
 * Return: 0, or -1: E2BIG if a job would pass one of the driver's limits, ENOSPC if the handle's
 * address space is full, ENOBUFS if the workspace is too small, EOPNOTSUPP if the chain rests on an
 * assumption that is false on this NPU. After a failure the chain can only be destroyed.
 */
int salvo_chain_compile(struct salvo_chain *chain, const struct salvo_chain_options *options);

/**
 * struct salvo_chain_info - What one run of a chain takes, over all its cores.
 * @dispatch: The mode in force.
 * @jobs: Jobs, which is one.
 * @tasks: Tasks.
 * @kicks: Starts of the NPU, each of which ends in an interrupt.
 * @stages: Stages, which salvo_chain_get_stage() describes.
 * @scratch_bytes: Device memory for intermediate results.
 * @memory_bytes: All the device memory that the chain owns, which excludes weights.
 * @estimate_us: The estimator's time for a run on a tuned board.
 */
struct salvo_chain_info {
	enum salvo_dispatch dispatch;
	uint32_t jobs;
	uint32_t tasks;
	uint32_t kicks;
	uint32_t stages;
	uint64_t scratch_bytes;
	uint64_t memory_bytes;
	double estimate_us;
};

/**
 * salvo_chain_get_info() - Describe a compiled chain.
 * @chain: The chain.
 *
 * Return: The description, or NULL.
 */
const struct salvo_chain_info *salvo_chain_get_info(const struct salvo_chain *chain);

/**
 * struct salvo_stage - What one operation takes in one run.
 * @operation: Its kind, such as "rms_norm", "matmul" or "rope".
 * @name: The name of its result, or else @operation.
 * @tasks: Tasks.
 * @weight_bytes: Bytes of the caller's weights that it reads.
 * @other_bytes: All other bytes of data that it reads and writes.
 * @estimate_us: The estimator's time for those of its tasks that are in a phase's longest strand.
 */
struct salvo_stage {
	const char *operation;
	const char *name;
	uint32_t tasks;
	uint64_t weight_bytes;
	uint64_t other_bytes;
	double estimate_us;
};

/**
 * salvo_chain_get_stage() - Describe a stage of a compiled chain.
 * @chain: The chain.
 * @index: The stage's place in the order of running, from 0.
 *
 * Return: The description, or NULL.
 */
const struct salvo_stage *salvo_chain_get_stage(const struct salvo_chain *chain, uint32_t index);

/**
 * salvo_tensor_write() - Set an input of a compiled chain. It keeps its value between runs.
 * @tensor: The input.
 * @values: All its rows: floating-point for a half-precision tensor, and int8 for an int8 one.
 *
 * If a norm takes the input's whole rows, each must be finite in half precision, with magnitudes
 * that add up to at most 8.3e6. After a refusal the chain does not run until a write succeeds.
 *
 * Return: 0, or -1: ERANGE if a row is past the norm's range, EBUSY while a run is in flight.
 */
int salvo_tensor_write(struct salvo_tensor *tensor, struct salvo_array values);

/**
 * salvo_tensor_read() - Copy out a result of the latest run.
 * @tensor: An output.
 * @data: Returns all its rows.
 * @type: %SALVO_F16 or %SALVO_F32 for a half-precision tensor, and %SALVO_I32 for an int32 one.
 * @stride: Bytes from one row to the next, or zero if there is no gap.
 *
 * Return: 0, or -1: EBUSY while a run is in flight, ENODATA unless the latest run came to its end,
 * ERANGE if it overflowed in this tensor. The values are copied even then.
 */
int salvo_tensor_read(const struct salvo_tensor *tensor, void *data, enum salvo_type type,
		      size_t stride);

/**
 * salvo_chain_set_position() - Give the rows of a compiled chain consecutive positions.
 * @chain: The chain.
 * @first: The position of row 0, which is 0 until this is called.
 *
 * Return: 0, or -1: ERANGE at %SALVO_POSITION_LIMIT, EBUSY while a run is in flight.
 */
int salvo_chain_set_position(struct salvo_chain *chain, uint32_t first);

/**
 * salvo_chain_set_positions() - Give each row a position of its own, as for a batch of sequences.
 * @chain: The chain.
 * @positions: One for each row.
 *
 * Return: As for salvo_chain_set_position().
 */
int salvo_chain_set_positions(struct salvo_chain *chain, const uint32_t *positions);

/**
 * salvo_chain_run() - Run a chain and wait for it, with two system calls and no allocation.
 * @chain: The chain.
 *
 * Return: 0, or -1 as for salvo_chain_submit() and salvo_chain_wait().
 */
int salvo_chain_run(struct salvo_chain *chain);

/**
 * salvo_chain_submit() - Start a run, which is in flight until salvo_chain_wait() sees it end.
 * @chain: The chain.
 * @fence: If not NULL, returns a sync_file that polls readable once the run has ended. The caller
 *	closes it.
 *
 * Return: 0, or -1: EBUSY while a run is in flight, and otherwise as for salvo_jobs_submit().
 */
int salvo_chain_submit(struct salvo_chain *chain, int *fence);

/**
 * salvo_chain_wait() - Wait for the run in flight, and make its outputs readable.
 * @chain: The chain.
 * @timeout_ns: How long to wait; 0 to poll, or %SALVO_FOREVER.
 *
 * Return: 0, or -1 as for salvo_jobs_wait(). After ETIME the run is still in flight. ERANGE means
 * that fp16 overflowed: finite inputs gave an output that is not. Other rows can still be read.
 */
int salvo_chain_wait(struct salvo_chain *chain, int64_t timeout_ns);

/* The attention front: RMSNorm, the Q, K and V projections, head norms and RoPE */

/**
 * struct salvo_front_desc - The front of one decoder layer. All arrays are floating-point.
 * @size: The size of this structure.
 * @hidden: The hidden size, up to 8192.
 * @q_heads: The number of query heads.
 * @kv_heads: The number of key heads, and of value heads.
 * @epsilon: The epsilon of every norm.
 * @rope: The rotary embedding, which also gives head_dim.
 * @norm_gain: @hidden gains of the input norm.
 * @q_matrix: @q_heads * head_dim rows of @hidden weights.
 * @k_matrix: @kv_heads * head_dim rows of @hidden weights.
 * @v_matrix: @kv_heads * head_dim rows of @hidden weights.
 * @q_bias: One value per row of @q_matrix, as in Qwen2; optional.
 * @k_bias: Likewise for @k_matrix.
 * @v_bias: Likewise for @v_matrix.
 * @q_norm_gain: head_dim gains of a norm on each query head, as in Qwen3; optional.
 * @k_norm_gain: Likewise for each key head.
 */
struct salvo_front_desc {
	size_t size;
	uint32_t hidden;
	uint32_t q_heads;
	uint32_t kv_heads;
	float epsilon;
	struct salvo_rope *rope;
	struct salvo_array norm_gain;
	struct salvo_array q_matrix;
	struct salvo_array k_matrix;
	struct salvo_array v_matrix;
	struct salvo_array q_bias;
	struct salvo_array k_bias;
	struct salvo_array v_bias;
	struct salvo_array q_norm_gain;
	struct salvo_array k_norm_gain;
};

/**
 * salvo_front_create() - Pack a front's weights into one buffer, once for all row counts.
 * @device: The device.
 * @desc: The front.
 *
 * Return: The front, or NULL as for salvo_weights_create().
 */
struct salvo_front *salvo_front_create(struct salvo_device *device,
				       const struct salvo_front_desc *desc);

/**
 * salvo_front_destroy() - Give up a front.
 * @front: The front.
 */
void salvo_front_destroy(struct salvo_front *front);

/**
 * salvo_chain_front() - Append a front's operations, and mark Q, K and V as outputs.
 * @chain: The chain.
 * @x: The hidden states.
 * @front: A front on the chain's device.
 * @qkv: Returns Q, K and V. Each row is [heads][head_dim], in the model's own order.
 *
 * Return: 0 or -1.
 */
int salvo_chain_front(struct salvo_chain *chain, struct salvo_tensor *x, struct salvo_front *front,
		      struct salvo_tensor *qkv[3]);

/* Decoders: a whole language model, as one job a token */

/* Divide each job into strands, which take as many cores of the mask as are free. */
#define SALVO_DECODER_SPREAD	0x1

/**
 * struct salvo_decoder_desc - A model of the kind of Llama, Mistral, Qwen2 and Qwen3.
 * @size: The size of this structure.
 * @layers: The number of layers.
 * @hidden: The hidden size, from 32 to 8192.
 * @intermediate: The width of the SwiGLU.
 * @q_heads: The number of query heads; a multiple of @kv_heads.
 * @kv_heads: The number of key heads, and of value heads.
 * @vocabulary: The number of logits.
 * @epsilon: The epsilon of every norm.
 * @window: How many rows of the cache a token sees, its own included; zero for all.
 * @rope: The rotary embedding, which also gives head_dim: up to 512.
 * @weights: How the matrices are kept: %SALVO_F16, which zero means too, or %SALVO_I8.
 * @core_mask: The cores that it may use; zero for all.
 * @flags: Zero, to run on one of those cores, or %SALVO_DECODER_SPREAD. The results are the same.
 */
struct salvo_decoder_desc {
	size_t size;
	uint32_t layers;
	uint32_t hidden;
	uint32_t intermediate;
	uint32_t q_heads;
	uint32_t kv_heads;
	uint32_t vocabulary;
	float epsilon;
	uint32_t window;
	struct salvo_rope *rope;
	enum salvo_type weights;
	uint32_t core_mask;
	uint32_t flags;
};

/**
 * salvo_decoder_create() - Start a decoder with no weights, and probe the NPU for what it needs.
 * @device: The device.
 * @desc: The model.
 *
 * Return: The decoder, or NULL: ENOSPC if its weights would pass the handle's address space,
 * EOPNOTSUPP if it rests on an assumption that is false on this NPU.
 */
struct salvo_decoder *salvo_decoder_create(struct salvo_device *device,
					   const struct salvo_decoder_desc *desc);

/**
 * salvo_decoder_destroy() - Give up a decoder.
 * @decoder: The decoder.
 */
void salvo_decoder_destroy(struct salvo_decoder *decoder);

/**
 * enum salvo_part - A tensor of a decoder. Matrices are as PyTorch stores them.
 * @SALVO_PART_ATTENTION_NORM: The gain of a layer's first norm.
 * @SALVO_PART_Q: The projection to queries.
 * @SALVO_PART_K: To keys.
 * @SALVO_PART_V: To values.
 * @SALVO_PART_Q_BIAS: Optional, as in Qwen2.
 * @SALVO_PART_K_BIAS: Likewise.
 * @SALVO_PART_V_BIAS: Likewise.
 * @SALVO_PART_Q_NORM: The gain of a norm on each query head, as in Qwen3; optional.
 * @SALVO_PART_K_NORM: On each key head. A layer has both or neither.
 * @SALVO_PART_O: The projection of the attention's result.
 * @SALVO_PART_FEED_FORWARD_NORM: The gain of a layer's second norm.
 * @SALVO_PART_GATE: The projection that goes through SiLU.
 * @SALVO_PART_UP: The one that multiplies it.
 * @SALVO_PART_DOWN: The projection of their product.
 * @SALVO_PART_FINAL_NORM: The gain of the last norm. This and the next two count as layer 0's.
 * @SALVO_PART_HEAD: The projection to logits. For a tied head, load the embedding here too.
 * @SALVO_PART_EMBEDDING: Kept in the CPU's memory, in 16 bits. Without it, feed embeddings.
 */
enum salvo_part {
	SALVO_PART_ATTENTION_NORM = 0,
	SALVO_PART_Q = 1,
	SALVO_PART_K = 2,
	SALVO_PART_V = 3,
	SALVO_PART_Q_BIAS = 4,
	SALVO_PART_K_BIAS = 5,
	SALVO_PART_V_BIAS = 6,
	SALVO_PART_Q_NORM = 7,
	SALVO_PART_K_NORM = 8,
	SALVO_PART_O = 9,
	SALVO_PART_FEED_FORWARD_NORM = 10,
	SALVO_PART_GATE = 11,
	SALVO_PART_UP = 12,
	SALVO_PART_DOWN = 13,
	SALVO_PART_FINAL_NORM = 14,
	SALVO_PART_HEAD = 15,
	SALVO_PART_EMBEDDING = 16,
};

/**
 * salvo_decoder_load() - Hand over one tensor, before the decoder's first sequence is made.
 * @decoder: The decoder. Its first matrix allocates the device memory for all.
 * @part: Which tensor. A norm's gain is folded into the matrices after it, so it must come before
 *	them; the order of &enum salvo_part is always right.
 * @layer: Its layer.
 * @values: Floating-point values.
 *
 * Return: 0, or -1: ERANGE if a value is not finite in half precision, EEXIST if it is loaded.
 */
int salvo_decoder_load(struct salvo_decoder *decoder, enum salvo_part part, uint32_t layer,
		       struct salvo_array values);

/**
 * salvo_decoder_load_rows() - As salvo_decoder_load(), from a reader.
 * @decoder: The decoder.
 * @part: Which tensor. A vector is one row.
 * @layer: Its layer.
 * @reader: Supplies rows of floats.
 * @context: For @reader.
 *
 * Return: As for salvo_decoder_load().
 */
int salvo_decoder_load_rows(struct salvo_decoder *decoder, enum salvo_part part, uint32_t layer,
			    salvo_row_reader reader, void *context);

/**
 * salvo_decoder_read_matrix() - Copy out a matrix as the decoder has it after rounding.
 * @decoder: The decoder.
 * @part: Which matrix; not the embedding.
 * @layer: Its layer.
 * @values: Returns it in the shape that was loaded, with no gain folded in. A column whose gain is
 *	zero comes back as zeros.
 *
 * Return: 0 or -1.
 */
int salvo_decoder_read_matrix(struct salvo_decoder *decoder, enum salvo_part part, uint32_t layer,
			      float *values);

/**
 * struct salvo_decoder_info - How a decoder runs, and the device memory that it has.
 * @dispatch: The mode in force.
 * @strands: How many cores a job can use.
 * @tile_rows: The most tokens of a prompt that one job takes.
 * @weight_bytes: Of the matrices.
 * @cache_bytes: Of its sequences.
 * @memory_bytes: Of those two, its programs and their scratch.
 * @route: "fp16", "int8 direct" or "int8 by table".
 */
struct salvo_decoder_info {
	enum salvo_dispatch dispatch;
	uint32_t strands;
	uint32_t tile_rows;
	uint64_t weight_bytes;
	uint64_t cache_bytes;
	uint64_t memory_bytes;
	const char *route;
};

/**
 * salvo_decoder_get_info() - Describe a decoder as it is now.
 * @decoder: The decoder.
 *
 * Return: The description, which the next call brings up to date; or NULL.
 */
const struct salvo_decoder_info *salvo_decoder_get_info(struct salvo_decoder *decoder);

/**
 * struct salvo_feed_cost - What a feed takes, over all its jobs and cores.
 * @size: The size of this structure.
 * @jobs: Jobs.
 * @tasks: Tasks.
 * @kicks: Starts of a core, each of which ends in an interrupt.
 * @phases: Phases, which barriers divide.
 * @layer_tasks: The last layer's tasks.
 * @weight_bytes: Bytes of the model's matrices that it reads.
 * @other_bytes: All other bytes of data that it reads and writes.
 * @busiest_core_bytes: Of both, those of the busiest core if each keeps to its place in a phase.
 * @estimate_us: The estimator's time, without the CPU's share.
 */
struct salvo_feed_cost {
	size_t size;
	uint32_t jobs;
	uint32_t tasks;
	uint32_t kicks;
	uint32_t phases;
	uint32_t layer_tasks;
	uint64_t weight_bytes;
	uint64_t other_bytes;
	uint64_t busiest_core_bytes;
	double estimate_us;
};

/**
 * salvo_decoder_estimate() - Plan a feed and cost it, without running it.
 * @decoder: The decoder. It needs no matrix, but biases and head norms count only once loaded.
 * @position: The row of the first token.
 * @count: The number of tokens.
 * @logit_rows: How many of them want logits.
 * @timing: The board, or NULL for a tuned one.
 * @cost: Returns the cost.
 *
 * A tile that would pass the driver's time limit is costed whole, until a feed has had to cut it.
 *
 * Return: 0, or -1: ENOSPC if the weights and a sequence that long could not share a handle.
 */
int salvo_decoder_estimate(struct salvo_decoder *decoder, uint32_t position, uint32_t count,
			   uint32_t logit_rows, const struct salvo_timing *timing,
			   struct salvo_feed_cost *cost);

/**
 * salvo_sequence_create() - Make a K and V cache on the device, with a row for each token.
 * @decoder: The decoder. Its sequences share its weights, and take turns to run.
 * @capacity: The number of rows, up to 32768. Sequences of one capacity share programs too.
 *
 * Return: The sequence, or NULL: ENODATA if a tensor has not been loaded, ENOSPC, ENOMEM.
 */
struct salvo_sequence *salvo_sequence_create(struct salvo_decoder *decoder, uint32_t capacity);

/**
 * salvo_sequence_destroy() - Free a sequence, after waiting for any job of its.
 * @sequence: The sequence.
 */
void salvo_sequence_destroy(struct salvo_sequence *sequence);

/**
 * salvo_sequence_position() - Find the row that the next token fills.
 * @sequence: The sequence.
 *
 * Return: The row, from 0.
 */
uint32_t salvo_sequence_position(const struct salvo_sequence *sequence);

/**
 * salvo_sequence_seek() - Go back, or forward, to any row. No row's contents change.
 * @sequence: The sequence.
 * @position: The row that the next token is to fill.
 *
 * Return: 0 or -1.
 */
int salvo_sequence_seek(struct salvo_sequence *sequence, uint32_t position);

/**
 * salvo_sequence_set_rope() - Turn later tokens by other angles, as dynamic scalings do.
 * @sequence: The sequence.
 * @rope: An embedding with the decoder's head_dim and pairing.
 *
 * Return: 0 or -1.
 */
int salvo_sequence_set_rope(struct salvo_sequence *sequence, struct salvo_rope *rope);

/**
 * enum salvo_cache - A half of the cache. A row is [kv_heads][head_dim], in the model's own order.
 * @SALVO_CACHE_K: The keys, after RoPE.
 * @SALVO_CACHE_V: The values.
 */
enum salvo_cache {
	SALVO_CACHE_K = 0,
	SALVO_CACHE_V = 1,
};

/**
 * salvo_sequence_read_cache() - Copy out rows of one layer's cache.
 * @sequence: The sequence.
 * @cache: Which half.
 * @layer: The layer.
 * @first: The first row.
 * @count: How many rows.
 * @data: Returns them.
 * @type: %SALVO_F16 or %SALVO_F32.
 * @stride: Bytes from one row to the next, or zero if there is no gap.
 *
 * Return: 0 or -1.
 */
int salvo_sequence_read_cache(struct salvo_sequence *sequence, enum salvo_cache cache,
			      uint32_t layer, uint32_t first, uint32_t count, void *data,
			      enum salvo_type type, size_t stride);

/**
 * salvo_sequence_write_cache() - Set rows of one layer's cache.
 * @sequence: The sequence.
 * @cache: Which half.
 * @layer: The layer.
 * @first: The first row.
 * @count: How many rows.
 * @values: Floating-point values.
 *
 * Return: 0, or -1: ERANGE, with nothing written, if a value is not finite in half precision.
 */
int salvo_sequence_write_cache(struct salvo_sequence *sequence, enum salvo_cache cache,
			       uint32_t layer, uint32_t first, uint32_t count,
			       struct salvo_array values);

/**
 * struct salvo_feed - Tokens that fill consecutive rows from the position on, and change no other.
 * @size: The size of this structure.
 * @count: How many tokens.
 * @logit_rows: How many of the last of them want logits; from 0 to @count.
 * @ids: Their ids, or NULL.
 * @embeddings: In place of @ids, their rows of hidden values.
 * @positions: Optional: each one's position for RoPE. By default that is its row.
 * @mask: Optional: for each token, what to add to its score for each row of the cache: 0 to see the
 *	row, and minus infinity not to. No token may see a later one of this feed. By default each
 *	sees the rows up to its own, within the decoder's window.
 * @mask_length: The columns of @mask. Later rows are hidden.
 * @logits: Returns @logit_rows rows of the vocabulary's size. It must last until the feed has
 *	ended.
 */
struct salvo_feed {
	size_t size;
	uint32_t count;
	uint32_t logit_rows;
	const uint32_t *ids;
	struct salvo_array embeddings;
	const uint32_t *positions;
	struct salvo_array mask;
	uint32_t mask_length;
	float *logits;
};

/**
 * salvo_sequence_feed() - Run tokens through the model, and move the position past them.
 * @sequence: The sequence.
 * @feed: The tokens.
 *
 * Up to 8 tokens are one job and two system calls. More are cut into tiles of one job each. The
 * first feed of a size, in each bucket of lengths, makes a program; no other allocates.
 *
 * Return: 0, or -1 as for salvo_jobs_wait(), with the position unmoved so that the feed can be
 * repeated. ENOSPC means that the sequence is full. ERANGE means that fp16 overflowed; that can
 * spoil up to 31 rows on either side of the tokens', and the position then goes back to the first.
 */
int salvo_sequence_feed(struct salvo_sequence *sequence, const struct salvo_feed *feed);

/**
 * salvo_sequence_submit() - Start a feed, which is in flight until it has been waited for.
 * @sequence: The sequence.
 * @feed: The tokens. If they take several jobs, the call waits for all but the last.
 * @fence: If not NULL, returns a sync_file that polls readable once the last job has ended. The
 *	caller closes it.
 *
 * Return: As for salvo_sequence_wait().
 */
int salvo_sequence_submit(struct salvo_sequence *sequence, const struct salvo_feed *feed,
			  int *fence);

/**
 * salvo_sequence_wait() - Wait for the feed in flight, and deliver its logits.
 * @sequence: The sequence.
 * @timeout_ns: How long to wait; 0 to poll, or %SALVO_FOREVER.
 *
 * Return: As for salvo_sequence_feed(). After ETIME the feed is still in flight. EAGAIN means that
 * the decoder has had to change to a norm of wider range, so submit the feed again.
 */
int salvo_sequence_wait(struct salvo_sequence *sequence, int64_t timeout_ns);

/* The low level: buffers, command lists, programs, queues and jobs */

/**
 * salvo_buffer_create() - Allocate and map zeroed device memory.
 * @device: The device.
 * @size: Bytes.
 *
 * The NPU does not see the CPU's caches. Clean what the CPU wrote before a job reads or overwrites
 * it, and invalidate what a job wrote before the CPU reads it.
 *
 * The memory is pinned. So that the OOM killer need not act, a buffer is refused if neither free
 * nor reclaimable memory can hold it, in the system or in the caller's cgroup. SALVO_OVERCOMMIT=1
 * in the environment leaves out that check.
 *
 * Return: The buffer, or NULL: ENOSPC if the handle's address space is full, ENOMEM.
 */
struct salvo_buffer *salvo_buffer_create(struct salvo_device *device, size_t size);

/**
 * salvo_buffer_import() - Use a dma-buf as a buffer, with no copy.
 * @device: The device.
 * @fd: The dma-buf, which stays the caller's. If this handle already has a buffer for it, that
 *	buffer is returned, and must be destroyed once more.
 *
 * Memory that another driver exports is cleaned and invalidated by that driver: always as a whole,
 * after its implicit fences, and with two system calls of its own.
 *
 * Return: The buffer, or NULL: EINVAL or EBADF if @fd is no dma-buf, ENOSPC.
 */
struct salvo_buffer *salvo_buffer_import(struct salvo_device *device, int fd);

/**
 * salvo_buffer_export() - Share a buffer with another handle, process or driver.
 * @buffer: The buffer.
 *
 * Return: A dma-buf that keeps the memory alive until the caller closes it, or -1.
 */
int salvo_buffer_export(struct salvo_buffer *buffer);

/**
 * salvo_buffer_destroy() - Give up a buffer.
 * @buffer: The buffer.
 */
void salvo_buffer_destroy(struct salvo_buffer *buffer);

/**
 * salvo_buffer_data() - Find a buffer's mapping.
 * @buffer: The buffer.
 *
 * Return: Its first byte, or NULL for an imported buffer that cannot be mapped for writing.
 */
void *salvo_buffer_data(const struct salvo_buffer *buffer);

/**
 * salvo_buffer_size() - Measure a buffer.
 * @buffer: The buffer.
 *
 * Return: The size that it was created with, or that of its dma-buf.
 */
size_t salvo_buffer_size(const struct salvo_buffer *buffer);

/**
 * salvo_buffer_clean() - Let the NPU see what the CPU wrote.
 * @buffer: The buffer.
 * @offset: The first byte.
 * @size: Bytes.
 *
 * Return: 0 or -1.
 */
int salvo_buffer_clean(struct salvo_buffer *buffer, size_t offset, size_t size);

/**
 * salvo_buffer_invalidate() - Let the CPU see what the NPU wrote. This waits for no job.
 * @buffer: The buffer.
 * @offset: The first byte.
 * @size: Bytes.
 *
 * Return: 0 or -1.
 */
int salvo_buffer_invalidate(struct salvo_buffer *buffer, size_t offset, size_t size);

/**
 * enum salvo_block - The unit of a core that a command word is sent to.
 * @SALVO_BLOCK_CNA: Operand fetch; registers 0x1000 and up.
 * @SALVO_BLOCK_CORE: The multipliers; 0x3000 and up.
 * @SALVO_BLOCK_DPU: Element-wise work and output; 0x4000 and up.
 * @SALVO_BLOCK_DPU_RDMA: The DPU's readers; 0x5000 and up.
 * @SALVO_BLOCK_PPU: Pooling; 0x6000 and up.
 * @SALVO_BLOCK_PPU_RDMA: The PPU's reader; 0x7000 and up.
 */
enum salvo_block {
	SALVO_BLOCK_CNA = 0x0201,
	SALVO_BLOCK_CORE = 0x0801,
	SALVO_BLOCK_DPU = 0x1001,
	SALVO_BLOCK_DPU_RDMA = 0x2001,
	SALVO_BLOCK_PPU = 0x4001,
	SALVO_BLOCK_PPU_RDMA = 0x8001,
};

/* What a program may do to a slot. */
#define SALVO_READ		0x1
#define SALVO_WRITE		0x2

/**
 * salvo_commands_create() - Start an empty list of command words.
 *
 * Appending reports no errors: a list remembers that it ran out of memory or grew too long, and
 * salvo_program_create() then fails.
 *
 * Return: The list, or NULL.
 */
struct salvo_commands *salvo_commands_create(void);

/**
 * salvo_commands_destroy() - Free a list.
 * @commands: The list.
 */
void salvo_commands_destroy(struct salvo_commands *commands);

/**
 * salvo_commands_slot() - Declare a span of memory that each job binds to a buffer.
 * @commands: The list.
 * @size: Bytes that the program may reach.
 * @access: %SALVO_READ, %SALVO_WRITE or both.
 *
 * Return: The slot's index; they count from 0.
 */
uint32_t salvo_commands_slot(struct salvo_commands *commands, uint64_t size, uint32_t access);

/**
 * salvo_commands_write() - Append a register write.
 * @commands: The list.
 * @block: The register's unit.
 * @reg: The register's offset in the core, such as 0x4030.
 * @value: The value.
 */
void salvo_commands_write(struct salvo_commands *commands, enum salvo_block block, uint16_t reg,
			  uint32_t value);

/**
 * salvo_commands_address() - Append a write of an address, which the driver fills in for each job.
 * @commands: The list.
 * @block: The register's unit.
 * @reg: An address register.
 * @slot: The slot.
 * @offset: Bytes into the slot.
 */
void salvo_commands_address(struct salvo_commands *commands, enum salvo_block block, uint16_t reg,
			    uint32_t slot, uint32_t offset);

/**
 * salvo_commands_word() - Append a word as it is.
 * @commands: The list.
 * @word: The block in bits 63:48, the value in 47:16 and the register in 15:0.
 */
void salvo_commands_word(struct salvo_commands *commands, uint64_t word);

/**
 * salvo_commands_wait() - Close a task with the wait word, CORE_CTRL = 0x000f.
 * @commands: The list.
 *
 * The word starts the units that the task wrote to, and holds the next task until they are done.
 */
void salvo_commands_wait(struct salvo_commands *commands);

/**
 * salvo_commands_strand() - Start another strand of this phase.
 * @commands: The list, between two tasks.
 *
 * The strands of a phase run in any order, and at once on a queue with %SALVO_QUEUE_BORROW, so none
 * may write what another reads or writes. A strand inherits registers from the words before it, but
 * no table and nothing in CBUF. A driver that has no strands runs them in written order.
 */
void salvo_commands_strand(struct salvo_commands *commands);

/**
 * salvo_commands_barrier() - Start the next phase, which waits for every strand of this one.
 * @commands: The list, between two tasks.
 *
 * A driver that has no strands goes on in the same kick. Add a cut where the kick must end.
 */
void salvo_commands_barrier(struct salvo_commands *commands);

/**
 * salvo_commands_cut() - End the kick. The strand goes on from the interrupt, on the same core.
 * @commands: The list, between two tasks.
 *
 * On a driver that has no cuts, the program gets %SALVO_DISPATCH_STEPPED.
 */
void salvo_commands_cut(struct salvo_commands *commands);

/**
 * salvo_program_create() - Have the driver copy, validate and link a list.
 * @device: The device, whose dispatch mode applies.
 * @commands: The list.
 *
 * Return: The program, or NULL: EINVAL or E2BIG if it is refused, with the word and the reason in
 * the message.
 */
struct salvo_program *salvo_program_create(struct salvo_device *device,
					   const struct salvo_commands *commands);

/**
 * salvo_program_destroy() - Give up a program.
 * @program: The program.
 */
void salvo_program_destroy(struct salvo_program *program);

/**
 * struct salvo_program_info - What one job of a program takes.
 * @dispatch: The mode in force.
 * @tasks: Tasks.
 * @kicks: Starts of the NPU, each of which ends in an interrupt.
 * @slots: Slots to bind.
 * @timeout_ns: How long it may hold a core before the driver resets that core.
 */
struct salvo_program_info {
	enum salvo_dispatch dispatch;
	uint32_t tasks;
	uint32_t kicks;
	uint32_t slots;
	uint64_t timeout_ns;
};

/**
 * salvo_program_get_info() - Describe a program.
 * @program: The program.
 *
 * Return: The description.
 */
const struct salvo_program_info *salvo_program_get_info(const struct salvo_program *program);

/**
 * enum salvo_priority - Which queue a free core serves first.
 * @SALVO_PRIORITY_NORMAL: The default.
 * @SALVO_PRIORITY_LOW: Runs when no other queue is ready.
 * @SALVO_PRIORITY_HIGH: Needs CAP_SYS_NICE.
 */
enum salvo_priority {
	SALVO_PRIORITY_NORMAL = 0,
	SALVO_PRIORITY_LOW = 1,
	SALVO_PRIORITY_HIGH = 2,
};

/**
 * salvo_queue_create() - Make a queue, which runs its jobs one at a time and in order.
 * @device: The device.
 * @core_mask: The cores that may run them; zero for all.
 * @priority: The priority.
 *
 * Return: The queue, or NULL.
 */
struct salvo_queue *salvo_queue_create(struct salvo_device *device, uint32_t core_mask,
				       enum salvo_priority priority);

/* Run the strands of a phase at once, on as many of the queue's cores as are free. */
#define SALVO_QUEUE_BORROW	0x1

/**
 * salvo_queue_create_flags() - Make a queue, as salvo_queue_create() does, with flags.
 * @device: The device.
 * @core_mask: The cores that may run its jobs; zero for all.
 * @priority: The priority.
 * @flags: Zero or %SALVO_QUEUE_BORROW, which has no effect on a driver that has no strands.
 *
 * Return: The queue, or NULL.
 */
struct salvo_queue *salvo_queue_create_flags(struct salvo_device *device, uint32_t core_mask,
					     enum salvo_priority priority, uint32_t flags);

/**
 * salvo_queue_destroy() - Give up a queue. With its last job object go the runs not yet started.
 * @queue: The queue.
 */
void salvo_queue_destroy(struct salvo_queue *queue);

/**
 * salvo_job_create() - Describe a run of a program, which can be submitted again and again.
 * @queue: The queue.
 * @program: A program on the same device.
 *
 * Return: The job, or NULL.
 */
struct salvo_job *salvo_job_create(struct salvo_queue *queue, struct salvo_program *program);

/**
 * salvo_job_destroy() - Free a job, without waiting for it.
 * @job: The job.
 */
void salvo_job_destroy(struct salvo_job *job);

/* Do not wait for earlier jobs that use the buffer. */
#define SALVO_BIND_NO_IMPLICIT_WAIT	0x1

/**
 * salvo_job_bind() - Put a buffer behind a slot, for every later submit.
 * @job: The job.
 * @slot: The slot.
 * @buffer: A buffer on the job's device.
 * @offset: Where the slot starts; a multiple of %SALVO_ALIGN.
 * @flags: Zero or %SALVO_BIND_NO_IMPLICIT_WAIT.
 *
 * Return: 0 or -1.
 */
int salvo_job_bind(struct salvo_job *job, uint32_t slot, struct salvo_buffer *buffer, size_t offset,
		   uint32_t flags);

/**
 * salvo_job_clean() - Have every later submit of the job clean a range, at no extra system call.
 * @job: The job.
 * @buffer: A buffer on the job's device.
 * @offset: The first byte.
 * @size: Bytes.
 *
 * Return: 0 or -1.
 */
int salvo_job_clean(struct salvo_job *job, struct salvo_buffer *buffer, size_t offset, size_t size);

/**
 * salvo_job_invalidate() - Have every later successful wait for the job invalidate a range.
 * @job: The job.
 * @buffer: A buffer on the job's device.
 * @offset: The first byte.
 * @size: Bytes.
 *
 * Return: 0 or -1.
 */
int salvo_job_invalidate(struct salvo_job *job, struct salvo_buffer *buffer, size_t offset,
			 size_t size);

/**
 * salvo_job_clear_ranges() - Forget the ranges that a job cleans and invalidates.
 * @job: The job.
 */
void salvo_job_clear_ranges(struct salvo_job *job);

/**
 * salvo_job_after() - Hold the job's next run until a fence signals. Its error cancels that run.
 * @job: The job.
 * @fence: A sync_file, which stays the caller's. It replaces one given earlier.
 *
 * Return: 0 or -1.
 */
int salvo_job_after(struct salvo_job *job, int fence);

/**
 * salvo_jobs_submit() - Queue all of some jobs, or none, with one system call.
 * @jobs: Jobs of one device. Only their queues order them among themselves.
 * @count: How many, up to 64.
 * @fence: If not NULL, returns a sync_file that polls readable once all have ended, and carries
 *	an error if any failed. The caller closes it. If it cannot be made, the call waits for the
 *	jobs and then fails.
 *
 * Return: 0, or -1: EAGAIN if a queue is full, so wait for an earlier job and try again.
 */
int salvo_jobs_submit(struct salvo_job *const *jobs, uint32_t count, int *fence);

/**
 * salvo_jobs_wait() - Wait for the latest run of each of some jobs, with one system call.
 * @jobs: Jobs of one device.
 * @count: How many, up to 64.
 * @timeout_ns: How long to wait; 0 to poll, or %SALVO_FOREVER. Signals do not end the wait.
 *
 * Return: 0 if all ran to their end, or -1: ETIME if one is still pending, ETIMEDOUT if the NPU
 * hung and was reset, EFAULT if the IOMMU refused an access, ECANCELED if one never started because
 * another failed, EIO on a device error, ENODEV if the device is gone, and ESTALE if the queue has
 * run so many jobs since that it has forgotten. The message names the task and the core at which
 * a job failed, if the driver knows them.
 */
int salvo_jobs_wait(struct salvo_job *const *jobs, uint32_t count, int64_t timeout_ns);

/* Estimates */

/**
 * DOC: Estimates
 *
 * The estimator is a formula fitted to other people's measurements of tuned boards. Its median
 * error on points outside the fit is 7%, and its large misses are all too low: read a result as the
 * best case. A job takes salvo_estimate_overhead() plus the tasks on its critical path.
 */

/**
 * struct salvo_timing - The board that an estimate is for. Zero in a member means its default.
 * @size: The size of this structure.
 * @npu_mhz: The NPU's clock; 1000 by default.
 * @dram_mhz: The DRAM's clock; 2112 by default.
 * @task_us: A task's fixed cost at 1 GHz; 5 by default. It is the least known constant, so trust a
 *	comparison only if it holds at both 2 and 10.
 */
struct salvo_timing {
	size_t size;
	double npu_mhz;
	double dram_mhz;
	double task_us;
};

/**
 * struct salvo_task_load - What one task makes a core do.
 * @size: The size of this structure.
 * @cycles: Of the multipliers: output values times bytes in a kernel, over 1024.
 * @read: Bytes of features, weights and operands, less those that it reuses from CBUF.
 * @written: Bytes of output.
 * @looked_up: Values that pass through the look-up table.
 * @table_words: Words of a table that it uploads.
 * @fetches_operand: Not zero if DPU_RDMA fetches a cube or a per-channel operand. It does in every
 *	element-wise pass, and in a matmul with a fused operand.
 */
struct salvo_task_load {
	size_t size;
	uint64_t cycles;
	uint64_t read;
	uint64_t written;
	uint64_t looked_up;
	uint32_t table_words;
	uint32_t fetches_operand;
};

/**
 * salvo_estimate_task() - Estimate the time of one task in a hardware chain.
 * @load: The task.
 * @cores: How many cores work at once, this one included.
 * @timing: The board, or NULL for a tuned one.
 *
 * Return: Microseconds, or -1.
 */
double salvo_estimate_task(const struct salvo_task_load *load, uint32_t cores,
			   const struct salvo_timing *timing);

/**
 * salvo_estimate_overhead() - Estimate the time that passes outside tasks.
 * @jobs: Jobs that run one after another, each from its submit to its caller's wake-up.
 * @further_kicks: Kicks from an interrupt: each barrier, cut or step on the critical path.
 *
 * Return: Microseconds.
 */
double salvo_estimate_overhead(uint32_t jobs, uint32_t further_kicks);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
