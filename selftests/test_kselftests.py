# SPDX-License-Identifier: MIT
"""Every kselftest on every lab kernel. Each kernel boots once, and may skip only what is listed."""

import re

import ktap
import pytest


def cases(*prefixes):
    found = {case for case in ktap.CASES if case.startswith(prefixes)}
    assert all(any(case.startswith(prefix) for case in found) for prefix in prefixes)
    return found


NO_OPP_TABLE = cases("power.load_raises", "power.a_rate", "power.a_clock", "power.the_cooling")
OPP_TABLE = cases("power.the_clock_stays_put")
NO_FAULT_INJECTION = cases("nomem.")
NO_DMA_EVENTS = cases("memory.the_kernel_syncs", "memory.an_", "memory.a_new_buffer")
NO_DMA_EVENTS |= cases("rocket_as_root.prep_invalidates")
NO_TRACING = NO_DMA_EVENTS | cases("sharing_as_root.tracepoints", "rocket_as_root.a_refusal_has")
NO_UDMABUF = cases("sync_as_root.a_udmabuf")
TOO_LITTLE_MEMORY = cases("memory.a_buffer_past_2_gib")
NO_MEMORY_STATISTICS = cases("sharing.fdinfo_counts_memory")

# These take minutes under KASAN, where long_kselftests.py runs them.
SLOW_WITH_KASAN = cases("sharing.programs_are_capped", "sharing.ten_thousand", "pressure.")
SLOW_WITH_KASAN |= cases("mapping.a_closed_buffer_gives", "mapping.the_npu_reaches_all")

# The lab's arguments, and the cases that must skip.
KERNELS = {
    "debug": (["--dt", "opp", "--append", "kmemleak=on"], OPP_TABLE | TOO_LITTLE_MEMORY),
    "latest": (["--dt", "opp", "--memory", 4096], OPP_TABLE | NO_FAULT_INJECTION | NO_TRACING),
    "debian-6.12": (["--memory", 4096], NO_OPP_TABLE | NO_FAULT_INJECTION),
    "debian-6.1": (
        ["--dt", "opp", "--memory", 4096],
        OPP_TABLE | NO_FAULT_INJECTION | NO_DMA_EVENTS | NO_UDMABUF | NO_MEMORY_STATISTICS,
    ),
}
WITH_ROCKET_NODE = [
    "for i in $(seq 50); do rmmod salvo && break; sleep 0.2; done",
    "modprobe salvo rocket_node=1",
    *ktap.ROCKET_PROGRAMS,
    "soak",
]
SOAK_CASES = [
    "every_job_gets_its_true_result",
    "every_fence_signals",
    "pm_and_module_counts_return_to_zero",
    "buffer_memory_returns",
]


def on(kernel):
    return pytest.param(kernel, marks=pytest.mark.xdist_group(f"kselftests-{kernel}"))


@pytest.fixture(scope="module", params=map(on, KERNELS))
def boot(request, lab):
    arguments, skips = KERNELS[request.param]
    wrapper = ["without-leaks"] if "kmemleak=on" in arguments else []
    left_out = SLOW_WITH_KASAN if request.param == "debug" else set()
    filters = "".join(f" -T {case.partition('.')[2]}" for case in left_out)
    programs = [program + filters for program in ktap.PROGRAMS]
    # The harness explains a failure on standard error, and that belongs beside its case.
    script = "; ".join(["exec 2>&1", "modprobe -q vgem", *programs, *WITH_ROCKET_NODE])
    options = ["--kernel", request.param, "--timeout", 3000, *arguments]
    result = lab(*options, "--", *wrapper, "sh", "-c", script, status=None, timeout=3300)
    return result, dict.fromkeys(left_out, "skip") | ktap.results(result.stdout), skips | left_out


def test_the_kernel_and_the_model_report_nothing(boot):
    result, _, _ = boot
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr


def test_the_soak_includes_the_node_for_rockets_programs(boot):
    result, _, _ = boot
    assert re.search(r"rocket's programs: [1-9]", result.stdout)


@pytest.mark.parametrize("case", ktap.CASES + SOAK_CASES)
def test_case(boot, case):
    result, outcomes, skips = boot
    log = result.stdout.partition(f"{case} ...")[2].partition("#  RUN")[0]
    assert outcomes.get(case) == ("skip" if case in skips else "ok"), log
    if case in skips:
        pytest.skip("this kernel or device tree lacks what it needs, or is too slow for it")
