# SPDX-License-Identifier: MIT
"""The library's lowest layer on a real kernel, whose fences and memory no fake can stand for."""

import re

SCRIPT = """
    set -e
    export CMOCKA_MESSAGE_OUTPUT=TAP
    test_sim_device
    cd /sys/fs/cgroup
    echo +memory >cgroup.subtree_control
    mkdir small
    echo 128M >small/memory.max
    echo $$ >small/cgroup.procs
    lab-device
    grep oom small/memory.events
"""


def test_fences_sharing_and_memory(lab):
    output = lab("--kernel", "debian-6.12", "--", "sh", "-c", SCRIPT).stdout
    assert len(re.findall(r"^ok \d", output, re.M)) == 10, output
    assert "oom 0\noom_kill 0\n" in output
