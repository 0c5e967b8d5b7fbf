# SPDX-License-Identifier: MIT
"""The salvo-sim command."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from reports import exports

COUNTERS = r"npu: kicks=\d+ irqs=\d+ mmio=\d+ mmu=\d+ dram_read=\d+ dram_write=\d+"


def figures(result):
    lines = [line for line in result.stderr.splitlines() if line.startswith("npu: ")]
    return {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", " ".join(lines))}


@pytest.fixture
def job(build):
    return [build / "bin/salvo", "run", "--dispatch", "linked"]


def test_the_status_is_the_commands_and_the_counters_come_last(sim, tmp_path):
    script = 'test -f "$SALVO_DEVICE" && exit 7'
    result = sim("sh", "-c", script, status=7, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert re.fullmatch(COUNTERS + "\n", result.stderr)
    assert not list(tmp_path.iterdir())


def test_counts_add_up_over_processes(sim, job):
    once = figures(sim("--stats", *job))
    twice = figures(sim("--stats", "sh", "-c", '"$@" & "$@"; wait', "sh", *job))
    assert (once["kicks"], once["irqs"], once["max_busy"]) == (1, 1, 1)
    assert twice == {key: 2 * value for key, value in once.items()} | {"max_busy": 1}


def test_the_dispatch_parameter_overrides_the_program(sim, job):
    counts = figures(sim("--stats", "--param", "dispatch=stepped", *job))
    assert counts["kicks"] == counts["tasks"] > 1


def test_the_log_holds_every_access(sim, job, tmp_path):
    counts = figures(sim("--npu", f"log={tmp_path / 'log'}", *job))
    events = [line.split()[1:] for line in (tmp_path / "log").read_text().splitlines()]
    assert sum(event[0] in ("read", "write") for event in events) == counts["mmio"] + counts["mmu"]
    for direction in "read", "write":
        sizes = [int(event[3]) for event in events if event[0] == f"dma-{direction}"]
        assert sum(sizes) == counts[f"dram_{direction}"]


def test_a_hang_is_explained(sim, job):
    assert "is reset: injected hang" in sim("--npu", "inject=hang,task=3", *job, status=1).stderr


def test_a_complaint_fails_a_command_that_succeeds(sim, job, tmp_path):
    """The validator lets nothing undefined through, so provoke one by losing the log's folder."""
    (tmp_path / "logs").mkdir()
    script = f'rm -r {tmp_path}/logs && "$@"'
    result = sim("--npu", f"log={tmp_path}/logs/log", "sh", "-c", script, "sh", *job, status=1)
    assert "cannot open" in result.stderr
    assert "failed by 1 complaint" in result.stderr
    assert figures(result)["irqs"] == 1


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_the_node_never_becomes_a_standard_descriptor(build, run, job, closing):
    run("sh", "-c", f'"$@" {closing}', "sh", build / "bin/salvo-sim", *job)


def test_an_unhandled_ioctl_is_reported(sim):
    script = "import fcntl, os; fcntl.ioctl(os.open(os.environ['SALVO_DEVICE'], 2), 0x641e)"
    result = sim(sys.executable, "-c", script, status=1)
    assert "does not handle ioctl 0x641e" in result.stderr


def test_an_earlier_preload_stays_in_front(sim):
    result = sim("printenv", "LD_PRELOAD", env=os.environ | {"LD_PRELOAD": "libm.so.6"})
    assert re.fullmatch(r"libm\.so\.6:/\S+\n", result.stdout)


def test_the_preload_replaces_no_function_of_the_program(build, run):
    found = exports(run, build / "lib/salvo/libsalvo-sim.so")
    assert found == {"close", "ioctl", "mmap", "mmap64", "open", "open64", "salvo_sim_control"}


def test_it_works_wherever_it_is_installed(build, run, job, tmp_path):
    prefix = tmp_path / "my prefix"
    for name in "bin/salvo-sim", "lib/salvo/libsalvo-sim.so":
        (prefix / name).parent.mkdir(parents=True)
        shutil.copy(build / name, prefix / name)
    (tmp_path / "link").symlink_to(prefix / "bin/salvo-sim")
    assert figures(run(tmp_path / "link", *job))["kicks"] == 1
    (prefix / name).unlink()
    assert "libsalvo-sim.so" in run(tmp_path / "link", "true", status=1).stderr


def test_a_signal_reaches_the_command(build):
    command = [build / "bin/salvo-sim", "sh", "-c", "echo ready; exec sleep 100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "no command"),
        (["--npu"], 2, "--npu needs a value"),
        (["--fast", "true"], 2, "unknown option --fast"),
        (["-stats", "true"], 2, "unknown option -stats"),
        (["--npu", "counters", "true"], 2, "expected KEY=VALUE"),
        (["--npu", "speed=9", "true"], 2, 'unknown command "speed=9"'),
        (["--param", "dispatch=inline", "true"], 2, "expected dispatch=linked|stepped"),
        (["--strands", "shuffle:x", "true"], 2, "expected written, reverse"),
        (["/no/such/program"], 127, "cannot run /no/such/program"),
    ],
)
def test_wrong_usage(sim, arguments, status, message):
    assert message in sim(*arguments, status=status).stderr
