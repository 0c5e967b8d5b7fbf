# SPDX-License-Identifier: MIT
"""Logs and dumps as people print, trim, paste and pack them."""

import bz2
import gzip
import json
import lzma
import re
import struct

import pytest
import tracefile
from commands import matmul, multiply, pack
from logs import block, descriptions, hexdump, log, words_of

WORDS = matmul() + multiply()


@pytest.fixture
def judge(salvo):
    """The report of a text, or None if it is refused with no report."""

    def run(text):
        output = salvo("report", "--json", "-", input=text, status=None).stdout
        return json.loads(output) if output else None

    return run


def each_line(form):
    return lambda text: "".join(form.replace("@", line) + "\n" for line in text.splitlines())


DRESSED = {
    "colour": each_line("\x1b[1;31m@\x1b[0m"),
    "grep's colour": lambda text: re.sub(r"(task|0000)", "\x1b[01;31m\x1b[K\\1\x1b[m\x1b[K", text),
    "tput": each_line("\x1b]0;a [title]\a\x1b[?2004h@\x1b(B\x1b[m"),
    "cat -v": each_line("^[[31m@^[[0m"),
    "syslog": each_line("#033[31m@#033[0m"),
    "quoted": each_line("> @"),
    "fenced": lambda text: f"```text\n{text}```\n",
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "thin spaces": lambda text: text.replace(" ", "\u2009").encode("utf-16"),
    "latin-1": lambda text: text.replace(" ", "\xa0").encode("latin-1"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "markdown": lambda text: re.sub(r"([][_])", r"\\\1", text),
}


@pytest.mark.parametrize("form", DRESSED)
@pytest.mark.parametrize("make", [hexdump, log])
def test_dress_changes_nothing(make, form, decode):
    text = make([matmul(), multiply()])
    result = decode(DRESSED[form](text))
    assert (result.stdout, result.stderr) == (decode(text).stdout, "")
    assert len(descriptions(result)) == 2


def test_a_container_s_log(decode):
    text = log([matmul(), multiply()])
    lines = ({"log": f"\x1b[32m{line}\x1b[0m\n", "tags": [1]} for line in text.splitlines())
    assert decode("\n".join(map(json.dumps, lines))).stdout == decode(text).stdout


def numbers(code, order="<"):
    data = struct.pack(f"{order}{len(WORDS)}Q", *WORDS)
    return struct.unpack(f"{order}{len(data) // struct.calcsize(code)}{code}", data)


def xxd(group):
    data = pack(WORDS)
    rows = (data[at : at + 16] for at in range(0, len(data), 16))
    return "".join(
        f"{16 * index:08x}: {row.hex(' ', -group):47}  "
        + "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        + "\n"
        for index, row in enumerate(rows)
    )


PRINTED = {
    "halves": "".join(f"0x{half:08x}\n" for half in numbers("I")),
    "halves on one line": " ".join(f"{half:08x}" for half in numbers("I")),
    "high half first": "".join(f"{half:08X}\n" for half in numbers("I", ">")),
    "quarters": " ".join(f"{quarter:04x}" for quarter in numbers("H")),
    "fields": "".join(f"{w >> 48:04x} {w >> 16 & 2**32 - 1:08x} {w & 65535:04x}\n" for w in WORDS),
    "xxd": xxd(2),
    "xxd -g1": xxd(1),
    "xxd -g4": xxd(4),
    "xxd -p": pack(WORDS).hex("\n", -30),
    "xxd -p -c8": pack(WORDS).hex("\n", -8),
    "xxd -i": "unsigned char f[] = {\n" + ", ".join(f"0x{b:02x}" for b in pack(WORDS)) + "\n};\n",
    "gdb": "".join(f"0x7f{8 * i:04x} <cmd+{8 * i}>:\t0x{w:016x}\n" for i, w in enumerate(WORDS)),
    "C": "static const uint64_t regcmd[33] = { /* two\n tasks */\n"
    + "".join(f"\t0x{each:016x}ULL, /* a = [1] */\n" for each in WORDS)
    + "};\n",
    "Python": str([hex(each) for each in WORDS]),
    "Python's halves": "words = [" + ", ".join(map(hex, numbers("I"))) + "]",
}


@pytest.mark.parametrize("form", PRINTED)
def test_words_as_tools_print_them(form, decode, salvo, tmp_path):
    assert words_of(decode(PRINTED[form])) == WORDS
    verdict = salvo("check", tmp_path / "input", status=1).stdout
    decode("".join(f"{each:016x}\n" for each in WORDS))
    assert salvo("check", tmp_path / "input", status=1).stdout == verdict != ""


@pytest.mark.parametrize("lead", range(0, 24, 3))
@pytest.mark.parametrize("as_list", [False, True])
def test_a_chain_on_one_line(as_list, lead, decode):
    """The lead moves the place where the first buffer ends."""
    words = WORDS * 250
    text = str([*map(hex, words)]) if as_list else " ".join(f"{each:016x}" for each in words)
    assert len(text) > 2 << 16 and words_of(decode(" " * lead + text)) == words


@pytest.mark.parametrize(
    "content, message",
    [
        ("".join(PRINTED["halves"].splitlines(True)[1:-1]), "no command words in any order"),
        (PRINTED["halves"] + "0x00000000\n", "ends inside a word"),
        (PRINTED["halves"].replace("0x02010000", "0x0201000", 1), "input:2: expected 8 hex"),
        ("00000000  0c 10 00 00 00 00 01 02  |........|\n", "print bytes with xxd"),
        (struct.pack(f">{len(WORDS)}Q", *WORDS), "its bytes are reversed"),
    ],
    ids=range(5),
)
def test_what_cannot_be_words_is_named(content, message, decode):
    assert message in decode(content, status=1).stderr


@pytest.mark.parametrize("command", ["decode", "report", "export", "check", "replay"])
def test_other_kinds_of_file_are_named(command, simulated, tmp_path):
    text = log([matmul()]).encode()
    for kind, content in {
        "gzip": gzip.compress(text, 0),
        "xz": lzma.compress(text),
        "bzip2": bz2.compress(text),
        "GGUF": b"GGUF\3\0\0\0" + bytes(64),
        "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
        "web page": b"<!DOCTYPE html>\n" + text,
        "broken link": None,
    }.items():
        path = tmp_path / "input"
        path.unlink(missing_ok=True)
        path.write_bytes(content) if content else path.symlink_to("gone")
        folder = [tmp_path / "cases"] * (command == "export")
        assert kind in simulated(command, path, *folder, status=1).stderr


def test_check_names_what_only_the_analysers_read(salvo, tmp_path):
    for content, advice in (
        (tracefile.whole(), "salvo export"),
        (log([matmul()]).encode(), "salvo decode"),
        (pack(WORDS), "xxd"),
    ):
        (tmp_path / "input").write_bytes(content)
        assert advice in salvo("check", tmp_path / "input", status=1).stderr


# Core 1 runs the only multiply that runs, and the last one is described but never runs.
SPREAD = log([matmul(), multiply(), matmul(), multiply()], {0: (0, 1), 1: (1, 2)}, core=3)
LINES = SPREAD.splitlines(True)


def test_no_lost_line_leaves_a_log_complete(judge):
    whole = judge(SPREAD)
    assert (whole["complete"], whole["tasks"], whole["non_matmul_tasks"]) == (True, 3, 1)
    for at in range(1, len(LINES)):
        if "--- handle" in LINES[at]:
            kinds = [LINES[at + 1 :], LINES[:at] + LINES[at + 1 :]]
        else:
            kinds = [LINES[:at] + LINES[at + 1 :]]
        for lines in kinds:
            summary = judge("".join(lines))
            assert not summary or not summary["complete"], at


def test_no_trimmed_log_gets_a_false_verdict(judge):
    start = next(at for at, line in enumerate(LINES) if "=== SUBMIT" in line)
    end = next(at for at, line in enumerate(LINES) if "--- handle" in line)
    for at in range(start + 1, len(LINES)):
        tail = judge("".join(LINES[at:]))
        assert (tail["complete"], tail["other_work"], tail["tasks"]) == (False, None, 0), at
    for at in range(2, len(LINES)):
        head = judge("".join(LINES[:at]))
        assert head["complete"] == (at == end) and head["other_work"] is not False, at


def test_a_log_that_starts_inside_a_submit(salvo, judge):
    text = SPREAD[SPREAD.index("  [004]", SPREAD.index("task[1]")) :] + log([matmul()])
    summary = judge(text)
    assert (summary["tasks"], summary["unconfirmed_tasks"], summary["other_work"]) == (1, 2, None)
    result = salvo("report", "-", input=text)
    assert "standard input:1: the log starts inside a submit" in result.stderr
    assert "Verdict: undecided" in result.stdout


def test_a_block_that_was_pasted_alone(decode, judge):
    text = block("regcmd", matmul() + multiply()[:4])
    assert words_of(decode(text)) == matmul()
    assert judge(text)["other_work"] is None


@pytest.mark.parametrize("tasks", [[matmul()] * 2, [matmul(), multiply()]], ids=["plain", "mixed"])
def test_a_failed_submit_decides_nothing(tasks, judge, decode):
    text = log(tasks)
    for failed in (
        text.replace("counter=2", "counter=1"),
        text + "E RKNN: [08:15:02.411] failed to submit!, op id: 1\n",
    ):
        summary = judge(failed + log([matmul()]))
        assert (summary["failed_submits"], summary["other_work"]) == (1, None)
        assert "submit 1 failed" in decode(failed).stdout
        assert judge(failed + log([multiply()]))["other_work"] is True
    # The driver leaves the counter of a submit that does not block alone.
    unblocked = text.replace("counter=2", "counter=0").replace("flags=0x5", "flags=0x7")
    assert judge(unblocked)["other_work"] is (multiply() in tasks)


def test_a_failed_submit_in_a_trace_decides_nothing(decode, report, tmp_path):
    failure = tracefile.record(tracefile.RESULT, struct.pack("<QII", 1, 110, 0))
    decode(tracefile.whole(tracefile.submit(1, multiply()), tracefile.submit(2, matmul()), failure))
    summary = report(tmp_path / "input")
    assert (summary["non_matmul_tasks"], summary["other_work"]) == (1, None)


def test_lines_that_the_journal_dropped(judge):
    note = "systemd-journald[301]: Suppressed 9312 messages from llm.service\n"
    assert judge(log([matmul()]) + note + log([matmul()]))["other_work"] is None
