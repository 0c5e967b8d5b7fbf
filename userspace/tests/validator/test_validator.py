# SPDX-License-Identifier: MIT
"""salvo check and salvo replay."""

import re
import shutil
import struct

import pytest

# The captures that are refused, and the first task of each that is.
REFUSED = {
    "vendor_conv1x1_f16_c256_h14.txt": 1,
    "vendor_conv3x3_f16_c32_h14.txt": 1,
    "vendor_conv1x1_f16_c64_h56.txt": 2,
}
MODES = ("linked", "stepped")


@pytest.fixture(scope="module")
def vectors(shared):
    found = sorted(path.parent for path in shared.glob("vectors/**/case.txt"))
    assert len(found) == 50 + 6
    return found


def word(reg, value):
    return (0x100 << (reg >> 12) | 1) << 48 | value << 16 | reg


def copy_task(source=0x20000, target=0x30000):
    """Copy 16 atoms of int8, with as few words as the defaults allow."""
    return [
        word(0x400C, 0x1E5),
        word(0x4020, target),
        word(0x4030, 15),
        word(0x403C, 0xF000F),
        word(0x500C, 15),
        word(0x5014, 15),
        word(0x5018, source),
        word(0x5044, 0x7801),
        0x0081000000180008,
    ]


def write_case(folder, words, kicks=None, expected=bytes(range(256))):
    folder.mkdir(exist_ok=True)
    (folder / "regcmd.bin").write_bytes(struct.pack(f"<{len(words)}Q", *words))
    (folder / "input.bin").write_bytes(bytes(range(256)))
    (folder / "expect.bin").write_bytes(expected)
    lines = [
        "buffer regcmd 0x10000 4096 regcmd.bin",
        "buffer input 0x20000 4096 input.bin",
        "buffer output 0x30000 4096",
        *(kicks or [f"kick regcmd=0x10000 count={len(words)} tasks=1"]),
        "expect output expect.bin dtype=i8 abs=0 rel=0",
    ]
    (folder / "case.txt").write_text("\n".join(lines) + "\n")
    return folder


def looped_case(folder, *chains):
    """One task that links to itself."""
    *body, enable = copy_task()
    words = [*body, word(0x0010, 0x10000), word(0x0014, 5), enable]
    return write_case(folder, words, [f"kick regcmd=0x10000 count=11 tasks={n}" for n in chains])


def assert_all_replayed(output, vectors, mode):
    counts = re.findall(r": ok: tasks=(\d+) kicks=(\d+)", output)
    assert len(counts) == len(vectors)
    assert all(kicks == (tasks if mode == "stepped" else "1") for tasks, kicks in counts)
    return sum(int(kicks) for _, kicks in counts)


def test_check_accepts_every_vector(salvo, vectors):
    assert salvo("check", *vectors).stdout.count(": accepted: ") == len(vectors)


def test_captures_get_their_verdicts(salvo, shared):
    captures = sorted(shared.glob("vectors/captures/*.txt"))
    verdicts = salvo("check", *captures, status=1).stdout.splitlines()
    assert len(verdicts) == 12
    for capture, verdict in zip(captures, verdicts, strict=True):
        if capture.name in REFUSED:
            assert re.search(rf"refused: word \d+ \(task {REFUSED[capture.name]}, ", verdict)
        else:
            assert verdict == f"{capture}: accepted: tasks=1 kicks=1"


@pytest.mark.parametrize("name", REFUSED)
def test_refused_capture_is_accepted_up_to_its_fault(salvo, shared, tmp_path, name):
    lines = (shared / "vectors/captures" / name).read_text().splitlines(keepends=True)
    tasks = [line for line in lines if line.startswith("# task:")]
    dump = tmp_path / name

    dump.write_text("".join(line for line in lines if line not in tasks[REFUSED[name] :]))
    assert f"accepted: tasks={REFUSED[name]} " in salvo("check", dump).stdout

    pooling = next(task for task in tasks if "enable=0x60" in task)
    dump.write_text("".join(line for line in lines if line not in tasks or line == pooling))
    assert "PROC_PRECISION is 0" in salvo("check", dump, status=1).stdout


@pytest.mark.parametrize("mode", MODES)
def test_vectors_pass_on_the_fake_node(sim, build, vectors, mode):
    result = sim(build / "bin/salvo", "replay", "--dispatch", mode, *vectors)
    assert_all_replayed(result.stdout, vectors, mode)


def test_vectors_pass_in_the_lab(lab, vectors, tmp_path):
    for vector in vectors:
        shutil.copytree(vector, tmp_path / vector.name)
    script = " && echo NEXT && ".join(f"salvo replay --dispatch {m} {tmp_path}/*" for m in MODES)
    result = lab("--kernel", "debian-6.12", "--share", tmp_path, "--", "sh", "-c", script)
    outputs = zip(result.stdout.split("NEXT"), MODES, strict=True)
    kicks = sum(assert_all_replayed(output, vectors, mode) for output, mode in outputs)
    assert f"npu: kicks={kicks} irqs={kicks} " in result.stdout + result.stderr


def test_refusal_names_the_word_in_the_file(salvo, sim, build, tmp_path):
    words = [0] * 4 + copy_task(target=0x30F10)
    case = write_case(tmp_path, words, ["kick regcmd=0x10020 count=9 tasks=1"])
    sentence = (
        "refused: word 5 (task 0, DPU DST_BASE_ADDR): "
        "writes 256 bytes at offset 3856 of a 4096-byte slot\n"
    )
    assert sentence in salvo("check", case, status=1).stdout
    assert sentence in sim(build / "bin/salvo", "replay", case, status=1).stdout


@pytest.mark.parametrize(
    ("words", "kick", "message"),
    [
        (copy_task(source=0x90000), "0x10000 count=9 tasks=1", "0x90000 has no relocation"),
        (copy_task(), "0x10000 count=9 tasks=2", "links end after 1 of the kick's 2 tasks"),
        (copy_task(), "0x10000 count=6 tasks=1", "no wait or enable word closes this task"),
        ([word(0x0010, 0x50000), word(0x0014, 5)], "0x10000 count=2 tasks=2", "no buffer holds"),
        ([word(0x0030, 1), *copy_task()], "0x10000 count=10 tasks=1", "PC TASK_CON): programs"),
    ],
)
def test_broken_case_is_explained(salvo, tmp_path, words, kick, message):
    result = salvo("check", write_case(tmp_path, words, [f"kick regcmd={kick}"]), status=1)
    assert message in result.stdout + result.stderr


def test_replay_reports_a_wrong_output_and_goes_on(sim, build, tmp_path):
    wrong = write_case(tmp_path / "wrong", copy_task(), expected=bytes(256))
    right = write_case(tmp_path / "right", copy_task())
    result = sim(build / "bin/salvo", "replay", wrong, tmp_path / "absent", right, status=1)
    assert f"{wrong}: FAILED: " in result.stdout
    assert f"{right}: ok: " in result.stdout
    assert result.stdout.endswith("1 passed, 2 failed\n")


def test_long_chain_is_cut_inside_one_job(sim, build, tmp_path):
    case = looped_case(tmp_path, 4095, 1)
    result = sim(build / "bin/salvo", "replay", "--dispatch", "linked", case)
    assert "ok: tasks=4096 kicks=2" in result.stdout


def test_too_many_tasks_are_refused(salvo, tmp_path):
    case = looped_case(tmp_path, *[4095] * 17)
    assert "more than 65536 tasks" in salvo("check", case, status=1).stdout


@pytest.mark.parametrize(
    "args", [["check"], ["replay"], ["check", "--all", "x"], ["replay", "--dispatch", "x", "y"]]
)
def test_wrong_usage(salvo, args):
    assert salvo(*args, status=2).stderr
