// SPDX-License-Identifier: MIT
/* run-cases CORE CASE...: run each case on the model as it is, with no validator or linker. */
#include <stdio.h>
#include <stdlib.h>

#include "model/machine.h"
#include "salvo_regs.h"
#include "tools/cases/case.h"

static bool fails(struct case_error *error, const char *cause)
{
	snprintf(error->text, sizeof(error->text), "%s", cause);
	return false;
}

static bool run_kicks(struct machine *machine, struct machine_space *space, unsigned int core,
		      const struct npu_case *loaded, struct case_error *error)
{
	struct npu *npu = machine_npu(machine);

	npu_zero_registers(npu, core);
	for (size_t i = 0; i < loaded->presets.count; i++)
		if (!npu_preset(npu, core, loaded->presets.items[i].reg,
				loaded->presets.items[i].value))
			return fails(error, "a preset names no register");
	for (size_t i = 0; i < loaded->kicks.count; i++) {
		const struct machine_kick kick = {
			.iova = loaded->kicks.items[i].regcmd,
			.amount = (loaded->kicks.items[i].count + 1) / 2 - 1,
			.tasks = loaded->kicks.items[i].tasks,
			.irq_mask = NPU_IRQ_DPU | NPU_IRQ_PPU,
			.ping_pong = true,
		};

		if (machine_run(space, core, &kick) != MACHINE_DONE)
			return fails(error, npu_hang_reason(npu, core) ?: "no interrupt came");
	}
	return true;
}

static bool run_case(unsigned int core, const struct npu_case *loaded, struct case_error *error)
{
	void **memory = calloc(loaded->buffers.count, sizeof(*memory));
	struct machine *machine = machine_create();
	struct machine_space *space = machine ? machine_space_create(machine) : NULL;
	const char *complaint;
	bool ok;

	if (!memory || !space)
		abort();
	for (size_t i = 0; i < loaded->buffers.count; i++) {
		const struct case_buffer *buffer = &loaded->buffers.items[i];

		memory[i] = malloc(buffer->size);
		if (!memory[i] || !machine_map(space, buffer->iova, memory[i], buffer->size,
					       MACHINE_READ | MACHINE_WRITE))
			abort();
		case_buffer_fill(buffer, memory[i]);
	}
	ok = run_kicks(machine, space, core, loaded, error);
	complaint = machine_take_complaint(machine);
	if (complaint)
		ok = fails(error, complaint);
	for (const struct case_expect *expect = loaded->expects.items;
	     ok && expect < loaded->expects.items + loaded->expects.count; expect++)
		ok = case_compare(loaded, expect, memory[expect->buffer], error);

	machine_space_destroy(space);
	machine_destroy(machine);
	for (size_t i = 0; i < loaded->buffers.count; i++)
		free(memory[i]);
	free(memory);
	return ok;
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	for (int i = 2; i < argc; i++) {
		struct case_error error;
		struct npu_case loaded;

		if (case_load(&loaded, argv[i], &error) &&
		    run_case(strtoul(argv[1], NULL, 0) % NPU_CORES, &loaded, &error)) {
			printf("passed %s\n", argv[i]);
		} else {
			printf("FAILED %s: %s\n", argv[i], error.text);
			status = EXIT_FAILURE;
		}
		case_free(&loaded);
	}
	return status;
}
