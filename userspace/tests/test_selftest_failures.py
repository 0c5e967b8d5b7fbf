# SPDX-License-Identifier: MIT
"""salvo selftest on an NPU that finishes no job."""

from reports import field, selftest_rows


def test_every_failure_has_its_reason(sim, build):
    # Zero is the marker of an unmarked task, so this fault hits every job.
    fault = "inject=dma-error,marker=0"
    text = sim("--npu", fault, build / "bin/salvo", "selftest", status=1).stdout
    rows = selftest_rows(text)
    assert {cells[:2] for cells in rows.values()} == {("FAILED", "FAILED")}
    for mode in ("linked", "stepped"):
        assert text.count(f"    {mode}: the job ended in a device error\n") == len(rows)
    assert field(text, "result").startswith(f"FAILED: {len(rows)} checks when stepped")
