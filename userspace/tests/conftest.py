# SPDX-License-Identifier: MIT
"""Fixtures for the tests of the salvo command."""

import pytest


@pytest.fixture
def simulated(sim, build):
    """The salvo command on the fake node, with the model's switches in npu."""

    def start(*args, npu=(), **options):
        switches = [word for switch in npu for word in ("--npu", switch)]
        return sim(*switches, build / "bin/salvo", *args, **options)

    return start
