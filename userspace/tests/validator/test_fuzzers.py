# SPDX-License-Identifier: MIT
"""A short, seeded run of each fuzzer."""

import os
import re
import runpy

import pytest

READER_RUNS = {"case": 20000, "config": 20000, "npy": 20000, "safetensors": 20000, "trace": 10000}
READER_RUNS |= {"folder": 2000, "text": 20000}


@pytest.fixture
def fuzz(run, top, build, tmp_path):
    def fuzz(name, *options):
        run("make", "-C", top, f"{os.environ.get('BUILD', 'build')}/fuzz/fuzz_{name}")
        return run(build / f"fuzz/fuzz_{name}", "-seed=1", *options, cwd=tmp_path).stderr

    return fuzz


@pytest.mark.parametrize(("name", "runs"), READER_RUNS.items())
def test_reader_survives(name, runs, fuzz, top, tmp_path):
    folder = top / "userspace/fuzz"
    options = [f"-runs={runs}", "-close_fd_mask=3", "-timeout=30"]
    options += [f"-dict={path}" for path in folder.glob(f"{name}.dict")]
    assert f"Done {runs} runs" in fuzz(name, *options, tmp_path, folder / "seeds" / name)


def test_the_validator_holds_its_promise(fuzz):
    output = fuzz("validator", "-runs=20000", "-max_len=192", "-len_control=0")
    counts = re.search(r"inputs=(\d+) refused=(\d+) accepted_and_run=(\d+)", output)
    inputs, refused, accepted = map(int, counts.groups())
    assert inputs >= 20000
    assert min(refused, accepted) >= inputs / 10


def test_the_translator_holds_its_promise(fuzz):
    output = fuzz("rocket", "-runs=20000", "-max_len=224", "-len_control=0")
    counts = re.search(r"inputs=(\d+) untranslated=(\d+) .* accepted_and_run=(\d+)", output)
    inputs, untranslated, accepted = map(int, counts.groups())
    assert inputs >= 20000
    assert min(untranslated, accepted) >= inputs / 50


def test_the_weakened_copy_can_be_patched_and_built(run, top, tmp_path):
    weaken = runpy.run_path(top / "userspace/fuzz/weaken")
    copy, built = tmp_path / "copy", tmp_path / "built"
    for folder in (copy, built / "generated", built / "obj/fuzz"):
        folder.mkdir(parents=True)
    weaken["copy_tree"](copy, built)
    run("make", "-n", "-C", copy, "BUILD=build", f"build/{weaken['FUZZER']}")
    for title, name, text, _ in weaken["WEAKENINGS"]:
        assert (copy / weaken["IMAGE"] / name).read_text().count(text) == 1, title
