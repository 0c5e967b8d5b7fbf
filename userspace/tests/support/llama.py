# SPDX-License-Identifier: MIT
"""Debian's llama.cpp, with and without the back end."""

import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TOP = Path(__file__).resolve().parents[3]
SMOL = "HuggingFaceTB/SmolLM2-{}-Instruct"
PLACEMENTS = ["matmul", "token"]

# Of a row of logits, relative to its length. The CPU itself rounds operands to fp16.
TOLERANCE = {"int8": 4e-2, "fp16": 6e-3}


def script(name, *args, **options):
    """The path that one of scripts/llama prints."""
    command = [TOP / "scripts/llama" / name, *args]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options)
    return Path(result.stdout.strip())


def worst_error(logits, reference):
    assert logits.shape == reference.shape and len(reference)
    lengths = np.linalg.norm(reference, axis=1)
    return float(np.max(np.linalg.norm(logits - reference, axis=1) / lengths))


def placements_in(log):
    return re.findall(r"^ggml-salvo: (\w+) placement:", log, re.M)


def graphs_in(log):
    """What GGML_SALVO_STATS prints for each graph."""
    lines = re.findall(r"^ggml-salvo: graph: (.*)$", log, re.M)
    return [{k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", line)} for line in lines]


def counter(log, name):
    """One of the model's own counts."""
    return int(re.findall(rf"^npu:.*\b{name}=(\d+)", log, re.M)[-1])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, env, port, log, ready=""):
    """Start a server, wait until it listens on that loopback port, and end it afterwards."""
    with open(log, "w") as output:
        server = subprocess.Popen([str(w) for w in command], env=env, stdout=output, stderr=output)
    try:
        while True:
            assert server.poll() is None, log.read_text()
            with socket.socket() as probe:
                if ready in log.read_text() and not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.2)
        yield
    finally:
        server.terminate()
        server.wait(60)


@dataclass
class Played:
    logits: np.ndarray
    log: str


@dataclass
class Llama:
    root: Path
    module: Path
    build: Path
    scratch: Path
    run: object

    def environment(self, placement=None, weights="int8", **more):
        """With no placement, llama.cpp runs without the back end."""
        env = {k: v for k, v in os.environ.items() if not k.startswith(("GGML_", "LLAMA_"))}
        if placement:
            env |= {"GGML_BACKEND_PATH": str(self.module), "GGML_SALVO_PLACEMENT": placement}
            env["GGML_SALVO_WEIGHTS"] = weights
        return env | more

    def command(self, program, placement=None, npu=()):
        switches = [word for switch in ("task-ns=0", *npu) for word in ("--npu", switch)]
        sim = [self.build / "bin/salvo-sim", "--stats", *switches, "--"] if placement else []
        return [*sim, self.root / "bin" / program]

    def __call__(self, program, *args, placement=None, weights="int8", npu=(), env=None, **options):
        env = self.environment(placement, weights, **(env or {}))
        options.setdefault("input", "")
        return self.run(*self.command(program, placement, npu), *args, env=env, **options)

    def play(self, model, lines, width, options=(), **how):
        output = self.scratch / "logits"
        output.write_bytes(b"")
        text = lines.replace(";", "\n") + "\n"
        result = self("run", self.scratch / "play", model, output, *options, input=text, **how)
        return Played(np.fromfile(output, np.float32).reshape(-1, width), result.stderr)
