# SPDX-License-Identifier: MIT
"""salvo info, selftest and bench on the fake node."""

import os
import re
import signal
import subprocess
import time

import pytest
from reports import assumptions, check_report, check_selftest, costs, field, selftest_rows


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


def test_info_runs_the_risky_probes_only_if_asked(simulated):
    switches = ["tall-pool=off", "mixed-precision=off"]
    careful = simulated("info", npu=switches)
    answers = assumptions(careful.stdout)
    assert (answers["tall-pool"], answers["mixed-precision"]) == ("no", "not tried")
    assert "is reset" not in careful.stderr

    text = simulated("info", "--all", npu=switches).stdout
    assert [name for name, answer in assumptions(text).items() if answer != "yes"] == [
        "tall-pool",
        "mixed-precision",
    ]
    assert text.index("could hang the NPU") < text.index("hung the NPU, which recovered")


def test_doctor_explains_the_fixed_clock(simulated):
    assert "Under salvo-sim" in simulated("doctor").stdout


def test_selftest(simulated):
    text = simulated("selftest").stdout
    check_selftest(text, stale=False)
    # 5 us a task at 1 GHz, and 11.1 bytes a cycle, on the fake node's 200 MHz.
    assert costs(text)["a further tiny task"][1] == pytest.approx(26, abs=0.5)
    assert costs(text)["a megabyte of weights"][1] == pytest.approx(451, abs=1)


def test_a_report_has_a_case_for_each_wrong_result(simulated, tmp_path):
    path = tmp_path / "report"
    result = simulated("selftest", "--report", path, npu=["stale-chain=on"], status=1)
    text, folders = check_report(path)
    check_selftest(text, stale=True)
    assert result.stdout.startswith(text) and len(folders) > 10

    # A case holds what the faulty NPU gave, so a sound one shows the difference.
    cases = sorted((tmp_path / "report.cases/multiply-feeds-a-matmul.linked").iterdir())
    simulated("replay", "--dispatch", "linked", *cases, npu=["stale-chain=on"])
    assert "elements differ" in simulated("replay", *cases, status=1).stdout

    assert "earlier report" in simulated("selftest", "--report", path, status=1).stderr
    assert path.read_text() == text


def test_a_report_names_the_check_in_which_the_board_died(build, tmp_path):
    path = tmp_path / "report"
    command = [build / "bin/salvo-sim", build / "bin/salvo", "selftest", "--report", path]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, start_new_session=True, env=environment, **quiet) as process:
        while process.poll() is None and not (path.exists() and "Costs" in path.read_text()):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    text = path.read_text()
    assert field(text, "kernel") and selftest_rows(text)["all at once"][0].startswith("ok")
    assert not re.search("^result", text, re.M)
    assert re.search(r"\n  \S[^\n]*\Z", text)


@pytest.mark.parametrize(
    ("path", "cause"), [("/dev/full", "No space"), ("/absent/report", "No such file")]
)
def test_a_report_that_cannot_be_saved_runs_nothing(path, cause, simulated):
    result = simulated("selftest", "--report", path, status=1)
    assert f"{path}: {cause}" in result.stderr and "kicks=0 " in result.stderr


def test_one_check(simulated):
    text = simulated("selftest", "--only", "rope-neox", "--dispatch", "stepped").stdout
    assert [(name, cells[0]) for name, cells in selftest_rows(text).items()] == [
        ("rope, NeoX", "skipped")
    ]
    simulated("selftest", "--only", "digits", npu=["digits=off"], status=1)
    assert "no check 'rope'" in simulated("selftest", "--only", "rope", status=2).stderr
    assert "needs --only" in simulated("selftest", "--dispatch", "linked", status=2).stderr


def test_one_linked_hang_is_the_last(simulated):
    # The first two tasks are those of the first matmul's two rounds.
    result = simulated("selftest", npu=["inject=hang,task=2"], status=1)
    assert field(result.stdout, "dispatch") == "stepped: a linked test chain hung"
    assert {linked for linked, _, _ in selftest_rows(result.stdout).values()} == {"skipped"}
    assert "a further kick and its tiny task" in costs(result.stdout)


def test_selftest_reports_a_core_that_hangs(simulated):
    text = simulated("selftest", npu=["inject=hang,core=2"], status=1).stdout
    rows = selftest_rows(text)
    assert rows["core 2"][0] == "FAILED" and rows["core 1"][0].startswith("ok")
    assert "linked: the job timed out" in text


def test_selftest_gives_every_failure_its_reason(simulated):
    # Zero is the marker of an unmarked task, so this fault hits every job.
    text = simulated("selftest", npu=["inject=dma-error,marker=0"], status=1).stdout
    rows = selftest_rows(text)
    assert rows["the first matmul"][:2] == ("skipped", "FAILED")
    assert [cells[:2] for cells in rows.values()].count(("FAILED", "FAILED")) == len(rows) - 1
    assert text.count("    linked: the job ended in a device error") == len(rows) - 1
    assert text.count("    stepped: the job ended in a device error") == len(rows)
    assert set(assumptions(text).values()) == {"FAILED"}
    assert field(text, "result").startswith(f"FAILED: {len(rows)} checks when stepped")


def test_wait_chain_needs_the_module_parameter(simulated):
    result = simulated("selftest", "--wait-chain", status=1)
    assert "unsafe_inline=1" in result.stderr and not selftest_rows(result.stdout)


def test_bench_covers_every_case(simulated):
    text = simulated("bench", "--time=0", "--only=jobs", "--only=fronts", "--only=moves").stdout
    line = r"^  +(\S.*?) +(linked|stepped|CPU) +(?:200|-) +(\d+|-)(?: +\d+\.\d){3}$"
    rows = re.findall(line, text, re.M)
    for mode in ("linked", "stepped"):
        tasks = [int(count) for _, where, count in rows if where == mode]
        assert tasks[:4] == [1, 16, 54, 600] and len(tasks) == 4 + 4 * 3
    assert sum("norms and RoPE" in label for label, _, _ in rows) == 4
    assert sum("memcpy" in label for label, _, _ in rows) == 3
    assert re.fullmatch(r"\d+ MHz", field(text, "clock"))
