# SPDX-License-Identifier: MIT
"""salvo trace, over clients that speak the vendor's and rocket's ioctls to fake nodes."""

import pickle
import resource
import signal
import subprocess
from collections import Counter

import pytest
import tracefile
from commands import matmul, multiply, padded, reference_tasks
from tracefile import CLIPPED, LINK_DIFFERS, NOT_RUN, UNLINKED, UNREAD

COMMAND_BUFFERS = 11586


def operations(summary):
    return {entry["description"]: entry["tasks"] for entry in summary["operations"]}


@pytest.mark.parametrize("kind", ["drm", "misc", "old-drm", "old-misc"])
def test_every_word_comes_back(kind, capture, trace, report, salvo, shared, tmp_path):
    """Four threads, 1,204 live buffers, two domains with the same IOVAs, sign extension."""
    capture("stress", kind, shared, COMMAND_BUFFERS, tmp_path / "sent")
    sent = pickle.loads((tmp_path / "sent").read_bytes())
    tasks = tracefile.tasks(trace)

    assert len(tasks) == len(sent) == COMMAND_BUFFERS
    for task in tasks:
        domain, core_mask, address, words = sent.pop(task.op)
        assert task[2:] == (domain, core_mask, address, 0, task.op, padded(words))
    assert len({task.thread for task in tasks}) == 4
    if not kind.startswith("old"):
        first, second = ({t.address for t in tasks if t.domain == domain} for domain in (0, 1))
        assert len(first & second) > 100
    recorded = {tuple(task.words) for task in tasks}
    assert all(tuple(padded(words)) in recorded for words in reference_tasks(shared))

    summary = report(trace)
    assert (summary["tasks"], summary["unknown_tasks"]) == (COMMAND_BUFFERS, 0)
    assert summary["drivers"]["rknpu-misc" if "misc" in kind else "rknpu"] == summary["submits"]
    lines = salvo("decode", "--submits", "1-50", trace).stdout.splitlines()
    decoded = [int(line.split()[0], 16) for line in lines if line.startswith("    ")]
    assert len(decoded) > 5000
    assert decoded == [word for task in tasks[:400] for word in task.words][: len(decoded)]


def test_links_decide_what_runs(capture, trace, report, salvo):
    capture("links")
    tasks = tracefile.tasks(trace)
    assert [task.flags for task in tasks] == [0, LINK_DIFFERS, NOT_RUN, 0, UNLINKED]
    assert [task.words for task in tasks[1:3]] == [padded(multiply()), matmul(2)]
    summary = report(trace)
    assert (summary["tasks"], summary["non_matmul_tasks"]) == (4, 1)
    assert (summary["link_disagreements"], summary["tasks_not_run"]) == (2, 1)
    assert "descriptor says 24 words at 0xffff0100" in salvo("decode", trace).stdout


def test_the_kernel_restarts_a_chain_after_4095_tasks(capture, trace, report):
    capture("long_chain")
    summary = report(trace)
    assert (summary["tasks"], summary["link_disagreements"]) == (4100, 0)


def test_what_cannot_be_read_leaves_the_verdict_open(capture, trace, report, salvo, tmp_path):
    capture("unreadable")
    tasks = tracefile.tasks(trace)
    assert [(t.flags, len(t.words)) for t in tasks] == [(UNREAD, 0), (CLIPPED, 8), (UNREAD, 0)]
    summary = report(trace)
    assert (summary["unknown_tasks"], summary["unread_jobs"]) == (3, 1)
    assert summary["other_work"] is None
    assert salvo("export", trace, tmp_path, status=1).stderr.count("could not be read") == 4


def test_imported_and_unmapped_buffers(capture, trace):
    capture("odd_mappings")
    assert [task.words for task in tracefile.tasks(trace)] == [matmul(3)]


def test_each_rocket_file_has_its_own_addresses(capture, trace):
    capture("two_rockets")
    expected = [words for rows in (1, 2) for words in (matmul(rows), multiply(), matmul(rows))]
    assert [task.words for task in tracefile.tasks(trace)] == expected


def test_other_drivers_are_left_alone(capture, trace, report):
    capture("other_driver")
    assert report(trace)["submits"] == 1


@pytest.mark.parametrize("flags", [(), ("--buffers",)])
def test_the_program_notices_nothing(flags, capture, run, client, fake_nodes, trace, report):
    alone = run(*client, "observe", env=fake_nodes)
    traced = capture("observe", flags=flags)
    assert "errno after success 33\n-1 14\n-1 14\n-1 9\n-1 9\nfailed with 110" in alone.stdout
    assert (traced.stdout, traced.stderr) == (alone.stdout, "")
    summary = report(trace)
    assert (summary["submits"], summary["failed_submits"]) == (3, 2)


@pytest.mark.parametrize("flags", [(), ("--buffers",)])
def test_fork_and_exec(flags, capture, trace, report):
    capture("family", flags=flags)
    expected = {1: 1, 2: 1, 3: 1, 5: 10, 6: 1, 9: 2000}
    assert operations(report(trace)) == {
        f"matmul int8 {rows}x1024x2048 -> int32": count for rows, count in expected.items()
    }
    submits_by_process = Counter(task.pid for task in tracefile.tasks(trace))
    assert sorted(submits_by_process.values()) == [1] * 11 + [2003]


def test_a_daemon_stays_traced(capture, trace, report):
    capture("daemon")
    summary = report(trace)
    assert (summary["tasks"], summary["complete"]) == (1, True)


@pytest.mark.parametrize(("ending", "status"), [("exit 3", 3), ("kill $0; exec sleep 20", -15)])
def test_a_child_from_before_the_exec_is_not_awaited(ending, status, run, build, trace, report):
    """The shell's cat is the tracer's child, and ends only once the tracer has."""
    script = 'exec "$0" trace -o >(cat >"$1") -- sh -c "$2" $$'
    command = ["bash", "-c", script, build / "bin/salvo", trace, ending]
    result = run(*command, status=status, timeout=15)
    assert not result.stderr
    assert report(trace)["complete"]


@pytest.mark.parametrize("closed", ["2>&-", ">&- 2>&-"])
def test_messages_go_nowhere_without_standard_error(closed, run, build, client, trace, report):
    """The tracer says that the command has ended, and only then does the client start."""
    script = f'exec "$0" trace -o "$1" -- sh -c "$2" sh "${{@:3}}" {closed}'
    late = '(sleep 0.5; LD_PRELOAD=$LD_PRELOAD:$1 "$2" "$3" many 1 >/dev/null 2>&1) &'
    nodes = build / "tests/libfake-nodes.so"
    run("bash", "-c", script, build / "bin/salvo", trace, late, nodes, *client)
    assert report(trace)["tasks"] == 100


def test_a_crash_loses_nothing(capture, trace, salvo):
    capture("crash", status=-signal.SIGKILL)
    assert [task.words for task in tracefile.tasks(trace)] == [matmul(1), matmul(2)]
    assert "killed by signal 9" in salvo("decode", trace).stdout


def test_a_service_gets_its_signals(build, client, fake_nodes, trace, report):
    command = [build / "bin/salvo", "trace", "-o", trace, "--", *client, "serve"]
    with subprocess.Popen(command, env=fake_nodes, stdout=subprocess.PIPE) as service:
        assert service.stdout.readline() == b"ready\n"
        service.terminate()
        assert service.wait(30) == 7
    assert report(trace)["complete"]


def test_a_full_disk_stops_only_the_trace(capture, trace, salvo, report):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, resource.RLIM_INFINITY))

    result = capture("many", 100, preexec_fn=limit_files)
    assert result.stdout == "finished\n"
    assert result.stderr.count("File too large; the trace stops here") == 1
    assert trace.stat().st_size == 20000
    assert "cut short" in salvo("report", trace).stderr
    assert 70 < report(trace)["tasks"] < 100


def test_a_disk_that_is_full_from_the_start(salvo, client, fake_nodes):
    result = salvo("trace", "-o", "/dev/full", "--", *client, "many", 1000, env=fake_nodes)
    assert result.stdout == "finished\n"
    assert "No space left on device" in result.stderr


def test_the_program_outlives_the_tracer(capture, trace, report):
    assert capture("outlive_tracer", status=-signal.SIGKILL).stdout == "finished\n"
    assert not report(trace)["complete"]


def test_a_process_out_of_reach_says_so(salvo, client, fake_nodes, trace):
    stale = ["env", "SALVO_TRACE_RING=1:/nonexistent", *client, "many", 2]
    result = salvo("trace", "-o", trace, "--", *stale, env=fake_nodes)
    assert result.stdout == "finished\n"
    assert result.stderr.count("is not traced") == 1


def test_command_line(salvo, trace):
    assert "no submit was seen" in salvo("trace", "-o", trace, "true").stderr
    assert salvo("trace", f"--output={trace}", "--", "echo", "-o", "-h").stdout == "-o -h\n"
    salvo("trace", "-o", trace, "--", "sh", "-c", "exit 3", status=3)
    assert "no-such" in salvo("trace", "-o", trace, "--", "no-such", status=127).stderr
    assert not salvo("trace", "-o", trace / "below", "--", "echo", "ran", status=1).stdout
    for wrong in (["true"], ["-o"], ["-o", trace], ["-o", trace, "--bogus", "true"]):
        salvo("trace", *wrong, status=2)
