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


def assumptions(text):
    """Each probe's answer."""
    return dict(re.findall(r"^  ([a-z0-9-]+) +(yes|no|not tried|FAILED)  ", text, re.M))


def costs(text):
    """Each measured cost and its estimate, in microseconds."""
    rows = re.findall(r"^  (a \S.*?) +(-?[\d.]+) us +([\d.]+) us +\d+ MHz$", text, re.M)
    return {name: (float(measured), float(estimate)) for name, measured, estimate in rows}


def check_selftest(text, stale):
    """Assert the truth about a model whose linked tasks read stale data, or do not."""
    rows = selftest_rows(text)
    right = r"ok \S+|kept|(\d+) of \1"
    assert rows.pop("the first matmul")[0] == "skipped"
    assert {"core 0", "core 1", "core 2", "matmul, w8a8", "softmax with mask"} <= rows.keys()
    assert rows["a chain of over 616 mixed tasks"][2] > 616
    for name, (linked, stepped, tasks) in rows.items():
        assert re.fullmatch(right, stepped), name
        if not stale or tasks == 1:
            assert re.fullmatch(right, linked), name
        elif re.search("feeds|core|a chain|attention", name):
            assert linked.startswith("WRONG"), name
    assert len(costs(text)) == 5
    answers = assumptions(text)
    assert len(answers) == 11 and answers["linked"] == ("no" if stale else "yes")
    assert stale or set(answers.values()) == {"yes"}
    assert field(text, "dispatch").startswith("stepped" if stale else "linked")
    assert re.fullmatch("FAILED.*none when stepped" if stale else "passed", field(text, "result"))


def check_report(path):
    """Assert that a report is complete; return its text and the folders of its cases."""
    text = path.read_text()
    for label in ("salvo", "kernel", "board", "dram", "hardware", "clock", "dispatch", "result"):
        assert field(text, label)
    assert len(assumptions(text)) == 11
    for name in ("a megabyte of weights", "a further tiny task", "a further kick"):
        assert costs(text)[name][1] > 0
    folders = [path.parent / name for name in re.findall(r"^    case: (\S+)$", text, re.M)]
    wrong = re.findall(r"^  .*WRONG|^    .*(?:wrong result|other bytes)", text, re.M)
    assert len(folders) == len(wrong)
    assert all(list(folder.glob("*/expect*.bin")) for folder in folders)
    assert str(path.parent) not in text
    return text, folders
