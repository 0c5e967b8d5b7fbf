# SPDX-License-Identifier: MIT
"""A short, seeded run of the fuzzers for the files that salvo run and salvo replay read."""

import os

import pytest

RUNS = 20000


@pytest.mark.parametrize("name", ["case", "config", "npy", "safetensors"])
def test_reader_survives(name, run, top, build, tmp_path):
    run("make", "-C", top, f"{os.environ.get('BUILD', 'build')}/fuzz/fuzz_{name}")
    options = ("-seed=1", f"-runs={RUNS}", "-close_fd_mask=3")
    seeds = top / "userspace/fuzz/seeds" / name
    result = run(build / f"fuzz/fuzz_{name}", *options, tmp_path, seeds, cwd=tmp_path)
    assert f"Done {RUNS} runs" in result.stderr
