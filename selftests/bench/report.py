# SPDX-License-Identifier: MIT
"""report.py CSV SVG: compare job_cost's figures with the targets, and plot cost against tasks."""

import csv
import sys
from pathlib import Path

from matplotlib import pyplot, ticker  # type: ignore[import-not-found, unused-ignore]

Row = dict[str, str]


def cost(rows: list[Row], driver: str, case: str, tasks: int | None = None) -> int:
    (row,) = (
        row
        for row in rows
        if (row["driver"], row["case"]) == (driver, case) and tasks in (None, int(row["tasks"]))
    )
    return int(row["instructions"])


def print_rows(rows: list[Row]) -> None:
    for row in [{name: name for name in rows[0]}, *rows]:
        driver, case, *numbers = row.values()
        print(f"{driver:8}{case:18}" + "".join(f"{number:>13}" for number in numbers))


def print_ratios(rows: list[Row]) -> None:
    def ratio(what: str, ours: int, other: int, target: float | None) -> None:
        verdict = "" if target is None else "met" if ours <= target * other else "MISSED"
        goal = f"at most {target:.3f}: {verdict}" if target else "no target"
        print(f"{what:54}{ours:>8,} /{other:>8,} = {ours / other:.3f}  {goal}")

    one_task = cost(rows, "salvo", "sum", 1)
    for what, case, target in (
        ("Qwen3-0.6B decode front, over rocket's", "front", 1 / 6),
        ("The same with the row copied in and Q, K, V out", "front-with-copies", None),
    ):
        ratio(what, cost(rows, "salvo", case), cost(rows, "rocket", case), target)
    ratio("One task, over rocket's", one_task, cost(rows, "rocket", "sum", 1), 3 / 4)
    ratio("600 tasks, over one", cost(rows, "salvo", "sum", 600), one_task, 1.15)
    ratio("10,000 unrelated buffers, over none", cost(rows, "salvo", "crowded"), one_task, 1.1)
    syncs = cost(rows, "salvo", "sync-large"), cost(rows, "salvo", "sync-small")
    ratio("Syncing 4 KiB of 256 MiB, over a 4 KiB buffer", *syncs, 1.1)


def plot(rows: list[Row], path: Path) -> None:
    # Text as text and fixed ids keep the file small, and the same from run to run.
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "salvo"})
    figure, axes = pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")
    for driver in "rocket", "salvo":
        points = [row for row in rows if (row["driver"], row["case"]) == (driver, "sum")]
        tasks, costs = ([int(row[key]) for row in points] for key in ("tasks", "instructions"))
        axes.loglog(tasks, costs, marker="o", label=driver)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
        axis.set_minor_locator(ticker.NullLocator())
    axes.set(xlabel="Tasks in the job", ylabel="Guest instructions per job", ylim=(1e4, None))
    axes.set_title("Submit and wait, on a modelled RK3588")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    with Path(sys.argv[1]).open() as table:
        rows = list(csv.DictReader(table))
    print_rows(rows)
    print()
    print_ratios(rows)
    plot(rows, Path(sys.argv[2]))
    print(f"\nThese are instruction counts in the lab, not a board's speed. Plot: {sys.argv[2]}")


if __name__ == "__main__":
    main()
