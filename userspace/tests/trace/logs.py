# SPDX-License-Identifier: MIT
"""Logs and hex dumps for the readers' tests, and what salvo decode says of them."""

import re
import struct

from commands import matmul, multiply, pack, padded


def descriptions(result):
    return re.findall(r"^  task \d+: (.*)  \(", result.stdout, re.M)


def words_of(result):
    return [int(text, 16) for text in re.findall(r"^    ([0-9a-f]{16})", result.stdout, re.M)]


def block(tag, words):
    halves = struct.unpack(f"<{2 * len(words)}I", pack(words))
    rows = [(*halves[at : at + 4], 0, 0, 0)[:4] for at in range(0, len(halves), 4)]
    return f"  --- {tag} ({len(halves)} u32 words) ---\n" + "".join(
        f"  [{4 * index:03}] " + " ".join(f"{half:08x}" for half in row) + "\n"
        for index, row in enumerate(rows)
    )


def log(tasks, ranges=None, core=1):
    text = "[dump] MEM_CREATE handle=1 size=4096 dma=0xfffff000 obj=0xffffff80a0 flags=0x40b\n"
    text += block("submit-struct-raw", [5] * 13)
    text += f"[dump] === SUBMIT flags=0x5 timeout=6000 task_start=0 task_number={len(tasks)} "
    text += f"counter={len(tasks)} prio=0 task_obj=0xffffff80a0 domain=1 base=0x0 "
    text += f"core={core:#x} fence=-1 ===\n"
    for slot, (first, count) in (ranges or {0: (0, len(tasks))}).items():
        text += f"  subcore[{slot}]: task_start={first} task_number={count}\n"
    text += block("task-buffer-raw", [7] * 5)
    for index, words in enumerate(tasks):
        text += f"  task[{index}]: flags=0x0 op_idx=1 enable=0xd int_mask=0x300 "
        text += f"regcfg_amount={len(words) - 4} regcfg_offset=0 regcmd_addr=0xffffffffffff0000\n"
        text += block("regcmd", (padded(words) + multiply())[: len(words) + 4])
    return text + block("handle 1 (dma=0xfffff000 size=4096)", matmul(7))


def hexdump(tasks):
    words = sum(tasks, [])
    return f"# iova: 0xfff9c800\n# words: {len(words)}\n" + "".join(f"{w:016x}\n" for w in words)
