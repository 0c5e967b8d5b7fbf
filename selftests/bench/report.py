# SPDX-License-Identifier: MIT
"""report.py FOLDER: print the figures of job_cost and their ratios, and plot cost against tasks."""

import csv
import sys
from pathlib import Path

from figures import new_figure, save
from matplotlib import ticker  # type: ignore[import-not-found, unused-ignore]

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
        print(f"{driver:8}{case:22}" + "".join(f"{number:>13}" for number in numbers))


def print_ratio(what: str, ours: int, other: int, target: float | None) -> None:
    verdict = "" if target is None else "met" if ours <= target * other else "MISSED"
    goal = f"at most {target:.3f}: {verdict}" if target else "no target"
    print(f"{what:54}{ours:>10,} /{other:>10,} = {ours / other:.3f}  {goal}")


def print_ratios(rows: list[Row]) -> None:
    one_task = cost(rows, "salvo", "sum", 1)
    for what, case, target in (
        ("Qwen3-0.6B decode front, over rocket's", "front", 1 / 6),
        ("The same with the row copied in and Q, K, V out", "front-with-copies", None),
    ):
        print_ratio(what, cost(rows, "salvo", case), cost(rows, "rocket", case), target)
    print_ratio("One task, over rocket's", one_task, cost(rows, "rocket", "sum", 1), 3 / 4)
    print_ratio("600 tasks, over one", cost(rows, "salvo", "sum", 600), one_task, 1.15)
    crowded = cost(rows, "salvo", "crowded")
    print_ratio("10,000 unrelated buffers, over none", crowded, one_task, 1.1)
    syncs = cost(rows, "salvo", "sync-large"), cost(rows, "salvo", "sync-small")
    print_ratio("Syncing 4 KiB of 256 MiB, over a 4 KiB buffer", *syncs, 1.1)
    for case in (row["case"] for row in rows if row["driver"] == "salvo"):
        if case.startswith("token"):
            costs = cost(rows, "salvo", case), cost(rows, "rocket", case)
            print_ratio(f"Qwen3-0.6B {case}, over rocket's", *costs, 1 / 20)


def print_changes(rows: list[Row], released: list[Row]) -> None:
    for row in released:
        if row["driver"] == "salvo":
            tasks = int(row["tasks"]) if row["case"] == "sum" else None
            what = row["case"] + (f" of {tasks}" if tasks else "") + ", over the first release's"
            print_ratio(
                what, cost(rows, "salvo", row["case"], tasks), int(row["instructions"]), 1.05
            )


def plot(rows: list[Row], path: Path) -> None:
    figure, axes = new_figure(6.4, 3.6)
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
    save(figure, path)


def read_rows(path: Path) -> list[Row]:
    with path.open() as table:
        return list(csv.DictReader(table))


def main() -> None:
    folder = Path(sys.argv[1])
    rows = read_rows(folder / "job-cost.csv")
    print_rows(rows)
    print()
    print_ratios(rows)
    print()
    print_changes(rows, read_rows(folder / "released-job-cost.csv"))
    plot(rows, folder / "job-cost.svg")
    print(
        "\nInstructions are counted in the lab, and estimate_us is the estimator's time on a tuned"
    )
    print(f"board. Neither is a board's measured speed. The pictures are in {folder}.")


if __name__ == "__main__":
    main()
