# SPDX-License-Identifier: MIT
"""salvo export: what was traced, through any driver, runs again with the same output."""

from pathlib import Path

import pytest
import tracefile
from commands import case_lines, matmul

KEPT = Path(__file__).with_name("format-1")
VECTORS = ["chain_kacc_256x768x256", "kacc_16x128x48", "lut_exp", "dwconv3x3_i8_readback"]


@pytest.fixture
def export(salvo, trace, tmp_path):
    def run(*flags, source=trace):
        salvo("export", *flags, source, tmp_path / "cases")
        return sorted((tmp_path / "cases").iterdir())

    return run


@pytest.fixture
def replay(sim, build):
    def run(cases, **options):
        return sim(build / "bin/salvo", "replay", *cases, **options).stdout

    return run


@pytest.fixture
def trace_salvo(sim, build, trace):
    def run(*command, flags=("--buffers",)):
        salvo = build / "bin/salvo"
        return sim(salvo, "trace", "-o", trace, *flags, "--", salvo, *command)

    return run


def expected_files(case):
    return [case / fields[1] for fields in case_lines(case, "expect")]


@pytest.mark.parametrize("kind", ["drm", "fenced-drm", "old-misc", "rocket"])
@pytest.mark.parametrize("name", VECTORS)
def test_other_drivers(kind, name, capture, export, replay, run, build, shared, tmp_path):
    capture("run_case", kind, shared / "vectors" / name, tmp_path / "seen", flags=["--buffers"])
    cases = export()
    assert len(cases) == len(case_lines(shared / "vectors" / name, "kick"))
    seen = (tmp_path / "seen").read_bytes()
    assert any(seen) and seen in [path.read_bytes() for path in expected_files(cases[-1])]
    assert replay(cases).count(": ok:") == len(cases)
    run(build / "tests/run-cases", 0, *cases)


@pytest.mark.parametrize("options", [(), ("--spread",), ("--dispatch", "stepped")])
def test_salvo_run(options, trace_salvo, export, replay, run, build):
    trace_salvo("run", *options)
    cases = export()
    assert replay(cases).count(": ok:") == len(cases)
    run(build / "tests/run-cases", 0, *cases)

    for path in expected_files(cases[-1]):
        path.write_bytes(bytes(path.stat().st_size))
    assert "1 failed" in replay(cases[-1:], status=1)


def test_salvo_run_in_the_lab(lab):
    script = (
        "salvo trace -o /tmp/run.trace --buffers -- salvo run --shape smollm2-135m && "
        "salvo export /tmp/run.trace /tmp/cases && salvo replay /tmp/cases/*"
    )
    output = lab("--kernel", "latest", "--", "sh", "-c", script).stdout
    assert f"with_outputs={output.count(': ok:')} " in output and ": ok:" in output


def test_a_job_that_hangs_has_no_expected_output(sim, build, trace, export, report):
    salvo = build / "bin/salvo"
    replay = [salvo, "replay", "--dispatch", "linked", KEPT / "case"]
    sim("--npu", "inject=hang", salvo, "trace", "-o", trace, "--buffers", *replay, status=1)
    assert report(trace)["failed_submits"] == 1
    (case,) = export()
    assert not expected_files(case)
    assert "note The submit failed" in (case / "case.txt").read_text()


def test_a_submit_that_never_returned(capture, salvo, trace, tmp_path):
    capture("crash", flags=["--buffers"], status=-9)
    assert "--buffers" not in salvo("export", "--submits", 2, trace, tmp_path).stdout


def test_half_a_submit_is_reported(salvo, trace, tmp_path):
    half = [tracefile.submit(number, matmul())[:-24] for number in (1, 3)]
    trace.write_bytes(tracefile.whole(half[0], tracefile.submit(2, matmul()), half[1]))
    result = salvo("export", trace, tmp_path / "cases", status=1)
    assert "cases=1 with_outputs=0 left_out=2" in result.stdout
    assert "submit 1 is left out" in result.stderr and "submit 3 is left out" in result.stderr


def test_salvo_is_traced_from_outside_its_fake_node(salvo, build, trace, report):
    replay = [build / "bin/salvo", "replay", "--dispatch", "stepped", KEPT / "case"]
    salvo("trace", "-o", trace, "--", build / "bin/salvo-sim", *replay)
    assert report(trace)["drivers"]["salvo"] == 1


def test_without_buffers_cases_can_only_be_checked(trace_salvo, export, salvo, trace, tmp_path):
    trace_salvo("replay", "--dispatch", "linked", KEPT / "case", flags=())
    assert "--buffers" in salvo("export", trace, tmp_path / "again").stdout
    (case,) = export()
    assert not expected_files(case)
    salvo("check", case)


def test_unchanged_data_is_recorded_once(trace_salvo, trace, salvo, tmp_path):
    def data_bytes(repeats):
        trace_salvo("run", "--dispatch", "linked", "--repeat", repeats)
        records = tracefile.records(trace.read_bytes())
        return sum(len(payload) for _, kind, payload in records if kind == tracefile.DATA)

    assert data_bytes(1) == data_bytes(3) > 1 << 20
    assert "changed no byte" in salvo("export", "--submits", "3", trace, tmp_path).stdout


def test_an_earlier_export_is_kept(export, salvo, tmp_path):
    (case,) = export("--submits", "1", source=KEPT / "salvo.trace")
    (case / "case.txt").write_text("edited")
    result = salvo("export", KEPT / "salvo.trace", case.parent, status=1)
    assert "already exists" in result.stderr
    assert (case / "case.txt").read_text() == "edited"


@pytest.mark.parametrize("driver", ["salvo", "rknpu", "rocket"])
def test_the_first_release_s_files_still_work(driver, export, replay, report):
    """Never regenerate the files in format-1: they stand for those that users keep."""
    summary = report(KEPT / f"{driver}.trace")
    assert (summary["complete"], summary["drivers"][driver], summary["tasks"]) == (True, 1, 8)
    cases = [*export(source=KEPT / f"{driver}.trace"), KEPT / "case"]
    assert replay(cases).count(": ok: tasks=8") == 2
