// SPDX-License-Identifier: MIT
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sysfs.h"
#include "tuning.h"

#define DMC		"/sys/class/devfreq/dmc"
#define DRAM_CLOCK	"/sys/kernel/debug/clk/scmi_clk_ddr"
#define CPUS		"/sys/devices/system/cpu"
#define POLICIES	CPUS "/cpufreq/policy*"
#define MAX_CPUS	8
#define HZ_PER_MHZ	1000000
#define KHZ_PER_MHZ	1000

static u32 read_mhz(const char *directory, const char *name, u32 units_per_mhz)
{
	return read_attribute_number(directory, name) / units_per_mhz;
}

static void print_npu_range(FILE *out)
{
	const struct attribute devfreq = find_npu_devfreq();

	if (devfreq.size)
		fprintf(out, "scaling   %u to %u MHz, governor %s\n",
			read_mhz(devfreq.data, "min_freq", HZ_PER_MHZ),
			read_mhz(devfreq.data, "max_freq", HZ_PER_MHZ),
			read_attribute_line(devfreq.data, "governor").data);
	else
		fprintf(out, "scaling   none: the NPU's clock is fixed\n");
}

/* Only vendor kernels scale the DRAM. On mainline the rate shows in debugfs alone. */
u32 dram_mhz(void)
{
	return read_mhz(DMC, "cur_freq", HZ_PER_MHZ) ?:
	       read_mhz(DRAM_CLOCK, "clk_rate", HZ_PER_MHZ);
}

static void print_dram(FILE *out)
{
	const struct attribute governor = read_attribute_line(DMC, "governor");
	const u32 top = read_mhz(DMC, "max_freq", HZ_PER_MHZ), now = dram_mhz();

	if (!top) {
		if (now)
			fprintf(out, "dram      %u MHz, as the boot loader set it\n", now);
		else
			fprintf(out, "dram      not scaled here; only root can see its rate\n");
		return;
	}
	fprintf(out, "dram      %u of %u MHz, governor %s\n", now, top, governor.data);
	if (!strcmp(governor.data, "performance") || read_mhz(DMC, "min_freq", HZ_PER_MHZ) >= top)
		return;
	if (strstr(read_attribute(DMC, "available_governors").data, "performance"))
		fprintf(out, "improve   echo performance | sudo tee " DMC "/governor\n");
	else
		fprintf(out, "improve   echo %s | sudo tee " DMC "/min_freq\n",
			read_attribute_line(DMC, "max_freq").data);
}

static void print_cpus(FILE *out)
{
	bool held = true;
	glob_t policies;

	if (glob(POLICIES, 0, NULL, &policies)) {
		fprintf(out, "cpu       not scaled by this kernel\n");
		return;
	}
	for (size_t i = 0; i < policies.gl_pathc; i++) {
		const char *policy = policies.gl_pathv[i];
		const struct attribute governor = read_attribute_line(policy, "scaling_governor");

		fprintf(out, "%-10s%u of %u MHz, governor %s, on CPUs %s\n", i ? "" : "cpu",
			read_mhz(policy, "scaling_cur_freq", KHZ_PER_MHZ),
			read_mhz(policy, "cpuinfo_max_freq", KHZ_PER_MHZ), governor.data,
			read_attribute_line(policy, "related_cpus").data);
		held &= !strcmp(governor.data, "performance");
	}
	globfree(&policies);
	if (!held)
		fprintf(out, "improve   echo performance | sudo tee %s/scaling_governor\n",
			POLICIES);
}

/* The A76s have over twice the A55s' capacity, and the two pairs of them differ slightly. */
static u32 fast_cpus(void)
{
	u64 capacities[MAX_CPUS], highest = 0;
	char name[32];
	u32 mask = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		snprintf(name, sizeof(name), "cpu%d/cpu_capacity", cpu);
		capacities[cpu] = read_attribute_number(CPUS, name);
		highest = max(highest, capacities[cpu]);
	}
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (4 * capacities[cpu] > 3 * highest)
			mask |= BIT(cpu);
	return mask;
}

static void print_interrupts(FILE *out)
{
	const u32 fast = fast_cpus();
	char slow[256] = "", proc[64];
	bool any = false;
	glob_t irqs;

	if (glob("/sys/kernel/irq/*", 0, NULL, &irqs))
		irqs = (glob_t){ 0 };
	for (size_t i = 0; i < irqs.gl_pathc; i++) {
		const char *number = basename(irqs.gl_pathv[i]);
		struct attribute cpus;
		bool is_slow;

		if (!strstr(read_attribute(irqs.gl_pathv[i], "actions").data, "salvo"))
			continue;
		snprintf(proc, sizeof(proc), "/proc/irq/%s", number);
		cpus = read_attribute_line(proc, "effective_affinity_list");
		is_slow = fast && cpus.size &&
			  !(fast & BIT(strtoul(cpus.data, NULL, 10) % MAX_CPUS));
		fprintf(out, "%-10s%s lands on CPU %s%s\n", any ? "" : "irq", number,
			cpus.size ? cpus.data : "unknown", is_slow ? ", a slow one" : "");
		if (is_slow)
			snprintf(slow + strlen(slow), sizeof(slow) - strlen(slow),
				 " %s/smp_affinity", proc);
		any = true;
	}
	globfree(&irqs);
	if (!any)
		fprintf(out, "irq       none of the NPU's is visible here\n");
	if (*slow)
		fprintf(out, "improve   echo %x | sudo tee%s\n", fast, slow);
}

void print_tuning(FILE *out)
{
	if (access(CPUS, F_OK)) {
		fprintf(out, "tuning    unknown without /sys\n");
		return;
	}
	print_npu_range(out);
	print_dram(out);
	print_cpus(out);
	print_interrupts(out);
}
