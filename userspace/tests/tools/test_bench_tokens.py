# SPDX-License-Identifier: MIT
"""salvo bench on whole tokens, whose estimate is held to the one made from their registers."""

import csv
import re

import pytest


@pytest.mark.parametrize("weights, tokens", [("int8", 1), ("fp16", 2)])
def test_the_estimate_is_that_of_the_trace(weights, tokens, simulated, salvo, build, tmp_path):
    case = "--shape=smollm2-135m", f"--weights={weights}", f"--tokens={tokens}"
    bench = build / "bin/salvo", "bench", "--time=0", "--only=tokens", *case
    text = simulated("trace", "-o", tmp_path / "trace", "--", *bench, npu=["task-ns=0"]).stdout
    (line,) = re.findall(rf"^  {weights}, step of {tokens} +(.*)", text, re.M)
    mhz, tasks, median, least, _, rate, as_clocked, tuned = map(float, line.split())
    assert least <= median and rate == pytest.approx(1000 * tokens / median, abs=0.06)

    for estimate, flags in (tuned, []), (as_clocked, ["--npu-mhz", mhz]):
        timeline = salvo("report", "--timeline", *flags, tmp_path / "trace").stdout
        rows = list(csv.DictReader(timeline.split()))
        step = [row for row in rows if row["submit"] == rows[-1]["submit"]]
        assert {row["core"] for row in step} == {"0", "1", "2"}
        assert sum(int(row["tasks"]) for row in step) == tasks
        assert max(float(row["end_us"]) for row in step) / 1000 == pytest.approx(estimate, rel=0.02)


@pytest.mark.parametrize("option", ["--only=all", "--shape=x", "--weights=int4", "--tokens=129"])
def test_usage(option, salvo):
    assert option.split("=")[1] in salvo("bench", option, status=2).stderr
