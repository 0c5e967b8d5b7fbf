# SPDX-License-Identifier: MIT
"""client.py SCENARIO [ARGUMENT]...: the programs that the tests trace."""

import ctypes
import errno
import mmap
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from commands import PC, case_lines, linked, matmul, multiply, pack, reference_tasks, unpack
from nodes import Rocket, Vendor, libc

TOP = 0xFFFF0000


class Simple:
    """A vendor node with one array of descriptors, and commands that end at 4 GiB."""

    def __init__(self, kind="drm", driver="rknpu"):
        self.node = Vendor(kind, driver)
        self.array = self.node.create(0xF0000000, 4096)
        self.commands = self.node.create(TOP, 0x10000)

    def send(self, *tasks, op=0):
        self.node.lay_out(self.array, self.commands, tasks, op=op)
        self.node.submit(self.array, {0: (0, len(tasks))})


def stress_thread(node, number, tasks, serials, sent):
    """Threads 0 and 1 use the same IOVAs in two domains, and so do 2 and 3."""
    domain, lane = (0, number) if node.old else (number % 2, number // 2)
    chance = random.Random(number)
    addresses = [TOP - (lane * 301 + index) * 0x10000 for index in range(301)]
    array = node.create(addresses.pop(), 4096, domain)
    buffers = [node.create(address, 0x10000, domain) for address in addresses]
    while serials:
        index = chance.randrange(len(buffers))
        if chance.random() < 0.2:
            node.destroy(buffers[index])
            buffers[index] = node.create(addresses[index], 0x10000, domain)
        core_mask = chance.choice([0, 1, 2, 4, 3, 7])
        cores = [core for core in range(3) if core_mask >> core & 1] or [0]
        ranges, offset = {}, chance.randrange(8) * 64
        for position, core in enumerate(cores):
            chain = serials[: chance.randint(1, 2)]
            serials = serials[len(chain) :]
            if not chain:
                break
            first = 3 + 10 * position
            chosen = [tasks[serial % len(tasks)] for serial in chain]
            placed = node.lay_out(array, buffers[index], chosen, first, offset, chain[0])
            offset += 20480
            ranges[core + 2 * (core_mask == 7)] = (first, len(chain))
            for serial, (address, words) in zip(chain, placed, strict=True):
                sent[serial] = (domain, core_mask & 1 << core, address, words)
        if not core_mask:
            ranges = dict.fromkeys(range(3), ranges[0])
        node.submit(array, ranges, core_mask, domain)


def stress(kind, shared, count, log):
    node, tasks, sent = Vendor(kind), reference_tasks(shared), {}
    bounds = [int(count) * number // 4 for number in range(5)]
    threads = [
        threading.Thread(
            target=stress_thread, args=(node, number, tasks, range(*bounds[number:][:2]), sent)
        )
        for number in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    Path(log).write_bytes(pickle.dumps(sent))


def run_case(kind, folder, output):
    """Run a case on the model through another driver's ioctls, and save its output buffer."""
    libc.fake_use_model()
    node = Rocket() if kind == "rocket" else Vendor(kind.removeprefix("fenced-"))
    buffers = {}
    for name, address, size, *file in case_lines(folder, "buffer"):
        buffers[name] = node.create(int(address, 0), int(size, 0))
        buffers[name].write(0, Path(folder, *file).read_bytes() if file else b"")
        node.sync(buffers[name], to_device=True)
    result = buffers[case_lines(folder, "expect")[0][0]]
    array = None if kind == "rocket" else node.create(0xF0000000, 4096)

    for kick in case_lines(folder, "kick"):
        address, count, length = (int(field.split("=")[1], 0) for field in kick)
        (commands,) = (each for each in buffers.values() if 0 <= address - each.address < each.size)
        chain = []
        for _ in range(length):
            chain.append((address, count))
            words = unpack(commands.read()[address - commands.address :][: 8 * count])
            link = {each & 0xFFFF: each >> 16 & 0xFFFFFFFF for each in words if each >> 48 == PC}
            address, count = link.get(0x10), 2 * (link.get(0x14, 0) + 1)
        if kind == "rocket":
            node.submit([chain], [result])
            continue
        for index, task in enumerate(chain):
            node.describe(array, index, *task)
        node.submit(array, {0: (0, length)}, flags=0x17 if kind.startswith("fenced") else 5)
    node.sync(result, to_device=False)
    Path(output).write_bytes(result.read())


def links():
    client = Simple()
    node, array, commands = client.node, client.array, client.commands
    commands.write(0x1000, pack(multiply()))
    node.lay_out(array, commands, [matmul(), matmul(2)])
    for first in (linked(matmul(), TOP + 0x1000, len(multiply())), matmul()):
        commands.write(0, pack(first))
        node.submit(array, {0: (0, 2)})


def unreadable():
    client = Simple()
    node, array = client.node, client.array
    node.describe(array, 0, 0x1000, 24)
    node.describe(array, 1, 0xFFFFFFC0, 24)
    for first in (0, 1, 1000):
        node.submit(array, {0: (first, 1)})
    node.lay_out(array, client.commands, [matmul()])
    node.destroy(client.commands)
    node.submit(array, {0: (0, 1)})


def long_chain():
    node = Vendor()
    array, commands = node.create(0xF0000000, 200000), node.create(0xE0000000, 2 << 20)
    node.lay_out(array, commands, [matmul()] * 4095)
    node.lay_out(array, commands, [matmul(2)] * 5, first=4095, offset=0x180000)
    node.submit(array, {0: (0, 4100)})


def odd_mappings():
    client = Simple()
    client.commands = client.node.import_buffer(0xE0000000, 8192)
    # The misc node's MEM_CREATE, which a DRM node refuses.
    assert libc.ioctl(client.node.fd, 0xC0307202, ctypes.create_string_buffer(48))
    client.node.lay_out(client.array, client.commands, [matmul(3)])
    client.commands.unmap()
    client.array.unmap()
    client.node.submit(client.array, {0: (0, 1)})


def two_rockets():
    nodes = [Rocket(), Rocket()]
    for rows, node in enumerate(nodes, 1):
        node.create(0, 4096).write(0, pack(matmul(rows)) + bytes(64) + pack(multiply()))
    nodes[0].move_to_duplicate()
    for node in nodes:
        node.submit([[(0, 24), (256, 9)], [(0, 24)]])


def other_driver():
    """A GPU takes over the NPU's descriptor, and uses the same request numbers."""
    client = Simple()
    client.send(matmul())
    os.dup2(Vendor(driver="panthor").fd, client.node.fd)
    client.send(matmul())


def mappings():
    return Path("/proc/self/maps").read_text().count("fake-")


def observe():
    """Print everything of ours that a program could notice."""
    client, rocket = Simple(), Rocket()
    submit = client.node.request(1, 104)
    forbidden = libc.mmap64(None, 4096, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    ctypes.set_errno(errno.EDOM)
    client.send(matmul())
    print("errno after success", ctypes.get_errno())
    for fd, pointer in ((client.node.fd, 0), (client.node.fd, forbidden), (999, 0), (-1, 0)):
        libc.fake_fail_next(errno.EFAULT * (fd == client.node.fd))
        print(libc.ioctl(fd, submit, pointer), ctypes.get_errno())
    for action in (lambda: client.send(matmul()), lambda: rocket.submit([forbidden])):
        libc.fake_fail_next(errno.ETIMEDOUT)
        try:
            action()
        except OSError as error:
            print("failed with", error.errno)
    print("descriptors", sorted(os.listdir("/proc/self/fd")))
    print(*(line for line in Path("/proc/self/status").read_text().split("\n") if "SigIgn" in line))
    print("blocked", signal.pthread_sigmask(signal.SIG_BLOCK, []))
    client.node.destroy(client.commands)
    os.close(client.node.fd)
    print("mappings", mappings())


def family(generation="0"):
    """Each process submits a matmul with its own M, while a thread keeps the tracer busy."""
    client = Simple()
    client.send(matmul(1 + int(generation)))
    if generation != "0":
        return
    array = client.node.create(0xE0000000, 4096)
    client.node.lay_out(array, client.node.create(0xD0000000, 4096), [matmul(9)])
    busy = threading.Thread(
        target=lambda: [client.node.submit(array, {0: (0, 1)}) for _ in range(2000)]
    )
    busy.start()
    for _ in range(10):
        if not os.fork():
            client.send(matmul(5))
            os._exit(0)
        os.wait()
    busy.join()
    # Its child comes of vfork(), and closes the node in our memory.
    subprocess.run([sys.executable, __file__, "family", "1"], stdin=client.node.fd, check=True)
    subprocess.run(["true"], check=True)
    client.send(matmul(6))
    os.execv(sys.executable, [sys.executable, __file__, "family", "2"])


def daemon():
    client = Simple()
    reader, writer = os.pipe()
    if os.fork():
        return
    os.setsid()
    os.close(writer)
    os.read(reader, 1)
    client.send(matmul())


def crash():
    client = Simple()
    client.send(matmul(1))
    libc.fake_fail_next(-signal.SIGKILL)
    client.send(matmul(2))


def many(count):
    client = Simple()
    client.node.lay_out(client.array, client.commands, [matmul()] * 100)
    for _ in range(int(count)):
        client.node.submit(client.array, {0: (0, 100)})
    print("finished")


def serve():
    Simple().send(matmul())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
    print("ready", flush=True)
    time.sleep(60)


def outlive_tracer():
    os.kill(os.getppid(), signal.SIGKILL)
    many(1000)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
