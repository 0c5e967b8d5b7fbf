# SPDX-License-Identifier: MIT
"""guest.py DELEGATE FOLDER PLAN: run networks through Teflon, in the lab.

PLAN is a JSON list of rounds. Each has a "label", the "networks" to run, and perhaps a shell
command to run "first" and a command to keep running "beside" them. The outputs go into FOLDER, and
a line of JSON is printed for each network.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from runtime import Runtime

METER = Path("/sys/module/salvo_meter/parameters/instructions")


def figures_in(text: str) -> dict[str, int]:
    return {key: int(value) for key, value in re.findall(r"([\w-]+)[=:]\s*(\d+)", text)}


def model_figures() -> dict[str, int]:
    replies = []
    for question in b"counters", b"stats":
        with open("/dev/salvo-lab", "r+b", buffering=0) as control:
            control.write(question)
            replies.append(control.read(4096).decode())
    return figures_in(" ".join(replies))


def node_figures(process: int, driver: str) -> dict[str, int]:
    """The fdinfo of a process's file of that driver. Empty if it has none."""
    try:
        texts = [
            Path(f"/proc/{process}/fdinfo", link.name).read_text()
            for link in Path(f"/proc/{process}/fd").iterdir()
            if os.path.realpath(link).startswith("/dev/accel/")
        ]
    except OSError:
        return {}
    return figures_in("".join(text for text in texts if f"drm-driver:\t{driver}\n" in text))


def kernel_instructions(runtime: Runtime) -> int:
    """In one inference, less what it costs to read the meter."""
    with METER.open("rb", buffering=0) as meter:
        counts = [int(os.pread(meter.fileno(), 32, 0)) for _ in range(3)]
        runtime.run()
        counts.append(int(os.pread(meter.fileno(), 32, 0)))
    return (counts[3] - counts[2]) % 2**32 - (counts[2] - counts[1]) % 2**32


def measure(runtime: Runtime, images: Any, outputs: list[Any]) -> dict[str, Any]:
    """Each figure is a list, with an entry for each inference."""
    figures: dict[str, list[int]] = {"instructions": [], "irqs": [], "tasks": [], "resets": []}
    for image in images:
        runtime.load(image)
        before = model_figures()
        figures["instructions"].append(kernel_instructions(runtime))
        after = model_figures()
        for key in "irqs", "tasks", "resets":
            figures[key].append(after[key] - before[key])
        outputs.append(runtime.result())
    return figures


def run_beside(
    runtime: Runtime, images: Any, outputs: list[Any], command: list[str]
) -> dict[str, Any]:
    """Infer until the command ends, and count the inferences during which it had the NPU too."""
    shared = 0
    with subprocess.Popen(command, stdout=sys.stderr) as other:
        while other.poll() is None:
            before = node_figures(other.pid, "salvo").get("drm-engine-npu", 0)
            if not before:
                time.sleep(0.01)
                continue
            outputs.append(runtime.infer(images[len(outputs) % len(images)]))
            shared += node_figures(other.pid, "salvo").get("drm-engine-npu", 0) > before
    return {"shared": shared, "status": other.returncode}


def run_network(delegate: str, folder: Path, name: str, plan: dict[str, Any]) -> None:
    runtime = Runtime(folder / f"{name}.tflite", delegate)
    images = np.load(folder / f"{name}.images.npy")
    outputs: list[Any] = []
    if "beside" in plan:
        figures = run_beside(runtime, images, outputs, plan["beside"])
    else:
        figures = measure(runtime, images, outputs)
    np.save(folder / f"{name}.{plan['label']}.npy", outputs)
    node = node_figures(os.getpid(), "rocket")
    print(json.dumps({"label": plan["label"], "name": name, **figures, **node}), flush=True)


def main() -> None:
    delegate, folder = sys.argv[1], Path(sys.argv[2])
    for plan in json.loads(sys.argv[3]):
        subprocess.run(plan.get("first", "true"), shell=True, check=True, stdout=sys.stderr)
        for name in plan["networks"]:
            # Teflon leaves its buffers mapped, and so the module in use, until its process ends.
            if not (child := os.fork()):
                run_network(delegate, folder, name, plan)
                os._exit(0)
            if os.waitpid(child, 0)[1]:
                sys.exit(f"guest.py: {name} failed on {plan['label']}")


if __name__ == "__main__":
    main()
