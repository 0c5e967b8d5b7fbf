# SPDX-License-Identifier: MIT
"""salvo selftest tells the truth about each kind of NPU that the lab can be."""

import pytest
from reports import check_selftest, field, lab_steps, selftest_rows

RUN = "salvo run --tokens 2 --shape smollm2-135m"
QUICK = ("--kernel", "latest")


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
