# SPDX-License-Identifier: MIT
"""salvo doctor on the device trees and drivers that each take a boot of their own."""

from fnmatch import fnmatch

import pytest
from reports import field, lab_steps

MAX_FREQ = "/sys/class/devfreq/*.npu/max_freq"
CASES = {
    "--driver none --dt not-rk3588": ("not an RK3588", "salvo-sim"),
    "--driver none --dt absent": ("absent from the device tree", "rk3588-npu-add.dtbo"),
    "--driver none --dt disabled": ("disabled in the device tree", "rk3588-npu-enable.dtbo"),
    "--driver none --dt vendor": ("vendor's style", "rk3588-npu-vendor.dtbo"),
    "--driver rocket": ("another driver, rocket", "salvo-takeover on"),
    "--driver none": ("not loaded", "modprobe salvo"),
}


@pytest.mark.parametrize("options", CASES)
def test_problem(options, lab):
    text = lab("--kernel", "latest", *options.split(), "--", "salvo", "doctor", status=1).stdout
    problem, advice = CASES[options]
    assert problem in field(text, "problem")
    assert advice in field(text, "mend")


@pytest.mark.parametrize("tree", ["enabled", "one-core"])
def test_usable_tree(tree, lab):
    text = lab("--kernel", "latest", "--dt", tree, "--", "salvo", "doctor").stdout
    assert field(text, "result").startswith("the NPU is ready")


def test_operating_points_mend_the_clock(lab):
    lines = {
        "capped": f"echo 200000000 | tee {MAX_FREQ} && salvo doctor",
        "mended": f"echo 0 | tee {MAX_FREQ} && salvo doctor",
    }
    steps = lab_steps(lab, lines, "--kernel", "latest", "--dt", "opp")
    assert fnmatch(field(steps["capped"].text, "mend"), f"echo 0 | sudo tee {MAX_FREQ}")
    assert field(steps["mended"].text, "clock") == "200 MHz, and up to 1000 under load"
    assert field(steps["mended"].text, "result") == "the NPU is ready"


def test_render_node_without_permission(lab):
    text = lab("--kernel", "debian-6.12", "--", "as-nobody", "salvo", "doctor", status=1).stdout
    assert "permission to open /dev/dri/renderD" in field(text, "problem")
