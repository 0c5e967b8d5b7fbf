# SPDX-License-Identifier: MIT
"""salvo run through the kernel module, on every shape, token count and class of row."""

import pytest
from fronts import SHAPES, check_in_lab, make_fronts


@pytest.mark.parametrize("shape", SHAPES)
def test_every_front_in_the_lab(shape, lab, tmp_path):
    fronts = list(make_fronts(tmp_path, shape, [1, 5, 64, 512], heavy_tails=True))
    errors, cosines = zip(*check_in_lab(lab, tmp_path, fronts), strict=True)
    print(
        f"{len(fronts)} inputs: error {max(errors):.2e}, 1 - cosine {1 - min(cosines):.1e}"
    )
