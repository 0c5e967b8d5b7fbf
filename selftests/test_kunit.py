# SPDX-License-Identifier: MIT
"""The KUnit suites, in the debug kernel."""

import re
from pathlib import Path

import ktap
import pytest

SOURCES = (Path(__file__).parent.parent / "drivers/accel/salvo").glob("**/tests/*.c")
SUITES = sorted(re.findall(r'\.name = "(salvo_\w+)"', "".join(map(Path.read_text, SOURCES))))


@pytest.fixture(scope="module")
def report(lab):
    script = "modprobe salvo_kunit && cat /sys/kernel/debug/kunit/*/results"
    return lab("--", "sh", "-c", script).stdout


@pytest.mark.parametrize("suite", SUITES)
def test_suite(report, suite):
    assert ktap.results(report)[suite] == "ok", report
