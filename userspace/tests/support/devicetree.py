# SPDX-License-Identifier: MIT
"""A reader of flattened device trees that shares nothing with libfdt."""

import struct
from pathlib import Path

BEGIN, END, PROPERTY, FINISH = 1, 2, 3, 9
# The properties that are lists of a phandle and one argument.
LINKS = ("clocks", "assigned-clocks", "resets", "power-domains")


class Tree:
    def __init__(self, path):
        self.path = path
        data = Path(path).read_bytes()
        at, strings = struct.unpack_from(">II", data, 8)
        self.nodes, names = {}, []
        while (token := int.from_bytes(data[at : at + 4], "big")) != FINISH:
            at += 4
            if token == BEGIN:
                end = data.index(0, at)
                names.append(data[at:end].decode())
                node = self.nodes["/".join(names) or "/"] = {}
                at = end + 1
            elif token == END:
                names.pop()
            elif token == PROPERTY:
                size, name = struct.unpack_from(">II", data, at)
                name += strings
                node[data[name : data.index(0, name)].decode()] = data[at + 8 : at + 8 + size]
                at += 8 + size
            at += -at % 4
        self.phandles = {self.cells(node, "phandle")[0]: node for node in self.having("phandle")}

    def having(self, name):
        return [node for node, properties in self.nodes.items() if name in properties]

    def cells(self, node, name):
        value = self.nodes[node].get(name, b"")
        return list(struct.unpack(f">{len(value) // 4}I", value))

    def strings(self, node, name):
        return self.nodes[node].get(name, b"").decode().split("\0")[:-1]

    def follow(self, node, name):
        return self.phandles[self.cells(node, name)[0]] if name in self.nodes[node] else None

    def children(self, parent):
        return [node for node in self.nodes if node.rpartition("/")[0] == parent]

    def enabled(self, node):
        return self.strings(node, "status") in ([], ["okay"])

    def compatible(self, name):
        return [
            node for node in self.having("compatible") if name in self.strings(node, "compatible")
        ]

    def cores(self):
        return self.compatible("rockchip,rk3588-rknn-core")

    def links(self, node, name):
        cells = self.cells(node, name)
        return [(self.phandles[cells[i]], cells[i + 1]) for i in range(0, len(cells), 2)]

    def wiring(self, node):
        """What a driver binds by, with paths in place of phandles."""
        plain = ["compatible", "reg", "reg-names", "interrupts", "clock-names", "reset-names"]
        plain += ["assigned-clock-rates", "#iommu-cells"]
        found = {name: self.nodes[node].get(name) for name in plain}
        found |= {name: self.links(node, name) for name in LINKS}
        if iommu := self.follow(node, "iommus"):
            found["iommus"] = self.wiring(iommu)
        return found | {"enabled": self.enabled(node)}

    def rates(self):
        """The NPU's operating points, as MHz: mV."""
        table = self.follow(self.cores()[0], "operating-points-v2")
        return {
            self.cells(point, "opp-hz")[1] // 10**6: self.cells(point, "opp-microvolt")[0] // 1000
            for point in (self.children(table) if table else [])
            if self.enabled(point)
        }
