# SPDX-License-Identifier: MIT
"""bench.py BUILD: what capture adds to a task, and what salvo report needs for a long trace."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import matmul, pack

TASKS = 100_000
REPEATS = 7
# The vendor's matmul has 112 words.
FILLER = {f"r{0x1140 + 4 * index:x}": 0 for index in range(88)}


def measure(*command):
    """Returns the output, the CPU seconds with the children's, and the peak memory in MB."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def verdict(label, value, unit, limit):
    print(f"{label:58} {value:7.2f} {unit:3} (limit {limit:.3g})")
    return value < limit


def bench_capture(salvo, loop, trace, chain):
    command = [*loop, TASKS // chain, chain]
    inside, total = [], []
    for _ in range(REPEATS):
        trace.unlink(missing_ok=True)
        alone, traced = measure(*command), measure(salvo, "trace", "-o", trace, "--", *command)
        inside.append((int(traced[0]) - int(alone[0])) / 1e3 / TASKS)
        total.append((traced[1] - alone[1]) * 1e6 / TASKS)
    label = f"capture, {chain} a submit: added per task"
    print(f"{label + ', with the writer':58} {statistics.median(total):7.2f} us")
    return verdict(f"{label}, in the program", statistics.median(inside), "us", 2)


def bench_report(salvo, loop, trace, tasks):
    measure(salvo, "trace", "-o", trace, "--", *loop, tasks, 1)
    runs = [measure(salvo, "report", "--json", trace) for _ in range(3)]
    assert json.loads(runs[0][0])["matmul_tasks"] == tasks
    label = f"report, {tasks} tasks in {trace.stat().st_size >> 20} MB"
    seconds = statistics.median(run[1] for run in runs)
    fast = verdict(f"{label}: CPU time", seconds, "s", 2 * tasks / TASKS)
    return verdict(f"{label}: peak memory", max(run[2] for run in runs), "MB", 64) and fast


def main(build):
    with tempfile.TemporaryDirectory(dir=build) as folder:
        words, trace = Path(folder, "task"), Path(folder, "trace")
        words.write_bytes(pack(matmul(**FILLER)))
        tools = build / "bin/salvo", [build / "tests/submit-loop", words], trace
        results = [bench_capture(*tools, chain) for chain in (1, 100)]
        results += [bench_report(*tools, tasks) for tasks in (TASKS, 10 * TASKS)]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
