# SPDX-License-Identifier: MIT
"""The kselftests on the fake node, which so has to behave as the driver does."""

import os

import ktap
import pytest

# Every program is in one of these two.
RUN = {
    "abi",
    "array",
    "fairness",
    "isolation",
    "job",
    "lifetime",
    "mapping",
    "recovery",
    "sharing",
    "strand",
    "sync",
}
LEFT_OUT = {
    "memory": "physical addresses and the kernel's cache maintenance",
    "nomem": "the kernel's allocator",
    "power": "runtime PM and the clock",
    "pressure": "cgroups",
    "walk": "wild pointers",
}

# What the fake node lacks, and the cases that must skip for it.
SKIPS = {
    "wild pointers": ["abi.bad_pointers"],
    "capabilities": ["abi.privileged_choices", "sharing_as_root.a_free_core"],
    "signals in a wait": ["sync.a_signal_interrupts"],
    "PRIME": [
        "lifetime.a_running_job_and_an_export",
        "mapping.a_closed_buffer_gives",
        "mapping.a_dma_buf",
        "mapping.each_client_has_its_own_address",
        "mapping.the_pages_cannot",
        "sync.a_buffer_of_another_client",
        "sync.exported_buffers",
        "sync_as_root.a_udmabuf",
    ],
    "files that processes share": [
        "isolation.only_a_clients_own_buffers",
        "lifetime_as_root.a_killed_client",
        "mapping.processes_can_race",
        "strand_as_root.a_client_can_be_killed",
    ],
    "RSS": ["mapping.a_buffer_counts_in_rss"],
    "sysfs, fdinfo and trace events": [
        "global.a_refused_job",
        "global.only_cores_with",
        "global.opening_and_closing",
        "job_as_root.the_module_parameter",
        "recovery.a_core_dump",
        "sharing.fdinfo",
        "sharing_as_root.tracepoints",
    ],
    "binding and unloading": [
        "global.a_sync_file_outlives",
        "global.cores_bind",
        "global.the_module_reloads",
        "lifetime_as_root.unbinding",
        "strand_as_root.the_device",
    ],
    "system sleep": ["strand_as_root.the_system", "strand_as_root.sleep_does"],
    "a watchdog and interrupts": [
        "recovery.an_interrupt",
        "recovery.progress_extends",
        "recovery.the_timeout_grows",
    ],
    "the IOMMU's driver": [
        "mapping_as_root.buffers_can_come_and_go",
        "recovery.a_failed_attach",
        "recovery.a_fault_after_its_job",
    ],
}

CASES = [
    (source.stem, case)
    for source in ktap.SOURCES
    if source.stem.removesuffix("_test") in RUN
    for case in ktap.declared_cases(source)
]


@pytest.fixture(scope="module")
def results(run, sim, top, build, kernel_source):
    programs = [build / "selftests" / f"{name}_test" for name in sorted(RUN)]
    harness = kernel_source("debug") / "tools/testing/selftests"
    targets = [os.path.relpath(program, top) for program in programs]
    run("make", "-s", "-C", top, "WERROR=1", f"HARNESS={harness}", *targets)
    return {program.name: sim(program, status=None) for program in programs}


def test_every_program_is_run_or_left_out_for_a_reason():
    assert {program.removesuffix("_test") for program in ktap.PROGRAMS} == RUN | set(LEFT_OUT)


def test_the_model_reports_nothing(results):
    for result in results.values():
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]


@pytest.mark.parametrize(("program", "case"), CASES, ids=[case for _, case in CASES])
def test_case(results, program, case):
    lacks = [what for what, prefixes in SKIPS.items() if case.startswith(tuple(prefixes))]
    result = results[program]
    assert ktap.results(result.stdout).get(case) == ("skip" if lacks else "ok"), result.stderr
    if lacks:
        pytest.skip(f"the fake node lacks {lacks[0]}")
