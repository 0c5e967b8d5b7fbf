// SPDX-License-Identifier: MIT
/* Faults that a test arms, to fire at a chosen task. */
#include <string.h>

#include "model.h"

static const char *const fault_names[] = {
	[FAULT_NONE] = "none",
	[FAULT_LOST_IRQ] = "lost-irq",
	[FAULT_HANG] = "hang",
	[FAULT_IOMMU] = "iommu-fault",
	[FAULT_DMA] = "dma-error",
	[FAULT_SPURIOUS_IRQ] = "spurious-irq",
};

static bool parse_fault(const char *text, size_t length, enum fault *fault)
{
	for (*fault = 0; *fault < ARRAY_SIZE(fault_names); ++*fault)
		if (strlen(fault_names[*fault]) == length &&
		    !strncmp(text, fault_names[*fault], length))
			return true;
	return false;
}

static bool is_option(const char *text, const char *end, const char *key, u64 limit, u64 *number)
{
	return !strncmp(text, key, strlen(key)) &&
	       parse_number(text + strlen(key), end, limit, number);
}

static bool parse_option(struct injection *injection, const char *text, const char *end)
{
	u64 number;

	if (is_option(text, end, "core=", NPU_CORES - 1, &number)) {
		injection->cores = BIT(number);
	} else if (is_option(text, end, "task=", UINT32_MAX, &number)) {
		injection->tasks_to_go = number;
	} else if (is_option(text, end, "marker=", UINT32_MAX, &number)) {
		injection->marker = number;
		injection->has_marker = true;
	} else {
		return false;
	}
	return true;
}

bool inject_arm(struct npu *npu, const char *text, char *reply, size_t size)
{
	struct injection injection = { .cores = BIT(NPU_CORES) - 1 };
	const char *end = strchrnul(text, ',');

	if (!parse_fault(text, end - text, &injection.fault)) {
		snprintf(reply, size,
			 "\"%.*s\" is not lost-irq, hang, iommu-fault, dma-error, spurious-irq or none",
			 (int)(end - text), text);
		return false;
	}
	while (*end) {
		text = end + 1;
		end = strchrnul(text, ',');
		if (!parse_option(&injection, text, end)) {
			snprintf(reply, size, "\"%.*s\" is not core=0..2, task=N or marker=N",
				 (int)(end - text), text);
			return false;
		}
	}
	if (injection.fault == FAULT_NONE) {
		npu->injection_count = 0;
	} else if (npu->injection_count < MAX_INJECTIONS) {
		npu->injections[npu->injection_count++] = injection;
	} else {
		snprintf(reply, size, "%d faults are armed already", MAX_INJECTIONS);
		return false;
	}
	return true;
}

/* A count that a kick does not use up goes on in the next, so that it can reach a stepped task. */
void inject_note_kick(const struct core *core)
{
	for (size_t i = 0; i < core->npu->injection_count; i++) {
		struct injection *injection = &core->npu->injections[i];

		if ((injection->cores & BIT(core->index)) &&
		    (!injection->counting || !core_is_working(injection->counting)))
			injection->counting = core;
	}
}

static bool is_due(struct injection *injection, const struct core *core)
{
	if (injection->has_marker)
		return (injection->cores & BIT(core->index)) &&
		       (core->task.engines & NPU_ENABLE_DPU) &&
		       reg(core, DPU_BN_RELUX_CMP_VALUE) == injection->marker;
	if (injection->counting != core)
		return false;
	if (!injection->tasks_to_go)
		return true;
	injection->tasks_to_go--;
	return false;
}

/* At most one fault fires in a task. Others that are due wait for the next. */
enum fault inject_take(struct core *core)
{
	struct injection *fired = NULL;
	struct npu *npu = core->npu;
	enum fault fault;

	for (size_t i = 0; i < npu->injection_count; i++)
		if (is_due(&npu->injections[i], core) && !fired)
			fired = &npu->injections[i];
	if (!fired)
		return FAULT_NONE;
	fault = fired->fault;
	if (!fired->has_marker)
		memmove(fired, fired + 1,
			(npu->injections + --npu->injection_count - fired) * sizeof(*fired));
	npu->counters.faults++;
	log_event(npu, "inject %u %s", core->index, fault_names[fault]);
	return fault;
}
