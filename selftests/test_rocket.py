# SPDX-License-Identifier: MIT
"""rocket's uapi away from salvo's module, which test_kselftests.py covers."""

import json

import ktap
import pytest
from reports import lab_steps

UNLISTED = (
    "word 5 (task 1, DPU DST_BASE_ADDR): writes buffer 2, which its job does not list as an output"
)
NOWHERE = (
    "word 5 (task 0, DPU DST_BASE_ADDR): the address 0xabcde000 lies in none of the file's buffers"
)
SHARED_CASES = {case for case in ktap.CASES if case.startswith("rocket.")}


def passed(output):
    results = ktap.results(output)
    assert "not ok" not in results.values(), output
    return {case for case, outcome in results.items() if outcome == "ok"}


def test_mainlines_driver_passes_what_it_shares(lab):
    result = lab("--driver", "rocket", "--", "sh", "-c", "rocket_test 2>&1")
    assert passed(result.stdout) == SHARED_CASES


def test_the_fake_node_passes_what_needs_no_kernel(run, sim, top, build, kernel_source):
    programs = [build.relative_to(top) / "selftests" / name for name in ktap.ROCKET_PROGRAMS]
    run("make", "-C", top, f"HARNESS={kernel_source('debug')}/tools/testing/selftests", *programs)
    shared, own = (sim("--param", "rocket_node=1", top / program) for program in programs)
    assert SHARED_CASES - passed(shared.stdout) == {"rocket.prep_polls_times_out_and_waits"}
    assert "rocket_on_salvo.a_write_to_an_unlisted_buffer_is_refused" in passed(own.stdout)
    assert "which its job does not list as an output" in own.stderr


@pytest.fixture(scope="module")
def owner(lab):
    """One boot, as a board's owner goes through it."""
    state = "cat /etc/modprobe.d/* /sys/module/salvo/parameters/rocket_*; salvo doctor"
    lines = {
        "on": f"salvo-takeover on; {state}",
        "trace": "salvo trace -o /tmp/trace -- refused_client </dev/null; salvo report /tmp/trace",
        "json": "salvo report --json /tmp/trace",
        "doctor": "mkfifo /tmp/hold; refused_client <>/tmp/hold | "
        "{ read line; salvo doctor; echo >/tmp/hold; }",
        "without": f"sleep 1; salvo-takeover on --no-rocket-node; {state}; ls /dev/accel",
        "broken": f"sleep 1; npu stale-chain=on; salvo-takeover on; {state}",
    }
    return lab_steps(lab, lines, "--driver", "rocket", "--timeout", 900)


def test_takeover_adds_the_node_and_chains_its_tasks(owner):
    assert "options salvo rocket_node=1 rocket_linked=1\nY\nY\n" in owner["on"].text
    assert "use /dev/accel/accel0, with their tasks chained" in owner["on"].text


def test_takeover_leaves_the_node_out_when_told_to(owner):
    assert "install rocket /bin/true\nN\nN\n" in owner["without"].text
    assert "no node for its programs" in owner["without"].text
    assert "accel1" not in owner["without"].text


def test_takeover_does_not_chain_where_chains_fail(owner):
    assert "options salvo rocket_node=1\nN\nY\n" in owner["broken"].text
    assert "with a kick for each task" in owner["broken"].text


def test_the_report_gives_each_refusals_sentence(owner):
    assert f"2  from submit 2 on: {UNLISTED}" in owner["trace"].text
    assert json.loads(owner["json"].text)["failures"] == [
        {"cause": UNLISTED, "first_submit": 2, "submits": 2},
        {"cause": NOWHERE, "first_submit": 4, "submits": 1},
    ]


def test_the_doctor_finds_a_running_program_that_was_refused(owner):
    assert "3 of the submits of refused_client" in owner["doctor"].text
    assert f"The last: {NOWHERE}" in owner["doctor"].text
