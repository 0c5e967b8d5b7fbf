# SPDX-License-Identifier: MIT
"""Fixtures for the tracer's tests."""

import json
import os
import sys
from pathlib import Path

import pytest


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "run.trace"


@pytest.fixture(scope="session")
def fake_nodes(build):
    return os.environ | {"LD_PRELOAD": str(build / "tests/libfake-nodes.so")}


@pytest.fixture(scope="session")
def client():
    return [sys.executable, Path(__file__).with_name("client.py")]


@pytest.fixture
def capture(salvo, client, fake_nodes, trace):
    """Trace a scenario of client.py into the file that the fixture "trace" names."""

    def run(*scenario, flags=(), **options):
        command = ["trace", "-o", trace, *flags, "--", *client, *scenario]
        return salvo(*command, env=fake_nodes, timeout=120, **options)

    return run


@pytest.fixture(scope="session")
def report(salvo):
    return lambda path, **options: json.loads(salvo("report", "--json", path, **options).stdout)


@pytest.fixture
def decode(salvo, tmp_path):
    def run(content, *flags, **options):
        (tmp_path / "input").write_bytes(content.encode() if isinstance(content, str) else content)
        return salvo("decode", *flags, tmp_path / "input", **options)

    return run
