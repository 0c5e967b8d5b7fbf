// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts the instructions that the kernel runs, as a module parameter. The lab's kernels have no
 * perf, so this programs the PMU itself. QEMU counts exactly under --icount, which has one CPU.
 */
#include <asm/sysreg.h>
#include <linux/module.h>

#define EVENT_INSTRUCTIONS	0x08
#define EVENT_EXCLUDE_USER	BIT(30)
#define PMU_ENABLE		BIT(0)

static int read_count(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%u\n", (u32)read_sysreg(pmevcntr0_el0));
}

static const struct kernel_param_ops count_ops = { .get = read_count };
module_param_cb(instructions, &count_ops, NULL, 0444);
MODULE_PARM_DESC(instructions, "Instructions run in the kernel, modulo 2^32");

static int __init meter_init(void)
{
	if (num_online_cpus() != 1 || !(read_sysreg(pmceid0_el0) & BIT(EVENT_INSTRUCTIONS)))
		return -ENODEV;

	write_sysreg(EVENT_INSTRUCTIONS | EVENT_EXCLUDE_USER, pmevtyper0_el0);
	write_sysreg(BIT(0), pmcntenset_el0);
	write_sysreg(read_sysreg(pmcr_el0) | PMU_ENABLE, pmcr_el0);
	isb();
	return 0;
}
module_init(meter_init);

MODULE_DESCRIPTION("Counts the kernel's instructions in salvo's lab");
MODULE_LICENSE("GPL");
