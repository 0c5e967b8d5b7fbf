# SPDX-License-Identifier: MIT
"""The model against programs that other projects run on silicon, and as a library."""

import shutil

import numpy as np
import pytest
from reports import exports


@pytest.mark.parametrize("core", range(3))
def test_vectors(core, build, run, shared):
    cases = sorted(path.parent for path in shared.glob("vectors/*/case.txt"))
    result = run(build / "tests/run-cases", core, *cases)
    assert len(cases) >= 50
    assert result.stdout.splitlines() == [f"passed {case}" for case in cases]


def test_a_wrong_output_fails_its_case(build, run, shared, tmp_path):
    case = shutil.copytree(shared / "vectors/mm_i8_i32_1x32x32", tmp_path / "case")
    expected = np.fromfile(case / "expect.bin", np.int32)
    expected[7] += 1
    (case / "expect.bin").unlink()
    expected.tofile(case / "expect.bin")
    result = run(build / "tests/run-cases", 0, case, status=1)
    assert f"1 of 32 elements differ; element 7 is {expected[7] - 1}," in result.stdout


def test_the_library_exports_only_the_emulators_interface(build, run):
    names = ("create", "destroy", "mmio_read", "mmio_write", "advance", "control")
    assert exports(run, build / "model/libnpu-model.so") == {f"npu_{name}" for name in names}
