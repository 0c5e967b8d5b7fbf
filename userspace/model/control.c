// SPDX-License-Identifier: MIT
/* The text commands of npu_control(). */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

#define MAX_TASK_NS 3600000000000ULL

static const struct {
	const char *key;
	size_t offset;
} flags[] = {
	{ "wait-chain=", offsetof(struct switches, wait_chain) },
	{ "stale-chain=", offsetof(struct switches, stale_chain) },
	{ "fault-replay=", offsetof(struct switches, fault_replay) },
	{ "fault-irq=", offsetof(struct switches, fault_irq) },
	{ "int8-hang=", offsetof(struct switches, int8_hang) },
	{ "constant-with-operand=", offsetof(struct switches, holds.constant_with_operand) },
	{ "subnormals=", offsetof(struct switches, holds.subnormals) },
	{ "pass-pitch=", offsetof(struct switches, holds.pass_pitch) },
	{ "written-weights=", offsetof(struct switches, holds.written_weights) },
	{ "tall-pool=", offsetof(struct switches, holds.tall_pool) },
	{ "pool-in-chain=", offsetof(struct switches, holds.pool_in_chain) },
	{ "digits=", offsetof(struct switches, holds.digits) },
	{ "int16-table=", offsetof(struct switches, holds.int16_table) },
	{ "int8-to-fp16=", offsetof(struct switches, holds.int8_to_fp16) },
	{ "mixed-precision=", offsetof(struct switches, holds.mixed_precision) },
};

bool parse_number(const char *text, const char *end, u64 limit, u64 *number)
{
	char *stop;

	errno = 0;
	*number = strtoull(text, &stop, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && stop == end && !errno && *number <= limit;
}

int npu_format_counters(const struct npu_counters *counters, char *text, size_t size)
{
	return snprintf(text, size,
			"kicks=%" PRIu64 " irqs=%" PRIu64 " mmio=%" PRIu64 " mmu=%" PRIu64
			" dram_read=%" PRIu64 " dram_write=%" PRIu64,
			counters->kicks, counters->irqs, counters->mmio, counters->mmu,
			counters->dram_read, counters->dram_write);
}

int npu_format_stats(const struct npu_counters *counters, char *text, size_t size)
{
	return snprintf(text, size,
			"tasks=%" PRIu64 " resets=%" PRIu64 " max_busy=%" PRIu64 " faults=%" PRIu64
			" weight_read=%" PRIu64 " command_read=%" PRIu64 " core0_bytes=%" PRIu64
			" core1_bytes=%" PRIu64 " core2_bytes=%" PRIu64 " high_bytes=%" PRIu64
			" low_bytes=%" PRIu64 " command_writable=%" PRIu64,
			counters->tasks, counters->resets, counters->max_busy, counters->faults,
			counters->weight_read, counters->command_read, counters->core_bytes[0],
			counters->core_bytes[1], counters->core_bytes[2], counters->high_bytes,
			counters->low_bytes, counters->command_writable);
}

static void tell_stats(const struct npu *npu, char *reply, size_t size)
{
	size_t length = npu_format_stats(&npu->counters, reply, size);

	if (length < size)
		snprintf(reply + length, size - length, " busy=%u powered=%u rate=%u microvolts=%u",
			 busy_cores(npu), npu->board.powered, npu->board.rate_hz,
			 npu->board.microvolts);
}

static void tell_hangs(const struct npu *npu, char *reply, size_t size)
{
	size_t length = 0;

	for (unsigned int core = 0; core < NPU_CORES && length < size; core++)
		if (npu_hang_reason(npu, core))
			length += snprintf(reply + length, size - length, "%score %u: %s",
					   length ? "; " : "", core, npu_hang_reason(npu, core));
}

static bool set_flag(bool *flag, const char *value, char *reply, size_t size)
{
	if (strcmp(value, "on") != 0 && strcmp(value, "off") != 0) {
		snprintf(reply, size, "\"%s\" is neither on nor off", value);
		return false;
	}
	*flag = !strcmp(value, "on");
	return true;
}

static bool set_simd(struct npu *npu, const char *value, char *reply, size_t size)
{
	bool on;

	if (!set_flag(&on, value, reply, size))
		return false;
	npu->loops = on ? best_loops() : &portable_loops;
	return true;
}

/* The cores came up before this could be set, so those at rest come up again. */
static bool set_zero_registers(struct npu *npu, const char *value, char *reply, size_t size)
{
	if (!set_flag(&npu->switches.zero_registers, value, reply, size))
		return false;
	for (unsigned int core = 0; npu->switches.zero_registers && core < NPU_CORES; core++)
		if (npu->cores[core].state == CORE_IDLE)
			npu_zero_registers(npu, core);
	return true;
}

static bool set_task_ns(struct npu *npu, const char *value, char *reply, size_t size)
{
	u64 ns = NPU_NEVER;

	if (strcmp(value, "auto") != 0 &&
	    !parse_number(value, value + strlen(value), MAX_TASK_NS, &ns)) {
		snprintf(reply, size, "\"%s\" is neither auto nor nanoseconds up to an hour",
			 value);
		return false;
	}
	npu->switches.task_ns = ns;
	return true;
}

static bool set_log(struct npu *npu, const char *path, char *reply, size_t size)
{
	FILE *log = NULL;

	if (strcmp(path, "off") != 0) {
		log = fopen(path, "ae");
		if (!log) {
			snprintf(reply, size, "cannot open %s: %s", path, strerror(errno));
			return false;
		}
		setlinebuf(log);
	}
	if (npu->log)
		fclose(npu->log);
	npu->log = log;
	return true;
}

static bool raise_stray_fault(struct npu *npu, const char *value, char *reply, size_t size)
{
	u64 core;

	if (parse_number(value, value + strlen(value), NPU_CORES - 1, &core) &&
	    npu->cores[core].state == CORE_IDLE && mmu_stray_fault(&npu->cores[core]))
		return true;
	snprintf(reply, size, "\"%s\" is not an idle core with its IOMMU on", value);
	return false;
}

static bool wedge_iommu(struct npu *npu, const char *value, char *reply, size_t size)
{
	u64 core;

	if (!parse_number(value, value + strlen(value), NPU_CORES - 1, &core)) {
		snprintf(reply, size, "\"%s\" is not a core", value);
		return false;
	}
	npu->cores[core].banks[MMU_FIRST_BANK(core)].misses_next_reset = true;
	return true;
}

static const struct {
	const char *key;
	bool (*set)(struct npu *npu, const char *value, char *reply, size_t size);
} settings[] = {
	{ "task-ns=", set_task_ns },
	{ "log=", set_log },
	{ "simd=", set_simd },
	{ "zero-registers=", set_zero_registers },
	{ "inject=", inject_arm },
	{ "stray-fault=", raise_stray_fault },
	{ "wedge-iommu=", wedge_iommu },
};

static const char *value_of(const char *command, const char *key)
{
	return strncmp(command, key, strlen(key)) ? NULL : command + strlen(key);
}

static void list_commands(const char *unknown, char *reply, size_t size)
{
	size_t length = snprintf(reply, size,
				 "unknown command \"%s\"; there are counters, stats, hangs, clear",
				 unknown);

	for (size_t i = 0; i < ARRAY_SIZE(settings) && length < size; i++)
		length += snprintf(reply + length, size - length, ", %s", settings[i].key);
	for (size_t i = 0; i < ARRAY_SIZE(flags) && length < size; i++)
		length += snprintf(reply + length, size - length, ", %s", flags[i].key);
}

static bool set(struct npu *npu, const char *command, char *reply, size_t size)
{
	const char *value;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		bool *flag = (bool *)&npu->switches + flags[i].offset;

		value = value_of(command, flags[i].key);
		if (value)
			return set_flag(flag, value, reply, size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		value = value_of(command, settings[i].key);
		if (value)
			return settings[i].set(npu, value, reply, size);
	}
	list_commands(command, reply, size);
	return false;
}

NPU_EXPORT bool npu_control(struct npu *npu, const char *command, char *reply, size_t size)
{
	if (size)
		*reply = '\0';
	if (!strcmp(command, "counters"))
		npu_format_counters(&npu->counters, reply, size);
	else if (!strcmp(command, "stats"))
		tell_stats(npu, reply, size);
	else if (!strcmp(command, "hangs"))
		tell_hangs(npu, reply, size);
	else if (!strcmp(command, "clear"))
		npu->counters = (struct npu_counters){
			.max_busy = __builtin_popcount(busy_cores(npu))
		};
	else
		return set(npu, command, reply, size);
	return true;
}
