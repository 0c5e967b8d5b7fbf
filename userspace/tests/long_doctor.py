# SPDX-License-Identifier: MIT
"""salvo doctor on the device trees and drivers that each take a boot of their own."""

import pytest

from reports import field

CASES = {
    "--dt not-rk3588": ("not an RK3588", "salvo-sim"),
    "--dt absent": ("absent from the device tree", "rk3588-npu-add.dtbo"),
    "--dt disabled": ("disabled in the device tree", "rk3588-npu-enable.dtbo"),
    "--dt vendor": ("vendor's style", "rk3588-npu-vendor.dtbo"),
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
    text = lab("--kernel", "latest", "--dt", "opp", "--", "salvo", "doctor").stdout
    assert field(text, "result") == "the NPU is ready"


def test_render_node_without_permission(lab):
    text = lab("--kernel", "debian-6.12", "--", "as-nobody", "salvo", "doctor", status=1).stdout
    assert "permission to open /dev/dri/renderD" in field(text, "problem")
