# SPDX-License-Identifier: MIT
"""Command words for the tracer's tests: our own small tasks, and those of the reference."""

import re
import struct
from pathlib import Path

PC, SYNC, ENABLE = 0x0101, 0x0041, 0x0081


def word(target, register, value):
    return target << 48 | value << 16 | register


def writes(registers):
    return [word(0x100 << (at >> 12) | 1, at, value) for at, value in registers.items()]


def trailer(engines):
    return [0, word(PC, 0x14, 0), word(SYNC, 0, 0), word(ENABLE, 8, engines)]


def matmul(m=1, k=1024, n=2048, **changes):
    """An int8 matmul as far as a decoder can tell. r4040=V changes a register."""
    registers = {
        0x100C: 0,
        0x1014: 9,
        0x1020: 1 << 16 | m,
        0x1024: (k - 1) << 16 | k,
        0x1038: 0x01010000 | n,
        0x1070: 0x100000,
        0x1110: 0x200000,
        0x3010: 1,
        0x4010: 4 << 29,
        0x4020: 0x300000,
        0x403C: (n - 1) * 0x10001,
        0x4040: 0x53,
        0x4058: n - 1,
        0x405C: (m - 1) << 16,
        0x4060: 0x53,
        0x4070: 0x383,
        0x4080: 0,
        0x4084: 1,
        0x4088: 0,
        0x40C0: 128,
    }
    registers |= {int(name[1:], 16): value for name, value in changes.items()}
    return writes(registers) + trailer(0x0D)


def multiply():
    """A standalone fp16 multiply of 8 by 64 elements, in an odd number of words."""
    registers = {0x4010: 0x48000002, 0x4030: 7, 0x403C: 63, 0x4070: 0x108003C4, 0x5018: 0x100000}
    return writes(registers) + trailer(0x18)


def pack(words):
    return struct.pack(f"<{len(words)}Q", *words)


def unpack(data):
    return list(struct.unpack(f"<{len(data) // 8}Q", data))


def padded(words):
    """As the PC fetches them."""
    return words + [0] * (len(words) % 2)


def linked(words, address, count):
    return [*words[:-4], word(PC, 0x10, address), word(PC, 0x14, (count + 1) // 2 - 1), *words[-2:]]


def split(words):
    task = []
    for each in words:
        if each or task:
            task.append(each)
        if each >> 48 == ENABLE:
            yield task
            task = []


def hex_words(path):
    return [int(text, 16) for text in re.findall(r"^[0-9a-f]{16}$", path.read_text(), re.M)]


def case_lines(folder, keyword):
    lines = (line.split() for line in (Path(folder) / "case.txt").read_text().splitlines())
    return [fields[1:] for fields in lines if fields and fields[0] == keyword]


def reference_tasks(shared):
    """Every task of every capture and vector."""
    captures = sorted(Path(shared).glob("vectors/captures/*.txt"))
    vectors = sorted(Path(shared).glob("vectors/*/regcmd*.bin"))
    assert len(captures) >= 12 and len(vectors) >= 50
    programs = [*map(hex_words, captures), *(unpack(path.read_bytes()) for path in vectors)]
    return [task for program in programs for task in split(program)]
