# SPDX-License-Identifier: MIT
"""The model against programs that other projects run on silicon, and as a library."""

import re
import shutil

import numpy as np
import pytest
from reports import exports


@pytest.mark.parametrize("core", range(3))
def test_vectors(core, build, run, shared):
    cases = sorted(path.parent for path in shared.glob("vectors/*/case.txt"))
    cases += sorted(path.parent for path in shared.glob("vectors/found/*/case.txt"))
    result = run(build / "tests/run-cases", core, *cases)
    assert len(cases) >= 56
    assert result.stdout.splitlines() == [f"passed {case}" for case in cases]


ADDRESS_REGISTERS = (0x1070, 0x1110, 0x4020, 0x5018, 0x5020, 0x5038, 0x6070, 0x701C)
# How many tasks precede the first of the vendor's multi-core ones, whose bits nobody has decoded.
KNOWN_TASKS = {
    "vendor_conv1x1_f16_c256_h14": 1,
    "vendor_conv3x3_f16_c32_h14": 1,
    "vendor_conv1x1_f16_c64_h56": 2,
}


def write_case(folder, capture, tasks):
    """A capture's first tasks, a kick each, with their addresses moved into one zeroed buffer."""
    text = capture.read_text()
    words = [int(word, 16) for word in re.findall(r"^[0-9a-f]{16}", text, re.M)]
    for i, word in enumerate(words):
        if word & 0xFFFF in ADDRESS_REGISTERS:
            words[i] = word & ~(0xFFF << 36) | 0x200 << 36
    lines = ["case capture", "buffer data 0x20000000 8388608"]
    commands = []
    for first, count in re.findall(r"task: first=(\d+) count=(\d+)", text)[:tasks]:
        lines.append(f"kick regcmd={0x10000000 + 8 * len(commands):#x} count={count} tasks=1")
        commands += words[int(first) : int(first) + int(count)] + [0] * (int(count) % 2)
    lines.insert(1, "buffer regcmd 0x10000000 16384 regcmd.bin")
    folder.mkdir()
    np.array(commands, np.uint64).tofile(folder / "regcmd.bin")
    (folder / "case.txt").write_text("\n".join(lines) + "\n")
    return folder


def test_captures_run_up_to_their_first_multi_core_task(build, run, shared, tmp_path):
    captures = sorted(shared.glob("vectors/captures/*.txt"))
    assert len(captures) >= 12
    for capture in captures:
        known = KNOWN_TASKS.get(capture.stem)
        run(build / "tests/run-cases", 0, write_case(tmp_path / capture.stem, capture, known))
        if known:
            case = write_case(tmp_path / f"{capture.stem}-more", capture, known + 1)
            assert "CNA_CONV_CON2" in run(build / "tests/run-cases", 0, case, status=1).stdout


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
