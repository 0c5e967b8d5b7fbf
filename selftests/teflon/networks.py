# SPDX-License-Identifier: MIT
"""networks.py FOLDER: write each network, two images for it, and what LiteRT's reference gives.

The large ones have the published layer shapes. Prints a line of JSON for each.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from builder import Activation, Network
from runtime import Runtime

IMAGES = 2


def small(*layers: tuple[int | None, int, int], channels: int = 32) -> Network:
    network = Network(16, channels)
    x = network.input
    for layer in layers:
        x = network.convolve(x, *layer)
    return network


def residual() -> Network:
    network = Network(16, 32)
    trunk = network.convolve(network.input, 64)
    network.project_and_add(network.convolve(trunk, 64), trunk)
    return network


def whole() -> Network:
    """Around an add at width 8, Mesa declares rows twice as wide as it fetches."""
    network = Network(16, 32)
    reduced = network.convolve(network.convolve(network.input, 64, 3), 64, 3, stride=2)
    trunk = network.convolve(reduced, 64)
    network.project_and_add(network.convolve(trunk, None, 3), trunk)
    return network


def project(network: Network, inner: Activation, trunk: Activation, outputs: int) -> Activation:
    """A block's last layer, with the shortcut wherever the block keeps its shape."""
    if (inner.side, outputs) == (trunk.side, trunk.channels):
        return network.project_and_add(inner, trunk)
    return network.convolve(inner, outputs)


def bottleneck(
    network: Network, x: Activation, outputs: int, expansion: int, kernel: int = 3, stride: int = 1
) -> Activation:
    inner = network.convolve(x, expansion * x.channels) if expansion > 1 else x
    return project(network, network.convolve(inner, None, kernel, stride), x, outputs)


def fused(
    network: Network, x: Activation, outputs: int, expansion: int, kernel: int = 3, stride: int = 1
) -> Activation:
    inner = network.convolve(x, expansion * x.channels, kernel, stride)
    return project(network, inner, x, outputs)


def mobilenet_v1() -> Network:
    network = Network(224, 3)
    x = network.convolve(network.input, 32, 3, stride=2)
    for outputs in [64, 128, 128, 256, 256, *[512] * 6, 1024, 1024]:
        stride = 2 if outputs > max(x.channels, 64) else 1
        x = network.convolve(network.convolve(x, None, 3, stride), outputs)
    network.convolve(network.average(x), 1001)
    return network


def mobilenet_v2(second_width: int = 24) -> Network:
    """Without its classifier."""
    network = Network(224, 3)
    x = bottleneck(network, network.convolve(network.input, 32, 3, stride=2), 16, 1)
    stages = [(second_width, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, blocks, stride in stages:
        for block in range(blocks):
            x = bottleneck(network, x, outputs, 6, stride=1 if block else stride)
    network.convolve(x, 1280)
    return network


def mobiledet() -> Network:
    """The backbone of the Edge TPU variant, which is the one in Frigate's default model."""
    network = Network(320, 3)
    x = network.convolve(network.input, 32, 3, stride=2)
    x = network.convolve(network.convolve(network.convolve(x, 8), 16, 3), 16)
    blocks = [
        (fused, 16, [(8, 3, 2), (4, 3, 1), (8, 3, 1), (4, 3, 1)]),
        (fused, 40, [(8, 5, 2), (4, 3, 1), (4, 3, 1), (4, 3, 1)]),
        (bottleneck, 72, [(8, 3, 2), (8, 3, 1)]),
        (fused, 72, [(4, 3, 1), (4, 3, 1)]),
        (bottleneck, 96, [(8, 5, 1), (8, 5, 1), (8, 3, 1), (8, 3, 1)]),
        (bottleneck, 120, [(8, 5, 2), (8, 3, 1), (4, 5, 1), (8, 3, 1)]),
        (bottleneck, 384, [(8, 5, 1)]),
    ]
    for block, outputs, shapes in blocks:
        for shape in shapes:
            x = block(network, x, outputs, *shape)
    return network


NETWORKS: dict[str, Callable[[], Network]] = {
    "plain": lambda: small((40, 3, 1)),
    "strided": lambda: small((64, 3, 2)),
    "depthwise": lambda: small((None, 3, 1)),
    "add": residual,
    "whole": whole,
    "mobilenet_v1": mobilenet_v1,
    "mobilenet_v2": mobilenet_v2,
    "mobilenet_v2_wider": lambda: mobilenet_v2(32),
    "mobiledet": mobiledet,
    "grey": lambda: small((32, 3, 1), channels=1),
}


def main() -> None:
    folder = Path(sys.argv[1])
    for name, build in NETWORKS.items():
        network = build()
        (folder / f"{name}.tflite").write_bytes(network.serialise())
        images = np.array([network.image() for _ in range(IMAGES)])
        runtime = Runtime(folder / f"{name}.tflite")
        np.save(folder / f"{name}.images.npy", images)
        np.save(folder / f"{name}.reference.npy", [runtime.infer(image) for image in images])
        counts = {"operators": len(network.graph.operators), "convolutions": network.convolutions}
        print(json.dumps({"name": name, **counts}), flush=True)


if __name__ == "__main__":
    main()
