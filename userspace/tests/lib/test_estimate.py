# SPDX-License-Identifier: MIT
"""The estimator, against the predictions that were published with its calibration points."""

import csv
import ctypes
import errno
import math
from ctypes import POINTER, Structure, c_double, c_size_t, c_uint32, c_uint64

import pytest


class Load(Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_uint64) for name in ("cycles", "read", "written", "looked_up")),
        *((name, c_uint32) for name in ("table_words", "fetches_operand")),
    )


class Timing(Structure):
    _fields_ = (("size", c_size_t), *((n, c_double) for n in ("npu_mhz", "dram_mhz", "task_us")))


def sized(kind, **members):
    return kind(size=ctypes.sizeof(kind), **members)


@pytest.fixture(scope="module")
def library(build):
    library = ctypes.CDLL(str(build / "lib/libsalvo.so"), use_errno=True)
    library.salvo_estimate_task.argtypes = (POINTER(Load), c_uint32, POINTER(Timing))
    library.salvo_estimate_task.restype = library.salvo_estimate_overhead.restype = c_double
    library.salvo_last_error.restype = ctypes.c_char_p
    return library


def tiles(total, step):
    return [min(step, total - at) for at in range(0, math.ceil(total), step)] if total else [0]


def loads(row):
    """The tasks of one core, whose share of the columns need not be whole."""
    bits = {"fp16": 16, "int8": 8, "int4": 4}[row["precision"]]
    columns = row["n"] / row["cores"]
    for k_index, k in enumerate(tiles(row["k"], row["tile_k"])):
        for m_index, m in enumerate(tiles(row["m"], row["tile_m"])):
            for n_index, n in enumerate(tiles(columns, row["tile_n"])):
                kernel, written = k * bits // 8, m * n * row["out_bytes"]
                read = m * n * bits // 8 if row["op"] == "pass" else 0
                read += 0 if row["data_reuse"] and n_index else m * kernel
                read += 0 if row["weight_reuse"] and m_index else n * kernel
                cube = row["operand"] == "cube" or (row["operand"] == "partial" and k_index > 0)
                yield sized(
                    Load,
                    cycles=round(m * n * kernel / 1024),
                    read=round(read + written * cube),
                    written=round(written),
                    looked_up=round(m * n * row["lut"]),
                    fetches_operand=cube or row["operand"] == "channel" or row["op"] == "pass",
                )


def predict(library, row):
    timing = sized(Timing, npu_mhz=row["npu_mhz"], dram_mhz=row["dram_mhz"])
    times = [library.salvo_estimate_task(load, row["cores"], timing) for load in loads(row)]
    times *= row["repeat"]
    jobs = row["jobs"] if row["scope"] == "call" else 0
    kicks = len(times) - 1 if row["dispatch"] == "stepped" else 0
    return sum(times) + library.salvo_estimate_overhead(jobs, kicks)


def test_reproduces_the_published_predictions(library, shared):
    with open(shared / "hardware/timing.csv", encoding="utf-8") as file:
        rows = [
            {key: int(value) if value.isdigit() else value for key, value in row.items()}
            for row in csv.DictReader(file)
        ]
    assert len(rows) == 54
    got = {row["id"]: predict(library, row) for row in rows}
    assert got == pytest.approx({row["id"]: float(row["predicted_us"]) for row in rows}, abs=0.051)


def test_fixed_costs_follow_the_clock(library):
    upload = sized(Load, table_words=1026)
    assert library.salvo_estimate_task(upload, 1, None) == pytest.approx(5 + 10.26)
    slow = sized(Timing, npu_mhz=500, task_us=2)
    assert library.salvo_estimate_task(upload, 1, slow) == pytest.approx(2 * (2 + 10.26))


@pytest.mark.parametrize("name", ["npu_mhz", "dram_mhz", "task_us"])
@pytest.mark.parametrize("value", [-1, float("nan"), float("inf")])
def test_names_a_bad_setting(library, name, value):
    assert library.salvo_estimate_task(sized(Load), 1, sized(Timing, **{name: value})) == -1
    assert ctypes.get_errno() == errno.EINVAL
    assert name.encode() in library.salvo_last_error()
