# SPDX-License-Identifier: MIT
"""The model against programs that other projects run on silicon."""

import pytest


@pytest.mark.parametrize("core", range(3))
def test_vectors(core, build, run, shared):
    cases = sorted(path.parent for path in shared.glob("vectors/*/case.txt"))
    result = run(build / "tests/run-cases", core, *cases)
    assert len(cases) >= 50
    assert result.stdout.splitlines() == [f"passed {case}" for case in cases]
