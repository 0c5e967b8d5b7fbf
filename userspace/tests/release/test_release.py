# SPDX-License-Identifier: MIT
"""Binaries of the first release, built from git history, on today's library, node and module."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from reports import exports, field, lab_steps

EXAMPLES = [
    "attention_front",
    "feed_forward",
    "many_handles",
    "register_commands",
    "softmax",
    "spread_and_poll",
    "w8a8",
]
# That release's salvo holds its own copy of the library, and so tests the ioctls. The other, linked
# from the same objects, tests today's library.
COMMANDS = ["salvo", "salvo-shared"]
RUNS = [
    "run --shape smollm2-135m --tokens 5",
    "run --shape smollm2-135m --tokens 3 --spread",
    "run --shape smollm2-135m --tokens 2 --core 2 --dispatch stepped --repeat 2",
    "run --shape smollm2-135m --tokens 2 --part feed-forward",
]


@pytest.fixture(scope="module")
def release(run, top):
    if run("git", "-C", top, "cat-file", "-e", "a5a5090", status=None).returncode:
        pytest.skip("this copy lacks the git history that holds the first release")
    return Path(run(Path(__file__).with_name("build-release")).stdout.strip())


@pytest.fixture(scope="module")
def new_library(build):
    return os.environ | {"LD_LIBRARY_PATH": str(build / "lib")}


@pytest.fixture(scope="module")
def as_released(release, run):
    """What each example prints with that release's own library and node."""
    old = release / "native"
    assert sorted(path.name for path in (old / "examples").iterdir()) == EXAMPLES
    return {name: run(old / "bin/salvo-sim", old / "examples" / name).stdout for name in EXAMPLES}


def assert_same_results(text, want):
    """Each release is within 4e-3 of the truth. How many jobs a run takes is no result."""
    got, want = (re.sub(r"\d+ jobs?:", "", each).split() for each in (text, want))
    assert [word for word in got if ":" in word] == [word for word in want if ":" in word]
    got, want = (
        np.array([int(w, 16) if "x" in w else float(w) for w in each if ":" not in w])
        for each in (got, want)
    )
    exact = all(want == want.round())
    np.testing.assert_allclose(got, want, rtol=0, atol=0 if exact else 8e-3 * np.abs(want).max())


def test_they_load_the_new_library(release, new_library, build, run):
    for program in "examples/softmax", "bin/salvo-shared":
        loaded = run("ldd", release / "native" / program, env=new_library).stdout
        assert str(build / "lib/libsalvo.so.0") in loaded
    old, new = (exports(run, each / "lib/libsalvo.so") for each in (release / "native", build))
    assert old == {name for name in new if name.endswith("SALVO_0.1")}


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("node", ["new", "released"])
def test_example(name, node, release, as_released, new_library, build, run):
    sim = (build if node == "new" else release / "native") / "bin/salvo-sim"
    result = run(sim, release / "native/examples" / name, env=new_library)
    assert_same_results(result.stdout, as_released[name])


@pytest.mark.parametrize("command", COMMANDS)
def test_salvo(command, release, new_library, sim, tmp_path):
    def salvo(*args):
        return sim(release / "native/bin" / command, *args, env=new_library).stdout

    assert "3 of 3 cores" in salvo("info")
    for line in RUNS:
        assert field(salvo(*line.split()), "result").startswith("ok"), line
    assert "1 passed" in salvo("replay", release / "userspace/tests/trace/format-1/case")
    traced = release / "native/bin/salvo", *RUNS[0].split()
    salvo("trace", "-o", tmp_path / "trace", "--", *traced)
    assert "work other than matmul" in salvo("report", tmp_path / "trace")


def test_markers_on_the_released_node(release, build, run):
    test = build / "tests/test_sim_device", "markers*"
    result = run(release / "native/bin/salvo-sim", *test)
    assert "[  PASSED  ] 1 test" in result.stdout + result.stderr


def test_in_the_lab(release, as_released, lab, top, tmp_path):
    for folder in "bin", "examples":
        shutil.copytree(release / "arm64" / folder, tmp_path / folder)
    steps = {name: f"examples/{name}" for name in EXAMPLES}
    steps |= {(command, line): f"bin/{command} {line}" for command in COMMANDS for line in RUNS[:3]}
    start = f"cd {tmp_path} && LD_LIBRARY_PATH={top}/build/arm64/lib "
    options = "--kernel", "debian-6.12", "--share", tmp_path
    results = lab_steps(lab, {name: start + line for name, line in steps.items()}, *options)
    for name, step in results.items():
        assert step.status == 0, (name, step.text)
        if name in EXAMPLES:
            assert_same_results(step.text, as_released[name])
        else:
            assert field(step.text, "result").startswith("ok"), name
