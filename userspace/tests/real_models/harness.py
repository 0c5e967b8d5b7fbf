# SPDX-License-Identifier: MIT
"""Running salvo on the fake node and in the lab."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

LAB = Path(__file__).resolve().parents[3] / "selftests/lab/run"


def run(*command):
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{result.stdout}{result.stderr}failed: {shlex.join(words)}")
    return result.stdout


def on_fake_node(build, *arguments):
    return run(build / "bin/salvo-sim", "--npu", "task-ns=0", build / "bin/salvo", *arguments)


def in_lab(share, commands):
    script = " && ".join(shlex.join(["salvo", *map(str, words)]) for words in commands)
    return run(LAB, "--kernel", "debian-6.12", "--share", share, "--", "sh", "-c", script)


def copy_model(model, copy):
    """The hub's folders are links into its cache, which the lab's guest could not follow."""
    copy.mkdir(parents=True)
    for file in (*model.glob("*.json"), *model.glob("*.safetensors")):
        shutil.copy(file, copy)
    return copy


def verdict(good):
    return "ok" if good else "FAILED"
