# SPDX-License-Identifier: MIT
"""pictures.py TIMELINE FOLDER: draw the last submit in the CSV of salvo report --timeline."""

import csv
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

from figures import new_figure, save

Strand = dict[str, float]

# Colours that stay apart for readers who cannot tell red from green.
PARTS = {
    "convolutions_us": ("Matmuls", "#0072b2"),
    "passes_us": ("Element-wise passes", "#009e73"),
    "tasks_us": ("Fixed cost of tasks", "#e69f00"),
    "tables_us": ("Table uploads", "#cc79a7"),
    "kicks_us": ("Submit, barriers and kicks", "#999999"),
}
# Three layers, from the middle of the token.
SHOWN_PHASES = 6


def last_submit(path: Path) -> list[list[Strand]]:
    """Its phases."""
    with path.open() as table:
        rows = [{key: float(value) for key, value in row.items()} for row in csv.DictReader(table)]
    strands = (row for row in rows if row["submit"] == rows[-1]["submit"])
    return [list(phase) for _, phase in groupby(strands, lambda row: (row["job"], row["phase"]))]


def end_of(phase: list[Strand]) -> float:
    return max(strand["end_us"] for strand in phase)


def critical_path(phases: list[list[Strand]]) -> dict[str, float]:
    """In each phase, the core that ends last. Whatever lies between its strands is a kick."""
    spent = dict.fromkeys(PARTS, 0.0)
    for phase in phases:
        core = max(phase, key=lambda strand: strand["end_us"])["core"]
        for part in PARTS:
            spent[part] += sum(strand[part] for strand in phase if strand["core"] == core)
    spent["kicks_us"] += end_of(phases[-1]) - sum(spent.values())
    return spent


def draw_strand(axes: Any, strand: Strand) -> None:
    left = strand["start_us"]
    for part, (label, colour) in PARTS.items():
        if strand[part]:
            span = left / 1000, strand[part] / 1000
            axes.broken_barh([span], (strand["core"] - 0.35, 0.7), color=colour, lw=0, label=label)
        left += strand[part]


def draw_phases(phases: list[list[Strand]], path: Path) -> None:
    first = max(len(phases) - SHOWN_PHASES, 0) // 2
    shown = phases[first : first + SHOWN_PHASES]
    figure, axes = new_figure(7.2, 2.8)
    for phase in shown:
        for strand in phase:
            draw_strand(axes, strand)
        axes.axvline(end_of(phase) / 1000, color="black", lw=0.6, ls=":", label="Barrier")
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=5, fontsize="small")
    axes.set_yticks(range(3), [f"Core {core}" for core in range(3)])
    axes.set(xlabel="Estimated milliseconds since the submit", ylim=(2.6, -0.6), xmargin=0.01)
    axes.set_title(f"Phases {first + 1} to {first + len(shown)} of a token's {len(phases)}")
    save(figure, path)


def draw_time(phases: list[list[Strand]], path: Path) -> None:
    spent, total = critical_path(phases), end_of(phases[-1])
    figure, axes = new_figure(7.2, 2.4)
    labels, colours = zip(*PARTS.values(), strict=True)
    bars = axes.barh(labels, [us / 1000 for us in spent.values()], color=colours)
    axes.bar_label(
        bars, [f"{us / 1000:.1f} ms, {us / total:.0%}" for us in spent.values()], padding=4
    )
    axes.invert_yaxis()
    axes.set(xlabel="Estimated milliseconds on the critical path", xmargin=0.3)
    axes.set_title(f"A token takes an estimated {total / 1000:.1f} ms")
    save(figure, path)


def main() -> None:
    phases, folder = last_submit(Path(sys.argv[1])), Path(sys.argv[2])
    draw_phases(phases, folder / "token-phases.svg")
    draw_time(phases, folder / "token-time.svg")


if __name__ == "__main__":
    main()
