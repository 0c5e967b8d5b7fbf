# SPDX-License-Identifier: MIT
"""salvo doctor on a modelled RK3588 that is broken in one way after another."""

import re

import pytest
from reports import field, lab_steps

NODE = "/dev/accel/accel0"
DRIVER = "/sys/bus/platform/drivers/salvo"
AS_NOBODY = "as-nobody salvo doctor"
TREE = "/sys/firmware/devicetree/base"
OWN_TREE = f"cp -r {TREE} /tmp/tree && mount --bind /tmp/tree {TREE}"
CPUS = "/sys/devices/system/cpu"
MODULES = "/lib/modules/$(uname -r)"


def in_container(setup):
    return f"unshare -m sh -c '{setup} && salvo doctor'"


def made_up(directory, **files):
    """The lab has no DRAM controller, cpufreq or slow CPU, so these stand in for their files."""
    lines = [f"mount -t tmpfs none {directory} && cd {directory}"]
    for name, text in files.items():
        path = name.replace("__", "/")
        lines.append(f"mkdir -p $(dirname {path}) && echo {text} >{path}")
    return " && ".join(lines)


def vendor_board(governor):
    dram = {"cur_freq": 528000000, "min_freq": 528000000, "max_freq": 2112000000}
    dram |= {"governor": governor, "available_governors": "dmc_ondemand performance"}
    cpu = {"scaling_cur_freq": 408000, "cpuinfo_max_freq": 2256000, "related_cpus": "0 1"}
    cpu |= {"scaling_governor": governor}
    cpus = {f"cpufreq__policy0__{name}": text for name, text in cpu.items()}
    return in_container(
        made_up("/sys/class/devfreq", **{f"dmc__{name}": text for name, text in dram.items()})
        + " && "
        + made_up(CPUS, cpu0__cpu_capacity=414, cpu1__cpu_capacity=1024, **cpus)
    )


# The command, the problem and the advice. They run in this order, in one boot.
CASES = {
    "slow": ("salvo doctor", "no table", "salvo overlay -o"),
    "slow for good": (
        in_container(f"{OWN_TREE} && rm -r {TREE}/thermal-zones"),
        "no table",
        "No overlay can add one. It allows only 200 MHz: the tree has no thermal zone",
    ),
    "root's node": (AS_NOBODY, f"no permission to open {NODE}", f"chgrp render {NODE}"),
    "not in the group": (
        f"chgrp render {NODE} && chmod 660 {NODE} && {AS_NOBODY}",
        "no permission",
        "usermod -aG render",
    ),
    "wrong variable": ("SALVO_DEVICE=/dev/null salvo doctor", "SALVO_DEVICE", "unset SALVO_DEVICE"),
    "container without the node": (
        "unshare -m sh -c 'mount -t tmpfs none /dev/accel && salvo doctor'",
        "is not available here",
        f"--device {NODE}",
    ),
    "bare container without the node": (
        "unshare -m sh -c 'mount -t tmpfs none /dev/accel && umount -l /sys && salvo doctor'",
        "no /sys",
        "--device",
    ),
    "bare container without the group": (
        f"unshare -m sh -c 'umount -l /sys && {AS_NOBODY}'",
        "no permission",
        "--group-add",
    ),
    "core unbound": (
        f"echo fdac0000.npu >{DRIVER}/unbind && salvo doctor",
        "waits for the core fdac0000.npu",
        f"echo fdac0000.npu | sudo tee {DRIVER}/bind",
    ),
    "module not loaded": (
        f"echo fdac0000.npu >{DRIVER}/bind && ls {NODE} && rmmod salvo && salvo doctor",
        "not loaded",
        "modprobe salvo",
    ),
    "kernel without the helper": (
        in_container(
            f"grep -v drm_shmem_helper {MODULES}/modules.builtin >/tmp/builtin && "
            f"mount --bind /tmp/builtin {MODULES}/modules.builtin"
        ),
        "CONFIG_DRM_GEM_SHMEM_HELPER",
        "Debian's, Armbian's",
    ),
}
BARE_CONTAINER = (
    f"modprobe salvo && mv {NODE} /dev/accel/accel41 && "
    "unshare -m sh -c 'umount -l /sys /proc && salvo doctor && salvo info'"
)


@pytest.fixture(scope="module")
def steps(lab):
    lines = {name: line for name, (line, _, _) in CASES.items()}
    tuning = {
        "untuned": f"{vendor_board('ondemand')} | tee /tmp/advice",
        "tuned": "grep smp_affinity /tmp/advice | sed 's/^improve//; s/sudo//' | sh && "
        + vendor_board("performance"),
    }
    return lab_steps(lab, tuning | lines | {"bare container": BARE_CONTAINER}, "--kernel", "latest")


@pytest.mark.parametrize("name", CASES)
def test_case(name, steps):
    _, problem, advice = CASES[name]
    assert problem in field(steps[name].text, "problem")
    assert advice in field(steps[name].text, "mend")
    assert steps[name].status == (name not in ("slow", "slow for good"))


def test_each_slow_setting_comes_with_its_command(steps):
    text = steps["untuned"].text
    assert field(text, "dram") == "528 of 2112 MHz, governor ondemand"
    assert field(text, "cpu") == "408 of 2256 MHz, governor ondemand, on CPUs 0 1"
    assert text.count("lands on CPU 0, a slow one") == 3
    dram, cpu, irq = re.findall(r"^improve +(.*)", text, re.M)
    assert dram == "echo performance | sudo tee /sys/class/devfreq/dmc/governor"
    assert cpu == f"echo performance | sudo tee {CPUS}/cpufreq/policy*/scaling_governor"
    assert irq.count("smp_affinity") == 3
    assert steps["tuned"].text.count("lands on CPU 1\n") == 3
    assert "improve" not in steps["tuned"].text


def test_container_needs_only_the_node(steps):
    assert steps["bare container"].status == 0
    assert field(steps["bare container"].text, "device").startswith("/dev/accel/accel41")


def test_lab_is_named_as_a_model(steps):
    assert "not a board" in field(steps["slow"].text, "board")
    assert "left at 200 MHz" in field(steps["slow"].text, "result")
