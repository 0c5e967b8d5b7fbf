# SPDX-License-Identifier: MIT
"""Clients of the fake nodes. They pack the structures without the tracer's headers."""

import ctypes
import fcntl
import mmap
import os
import struct

from commands import linked, pack

libc = ctypes.CDLL(None, use_errno=True)
libc.ioctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p]
libc.mmap64.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
libc.mmap64.restype = ctypes.c_void_p
libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
libc.fake_place_next.argtypes = [ctypes.c_uint32]


def ioctl(fd, request, layout, *fields):
    argument = ctypes.create_string_buffer(struct.pack(layout, *fields), struct.calcsize(layout))
    if libc.ioctl(fd, request, argument):
        raise OSError(ctypes.get_errno(), "ioctl")
    return struct.unpack(layout, argument.raw)


class Buffer:
    def __init__(self, handle, key, address, size, fd, offset):
        self.handle, self.key, self.address, self.size = handle, key, address, size
        access = mmap.PROT_READ | mmap.PROT_WRITE
        self.cpu = libc.mmap64(None, size, access, mmap.MAP_SHARED, fd, offset)

    def write(self, offset, data):
        assert offset + len(data) <= self.size
        ctypes.memmove(self.cpu + offset, data, len(data))

    def read(self):
        return ctypes.string_at(self.cpu, self.size)

    def unmap(self):
        libc.munmap(self.cpu, self.size)


class Vendor:
    """kind is drm, misc, old-drm or old-misc."""

    def __init__(self, kind="drm", driver="rknpu"):
        self.misc, self.old = kind.endswith("misc"), kind.startswith("old")
        self.fd = libc.fake_open(b"misc" if self.misc else driver.encode())

    def request(self, number, size):
        return 0xC0000000 | size << 16 | (0x7200 if self.misc else 0x6440) + number

    def call(self, number, layout, *fields):
        return ioctl(self.fd, self.request(number, struct.calcsize(layout)), layout, *fields)

    def allocate(self, address, size, domain, handle=0):
        libc.fake_place_next(address)
        newer = () if self.old else (domain, 0)
        return self.call(2, "<II4Q" + "I" * len(newer), handle, 0x403, size, 0, 0, 0, *newer)

    def create(self, address, size, domain=0):
        handle, _, size, key, *_ = self.allocate(address, size, domain)
        if not self.misc:
            offset = self.call(3, "<IIQ", handle, 0, 0)[2]
            return Buffer(handle, key, address, size, self.fd, offset)
        buffer = Buffer(handle, key, address, size, handle, 0)
        os.close(handle)
        return buffer

    def import_buffer(self, address, size):
        fd = os.memfd_create("exported")
        os.ftruncate(fd, size)
        handle = ioctl(self.fd, 0xC00C642E, "<IIi", 0, 0, fd)[0]
        buffer = Buffer(handle, self.allocate(address, size, 0, handle)[3], address, size, fd, 0)
        os.close(fd)
        return buffer

    def destroy(self, buffer):
        buffer.unmap()
        self.call(4, "<IIQ", buffer.handle, 0, buffer.key)

    def sync(self, buffer, to_device):
        self.call(5, "<IIQQQ", 1 if to_device else 2, 0, buffer.key, 0, buffer.size)

    def describe(self, array, index, address, count, op=0):
        extended = address | 0xFFFFFFFF00000000 * (address >> 31)
        array.write(40 * index, struct.pack("<8IQ", 0, op, 0, 0x300, 0, 0, count - 4, 0, extended))

    def submit(self, array, ranges, core_mask=1, domain=0, flags=5):
        """ranges maps a slot to (first, count)."""
        slots = [number for slot in range(5) for number in ranges.get(slot, (0, 0))]
        total = sum(slots[1::2])
        # Older drivers take a kernel pointer where the domain now is.
        domain = 0xFFFFFF80_12345600 if self.old else domain
        fields = (flags, 6000, 0, total, 0, 0, array.key, domain, 0, 0, core_mask, -1, *slots)
        return self.call(1, "<5Ii4QIi10I", *fields)

    def lay_out(self, array, commands, tasks, first=0, offset=0, op=0):
        """Write a linked chain and its descriptors. Returns each task's (address, words)."""
        placed = []
        for index, words in enumerate(tasks):
            address, size = commands.address + offset, (len(words) + 8) // 8 * 64
            if index + 1 < len(tasks):
                words = linked(words, address + size, len(tasks[index + 1]))
            commands.write(offset, pack(words).ljust(size, b"\0"))
            self.describe(array, first + index, address, len(words), op + index)
            placed.append((address, words))
            offset += size
        return placed


class Rocket:
    def __init__(self):
        self.fd = libc.fake_open(b"rocket")

    def create(self, address, size):
        libc.fake_place_next(address)
        _, handle, _, offset = ioctl(self.fd, 0xC0186440, "<IIQQ", size, 0, 0, 0)
        return Buffer(handle, None, address, size, self.fd, offset)

    def move_to_duplicate(self):
        original, self.fd = self.fd, fcntl.fcntl(self.fd, fcntl.F_DUPFD_CLOEXEC, 100)
        os.close(original)

    def sync(self, buffer, to_device):
        if to_device:
            ioctl(self.fd, 0x40086443, "<II", buffer.handle, 0)
        else:
            ioctl(self.fd, 0x40106442, "<IIq", buffer.handle, 0, 2**63 - 1)

    def submit(self, jobs, outputs=()):
        """Each job is a list of (address, count), or a pointer. Jobs have a later kernel's size."""
        handles = (ctypes.c_uint32 * len(outputs))(*(buffer.handle for buffer in outputs))
        lists, packed = [], b""
        for job in jobs:
            pointer, count = job, 1
            if isinstance(job, list):
                lists.append((ctypes.c_uint32 * (2 * len(job)))(*sum(job, ())))
                pointer, count = ctypes.addressof(lists[-1]), len(job)
            fields = (pointer, 0, ctypes.addressof(handles), count, 8, 0, len(outputs), 0)
            packed += struct.pack("<3Q4IQ", *fields)
        array = ctypes.create_string_buffer(packed)
        ioctl(self.fd, 0x40186441, "<QIIQ", ctypes.addressof(array), len(jobs), 48, 0)
