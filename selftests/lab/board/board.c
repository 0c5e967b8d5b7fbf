// SPDX-License-Identifier: GPL-2.0-only
/*
 * The lab's power domains, clocks, resets, regulator and thermometer, over the model's board block.
 * They answer to the RK3588's numbers, so the driver under test cannot tell. Never unloaded.
 */

#include <linux/clk-provider.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/of_irq.h>
#include <linux/platform_device.h>
#include <linux/pm_clock.h>
#include <linux/pm_domain.h>
#include <linux/regulator/driver.h>
#include <linux/reset-controller.h>
#include <linux/thermal.h>
#include <linux/units.h>

#include "board.h"
#include "rk3588-npu-ids.h"

#define RK3588_PD_NPU (RK3588_PD_NPUTOP - 1)
#define NPU_SENSOR 6

void __iomem *board;

static bool fail_clock;
module_param(fail_clock, bool, 0644);
MODULE_PARM_DESC(fail_clock, "Make the compute clock fail to start");

static bool stuck_clock;
module_param(stuck_clock, bool, 0644);
MODULE_PARM_DESC(stuck_clock, "Make the firmware refuse every new rate");

static bool slow_reset;
module_param(slow_reset, bool, 0644);
MODULE_PARM_DESC(slow_reset, "Hold each reset for 20 ms, so that a race with it shows");

static bool measured_clock;
module_param(measured_clock, bool, 0644);
MODULE_PARM_DESC(measured_clock, "Make the firmware report the rate that it measures");

static struct thermal_zone_device *zone;
static int celsius = 40;

static int set_celsius(const char *value, const struct kernel_param *param)
{
	int ret = param_set_int(value, param);

	if (!ret && zone)
		thermal_zone_device_update(zone, THERMAL_EVENT_UNSPECIFIED);
	return ret;
}
module_param_call(celsius, set_celsius, param_get_int, &celsius, 0644);
MODULE_PARM_DESC(celsius, "The NPU's temperature");

static int raise_irqs(const char *value, const struct kernel_param *param)
{
	struct device_node *core;

	for_each_compatible_node(core, NULL, "rockchip,rk3588-rknn-core")
		irq_set_irqchip_state(of_irq_get(core, 0), IRQCHIP_STATE_PENDING, true);
	return 0;
}
module_param_call(raise_irqs, raise_irqs, NULL, NULL, 0200);
MODULE_PARM_DESC(raise_irqs, "Write to make each core's interrupt fire once, for no reason");

static int hold_irqs(const char *value, const struct kernel_param *param)
{
	struct device_node *core;
	static bool held;
	bool hold;

	if (kstrtobool(value, &hold))
		return -EINVAL;
	if (hold == held)
		return 0;
	held = hold;
	for_each_compatible_node(core, NULL, "rockchip,rk3588-rknn-core")
		(hold ? disable_irq : enable_irq)(of_irq_get(core, 0));
	return 0;
}
module_param_call(hold_irqs, hold_irqs, NULL, NULL, 0200);
MODULE_PARM_DESC(hold_irqs, "Keep the cores' interrupts waiting, as a CPU that is held up would");

/* The number of each of the board block's gates and reset lines, which the vendor's differ in. */
static u32 gate_ids[NPU_BOARD_NPU_CLK];
static u32 reset_ids[NPU_BOARD_RESETS];

static struct clk_hw *gates[ARRAY_SIZE(gate_ids)];
static struct generic_pm_domain domains[NPU_BOARD_DOMAINS];

static int index_of(const u32 *ids, int count, u32 id)
{
	while (count--)
		if (ids[count] == id)
			return count;
	return -EINVAL;
}

static struct clk_hw *find_gate(struct of_phandle_args *spec, void *data)
{
	int index = index_of(gate_ids, ARRAY_SIZE(gate_ids), spec->args[0]);

	return index < 0 ? ERR_PTR(index) : gates[index];
}

static int add_gates(struct device *dev)
{
	char name[16];

	for (int i = 0; i < ARRAY_SIZE(gates); i++) {
		snprintf(name, sizeof(name), "npu_gate%d", i);
		gates[i] = clk_hw_register_gate(dev, name, NULL, 0, board + NPU_BOARD_GATE(i), 0, 0,
						NULL);
		if (IS_ERR(gates[i]))
			return PTR_ERR(gates[i]);
	}
	return of_clk_add_hw_provider(dev->of_node, find_gate, NULL);
}

static int compute_prepare(struct clk_hw *hw)
{
	if (fail_clock)
		return -EIO;
	writel(1, board + NPU_BOARD_GATE(NPU_BOARD_NPU_CLK));
	return 0;
}

static void compute_unprepare(struct clk_hw *hw)
{
	writel(0, board + NPU_BOARD_GATE(NPU_BOARD_NPU_CLK));
}

/*
 * As TF-A from 2.15. The base rate is a PLL's. The others are a ring's, of one length from 800 MHz
 * up, which one board measured as 873 MHz. The slope against the voltage is our guess.
 */
static u32 measure(u32 mhz)
{
	int extra_mv = readl(board + NPU_BOARD_MICROVOLTS) / 1000 - (mhz < 800 ? 700 : 750);

	return mhz <= 200 ? 198 : min(mhz, 800U) * 873 / 800 * (2000 + 3 * extra_mv) / 2000;
}

static unsigned long compute_recalc_rate(struct clk_hw *hw, unsigned long parent_rate)
{
	u32 mhz = readl(board + NPU_BOARD_RATE_HZ) / HZ_PER_MHZ;

	return (measured_clock ? measure(mhz) : mhz) * HZ_PER_MHZ;
}

static int compute_determine_rate(struct clk_hw *hw, struct clk_rate_request *request)
{
	return 0;
}

static int compute_set_rate(struct clk_hw *hw, unsigned long rate, unsigned long parent_rate)
{
	if (stuck_clock)
		return -EIO;
	writel(rate, board + NPU_BOARD_RATE_HZ);
	return 0;
}

static int add_compute_clock(struct device *dev)
{
	static const struct clk_ops ops = {
		.prepare = compute_prepare,
		.unprepare = compute_unprepare,
		.recalc_rate = compute_recalc_rate,
		.determine_rate = compute_determine_rate,
		.set_rate = compute_set_rate,
	};
	static const struct clk_init_data init = {
		.name = "scmi_clk_npu",
		.ops = &ops,
		.flags = CLK_GET_RATE_NOCACHE,
	};
	static struct clk_hw clock = { .init = &init };

	return clk_hw_register(dev, &clock) ?:
	       of_clk_add_hw_provider(of_get_child_by_name(dev->of_node, "firmware-clock"),
				      of_clk_hw_simple_get, &clock);
}

static int reset_assert(struct reset_controller_dev *controller, unsigned long line)
{
	writel(1, board + NPU_BOARD_RESET(line));
	if (READ_ONCE(slow_reset))
		msleep(20);
	return 0;
}

static int reset_deassert(struct reset_controller_dev *controller, unsigned long line)
{
	writel(0, board + NPU_BOARD_RESET(line));
	return 0;
}

static int find_reset(struct reset_controller_dev *controller, const struct of_phandle_args *spec)
{
	return index_of(reset_ids, ARRAY_SIZE(reset_ids), spec->args[0]);
}

static int add_resets(struct device *dev)
{
	static const struct reset_control_ops ops = {
		.assert = reset_assert,
		.deassert = reset_deassert,
	};
	static struct reset_controller_dev controller = {
		.ops = &ops,
		.nr_resets = ARRAY_SIZE(reset_ids),
		.of_reset_n_cells = 1,
		.of_xlate = find_reset,
	};

	controller.of_node = dev->of_node;
	return reset_controller_register(&controller);
}

static int domain_on(struct generic_pm_domain *domain)
{
	writel(1, board + NPU_BOARD_POWER(domain - domains));
	return 0;
}

static int domain_off(struct generic_pm_domain *domain)
{
	writel(0, board + NPU_BOARD_POWER(domain - domains));
	return 0;
}

/* As in mainline, a domain runs all the clocks of a member while that is active. */
static int domain_attach(struct generic_pm_domain *domain, struct device *dev)
{
	int ret = pm_clk_create(dev) ?: of_pm_clk_add_clks(dev);

	if (ret >= 0)
		return 0;
	pm_clk_destroy(dev);
	return ret;
}

static void domain_detach(struct generic_pm_domain *domain, struct device *dev)
{
	pm_clk_destroy(dev);
}

static int add_domains(struct device *dev)
{
	static const char *const names[] = { "npu", "nputop", "npu1", "npu2" };
	static struct generic_pm_domain *by_id[RK3588_PD_NPU + NPU_BOARD_DOMAINS];
	static struct genpd_onecell_data provider = { by_id, ARRAY_SIZE(by_id) };
	int ret = 0;

	for (int i = 0; !ret && i < NPU_BOARD_DOMAINS; i++) {
		domains[i].name = names[i];
		domains[i].power_on = domain_on;
		domains[i].power_off = domain_off;
		if (!of_property_read_bool(dev->of_node, "salvo,domains-leave-clocks")) {
			domains[i].attach_dev = domain_attach;
			domains[i].detach_dev = domain_detach;
			domains[i].flags = GENPD_FLAG_PM_CLK;
		}
		by_id[RK3588_PD_NPU + i] = &domains[i];
		ret = pm_genpd_init(&domains[i], NULL, true);
		if (!ret && i)
			ret = pm_genpd_add_subdomain(&domains[i > 1], &domains[i]);
	}
	return ret ?: of_genpd_add_provider_onecell(dev->of_node, &provider);
}

static int rail_get(struct regulator_dev *rail)
{
	return readl(board + NPU_BOARD_MICROVOLTS);
}

static int rail_set(struct regulator_dev *rail, int min_uv, int max_uv, unsigned int *selector)
{
	writel(min_uv, board + NPU_BOARD_MICROVOLTS);
	return 0;
}

static int add_rail(struct device *dev)
{
	static const struct regulator_ops ops = {
		.get_voltage = rail_get,
		.set_voltage = rail_set,
	};
	static const struct regulator_desc desc = {
		.name = "vdd_npu_s0",
		.of_match = "vdd-npu",
		.ops = &ops,
		.continuous_voltage_range = true,
	};
	struct regulator_config config = { .dev = dev };

	return PTR_ERR_OR_ZERO(devm_regulator_register(dev, &desc, &config));
}

static int read_sensor(struct thermal_zone_device *device, int *millicelsius)
{
	*millicelsius = celsius * 1000;
	return 0;
}

static int add_sensor(struct device *dev)
{
	static const struct thermal_zone_device_ops ops = { .get_temp = read_sensor };

	zone = devm_thermal_of_zone_register(dev, NPU_SENSOR, NULL, &ops);
	return PTR_ERR_OR_ZERO(zone);
}

static int read_ids(struct device *dev)
{
	return device_property_read_u32_array(dev, "salvo,gates", gate_ids, ARRAY_SIZE(gate_ids)) ?:
	       device_property_read_u32_array(dev, "salvo,resets", reset_ids, NPU_BOARD_RESETS);
}

/* 9p does not survive system sleep, and the tests' own programs are behind it. */
static int keep_virtio_awake(struct device *dev, void *data)
{
	if (of_device_is_compatible(dev->of_node, "virtio,mmio"))
		dev_pm_syscore_device(dev, true);
	return 0;
}

static int board_probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;

	/* Not requested, because it lies in a reserved hole that the kernel has claimed. */
	board = ioremap(NPU_BOARD_BASE, PAGE_SIZE);
	if (!board)
		return -ENOMEM;

	bus_for_each_dev(&platform_bus_type, NULL, NULL, keep_virtio_awake);
	return read_ids(dev) ?: add_rail(dev) ?: add_gates(dev) ?: add_compute_clock(dev) ?:
	       add_resets(dev) ?: add_domains(dev) ?: add_sensor(dev) ?: control_register();
}

static const struct of_device_id board_match[] = {
	{ .compatible = "salvo,lab-board" },
	{}
};

static struct platform_driver board_driver = {
	.probe = board_probe,
	.driver = {
		.name = "salvo-lab",
		.of_match_table = board_match,
		.suppress_bind_attrs = true,
	},
};

static int __init board_init(void)
{
	return platform_driver_register(&board_driver);
}
module_init(board_init);

MODULE_DESCRIPTION("The board around salvo's modelled RK3588 NPU");
MODULE_LICENSE("GPL");
