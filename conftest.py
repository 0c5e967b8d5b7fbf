# SPDX-License-Identifier: MIT
"""Fixtures for every test, and the closing count."""

import os
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parent
BUILD = TOP / os.environ.get("BUILD", "build")


def runner(*prefix):
    def run(*args, status=0, timeout=900, **options):
        """Run to the end, assert the exit status (unless None) and return the result."""
        command = [str(arg) for arg in (*prefix, *args)]
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=timeout, **options
        )
        assert status in (None, result.returncode), f"{command}\n{result.stdout}{result.stderr}"
        return result

    return run


@pytest.fixture(scope="session")
def top():
    return TOP


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def shared():
    """The reference material beside the checkout."""
    path = TOP.parent / "shared"
    if not path.is_dir():
        pytest.skip("../shared is absent")
    return path


@pytest.fixture(scope="session")
def run():
    return runner()


@pytest.fixture(scope="session")
def salvo():
    """The salvo command with no device."""
    return runner(BUILD / "bin/salvo")


@pytest.fixture(scope="session")
def sim():
    """salvo-sim: sim("--npu", "KEY=VALUE", program, ...)."""
    return runner(BUILD / "bin/salvo-sim")


@pytest.fixture(scope="session")
def lab():
    """One boot of the lab: lab("--share", directory, "--", "salvo", ...)."""
    return runner(TOP / "selftests/lab/run")


@pytest.fixture(scope="session")
def kernel_source(run):
    """The source tree of a lab kernel, by name."""
    script = TOP / "selftests/lab/build-kernel"
    return lambda name: Path(run(script, "--source", name).stdout.strip())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests may share one boot of the lab, so by default they share a worker."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(outcome, ())) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" * bool(skipped)))
