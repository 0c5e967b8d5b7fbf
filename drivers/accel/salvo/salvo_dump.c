// SPDX-License-Identifier: GPL-2.0-only
/* The log line and the device core dump of a failed job. "salvo decode" reads the dump. */

#include <linux/devcoredump.h>
#include <linux/sizes.h>
#include <linux/sysfs.h>
#include <linux/vmalloc.h>

#include "salvo_device.h"
#include "salvo_drv.h"
#include "salvo_dump.h"
#include "salvo_hw.h"
#include "salvo_job.h"
#include "salvo_program.h"

#define MAX_WORDS	SZ_64K
#define WORD_CHARS	sizeof("0123456789abcdef")
#define HEADER_CHARS	SZ_1K

#define NAMED(reg) { reg, #reg }

static const struct {
	u32 reg;
	const char *name;
} dumped_regs[SALVO_DUMP_REGS] = {
	NAMED(PC_OPERATION_ENABLE), NAMED(PC_BASE_ADDRESS), NAMED(PC_REGISTER_AMOUNTS),
	NAMED(PC_INTERRUPT_MASK), NAMED(PC_INTERRUPT_STATUS), NAMED(PC_INTERRUPT_RAW_STATUS),
	NAMED(PC_TASK_CON), NAMED(PC_TASK_STATUS), NAMED(CNA_S_STATUS), NAMED(CNA_S_POINTER),
	NAMED(CORE_S_STATUS), NAMED(CORE_S_POINTER),
};

static const char *const causes[] = {
	[DRM_SALVO_VERDICT_TIMED_OUT] = "timeout",
	[DRM_SALVO_VERDICT_FAULTED] = "IOMMU fault",
	[DRM_SALVO_VERDICT_DEVICE_ERROR] = "DMA error",
};

/*
 * Allocates nothing. Returns false if the last dump is still being written. The job belongs to the
 * watchdog, so the core's fields are stable.
 */
bool salvo_dump_capture(struct salvo_core *core)
{
	struct salvo_dump *dump = &core->dump;

	dev_err_ratelimited(core->hw->dev, "%s; resetting the core\n", causes[core->verdict]);

	/* Pairs with the release in salvo_dump_work(). */
	if (smp_load_acquire(&dump->program))
		return false;

	dump->program = salvo_program_get(core->job->program);
	dump->copy = core->job->copy;
	dump->kick = core->kick;
	dump->verdict = core->verdict;
	dump->fault_address = core->fault_address;
	for (int i = 0; i < SALVO_DUMP_REGS; i++)
		dump->regs[i] = salvo_hw_read(core->hw, dumped_regs[i].reg);
	return true;
}

static size_t format_header(const struct salvo_core *core, char *text, u32 address)
{
	const struct salvo_dump *dump = &core->dump;
	const struct salvo_image *image = &dump->program->image;
	size_t used;

	used = scnprintf(text, HEADER_CHARS, "# salvo: %s on core %u in kick %td of %u\n",
			 causes[dump->verdict], core->number, dump->kick - image->kicks,
			 image->kick_count);
	if (dump->verdict == DRM_SALVO_VERDICT_FAULTED)
		used += scnprintf(text + used, HEADER_CHARS - used, "# fault: %#010x\n",
				  dump->fault_address);
	for (int i = 0; i < SALVO_DUMP_REGS; i++)
		used += scnprintf(text + used, HEADER_CHARS - used, "# %s: %#010x\n",
				  dumped_regs[i].name, dump->regs[i]);
	return used + scnprintf(text + used, HEADER_CHARS - used, "# iova: %#010x\n", address);
}

/* The program's next job may already have patched the addresses in the words. */
static void write_dump(struct salvo_core *core)
{
	struct salvo_dump *dump = &core->dump;
	const struct salvo_copy *copy = dump->copy;
	u32 first = dump->kick->offset / sizeof(u64);
	u32 count = min_t(u32, dump->program->image.word_count - first, MAX_WORDS);
	size_t size = HEADER_CHARS + count * WORD_CHARS, used;
	char *text = vmalloc(size);

	if (!text)
		return;
	used = format_header(core, text, copy->address + dump->kick->offset);
	for (u32 i = 0; i < count; i++)
		used += scnprintf(text + used, size - used, "%016llx\n", copy->words[first + i]);
	dev_coredumpv(core->sdev->drm.dev, text, used, GFP_KERNEL);
}

/*
 * devcoredump keeps one dump per device, but its own test misses one that is being added or is
 * expiring, and then it warns about the link. So we go by the link, one core at a time.
 */
static void write_dump_unless_kept(struct salvo_core *core)
{
	static DEFINE_MUTEX(lock);
	struct kernfs_node *link;

	mutex_lock(&lock);
	link = sysfs_get_dirent(core->sdev->drm.dev->kobj.sd, "devcoredump");
	if (link)
		sysfs_put(link);
	else
		write_dump(core);
	mutex_unlock(&lock);
}

static void salvo_dump_work(struct work_struct *work)
{
	struct salvo_core *core = container_of(work, struct salvo_core, dump.work);
	struct salvo_program *program = core->dump.program;
	int idx;

	if (drm_dev_enter(&core->sdev->drm, &idx)) {
		write_dump_unless_kept(core);
		drm_dev_exit(idx);
	}

	/* Hands the fields back to salvo_dump_capture(). */
	smp_store_release(&core->dump.program, NULL);
	salvo_program_put(program);
}

void salvo_dump_publish(struct salvo_core *core)
{
	queue_work(salvo_cleanup_wq, &core->dump.work);
}

void salvo_dump_init(struct salvo_dump *dump)
{
	INIT_WORK(&dump->work, salvo_dump_work);
}
