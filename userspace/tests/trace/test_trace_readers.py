# SPDX-License-Identifier: MIT
"""salvo decode and salvo report, over each kind of file."""

import re
import struct

import pytest
import tracefile
from commands import hex_words, matmul, multiply, pack, padded, trailer, writes
from logs import descriptions, hexdump, log, words_of

MATMUL = "matmul int8 1x1024x2048 -> int32"
WAIT = 0x00810000000F0008


def test_reference_programs(salvo, shared):
    expected = {
        "captures/vendor_matmul_i8_4x32x32.txt": ["matmul int8 4x32x32 -> int32"],
        "captures/vendor_mul_f16.txt": ["ew mul fp16 8x64"],
        "captures/vendor_linear_mul_i8.txt": [
            "matmul int8 8x512x64 -> int8 + bias + scale + ew mul"
        ],
        "chain_kacc_256x768x256/regcmd.bin": [
            "matmul fp16 256x384x256 -> fp16",
            "matmul fp16 256x384x256 -> fp16 + ew add",
        ],
        "conv3x3_f16_64x10x12/regcmd.bin": [
            "conv fp16 10x12x64 to 32 channels, kernel 3x3, stride 2x2 -> fp16"
        ],
        "dwconv3x3_f16_64x8x8/regcmd.bin": [
            "depthwise fp16 8x8x64, kernel 3x3, stride 1x1 -> fp16"
        ],
        "ew_div_4096/regcmd.bin": ["ew div fp16 512x8"],
        "lut_rsqrt/regcmd.bin": ["lut fp16 128x8"],
        "lut_fused_tanh_64x8x8/regcmd.bin": ["matmul fp16 64x64x64 -> fp16 + lut"],
        "pool_max_24x10x12/regcmd.bin": ["pool max fp16 10x12x24, kernel 3x3, stride 2x2"],
    }
    for name, tasks in expected.items():
        assert descriptions(salvo("decode", shared / "vectors" / name)) == tasks


def test_verdict_on_each_vector(report, shared):
    for path in shared.glob("vectors/*/regcmd*.bin"):
        plain = path.parent.name.startswith(("mm_", "reuse_", "feed_", "chain_rows"))
        plain |= path.match("kacc_*/regcmd0.bin")
        assert report(path)["other_work"] is not plain, path


def test_captures_decode_word_for_word(salvo, shared):
    for path in shared.glob("vectors/captures/*.txt"):
        stated = re.findall(r"# task: first=(\d+) count=(\d+)", path.read_text())
        words, result = hex_words(path), salvo("decode", path)
        assert words_of(result) == [w for at, n in stated for w in words[int(at) :][: int(n)]]
        assert "unknown" not in result.stdout


def test_names_and_the_output_stage(decode, salvo, report, tmp_path):
    text = decode(pack(matmul(r4080=2**32 - 3, r4084=16385, r4088=22))).stdout
    assert "CNA_DATA_SIZE0 = 0x10001 DATAIN_WIDTH=1 DATAIN_HEIGHT=1\n" in text
    assert "; offset added to each result: -3\n" in text
    assert "; channels written: 2048\n" in text
    assert "enable CNA CORE DPU\n" in text
    summary = report(tmp_path / "input")
    assert (summary["non_matmul_tasks"], summary["rescaled_matmul_tasks"]) == (0, 1)
    assert summary["output_stage"]["DPU_OUT_CVT_SHIFT"]["writes"] == 1
    assert (summary["writes"]["CNA"], summary["writes"]["DPU"]) == (7, 12)
    assert "Verdict: only matmul reached" in salvo("report", tmp_path / "input").stdout


@pytest.mark.parametrize(
    "change, suffix",
    [
        ({"r4040": 0x12}, " + relu"),
        ({"r4040": 0x20150}, " + bias"),
        ({"r4040": 0x20050, "r4044": 5}, " + bias"),
        ({"r4040": 0x20050, "r4044": 0}, ""),
        ({"r4040": 0x52}, ""),
        ({"r4060": 0x42}, " + scale"),
        ({"r4070": 0x108202C0}, " + ew add"),
        ({"r4070": 0x302}, " + lut"),
    ],
)
def test_fused_work_is_other_work(change, suffix, decode, report, tmp_path):
    assert descriptions(decode(pack(matmul(**change)))) == [MATMUL + suffix]
    assert report(tmp_path / "input")["non_matmul_tasks"] == bool(suffix)


def test_inheritance(decode):
    delta = writes({0x1070: 0, 0x3010: 1, 0x4020: 0})
    on_silicon = matmul(1) + matmul(2) + (delta + trailer(0x0D)) * 2
    in_a_program = [*matmul(1)[:-4], WAIT, *matmul(2)[:-4], WAIT, *delta, WAIT, *delta, WAIT]
    for words, rows in ((on_silicon, "1212"), (in_a_program, "1222")):
        assert [text.split()[2][0] for text in descriptions(decode(pack(words)))] == list(rows)
    assert descriptions(decode(pack(delta + trailer(0x0D)))) == ["unknown"]


def test_work_behind_a_task_s_first_enable_leaves_the_verdict_open(decode, report, tmp_path):
    for first in (matmul(), [*matmul()[:-4], WAIT]):
        decode(tracefile.whole(tracefile.submit(1, first + multiply())))
        summary = report(tmp_path / "input")
        assert (summary["unknown_tasks"], summary["other_work"]) == (1, None)


@pytest.mark.parametrize(
    "text", ["# from a [dump] log\n{}", "// [dump] === SUBMIT\n{}", "{}0000000000000000 # [dump]\n"]
)
def test_a_comment_does_not_make_a_hex_dump_a_log(text, decode):
    words = "".join(f"{each:016x}\n" for each in multiply())
    assert descriptions(decode(text.format(words))) == ["ew mul fp16 8x64"]


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "upper": str.upper,
    "0x": lambda text: re.sub(r"\b([0-9a-f]{8}|[0-9a-f]{16})\b", r"0x\1", text),
    "underscores": lambda text: re.sub(r"\b([0-9a-f]{4})([0-9a-f]{4,12})\b", r"\1_\2", text),
    "blank lines": lambda text: "\n" + text.replace("\n", " \t\n\n"),
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("make", [hexdump, log])
def test_text_as_people_save_it(make, form, decode):
    text = make([matmul(), multiply()])
    plain = decode(text)
    assert descriptions(plain) == [MATMUL, "ew mul fp16 8x64"]
    assert decode(SAVED_AS[form](text)).stdout == plain.stdout


@pytest.mark.parametrize(
    "noise",
    [
        "I rkllm: [004] task[3]: queued, 100% \u2713\n",
        "a token with no newline",
        "Jan 01 00:00:00 board server[812]: ",
        "0123456789abcdef\n",
        "long " * 30000,
        "# ",
    ],
    ids=["lines", "tokens", "journal", "hex", "long", "hash"],
)
def test_a_server_s_own_output(noise, decode):
    text = log([matmul(), multiply()]) * 2
    noisy = "loading\n" * 10000 + "".join(noise + line for line in text.splitlines(True))
    assert words_of(decode(text)) == (matmul() + padded(multiply())) * 2
    assert decode(noisy).stdout == decode(text).stdout


def test_a_log_s_ranges_say_what_ran(decode, report, tmp_path):
    decode(log([matmul(), multiply(), multiply()], dict.fromkeys(range(3), (0, 1)), core=0))
    summary = report(tmp_path / "input")
    assert (summary["tasks"], summary["tasks_not_run"], summary["other_work"]) == (1, 2, False)
    decode(log([matmul()] * 2, {2: (0, 1), 3: (1, 1), 4: (9, 1)}, core=7))
    summary = report(tmp_path / "input")
    assert summary["cores"] == {"0": 1, "1": 1, "2": 0, "any": 0}
    assert (summary["unread_jobs"], summary["other_work"]) == (1, None)


def test_a_log_that_is_cut_short(decode):
    text = log([matmul(), multiply()])
    result = decode(text[: text.index("  [008]", text.index("task[1]")) + 12])
    assert descriptions(result) == [MATMUL]
    assert "cut short" in result.stderr


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "the file is empty"),
        ("hello\n", "input:1: not a trace"),
        ("0201000000b11040\n0201000000b1104\n", "input:2: expected a word of 16 hex digits"),
        ("# words: 2\n0201000000b11040\n", "input:1: says 2 words"),
        ("# task: first=0 count=2\n0201000000b11040\n", "input:1: the task ends past"),
        (
            log([matmul()]).replace("  [012] 00001110", "  [012] 0000111"),
            "input:22: expected row [12]",
        ),
        (log([matmul()] * 2).replace("task[1]", "task[2]"), "expected task[1]"),
        (pack(matmul()) + b"abc", "offset 192: the file ends inside a word"),
        (pack([*matmul(), 2**64 - 1]), "offset 192: ffffffffffffffff is no command word"),
        (tracefile.whole().replace(b"\r\n", b"\n"), "copied as text"),
        (tracefile.HEADER[:8] + struct.pack("<Q", 2), "offset 8: the trace has format 2"),
        (tracefile.whole(tracefile.record(tracefile.TASK, bytes(24))), "offset 16: damaged"),
        (tracefile.whole() * 2, "offset 40: damaged record: it follows the end"),
    ],
    ids=lambda value: value if len(value) < 50 and isinstance(value, str) else "",
)
def test_damage_is_located(content, message, decode):
    assert message in decode(content, status=1).stderr


@pytest.fixture(scope="module")
def small_trace():
    return tracefile.whole(tracefile.submit(1, matmul()), tracefile.submit(2, multiply()))


@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["cut", "zeroes"])
def test_a_trace_cut_anywhere_reads_to_its_last_whole_record(tail, small_trace, decode):
    records = list(tracefile.records(small_trace))
    for index, (offset, _, payload) in enumerate(records[:-1]):
        whole_tasks = [kind for _, kind, _ in records[:index]].count(tracefile.TASK)
        for length in (0, 5, 16, 16 + len(payload) // 2)[: 4 if any(payload[-8:]) else 2]:
            result = decode(small_trace[: offset + length] + tail)
            assert len(descriptions(result)) == whole_tasks
            assert f"offset {offset}: the trace is cut short" in result.stderr


def test_a_flipped_bit_is_never_silent(small_trace, decode):
    for offset, _, payload in tracefile.records(small_trace):
        for at in (0, 2, 4, 6, 8, 16, 15 + len(payload)):
            damaged = bytearray(small_trace)
            damaged[offset + at] ^= 0x10
            assert f"offset {offset}: damaged record" in decode(damaged, status=1).stderr


def test_half_a_submit_leaves_the_verdict_open(decode, report, tmp_path):
    decode(tracefile.whole(tracefile.submit(1, matmul())[:-24], tracefile.submit(2, matmul())))
    summary = report(tmp_path / "input")
    assert (summary["tasks"], summary["unread_jobs"], summary["other_work"]) == (2, 1, None)


def test_later_types_of_record_are_skipped(decode):
    result = decode(tracefile.whole(tracefile.record(99, bytes(8)), tracefile.submit(1, matmul())))
    assert (descriptions(result), result.stderr) == ([MATMUL], "")


def test_more_shapes_than_the_report_lists(report, tmp_path):
    tasks = (matmul(1 + index % 100, n=1 + index // 100) for index in range(8200))
    (tmp_path / "input").write_bytes(b"".join(map(pack, tasks)))
    summary = report(tmp_path / "input")
    assert (len(summary["operations"]), summary["unlisted_tasks"]) == (8192, 8)
    assert summary["kinds"]["matmul"] == summary["tasks"] == 8200


def test_command_lines(salvo, decode, small_trace, tmp_path):
    assert descriptions(salvo("decode", "-", input=hexdump([matmul()]))) == [MATMUL]
    result = decode(small_trace, "--brief", "--submits", "2")
    assert (descriptions(result), words_of(result)) == (["ew mul fp16 8x64"], [])
    assert "only 2 submits" in decode(small_trace, "--submits=3", status=1).stderr
    assert "Is a directory" in salvo("report", tmp_path, status=1).stderr
    for wrong in (
        ["decode"],
        ["report", "a", "b"],
        ["export", "a"],
        ["decode", "--submits=0", "a"],
    ):
        salvo(*wrong, status=2)
