# SPDX-License-Identifier: MIT
"""salvo doctor on the device trees and drivers that each take a boot of their own."""

from fnmatch import fnmatch

import pytest
from reports import field, lab_steps

MAX_FREQ = "/sys/class/devfreq/*.npu/max_freq"
CASES = {
    "--driver none --dt not-rk3588": ("not an RK3588", "salvo-sim"),
    "--driver none --dt absent": ("absent from the device tree", "salvo overlay -o"),
    "--driver none --dt disabled": ("disabled in the device tree", "salvo overlay -o"),
    "--driver none --dt vendor": ("vendor's style", "salvo overlay -o"),
    "--driver none --dt loose-rail": ("Nothing keeps the NPU's rail on", "salvo overlay -o"),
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


def with_fuses(fuses):
    folder = "/sys/bus/nvmem/devices"
    return (
        f"mount -t tmpfs none {folder} && mkdir {folder}/rockchip-otp0 && "
        f"printf '{fuses}' >{folder}/rockchip-otp0/nvmem && salvo doctor"
    )


def test_fuses_show_a_table_to_be_too_fast(lab):
    lines = {"J": with_fuses(r"RK5\x88..\x2a."), "full": with_fuses(r"RK5\x88..\x21.")}
    steps = lab_steps(lab, lines, "--kernel", "debian-6.12", "--dt", "opp")
    assert "too high for this chip: RK3588J, by its fuses" in field(steps["J"].text, "problem")
    assert field(steps["full"].text, "result") == "the NPU is ready"


def test_no_overlay_is_advised_for_a_binned_chip(lab):
    options = "--kernel", "debian-6.12", "--driver", "none", "--dt", "absent"
    text = lab_steps(lab, {"binned": with_fuses(r"RK5\x82....")}, *options)["binned"].text
    assert field(text, "mend").startswith("No overlay is known to be safe: an RK3582")


def test_render_node_without_permission(lab):
    text = lab("--kernel", "debian-6.12", "--", "as-nobody", "salvo", "doctor", status=1).stdout
    assert "permission to open /dev/dri/renderD" in field(text, "problem")
