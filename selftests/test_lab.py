# SPDX-License-Identifier: MIT
"""The lab keeps its own promises, and the driver copes with other device trees and with rocket."""

import re

import ktap
import pytest

FAST = ("--kernel", "latest")
# It has /dev/mem, through which an unpowered core can be read.
STOCK = ("--kernel", "debian-6.1", "--append", "iomem=relaxed")


def test_status_streams_shares_and_counters(lab, tmp_path):
    script = f"echo out; echo err >&2; echo kept >'{tmp_path}/file'; exit 7"
    lab(*FAST, "--", "true")
    result = lab(*FAST, "--share", tmp_path, "--", "sh", "-c", script, status=7)
    assert result.stdout == "out\n"
    # Nothing else, so a second run built nothing.
    counters = r"npu: kicks=0 irqs=0 mmio=\d+ mmu=\d+ dram_read=0 dram_write=0"
    assert re.fullmatch(rf"err\n{counters}\n", result.stderr)
    assert (tmp_path / "file").read_text() == "kept\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--", "sh", "-c", "echo '<4>WARNING: made up' >/dev/kmsg"], "kernel's log has a report"),
        ([*STOCK, "--driver", "none", "--", "devmem", "0xfdab0000"], "model complaint"),
        (["--npu", "colour=red", "--", "true"], "failed: npu colour=red"),
        (["--param", "dispatch=sideways", "--", "true"], "failed: modprobe salvo"),
    ],
)
def test_trouble_fails_the_run(lab, arguments, cause):
    assert cause in lab(*FAST, *arguments, status=125).stderr


def test_a_lone_core_works_when_the_others_are_disabled_or_have_no_iommu(lab):
    script = "ls /sys/bus/platform/drivers/salvo; job_test && lifetime_test"
    result = lab(*FAST, "--dt", "one-core", "--", "sh", "-c", script)
    assert re.findall(r"^\w+\.npu", result.stdout, re.M) == ["fdac0000.npu"]
    assert set(ktap.results(result.stdout).values()) == {"ok"}


def test_the_enable_overlay_brings_disabled_nodes_back(lab):
    lab(*FAST, "--dt", "enabled", "--", "job_test")


def test_no_job_holds_a_core_for_ever(lab):
    outcomes = ktap.results(lab(*FAST, "--icount", "--", "endless_test").stdout)
    assert list(outcomes.values()) == ["ok"]


def test_salvo_decode_reads_a_core_dump(lab):
    script = """
        if salvo run --shape smollm2-135m --tokens 1 --dispatch linked; then exit 1; fi
        dump=/sys/devices/platform/salvo-npu/devcoredump/data
        until [ -e $dump ]; do sleep 0.1; done
        salvo decode --brief $dump
    """
    result = lab(*FAST, "--npu", "inject=hang,task=3", "--timeout", 300, "--", "sh", "-ec", script)
    assert "timed out" in result.stderr
    assert re.search(r"task \d+: matmul fp16 1x576x", result.stdout)


def test_a_core_outlives_a_detach_that_failed(lab):
    script = """
        run='salvo run --shape smollm2-135m --tokens 1 --dispatch linked'
        echo on >/sys/devices/platform/salvo-npu/power/control
        $run --repeat 1000000 >/dev/null &
        while npu counters | grep -q kicks=0; do sleep 0.1; done
        npu wedge-iommu=1; kill $!; wait
        $run
    """
    options = ("--kernel", "debian-6.1", "--dt", "one-core", "--timeout", 300)
    # The IOMMU core warns of the hardware's failure, and in 6.1 keeps the old domain.
    result = lab(*options, "--", "sh", "-ec", script, status=125)
    assert re.findall(r"WARNING: .* at ([\w/.]+)", result.stderr) == ["drivers/iommu/iommu.c"]
    assert re.search(r"^result +ok", result.stdout, re.M)


def test_takeover_from_rocket_is_reversible(lab):
    script = """
        owners() { for core in /sys/bus/platform/devices/*.npu; do readlink $core/driver; done; }
        salvo-takeover on
        owners | grep -c /salvo; cat /etc/modprobe.d/*; job_test >/dev/null
        if salvo-takeover off 3</dev/accel/accel0; then exit 1; fi
        sleep 1; salvo-takeover off
        owners | grep -c /rocket; ls /etc/modprobe.d
    """
    result = lab("--driver", "rocket", "--", "sh", "-ec", script)
    assert result.stdout.splitlines()[1:] == [
        "3",
        "install rocket /bin/true",
        "options salvo rocket_node=1 rocket_linked=1",
        "rocket has the NPU.",
        "3",
    ]
    assert "a program is using salvo" in result.stderr


def test_the_render_node_loads_after_the_display_and_the_gpu(run, top):
    run(top / "selftests/lab/prepare", "debian-6.12")
    module = top / "build/lab/debian-6.12/module/drivers/accel/salvo/salvo.ko"
    softdep = run("modinfo", "-F", "softdep", module).stdout.split()
    assert softdep[0] == "pre:"
    assert {"rockchipdrm", "panthor"} <= set(softdep)


def test_the_render_node_serves_a_container_with_nothing_else(lab):
    script = """
        mknod /tmp/node c 226 128; chmod 666 /tmp/node
        rm -r /dev/dri; mkdir /dev/dri; mv /tmp/node /dev/dri/renderD177
        umount -l /sys; umount -l /proc
        as-nobody salvo run --shape smollm2-135m
    """
    assert "/dev/dri/renderD177" in lab("--kernel", "debian-6.1", "--", "sh", "-ec", script).stdout
