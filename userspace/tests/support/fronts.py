# SPDX-License-Identifier: MIT
"""The attention fronts that must meet the bound, on the fake node and in the lab alike."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from layers import QWEN3, ROW_CLASSES, SMOLLM2, Layer, check_outputs, make_layer, make_rows
from reports import chain, counters, lab_steps

SHAPES = {"qwen3-0.6b": QWEN3, "smollm2-135m": SMOLLM2}
LAST_POSITION = 40000
DISPATCH_MODES = ("linked", "stepped")


@dataclass
class Front:
    layer: Layer
    model: Path
    x: np.ndarray
    position: int
    folder: Path

    def arguments(self, dispatch):
        files = ("--model", self.model, "--input", self.folder / "x.npy")
        files += ("--output", self.folder / dispatch)
        options = ("--position", self.position, "--dispatch", dispatch, "--check-tokens", 1)
        return [str(word) for word in ("run", *files, *options)]

    def check(self):
        """Linked meets the bound and stepped has its bytes. Returns the worst error and cosine."""
        for name in ("q.npy", "k.npy", "v.npy"):
            linked, stepped = (self.folder / mode / name for mode in DISPATCH_MODES)
            assert linked.read_bytes() == stepped.read_bytes(), stepped
        wanted = self.layer.attention_front(self.x, self.position)
        return check_outputs(self.folder / "linked", wanted)


def make_fronts(folder, shape, token_counts, heavy_tails):
    """For each count, enough inputs to hold every class of row; the first ends at 40,000."""
    layer = make_layer(SHAPES[shape], heavy_tails=heavy_tails)
    model = layer.save(folder / "model")
    for tokens in token_counts:
        for first_class in range(0, len(ROW_CLASSES), tokens):
            x = make_rows(tokens, layer.config["hidden_size"], first_class)
            position = (LAST_POSITION + 1 - tokens) * (7 - first_class) // 7
            front = Front(layer, model, x, position, folder / f"{tokens}-{first_class}")
            front.folder.mkdir()
            np.save(front.folder / "x.npy", x)
            yield front


def check_counts(dispatch, text):
    """One job; and by the model's counters one kick and interrupt, or one for each task."""
    tasks, jobs, kicks = chain(text)
    counted = counters(text)
    assert jobs == 1 and tasks > 1
    assert kicks == counted["kicks"] == counted["irqs"] == (1 if dispatch == "linked" else tasks)


def check_in_lab(lab, folder, fronts, *options):
    lines = {
        (front.folder, dispatch): (
            f"npu clear && salvo {shlex.join(front.arguments(dispatch))} && npu counters"
        )
        for front in fronts
        for dispatch in DISPATCH_MODES
    }
    steps = lab_steps(lab, lines, "--share", folder, *options, timeout=1900)
    for (_, dispatch), step in steps.items():
        assert step.status == 0, step.text
        check_counts(dispatch, step.text)
    return [front.check() for front in fronts]
