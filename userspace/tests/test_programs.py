# SPDX-License-Identifier: MIT
"""Runs each cmocka program."""

import os
import re
from pathlib import Path

import pytest

PROGRAMS = sorted(path.stem for path in Path(__file__).parent.glob("*/test_*.c"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name, build, top, run, sim):
    start = sim if name.startswith("test_sim_") else run
    environment = os.environ | {"CMOCKA_MESSAGE_OUTPUT": "TAP"}
    result = start(build / "tests" / name, env=environment, cwd=top)
    assert re.search(r"^ok \d", result.stdout, re.M), result.stdout
    assert not re.search(r"^not ok|# SKIP", result.stdout, re.M), result.stdout
