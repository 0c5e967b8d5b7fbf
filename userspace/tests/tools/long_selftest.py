# SPDX-License-Identifier: MIT
"""salvo selftest tells the truth about each kind of NPU that the lab can be."""

import pytest
from reports import assumptions, check_report, check_selftest, field, lab_steps, selftest_rows

RUN = "salvo run --tokens 2 --shape smollm2-135m"
QUICK = ("--kernel", "latest")
ASSUMPTIONS = [
    "constant-with-operand",
    "subnormals",
    "pass-pitch",
    "written-weights",
    "tall-pool",
    "pool-in-chain",
    "digits",
    "int16-table",
    "int8-to-fp16",
    "mixed-precision",
]
OTHER_SWITCHES = [
    "stale-chain=on",
    "wait-chain=on",
    "int8-hang=on",
    "zero-registers=on",
    "fault-irq=off",
    "fault-replay=off",
]


@pytest.mark.parametrize("switch", [f"{name}=off" for name in ASSUMPTIONS] + OTHER_SWITCHES)
def test_the_report_is_complete_with_each_switch(switch, simulated, tmp_path):
    simulated("selftest", "--report", tmp_path / "report", npu=[switch], status=None)
    text, folders = check_report(tmp_path / "report")
    name = switch.split("=")[0].replace("stale-chain", "linked")
    denied = [name for name, answer in assumptions(text).items() if answer == "no"]
    assert denied[:1] == ([name] if name in assumptions(text) else [])
    for folder in folders:
        cases, mode = sorted(folder.iterdir()), folder.suffix[1:]
        assert "elements differ" in simulated("replay", "--dispatch", mode, *cases, status=1).stdout


def test_the_report_outlives_a_hang_in_the_lab(lab, tmp_path):
    switches = ("--npu", "mixed-precision=off", "--npu", "written-weights=off")
    command = ("salvo", "selftest", "--report", tmp_path / "report")
    lab(*QUICK, *switches, "--share", tmp_path, "--", *command)
    text, folders = check_report(tmp_path / "report")
    assert "hung the NPU, which recovered" in text
    assert [folder.name for folder in folders] == ["written-weights.linked"]


@pytest.mark.parametrize("stale", [False, True])
@pytest.mark.parametrize("waits", [False, True])
def test_both_switches(waits, stale, lab):
    switches = ["--npu", "wait-chain=on"] * waits + ["--npu", "stale-chain=on"] * stale
    lines = {
        "selftest": "salvo selftest --wait-chain",
        "auto": f"{RUN} --output /tmp/auto",
        "inline": f"{RUN} --output /tmp/inline --dispatch inline",
        "same": "for f in q k v; do cmp /tmp/auto/$f.npy /tmp/inline/$f.npy || exit; done",
    }
    steps = lab_steps(lab, lines, *QUICK, "--param", "unsafe_inline=1", *switches)
    text = steps["selftest"].text
    print(text)
    check_selftest(text, stale)
    assert steps["selftest"].status == stale
    assert "may hang the NPU" in text
    assert ("all right" in field(text, "  A")) != stale
    assert field(text, "answer").startswith("yes" if waits else "no")
    assert waits or field(text, "  B").endswith("right, not written, not written")

    assert steps["auto"].status == 0
    assert field(steps["auto"].text, "dispatch").startswith("stepped" if stale else "linked")
    assert (steps["inline"].status == 0) == (steps["same"].status == 0) == waits


def test_module_that_only_steps(lab):
    text = lab(*QUICK, "--param", "dispatch=stepped", "--", "salvo", "selftest").stdout
    assert {linked for linked, _, _ in selftest_rows(text).values()} == {"skipped"}
    assert field(text, "result") == "passed, in stepped mode only"
