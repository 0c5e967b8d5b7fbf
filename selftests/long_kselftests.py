# SPDX-License-Identifier: MIT
"""What takes minutes under KASAN."""

import ktap


def test_a_buffer_past_2_gib_on_the_debug_kernel(lab):
    options = "--memory", 4096, "--append", "kmemleak=on"
    result = lab(*options, "--", "without-leaks", "memory_test", timeout=1800)
    assert set(ktap.results(result.stdout).values()) == {"ok"}
