# SPDX-License-Identifier: MIT
"""What takes minutes under KASAN."""

import ktap
import pytest


@pytest.mark.parametrize("program", ["memory", "sharing", "pressure", "mapping"])
def test_on_the_debug_kernel(lab, program):
    options = "--memory", 4096, "--append", "kmemleak=on"
    result = lab(*options, "--", "without-leaks", f"{program}_test", timeout=1800)
    assert set(ktap.results(result.stdout).values()) == {"ok"}
