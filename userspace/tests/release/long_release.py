# SPDX-License-Identifier: MIT
"""The first release's own qualification of a board, and its benchmark, on today's code."""

import pytest
from reports import field
from test_release import COMMANDS, new_library, release  # noqa: F401


@pytest.mark.parametrize("command", COMMANDS)
def test_selftest_and_bench(command, release, new_library, sim):  # noqa: F811
    program = release / "native/bin" / command
    assert field(sim(program, "selftest", env=new_library).stdout, "result") == "passed"
    assert (
        "attention front, on all cores" in sim(program, "bench", "--time=0", env=new_library).stdout
    )
