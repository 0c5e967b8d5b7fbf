# SPDX-License-Identifier: MIT
"""The overlays, applied to real boards' trees from the kernels that they are for."""

import re

import pytest

BOARDS = ["rk3588-rock-5b", "rk3588-orangepi-5-plus"]
NODES = [f"rknn_{kind}_{core}" for kind in ("core", "mmu") for core in range(3)]
# How many cells a phandle and its arguments take.
LINKS = {"clocks": 2, "assigned-clocks": 2, "resets": 2, "power-domains": 2, "iommus": 1}
VALUES = ["compatible", "reg", "reg-names", "interrupts", "clock-names", "reset-names"]
VALUES += ["assigned-clock-rates", "#iommu-cells"]
HEADERS = ["clock/rockchip,rk3588-cru.h", "reset/rockchip,rk3588-cru.h", "power/rk3588-power.h"]


class Tree:
    def __init__(self, run, path):
        self.run, self.path = run, path

    def get(self, label, name):
        node = self.run("fdtget", self.path, "/__symbols__", label).stdout.strip()
        return self.run("fdtget", "-d", "", self.path, node, name).stdout.split()

    def describe(self, label):
        """The node's properties, with labels in place of phandles."""
        providers = ["cru", "scmi_clk", "power", *NODES]
        labels = {self.get(name, "phandle")[0]: name for name in providers}
        found = {name: self.get(label, name) for name in VALUES}
        for name, step in LINKS.items():
            cells = enumerate(self.get(label, name))
            found[name] = [cell if index % step else labels[cell] for index, cell in cells]
        return found


@pytest.fixture
def board_tree(run, top, build, kernel_source, tmp_path):
    def compile_tree(kernel, board, *overlays):
        source = kernel_source(kernel)
        path = tmp_path / f"{kernel}.dtb"
        dts = source / f"arch/arm64/boot/dts/rockchip/{board}.dts"
        run(top / "scripts/compile-dt", dts, path, f"-I{source}/scripts/dtc/include-prefixes")
        for overlay in overlays:
            run("fdtoverlay", "-i", path, "-o", path, build / f"overlays/rk3588-npu-{overlay}.dtbo")
        return Tree(run, path)

    return compile_tree


@pytest.mark.parametrize("board", BOARDS)
def test_adding_the_nodes_to_6_12_gives_mainlines(board_tree, board):
    added, mainline = board_tree("debug", board, "add"), board_tree("latest", board)
    for label in NODES:
        assert added.describe(label) == mainline.describe(label)
    assert len(added.describe("rknn_core_2")["clocks"]) == 8


@pytest.mark.parametrize("board", BOARDS)
def test_enabling_the_nodes_and_the_opp_table(board_tree, board):
    tree = board_tree("latest", board, "enable", "opp")
    for label in NODES:
        assert tree.get(label, "status") == ["okay"]
    for label in NODES[:3]:
        assert tree.get(label, "operating-points-v2") == tree.get("npu_opp_table", "phandle")
        assert tree.get(label, "npu-supply") == tree.get("vdd_npu_s0", "phandle")


def defines(text):
    return dict(re.findall(r"^#define\s+(\w+)\s+(\d+)", text, re.M))


@pytest.mark.parametrize("kernel", ["debug", "latest"])
def test_every_number_is_the_kernels(top, kernel_source, kernel):
    ours = (top / "drivers/accel/salvo/overlays/rk3588-npu-ids.h").read_text().partition("#else")[0]
    bindings = kernel_source(kernel) / "include/dt-bindings"
    theirs = defines("".join((bindings / header).read_text() for header in HEADERS))
    assert len(defines(ours)) == 17
    assert defines(ours).items() <= theirs.items()
