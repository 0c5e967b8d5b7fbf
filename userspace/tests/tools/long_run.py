# SPDX-License-Identifier: MIT
"""salvo run in the lab on every shape, token count and class of row; and on a vast input."""

import numpy as np
import pytest
from fronts import SHAPES, check_in_lab, make_fronts
from layers import check_outputs, config, make_layer
from reports import field


@pytest.mark.parametrize("shape", SHAPES)
def test_every_front_in_the_lab(shape, lab, tmp_path):
    fronts = list(make_fronts(tmp_path, shape, [1, 5, 64, 512], heavy_tails=True))
    errors, cosines = zip(*check_in_lab(lab, tmp_path, fronts, "--kernel", "latest"), strict=True)
    print(f"{len(fronts)} inputs: error {max(errors):.2e}, 1 - cosine {1 - min(cosines):.1e}")


def test_input_too_long_for_one_program(sim, build, tmp_path):
    layer = make_layer(config("qwen3", 32, 1, 1, 32, rms_norm_eps=1e-5))
    x = np.random.default_rng(0).standard_normal((450001, 32)).astype(np.float16)
    np.save(tmp_path / "x.npy", x)
    files = ("--model", layer.save(tmp_path), "--input", tmp_path / "x.npy", "--output", tmp_path)
    text = sim(build / "bin/salvo", "run", *files, "--check-tokens", 3).stdout
    assert "to keep each within the driver's limits" in field(text, "batches")
    check_outputs(tmp_path, layer.attention_front(x, 0))
