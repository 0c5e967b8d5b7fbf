// SPDX-License-Identifier: GPL-2.0-only
/*
 * Frequency scaling, if the device tree has an OPP table. Rates above the base come from an
 * oscillator inside the NPU's power domain, so the clock is touched only while that is on.
 */

#include <linux/of.h>
#include <linux/pm_opp.h>
#include <linux/suspend.h>
#include <linux/units.h>

#include "salvo_device.h"
#include "salvo_hw.h"

#define BASE_HZ		(200 * HZ_PER_MHZ)
#define POLLING_MS	25
/* The load is taken over one to two of these, so that a pause between jobs is no idleness. */
#define WINDOW_MS	125
/*
 * A client that alternates between the CPU and the NPU never loads the NPU fully, yet waits for
 * every job. So all but a trickle of work gets the top rate; idleness is left to runtime PM.
 */
#define UP_PERCENT	2
#define KEEP_PERCENT	1

/* The table is shared, so any core can stand for all. */
static struct salvo_hw *clock_owner(struct salvo_device *sdev)
{
	return sdev->cores[0].hw;
}

static struct salvo_device *device_of(struct device *core_dev)
{
	struct salvo_hw *hw = dev_get_drvdata(core_dev);

	return hw->sdev;
}

static struct clk *compute_clock(struct salvo_device *sdev)
{
	return clock_owner(sdev)->clocks[SALVO_CLK_NPU].clk;
}

/*
 * A rate that the firmware refuses is reported as set, so only reading it back shows a fall. That
 * works for the base rate alone, which comes from a PLL. For the others, newer firmware measures
 * the oscillator, which follows the voltage and may be well above the rate that was asked for.
 */
static bool drop_to_base_rate(struct salvo_device *sdev)
{
	struct clk *clk = compute_clock(sdev);

	if (clk_get_rate(clk) > BASE_HZ) {
		clk_set_rate(clk, BASE_HZ);
		if (clk_get_rate(clk) > BASE_HZ) {
			dev_warn_once(clock_owner(sdev)->dev,
				      "the firmware refuses to lower the clock\n");
			return false;
		}
	}
	sdev->devfreq.set_hz = BASE_HZ;
	return true;
}

/* Every change passes through the base rate, so the voltage never falls under a stuck clock. */
static int salvo_devfreq_set_clock(struct device *dev, struct opp_table *table,
				   struct dev_pm_opp *opp, void *data, bool scaling_down)
{
	struct salvo_device *sdev = device_of(dev);
	unsigned long hz = *(unsigned long *)data;
	int ret;

	lockdep_assert_held(&sdev->devfreq.lock);

	if (!drop_to_base_rate(sdev))
		return -EBUSY;
	ret = clk_set_rate(compute_clock(sdev), hz);
	if (!ret)
		sdev->devfreq.set_hz = hz;
	return ret;
}

/* A clock that will not fall is no error: devfreq would log it at every poll. */
static int apply_wanted_rate(struct salvo_device *sdev)
{
	struct salvo_devfreq *clock = &sdev->devfreq;
	int ret = 0;

	lockdep_assert_held(&clock->lock);

	if (clock->wanted_hz != clock->set_hz)
		ret = dev_pm_opp_set_rate(clock_owner(sdev)->dev, clock->wanted_hz);
	WRITE_ONCE(clock->running_hz, clk_get_rate(compute_clock(sdev)));
	return ret == -EBUSY ? 0 : ret;
}

static int salvo_devfreq_target(struct device *dev, unsigned long *hz, u32 flags)
{
	struct salvo_device *sdev = device_of(dev);
	struct salvo_devfreq *clock = &sdev->devfreq;
	struct dev_pm_opp *opp;
	int ret = 0;

	opp = devfreq_recommended_opp(dev, hz, flags);
	if (IS_ERR(opp))
		return PTR_ERR(opp);
	dev_pm_opp_put(opp);

	mutex_lock(&clock->lock);
	WRITE_ONCE(clock->wanted_hz, *hz);
	if (clock->powered)
		ret = apply_wanted_rate(sdev);
	else
		WRITE_ONCE(clock->running_hz, *hz);
	mutex_unlock(&clock->lock);
	return ret;
}

static struct salvo_load_sample take_sample(struct salvo_device *sdev)
{
	struct salvo_load_sample sample = { .at = ktime_get() };

	for (unsigned int i = 0; i < sdev->core_count; i++)
		sample.busy_ns[i] = salvo_core_busy_ns(&sdev->cores[i]);
	return sample;
}

static void restart_window(struct salvo_device *sdev)
{
	struct salvo_devfreq *clock = &sdev->devfreq;

	spin_lock(&clock->window_lock);
	clock->window_start = take_sample(sdev);
	clock->next_start = clock->window_start;
	spin_unlock(&clock->window_lock);
}

/* The load is that of the busiest core: idle ones must not slow it down. */
static int salvo_devfreq_status(struct device *dev, struct devfreq_dev_status *status)
{
	struct salvo_device *sdev = device_of(dev);
	struct salvo_devfreq *clock = &sdev->devfreq;
	struct salvo_load_sample now;
	u64 busiest_ns = 0;

	spin_lock(&clock->window_lock);
	now = take_sample(sdev);
	if (ktime_ms_delta(now.at, clock->next_start.at) >= WINDOW_MS) {
		clock->window_start = clock->next_start;
		clock->next_start = now;
	}
	for (unsigned int i = 0; i < sdev->core_count; i++)
		busiest_ns = max(busiest_ns, now.busy_ns[i] - clock->window_start.busy_ns[i]);
	status->total_time = ktime_us_delta(now.at, clock->window_start.at);
	spin_unlock(&clock->window_lock);

	status->busy_time = min_t(u64, div_u64(busiest_ns, NSEC_PER_USEC), status->total_time);
	/* Not the measured rate, which the governor would round up to the next in the table. */
	status->current_frequency = READ_ONCE(clock->wanted_hz);
	return 0;
}

/*
 * Stop polling before system sleep freezes devfreq's workqueue. A poll that is cancelled on the
 * frozen queue can stall it, for every device, until the next sleep.
 */
static int salvo_devfreq_sleep_event(struct notifier_block *block, unsigned long event, void *data)
{
	struct salvo_devfreq *clock = container_of(block, struct salvo_devfreq, sleep_notifier);
	bool sleeping = event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			event == PM_RESTORE_PREPARE;

	if (sleeping && !clock->sleeping)
		devfreq_suspend_device(clock->devfreq);
	else if (!sleeping && clock->sleeping)
		devfreq_resume_device(clock->devfreq);
	clock->sleeping = sleeping;
	return NOTIFY_OK;
}

static int add_governor(struct salvo_device *sdev, struct device *dev)
{
	struct salvo_devfreq *clock = &sdev->devfreq;
	unsigned long hz = BASE_HZ;
	struct devfreq *devfreq;
	struct dev_pm_opp *opp;

	opp = dev_pm_opp_find_freq_ceil(dev, &hz);
	if (IS_ERR(opp))
		return PTR_ERR(opp);
	dev_pm_opp_put(opp);

	clock->profile = (struct devfreq_dev_profile){
		.initial_freq = hz,
		.polling_ms = POLLING_MS,
		.timer = DEVFREQ_TIMER_DELAYED,
		.target = salvo_devfreq_target,
		.get_dev_status = salvo_devfreq_status,
		.is_cooling_device = true,
	};
	clock->thresholds.upthreshold = UP_PERCENT;
	clock->thresholds.downdifferential = UP_PERCENT - KEEP_PERCENT;
	clock->wanted_hz = hz;
	restart_window(sdev);
	devfreq = devfreq_add_device(dev, &clock->profile, DEVFREQ_GOV_SIMPLE_ONDEMAND,
				     &clock->thresholds);
	if (IS_ERR(devfreq)) {
		clock->wanted_hz = 0;
		return PTR_ERR(devfreq);
	}

	devfreq_suspend_device(devfreq);
	clock->devfreq = devfreq;
	clock->sleep_notifier.notifier_call = salvo_devfreq_sleep_event;
	register_pm_notifier(&clock->sleep_notifier);
	return 0;
}

static int start_scaling(struct salvo_device *sdev, struct device *dev)
{
	static const char *const names[] = { "npu", NULL };
	struct dev_pm_opp_config config = {
		.clk_names = names,
		.config_clks = salvo_devfreq_set_clock,
		.regulator_names = names,
	};
	struct salvo_devfreq *clock = &sdev->devfreq;
	int ret;

	clock->opp_token = dev_pm_opp_set_config(dev, &config);
	if (clock->opp_token < 0)
		return clock->opp_token;

	ret = dev_pm_opp_of_add_table(dev);
	if (ret)
		goto err_config;
	ret = add_governor(sdev, dev);
	if (ret)
		goto err_table;
	return 0;

err_table:
	dev_pm_opp_of_remove_table(dev);
err_config:
	dev_pm_opp_clear_config(clock->opp_token);
	return ret;
}

/* System sleep would switch the domain of such an IOMMU, which we do not hold, at any rate. */
static bool has_iommu_without_core(void)
{
	struct device_node *core;
	bool found = false;

	for_each_compatible_node(core, NULL, SALVO_HW_COMPATIBLE)
		found |= salvo_hw_iommu_is_enabled(core) && !of_device_is_available(core);
	return found;
}

/* A table that cannot be used costs speed, not the device. */
void salvo_devfreq_init(struct salvo_device *sdev)
{
	struct device *dev = clock_owner(sdev)->dev;
	int ret;

	mutex_init(&sdev->devfreq.lock);
	spin_lock_init(&sdev->devfreq.window_lock);
	if (!of_find_property(dev->of_node, "operating-points-v2", NULL))
		return;

	if (has_iommu_without_core()) {
		dev_warn(dev, "not scaling the clock: a disabled core's IOMMU is enabled\n");
		return;
	}
	ret = start_scaling(sdev, dev);
	if (ret)
		dev_warn(dev, "not scaling the clock (%pe): it needs npu-supply and devfreq\n",
			 ERR_PTR(ret));
}

void salvo_devfreq_fini(struct salvo_device *sdev)
{
	struct salvo_devfreq *clock = &sdev->devfreq;
	struct device *dev = clock_owner(sdev)->dev;

	if (!clock->devfreq)
		return;

	unregister_pm_notifier(&clock->sleep_notifier);
	devfreq_remove_device(clock->devfreq);
	/* Rate zero drops the OPP core's hold on the regulator, and changes no clock. */
	dev_pm_opp_set_rate(dev, 0);
	dev_pm_opp_of_remove_table(dev);
	dev_pm_opp_clear_config(clock->opp_token);
}

/* Called once every core is powered. If the rate cannot be raised, jobs run at the base rate. */
void salvo_devfreq_resume(struct salvo_device *sdev)
{
	struct salvo_devfreq *clock = &sdev->devfreq;

	mutex_lock(&clock->lock);
	clock->powered = true;
	apply_wanted_rate(sdev);
	mutex_unlock(&clock->lock);

	if (clock->devfreq) {
		restart_window(sdev);
		devfreq_resume_device(clock->devfreq);
	}
}

/* Returns whether the clock is at the base rate, and so the cores may power down. */
bool salvo_devfreq_suspend(struct salvo_device *sdev)
{
	struct salvo_devfreq *clock = &sdev->devfreq;
	bool lowered;

	if (!clock->devfreq)
		return true;

	mutex_lock(&clock->lock);
	lowered = drop_to_base_rate(sdev);
	/* A voltage that cannot follow does no harm. */
	if (lowered)
		dev_pm_opp_set_rate(clock_owner(sdev)->dev, BASE_HZ);
	clock->powered = !lowered;
	mutex_unlock(&clock->lock);

	if (lowered)
		devfreq_suspend_device(clock->devfreq);
	return lowered;
}
