# SPDX-License-Identifier: MIT
"""Strands in salvo decode, and the estimate of salvo report, against the formula worked by hand."""

import csv
import json
import struct

import pytest
import tracefile
from commands import matmul, pack, trailer, writes
from logs import descriptions, hexdump, log

CUT, STRAND, BARRIER = (0x0002000000000000 + kind for kind in (1, 2, 3))
LINKED, STEPPED, BORROWS = 0, 1, 4
J, S, T = 24, 48, 5


def product(n, k=2560, **changes):
    """One row of int8 by n columns, into int32."""
    return matmul(1, k, n, r1030=n * k, r1034=k, **changes)


def product_us(n, cores, k=2560):
    read, written = k + n * k, 4 * n
    fetch = max(read / 11100, cores * (read + 1.5 * written) / (0.9 * 16 * 2112))
    return T + ((n * k / 1024e3) ** 3 + fetch**3 + (written / 7000) ** 3) ** (1 / 3)


def job_trace(words, mask=0, flags=0, dispatch=LINKED):
    head = struct.pack("<Q4I", 9, len(words), 0, 0, dispatch)
    return tracefile.whole(
        tracefile.record(tracefile.PROGRAM, head + pack(words)),
        tracefile.record(tracefile.SUBMIT, struct.pack("<QQ6I", 1, 0, 1, 1, 4, 0, 0, 0)),
        tracefile.record(tracefile.JOB, struct.pack("<QII", 9, mask, flags)),
        tracefile.record(tracefile.SUBMIT_END, bytes(8)),
    )


@pytest.fixture
def analyse(salvo, tmp_path):
    def run(content, *flags):
        (tmp_path / "input").write_bytes(content.encode() if isinstance(content, str) else content)
        return salvo("report", *flags, tmp_path / "input").stdout

    return run


@pytest.fixture
def estimate(analyse):
    return lambda content, *flags: json.loads(analyse(content, "--json", *flags))["estimate"]


def test_published_predictions(estimate):
    """Rows c31, c30, c44 and c50 of the calibration points, as registers."""
    assert estimate(pack(product(8192)))["us"] == pytest.approx(1918.6, abs=0.05)
    thirds = log([product(2731)] * 3, {2: (0, 1), 3: (1, 1), 4: (2, 1)}, core=7)
    assert estimate(thirds)["us"] == pytest.approx(720.4, abs=0.15)
    add = {0x4010: 0x48000002, 0x4030: 1023, 0x403C: 63, 0x4070: 0x108202C0}
    add |= {0x5034: 0x40000008, 0x5044: 0x17849}
    assert estimate(pack(writes(add) + trailer(0x18)))["us"] == pytest.approx(61.7, abs=0.05)

    def tile(height, reuse):
        shape = {"r1020": 64 << 16 | height, "r4030": 63, "r4034": height - 1}
        return product(64, 64, r4010=0, r4070=0x302, r1040=reuse << 13, **shape)

    tiles = tile(80, False) + tile(80, True) * 10 + tile(20, True)
    assert estimate(pack(tiles))["us"] == pytest.approx(2391.1, abs=0.05)


def test_reuse_and_tables(estimate):
    upload = writes({0x4104: 1}) * 1026
    parts = estimate(pack(upload + product(32, r1040=0x2000)))["parts_us"]
    assert parts["tables"] == pytest.approx(10.26)
    assert parts["convolutions"] == pytest.approx(2560 / 11100, rel=0.02)


PROGRAM = [
    *[*product(1024), STRAND, *product(4096), STRAND, *product(512), STRAND, *product(256)],
    *[STRAND, BARRIER, *product(64), CUT, *product(32)],
]


def test_decode_shows_markers(decode):
    for content in (job_trace(PROGRAM), pack(PROGRAM), hexdump([PROGRAM])):
        result = decode(content, "--brief")
        lines = [line for line in result.stdout.splitlines() if line.isalpha()]
        assert lines == ["strand"] * 4 + ["barrier", "cut"]
        assert len(descriptions(result)) == 6


def test_the_critical_path(estimate):
    def us(**options):
        return pytest.approx(estimate(job_trace(PROGRAM, **options))["us"], rel=1e-5)

    last_phase = S + product_us(64, 1) + S + product_us(32, 1)
    alone = J + sum(product_us(n, 1) for n in (1024, 4096, 512, 256)) + 3 * S + last_phase
    assert us() == us(mask=4, flags=BORROWS) == us(dispatch=STEPPED) == alone
    assert us(flags=BORROWS) == J + product_us(4096, 3) + last_phase
    assert us(mask=5, flags=BORROWS) == J + product_us(4096, 2) + last_phase


def test_kicks(estimate):
    def kicks(count, dispatch):
        return estimate(job_trace(product(32) * count, dispatch=dispatch))["parts_us"]["kicks"] / S

    assert [kicks(4095, LINKED), kicks(4096, LINKED), kicks(5, STEPPED)] == [0, 1, 4]


def test_the_timeline(analyse):
    rows = list(csv.DictReader(analyse(job_trace(PROGRAM, flags=BORROWS), "--timeline").split()))
    assert [(row["phase"], row["core"], row["tasks"]) for row in rows] == [
        *(("0", core, "1") for core in "0122"),
        ("1", "0", "2"),
    ]
    assert float(rows[3]["start_us"]) == pytest.approx(float(rows[2]["end_us"]) + S)
    assert float(rows[4]["start_us"]) == pytest.approx(float(rows[1]["end_us"]) + S)


def test_another_board(estimate, analyse, salvo):
    words = pack(product(32))
    assert estimate(words, "--task-us", 2, "--npu-mhz", 500)["parts_us"]["tasks"] == 4
    assert estimate(words, "--dram-mhz", 100)["us"] > estimate(words)["us"] + 40
    assert "Estimated time, not measured" in analyse(words)
    for wrong in "0", "nan", "1,5":
        salvo("report", "--task-us", wrong, "-", status=2)
