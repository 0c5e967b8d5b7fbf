// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runtime PM and system sleep. The cores share a clock, and no power domain may switch while it is
 * above 200 MHz. So the NPU powers as a whole: all cores and then the clock, and back in reverse.
 */

#include <linux/pm_runtime.h>

#include "salvo_device.h"
#include "salvo_hw.h"
#include "salvo_power.h"

/* Longer than the pauses inside one inference. */
#define AUTOSUSPEND_MS 250

/* The PM core would otherwise refuse every later attempt with the same error. */
static int resume_and_get(struct device *dev)
{
	int ret = pm_runtime_resume_and_get(dev);

	if (ret)
		pm_runtime_set_suspended(dev);
	return ret;
}

static void put_cores(struct salvo_device *sdev, unsigned int count)
{
	while (count--)
		pm_runtime_put_sync(sdev->cores[count].hw->dev);
}

static void stop_cores(struct salvo_device *sdev)
{
	for (unsigned int i = 0; i < sdev->core_count; i++)
		salvo_core_power_down(&sdev->cores[i]);
}

static int salvo_runtime_resume(struct device *dev)
{
	struct salvo_device *sdev = dev_get_drvdata(dev);
	int ret;

	for (unsigned int i = 0; i < sdev->core_count; i++) {
		ret = resume_and_get(sdev->cores[i].hw->dev);
		if (ret) {
			put_cores(sdev, i);
			return ret;
		}
	}

	/* Only now: jobs may be left over from a failed wake-up, and would start at once. */
	for (unsigned int i = 0; i < sdev->core_count; i++)
		salvo_core_power_up(&sdev->cores[i]);
	salvo_devfreq_resume(sdev);
	return 0;
}

static int salvo_runtime_suspend(struct device *dev)
{
	struct salvo_device *sdev = dev_get_drvdata(dev);

	/* Wasting power is better than the lock-up that a domain switch would now cause. */
	if (!salvo_devfreq_suspend(sdev)) {
		/* Makes the PM core try again after another delay. */
		pm_runtime_mark_last_busy(dev);
		return -EBUSY;
	}
	stop_cores(sdev);
	put_cores(sdev, sdev->core_count);
	return 0;
}

/* Running strands finish first. Jobs keep their PM references, and go on after the wake-up. */
static int salvo_power_sleep(struct device *dev)
{
	struct salvo_device *sdev = dev_get_drvdata(dev);
	int ret;

	if (!sdev)
		return 0;

	salvo_arbiter_pause(sdev);
	ret = pm_runtime_force_suspend(dev);
	if (ret)
		salvo_arbiter_resume(sdev);
	return ret;
}

static int salvo_power_wake(struct device *dev)
{
	struct salvo_device *sdev = dev_get_drvdata(dev);
	int ret;

	if (!sdev)
		return 0;

	/* After a failure too: the cores then fail their jobs, so that the fences end. */
	ret = pm_runtime_force_resume(dev);
	salvo_arbiter_resume(sdev);
	return ret;
}

const struct dev_pm_ops salvo_pm_ops = {
	SYSTEM_SLEEP_PM_OPS(salvo_power_sleep, salvo_power_wake)
	RUNTIME_PM_OPS(salvo_runtime_suspend, salvo_runtime_resume, NULL)
};

int salvo_power_get(struct salvo_device *sdev)
{
	return resume_and_get(sdev->drm.dev);
}

void salvo_power_put(struct salvo_device *sdev)
{
	pm_runtime_mark_last_busy(sdev->drm.dev);
	pm_runtime_put_autosuspend(sdev->drm.dev);
}

static void unlink_cores(struct salvo_device *sdev, unsigned int count)
{
	while (count--)
		device_link_remove(sdev->drm.dev, sdev->cores[count].hw->dev);
}

int salvo_power_init(struct salvo_device *sdev)
{
	struct device *dev = sdev->drm.dev;

	/* The links put us to sleep before the cores, and wake us after them. */
	for (unsigned int i = 0; i < sdev->core_count; i++) {
		if (!device_link_add(dev, sdev->cores[i].hw->dev, DL_FLAG_STATELESS)) {
			unlink_cores(sdev, i);
			return -ENOMEM;
		}
	}

	salvo_devfreq_init(sdev);
	pm_runtime_set_autosuspend_delay(dev, AUTOSUSPEND_MS);
	pm_runtime_use_autosuspend(dev);
	pm_runtime_enable(dev);
	return 0;
}

/* Powers down whatever the usage count, which jobs that will never start still hold. */
void salvo_power_fini(struct salvo_device *sdev)
{
	struct device *dev = sdev->drm.dev;

	pm_runtime_disable(dev);
	pm_runtime_dont_use_autosuspend(dev);
	if (!pm_runtime_status_suspended(dev) && salvo_runtime_suspend(dev)) {
		dev_crit(dev, "the clock is stuck above 200 MHz; powering down may hang the SoC\n");
		stop_cores(sdev);
		put_cores(sdev, sdev->core_count);
	}
	pm_runtime_set_suspended(dev);

	salvo_devfreq_fini(sdev);
	unlink_cores(sdev, sdev->core_count);
}
