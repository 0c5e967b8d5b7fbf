# SPDX-License-Identifier: MIT
"""salvo doctor on a modelled RK3588 that is broken in one way after another."""

import pytest
from reports import field, lab_steps

NODE = "/dev/accel/accel0"
DRIVER = "/sys/bus/platform/drivers/salvo"
AS_NOBODY = "as-nobody salvo doctor"
# The command, the problem and the advice. They run in this order, in one boot.
CASES = {
    "slow": ("salvo doctor", "no table", " /usr/share/salvo/overlays/rk3588-npu-opp.dtbo"),
    "another prefix": (
        "mkdir -p /tmp/bin /tmp/share/salvo/overlays && cp $(which salvo) /tmp/bin && "
        "LD_LIBRARY_PATH=$(dirname $(which salvo))/../lib /tmp/bin/salvo doctor",
        "no table",
        " /tmp/share/salvo/overlays/rk3588-npu-opp.dtbo",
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
}
BARE_CONTAINER = (
    f"modprobe salvo && mv {NODE} /dev/accel/accel41 && "
    "unshare -m sh -c 'umount -l /sys /proc && salvo doctor && salvo info'"
)


@pytest.fixture(scope="module")
def steps(lab):
    lines = {name: line for name, (line, _, _) in CASES.items()}
    return lab_steps(lab, lines | {"bare container": BARE_CONTAINER})


@pytest.mark.parametrize("name", CASES)
def test_case(name, steps):
    _, problem, advice = CASES[name]
    assert problem in field(steps[name].text, "problem")
    assert advice in field(steps[name].text, "mend")
    assert steps[name].status == (name not in ("slow", "another prefix"))


def test_container_needs_only_the_node(steps):
    assert steps["bare container"].status == 0
    assert field(steps["bare container"].text, "device").startswith("/dev/accel/accel41")


def test_lab_is_named_as_a_model(steps):
    assert "not a board" in field(steps["slow"].text, "board")
    assert "left at 200 MHz" in field(steps["slow"].text, "result")
