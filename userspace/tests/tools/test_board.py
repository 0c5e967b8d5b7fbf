# SPDX-License-Identifier: MIT
"""salvo info, selftest and bench on the fake node."""

import re

import pytest
from reports import check_selftest, field, selftest_rows


@pytest.mark.parametrize("command", ["run", "info", "doctor", "selftest", "bench"])
def test_usage(command, salvo):
    assert salvo(command, "--help").stdout.startswith(f"usage: salvo {command}")
    assert "--wrong" in salvo(command, "--wrong", status=2).stderr
    assert command in salvo("--help").stdout


def test_info(simulated):
    text = simulated("info").stdout
    assert field(text, "hardware") == "version 0x46495245, 3 of 3 cores (mask 0x7)"
    assert field(text, "modes") == "linked, stepped"
    assert field(text, "dispatch").startswith("linked: ")
    assert "65536 tasks in a program" in text


def test_doctor_explains_the_fixed_clock(simulated):
    assert "Under salvo-sim" in simulated("doctor").stdout


@pytest.mark.parametrize("stale", [False, True])
def test_selftest(stale, simulated):
    result = simulated("selftest", npu=["stale-chain=on"] * stale, status=int(stale))
    check_selftest(result.stdout, stale)


def test_selftest_reports_a_core_that_hangs(simulated):
    text = simulated("selftest", npu=["inject=hang,core=2"], status=1).stdout
    rows = selftest_rows(text)
    assert rows["core 2"][0] == "FAILED" and rows["core 1"][0].startswith("ok")
    assert "linked: the job timed out" in text


def test_selftest_gives_every_failure_its_reason(simulated):
    # Zero is the marker of an unmarked task, so this fault hits every job.
    text = simulated("selftest", npu=["inject=dma-error,marker=0"], status=1).stdout
    rows = selftest_rows(text)
    assert {cells[:2] for cells in rows.values()} == {("FAILED", "FAILED")}
    for mode in ("linked", "stepped"):
        assert text.count(f"    {mode}: the job ended in a device error\n") == len(rows)
    assert field(text, "result").startswith(f"FAILED: {len(rows)} checks when stepped")


def test_wait_chain_needs_the_module_parameter(simulated):
    result = simulated("selftest", "--wait-chain", status=1)
    assert "unsafe_inline=1" in result.stderr and not selftest_rows(result.stdout)


def test_bench_covers_every_case(simulated):
    text = simulated("bench", "--time", 0).stdout
    line = r"^  +(\S.*?) +(linked|stepped|CPU) +(?:200|-) +(\d+|-)(?: +\d+\.\d){3}$"
    rows = re.findall(line, text, re.M)
    for mode in ("linked", "stepped"):
        tasks = [int(count) for _, where, count in rows if where == mode]
        assert tasks[:4] == [1, 16, 54, 600] and len(tasks) == 4 + 4 * 3
    assert sum("norms and RoPE" in label for label, _, _ in rows) == 4
    assert sum("memcpy" in label for label, _, _ in rows) == 3
    assert re.fullmatch(r"\d+ MHz", field(text, "clock"))
