# SPDX-License-Identifier: MIT
"""Reading what the commands print, and running many of them in one boot of the lab."""

import re
from dataclasses import dataclass


def counters(text):
    """The model's latest counters."""
    line = re.findall(r"kicks=.*", text)[-1]
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}


def field(text, label):
    return re.search(rf"^{label} +(.*)", text, re.M)[1]


def chain(text):
    """Tasks, jobs and kicks."""
    return tuple(map(int, re.findall(r"\d+", field(text, "chain"))))


def exports(run, library):
    return set(run("nm", "-D", "--defined-only", "-j", library).stdout.split())


@dataclass
class Step:
    text: str
    status: int


def lab_steps(lab, steps, *options, **run_options):
    """Run named shell commands in turn; return each one's Step."""
    script = "".join(f"({line}) 2>&1; echo @step $?\n" for line in steps.values())
    result = lab(*options, "--", "sh", "-c", script, **run_options)
    found = re.findall(r"(.*?)@step (\d+)\n", result.stdout, re.S)
    return {
        name: Step(text, int(status)) for name, (text, status) in zip(steps, found, strict=True)
    }


def selftest_rows(text):
    """Each check's linked cell, stepped cell and tasks."""
    rows = re.findall(r"^  (\S.{36})(.{18})(.{18}) *(\d+)$", text, re.M)
    return {name.strip(): (one.strip(), two.strip(), int(tasks)) for name, one, two, tasks in rows}


def check_selftest(text, stale):
    """Assert the truth about a model whose linked tasks read stale data, or do not."""
    rows = selftest_rows(text)
    right = r"ok \S+|kept|(\d+) of \1"
    assert {name[:2] for name in rows if name[0] == "U"} == {f"U{point}" for point in range(1, 7)}
    assert {"core 0", "core 1", "core 2", "matmul, w8a8", "softmax with mask"} <= rows.keys()
    assert rows["U5 a chain of over 616 mixed tasks"][2] > 616
    for name, (linked, stepped, tasks) in rows.items():
        if name.startswith("U6"):
            assert linked.endswith(" us") and stepped.endswith(" us")
            continue
        assert re.fullmatch(right, stepped), name
        if not stale or tasks == 1:
            assert re.fullmatch(right, linked), name
        elif re.match("U1|core|U5 a chain|attention", name):
            assert linked.startswith("WRONG"), name
    assert field(text, "dispatch").startswith("stepped" if stale else "linked")
    assert re.fullmatch("FAILED.*none when stepped" if stale else "passed", field(text, "result"))
