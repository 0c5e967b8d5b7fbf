# SPDX-License-Identifier: MIT
"""SVG files that are small, and the same from run to run."""

from pathlib import Path
from typing import Any

from matplotlib import pyplot  # type: ignore[import-not-found, unused-ignore]


def new_figure(width: float, height: float) -> Any:
    """A figure and its axes."""
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "salvo"})
    return pyplot.subplots(figsize=(width, height), layout="constrained")


def save(figure: Any, path: Path) -> None:
    figure.savefig(path, metadata={"Date": None, "Creator": None})
