# SPDX-License-Identifier: MIT
"""A second reader and writer of traces, made from Documentation/trace-format.rst."""

import struct
from collections import namedtuple

from commands import pack, unpack

HEADER = b"\x89SALVO\r\n" + struct.pack("<II", 1, 0)
PROCESS, SUBMIT, JOB, TASK, BINDINGS, SUBMIT_END, RESULT, PROGRAM, DATA, FORGET, END = range(1, 12)
UNREAD, CLIPPED, UNLINKED, LINK_DIFFERS, NOT_RUN = 1, 2, 4, 8, 16

Task = namedtuple("Task", "pid thread domain core_mask address flags op words")


def records(data):
    """Each record's (offset, type, payload)."""
    assert data.startswith(HEADER)
    offset = len(HEADER)
    while offset < len(data):
        size, kind = struct.unpack_from("<IH", data, offset)
        yield offset, kind, data[offset + 16 : offset + 16 + size]
        offset += 16 + size


def tasks(path):
    found = []
    for _, kind, payload in records(path.read_bytes()):
        if kind == SUBMIT:
            pid, thread, _, _, domain = struct.unpack_from("<5I", payload, 16)
        elif kind == JOB:
            (core_mask,) = struct.unpack_from("<I", payload, 8)
        elif kind == TASK:
            address, flags, _, _, op = struct.unpack_from("<5I", payload)
            words = unpack(payload[24:])
            found.append(Task(pid, thread, domain, core_mask, address, flags, op, words))
    return found


def record(kind, payload):
    digest = 0
    for index, each in enumerate(unpack(payload), 1):
        term = (each + index * 0x9E3779B97F4A7C15) % 2**64
        term = (term ^ term >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        term = (term ^ term >> 27) * 0x94D049BB133111EB % 2**64
        digest = (digest + (term ^ term >> 31)) % 2**64
    size = len(payload)
    return struct.pack("<IHHQ", size, kind, ~(size ^ size >> 16 ^ kind) & 0xFFFF, digest) + payload


def submit(number, *task_words):
    return b"".join(
        [
            record(SUBMIT, struct.pack("<QQ6I", number, 0, 1, 1, 1, 0, 0, 0)),
            record(JOB, struct.pack("<QII", 0, 1, 0)),
            *(record(TASK, bytes(24) + pack(words)) for words in task_words),
            record(SUBMIT_END, bytes(8)),
        ]
    )


def whole(*parts):
    return HEADER + b"".join(parts) + record(END, bytes(8))
