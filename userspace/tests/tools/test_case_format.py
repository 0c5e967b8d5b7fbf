# SPDX-License-Identifier: MIT
"""The reader of case folders, and its comparison, on a case that copies one atom."""

import numpy as np
import pytest

INPUT, OUTPUT = 0x2000, 0x4000
COPY = {
    0x4004: 0xE,
    0x5004: 0xE,
    0x400C: 0x1E5,
    0x4010: 0x48000002,
    0x4020: OUTPUT,
    0x403C: 0x70007,
    0x4060: 0x53,
    0x4070: 0x383,
    0x4084: 0x10001,
    0x5014: 7,
    0x5018: INPUT,
    0x5034: 1,
    0x5044: 0x17849,
}
TEXT = """\
format 1
about a copy
preset 0x4040 0x53
buffer words 0x1000 4096 words.bin
buffer input 0x2000 4096 input.bin
buffer output 0x4000 4096
kick regcmd=0x1000 count=14 tasks=1
expect output want.bin dtype=f16 abs=0 rel=0
"""
VALUES = [1, 2, -0.0, 100, np.inf, 6, 7, 8]


@pytest.fixture
def check(build, run, tmp_path):
    words = [(0x100 << (reg >> 12) | 1) << 48 | value << 16 | reg for reg, value in COPY.items()]
    np.array([*words, 0x0081000000180008], np.uint64).tofile(tmp_path / "words.bin")
    np.array(VALUES, np.float16).tofile(tmp_path / "input.bin")
    (tmp_path / "mask.bin").write_bytes(bytes([0, 1, 1, 1, 1, 1, 1, 1]))
    (tmp_path / "large.bin").write_bytes(bytes(4097))
    (tmp_path / "odd.bin").write_bytes(bytes(3))

    def check(text, want=VALUES, status=0, encoding="utf-8"):
        (tmp_path / "case.txt").write_bytes(text.encode(encoding))
        np.array(want, np.float16).tofile(tmp_path / "want.bin")
        return run(build / "tests/run-cases", 0, tmp_path, status=status).stdout

    return check


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", " \t").replace("\n", " \n\n# a remark\n"),
        TEXT.replace("format 1\n", "").rstrip(),
        TEXT.replace("count=14 tasks=1", "tasks=1 count=0XE"),
    ],
)
def test_ways_of_saving_the_text(check, text):
    assert check(text).startswith("passed")
    assert "1 of 8 elements differ" in check(text, [9, *VALUES[1:]], status=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format 1", "format 2", ":1: the case has format 2, and this salvo reads format 1"),
        ("about", "abut", ':2: unknown keyword "abut"'),
        ("0x53", "-1", ':3: the value "-1" is not'),
        ("0x53", "0x100000000", ":3: the value"),
        (" 0x53", "", ':3: expected "preset REG VALUE"'),
        ("words.bin", "none.bin", ":4: cannot open none.bin"),
        ("words.bin", "../words.bin", ':4: "../words.bin" is not the name of a file'),
        ("words.bin", "..", ":4: .. is not a regular file"),
        ("input.bin", "large.bin", ":5: large.bin has 4097 bytes, and at most 4096 fit"),
        ("0x2000 4096", "0x2000 100", ":5: buffer input is not a run of whole"),
        ("0x2000 4096", "0x2000 12288", ":6: buffer output overlaps buffer input"),
        ("0x4000 4096", "0xfffff000 8192", ":6: buffer output ends past 4 GiB"),
        ("buffer output", "buffer input", ":6: there is already a buffer named input"),
        ("count=14", "count=513", ":7: no buffer above this line holds 513 words"),
        ("count=14", "tasks=14", ":7: tasks= is given twice"),
        ("tasks=1", "tasks=4096", ":7: tasks=4096 is not from 1 to 4095"),
        ("kick", "note", ": there is no kick line"),
        ("expect output", "expect out", ":8: no buffer above this line is named out"),
        ("f16", "f64", ':8: dtype "f64" is not'),
        ("abs=0", "abs=0,5", ':8: abs= "0,5" is not a number'),
        ("want.bin", "odd.bin", ":8: odd.bin has 3 bytes"),
        ("rel=0", "rel=0 mask=odd.bin", ":8: odd.bin has 3 bytes for 8 elements"),
    ],
)
def test_a_mistake_is_named_with_its_line(check, old, new, message):
    assert "case.txt" + message in check(TEXT.replace(old, new), status=1)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
def test_other_encodings(check, encoding):
    check(TEXT.replace("a copy", "a café").replace(" 4096", "\xa04096"), encoding=encoding)


def test_what_stands_in_for_a_file_is_named(check, tmp_path):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 16\n"
    assert "case.txt is a Git LFS pointer" in check(pointer, status=1)
    (tmp_path / "pointer.bin").write_text(pointer)
    (tmp_path / "link.bin").symlink_to("gone")
    for name, kind in ("pointer.bin", "a Git LFS pointer"), ("link.bin", "a broken link"):
        assert f"{name} is {kind}" in check(TEXT.replace("input.bin", name), status=1)


@pytest.mark.parametrize(
    ("tolerance", "index", "value", "status"),
    [
        ("abs=0 rel=0", 2, 0.0, 0),
        ("abs=1 rel=0", 3, 101, 0),
        ("abs=0.9 rel=0", 3, 101, 1),
        ("abs=0 rel=0.5", 3, 200, 0),
        ("abs=0 rel=0.5", 3, 50, 1),
        ("abs=9 rel=9", 3, np.inf, 1),
        ("abs=9 rel=9", 3, np.nan, 1),
        ("abs=0 rel=0 mask=mask.bin", 0, 9, 0),
        ("abs=0 rel=0 mask=mask.bin", 1, 9, 1),
    ],
)
def test_comparison(check, tolerance, index, value, status):
    want = [*VALUES[:index], value, *VALUES[index + 1 :]]
    output = check(TEXT.replace("abs=0 rel=0", tolerance), want, status)
    assert (f"element {index} is" in output) == bool(status)


def test_bytes_that_nothing_wrote_fail(check):
    assert "element 8 is" in check(TEXT, [*VALUES, 0], status=1)
