# SPDX-License-Identifier: MIT
"""salvo_regs.h against Mesa's description of the registers."""

import re
from xml.etree import ElementTree

import pytest

NAMESPACE = {"": "http://nouveau.freedesktop.org/"}
# Mesa's names in the two RDMA units already begin with RDMA_.
PREFIXES = {unit: f"{unit}_" for unit in ("PC", "CNA", "CORE", "DPU", "PPU")}
PREFIXES |= {"DPU_RDMA": "", "PPU_RDMA": "PPU_"}
CLOCK_GATING = {0x1090, 0x300C}


def mask(high, low):
    return (2 << int(high)) - (1 << int(low))


@pytest.fixture(scope="module")
def ours(top):
    registers = {}
    for line in (top / "drivers/accel/salvo/salvo_regs.h").read_text().splitlines():
        if found := re.fullmatch(r"#define (?!NPU_)(\w+)\s+(0x\w+)", line):
            name, fields = found[1], {}
            registers[int(found[2], 16)] = (name, fields)
        elif line.startswith("#define  "):
            found = re.fullmatch(rf"#define +{name}_(\w+)\s+(?:BIT|GENMASK)\((.*)\)", line)
            bits = found[2].split(",")
            fields[found[1]] = mask(bits[0], bits[-1])
    return registers


@pytest.fixture(scope="module")
def mesa(shared):
    registers = {}
    for unit in ElementTree.parse(shared / "hardware/registers.xml").findall("domain", NAMESPACE):
        if unit.get("name") not in PREFIXES:
            continue
        for register in unit.findall("reg32", NAMESPACE):
            fields = {
                f.get("name"): mask(f.get("high", f.get("pos")), f.get("low", f.get("pos")))
                for f in register.findall("bitfield", NAMESPACE)
                if not f.get("name").startswith("RESERVED")
            }
            name = PREFIXES[unit.get("name")] + register.get("name")
            registers[int(register.get("offset"), 16)] = (name, fields)
    return registers


def test_offsets_ascend(ours):
    """The name table is searched by bisection."""
    assert len(ours) > 150
    assert list(ours) == sorted(ours)


def test_registers_match(ours, mesa):
    named = {offset: name for offset, (name, _) in ours.items() if "UNNAMED" not in name}
    assert named == {at: name for at, (name, _) in mesa.items() if at not in CLOCK_GATING}


def test_fields_match(ours, mesa):
    # These have one set of NPU_* fields for all units, or none that a program may write.
    common = re.compile(r"S_STATUS|S_POINTER|OPERATION_ENABLE|INTERRUPT")
    for offset, (name, fields) in ours.items():
        if "UNNAMED" in name or common.search(name):
            continue
        expected = {field: bits for field, bits in mesa[offset][1].items() if bits != mask(31, 0)}
        assert {f: bits for f, bits in fields.items() if "UNNAMED" not in f} == expected, name
