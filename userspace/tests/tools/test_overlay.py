# SPDX-License-Identifier: MIT
"""salvo overlay on the device trees that Debian ships, as shipped and then damaged."""

import random
import shlex
import shutil
from pathlib import Path

import pytest
from devicetree import Tree
from reports import field

# Rockchip's voltages for its worst chips.
FULL = dict.fromkeys(range(200, 800, 100), 700) | {800: 750, 900: 800, 1000: 850}
LOWER_GRADE = dict.fromkeys(range(200, 900, 100), 750)
# By their makers' descriptions.
RK3588J = ("edgeble-neu6b", "itx-3588j")
CORE = "/npu@fdab0000"
RAIL = "/i2c@feaa0000/regulator@42"
ZONE = "/thermal-zones/npu-thermal"


@pytest.fixture(scope="module")
def shipped(run, top):
    script = top / "selftests/lab/shipped-trees"
    return {kernel: Path(run(script, kernel).stdout.strip()) for kernel in ("6.12", "latest")}


@pytest.fixture
def mend(salvo, run, tmp_path):
    """Apply a tree's overlay with dtc's own tool. Returns the result and what salvo said."""

    def apply(tree, *options):
        overlay, result = tmp_path / "npu.dtbo", tmp_path / f"{tree.stem}+.dtb"
        overlay.unlink(missing_ok=True)
        text = salvo("overlay", "--dtb", tree, "-o", overlay, *options).stdout
        run("fdtoverlay", "-i", tree, "-o", result, overlay)
        return Tree(result), text

    return apply


@pytest.fixture
def edited(run, shipped, tmp_path):
    """A shipped tree after some calls of fdtput."""

    def edit(kernel, *edits, board="rk3588s-rock-5a"):
        tree = tmp_path / "edited.dtb"
        shutil.copy(shipped[kernel] / f"{board}.dtb", tree)
        for arguments in edits:
            run("fdtput", tree, *arguments.split())
        return tree

    return edit


def named_rails(tree):
    names = {
        tree.strings(node, "regulator-name")[0]: node for node in tree.having("regulator-name")
    }
    return names.get("vdd_npu_s0"), names.get("vdd_npu_mem_s0", names.get("vdd_npu_s0"))


def check_rails(tree):
    rail, sram = named_rails(tree)
    switched = {tree.follow(node, "domain-supply") for node in tree.having("domain-supply")}
    for supply in {rail, sram} - {None}:
        assert "regulator-always-on" in tree.nodes[supply] or supply in switched
    for core in tree.cores():
        assert (tree.follow(core, "npu-supply"), tree.follow(core, "sram-supply")) == (rail, sram)


def check_rates(tree, name):
    rail, sram = named_rails(tree)
    sensor = tree.follow(ZONE, "thermal-sensors")
    if not rail:
        assert not tree.rates()
        return
    if any(board in name for board in RK3588J):
        assert tree.rates() == LOWER_GRADE
    elif sram != rail or not tree.enabled(sensor):
        assert tree.rates() == {mhz: mv for mhz, mv in FULL.items() if mhz <= 800}
    else:
        assert tree.rates() == FULL
    if sram != rail:
        assert tree.cells(sram, "regulator-min-microvolt") == [750000]
    (cooling,) = tree.children(f"{ZONE}/cooling-maps")
    assert [
        tree.phandles[cell] for cell in tree.cells(cooling, "cooling-device")[::3]
    ] == tree.cores()
    trip = tree.follow(cooling, "trip")
    assert trip.startswith(f"{ZONE}/trips/") and tree.strings(trip, "type") == ["passive"]
    assert tree.cells(trip, "temperature") == [85000]
    assert tree.cells(ZONE, "polling-delay-passive") != [0]


def check_the_rest_is_kept(before, after):
    may_change = {"status", "polling-delay-passive", "regulator-min-microvolt"}
    ours = {*after.cores(), *(after.follow(core, "iommus") for core in after.cores())}
    ours |= {ZONE, *named_rails(after)}
    for node, properties in before.nodes.items():
        if node not in ours:
            assert after.nodes[node] == properties, node
        for name in properties.keys() - may_change:
            assert after.nodes[node][name] == properties[name], (node, name)
    assert len(after.phandles) == len(after.having("phandle"))


@pytest.mark.parametrize(("kernel", "at_least"), [("6.12", 27), ("latest", 56)])
def test_every_shipped_tree(kernel, at_least, shipped, mend):
    mainline = Tree(shipped["latest"] / "rk3588-rock-5b.dtb")
    wanted = [mainline.wiring(core) for core in mainline.cores()]
    assert len(wanted) == 3 and all(
        core["enabled"] and core["iommus"]["enabled"] for core in wanted
    )
    paths = sorted(shipped[kernel].glob("rk3588*.dtb"))
    assert len(paths) >= at_least
    for path in paths:
        print(path.name)
        tree, _ = mend(path)
        assert [tree.wiring(core) for core in tree.cores()] == wanted
        check_rails(tree)
        check_rates(tree, path.name)
        check_the_rest_is_kept(Tree(path), tree)
        again, text = mend(tree.path)
        assert again.nodes == tree.nodes and "needs no change" in text and "sudo" not in text
        for done in tree, again:
            done.path.unlink()


def test_a_binned_chip_is_refused(shipped, salvo, tmp_path):
    tree = shipped["latest"] / "rk3582-radxa-e52c.dtb"
    assert "fused off" in salvo("overlay", "--dtb", tree, "-o", tmp_path / "npu", status=1).stderr


def test_an_idle_rail_is_held(shipped, mend):
    path = shipped["6.12"] / "rk3588s-gameforce-ace.dtb"
    assert not {"phandle", "regulator-always-on"} & Tree(path).nodes[RAIL].keys()
    tree, text = mend(path)
    assert "regulator-always-on" in tree.nodes[RAIL] and "now held on" in field(text, "rail")


def test_with_symbols_the_overlay_survives_new_phandles(run, mend, top, kernel_source, tmp_path):
    """Armbian builds its trees with symbols, and keeps one folder of overlays for all kernels."""
    source = kernel_source("debug")
    boards = source / "arch/arm64/boot/dts/rockchip"
    trees = [tmp_path / "old.dtb", tmp_path / "new.dtb"]
    for tree, board in zip(trees, ["rk3588s-rock-5a", "rk3588-nanopc-t6"], strict=True):
        include = f"-I{source}/scripts/dtc/include-prefixes"
        run(top / "scripts/compile-dt", boards / f"{board}.dts", tree, include)
    old, _ = mend(trees[0])
    run("fdtoverlay", "-i", trees[1], "-o", trees[1], tmp_path / "npu.dtbo")
    new = Tree(trees[1])
    assert old.cells(CORE, "npu-supply") != new.cells(CORE, "npu-supply")
    assert [new.wiring(core) for core in new.cores()] == [old.wiring(core) for core in old.cores()]
    check_rails(new)


def test_without_symbols_it_cannot_fail_to_apply(run, shipped, mend, tmp_path):
    """U-Boot boots the wreck that a failed overlay leaves."""
    mend(shipped["latest"] / "rk3588s-rock-5a.dtb")
    other = shipped["6.12"] / "rk3588-rock-5b.dtb"
    run("fdtoverlay", "-i", other, "-o", tmp_path / "out.dtb", tmp_path / "npu.dtbo")


@pytest.mark.parametrize(
    ("edits", "options", "rates", "reason"),
    [
        ([], ["--chip", "rk3588j"], LOWER_GRADE, "this grade"),
        ([], ["--chip", "RK3588M"], LOWER_GRADE, "this grade"),
        (["-ts / model Some-RK3588J"], ["--chip", "rk3588"], LOWER_GRADE, "this grade"),
        (["-tx /opp-table-cluster1/opp-1200000000 opp-supported-hw 6"], [], LOWER_GRADE, "known"),
        ([f"-tu {RAIL} regulator-max-microvolt 800000"], [], list(FULL.items())[:-1], "limits"),
        ([f"-tu {RAIL} regulator-min-microvolt 850000"], [], dict.fromkeys(FULL, 850), "1000 MHz"),
        ([f"-tu {RAIL} regulator-min-microvolt 900000"], [], {}, "limits"),
        ([f"-d {RAIL} regulator-min-microvolt"], [], {}, "limits"),
        ([f"-tu {RAIL} phandle 999", "-tu /cpus/cpu@0 mem-supply 999"], [], {}, "also serves"),
        ([f"-r {ZONE}"], [], {}, "no thermal zone"),
    ],
)
def test_rates_follow_the_chip_and_the_rail(edits, options, rates, reason, edited, mend):
    tree, text = mend(edited("6.12", *edits), *options)
    assert tree.rates() == dict(rates) and reason in field(text, "rates")


def test_a_table_that_is_too_fast_for_the_chip_is_cut(shipped, mend, run, salvo, tmp_path):
    fast, _ = mend(shipped["latest"] / "rk3588s-rock-5a.dtb")
    arguments = ["--dtb", fast.path, "--chip", "rk3588j", "-o", tmp_path / "second.dtbo"]
    assert "already has an overlay" in salvo("overlay", *arguments, status=1).stderr
    run("fdtput", "-d", fast.path, CORE, "salvo,overlay")
    assert max(mend(fast.path, "--chip", "rk3588j")[0].rates()) == 800


@pytest.mark.parametrize(
    ("kernel", "edits", "reason"),
    [
        ("6.12", ["-ts / compatible rockchip,rk3576"], "not an RK3588's"),
        ("6.12", ["-r /clock-controller@fd7c0000"], "clock and reset unit"),
        ("6.12", ["-r /firmware/scmi/protocol@14"], "SCMI"),
        ("6.12", ["-r /power-management@fd8d8000"], "power controller"),
        ("6.12", ["-r /power-management@fd8d8000/power-controller/power-domain@8"], "domain"),
        ("6.12", ["-d / interrupt-parent"], "GICv3"),
        ("6.12", ["-tu / #address-cells 1"], "64-bit"),
        ("6.12", ["-ts /i2c@feaa0000 status disabled"], "its bus, is disabled"),
        ("6.12", ["-ts /i2c@fd880000/regulator@42 regulator-name vdd_npu"], "could be the NPU's"),
        ("6.12", [f"-p -tx {CORE} reg 0 fdab0000 0 1000"], "unknown form"),
        ("latest", [f"-ts {CORE} status fail"], "status 'fail'"),
        ("latest", [f"-ts {CORE} status okay"], "only 1 of the 3"),
        ("latest", ["-r /npu@fdac0000"], "not core 1"),
        ("latest", ["-r /iommu@fdaca000"], "'iommus'"),
        ("latest", [f"-tu {CORE} resets 9999 1 9999 2"], "'resets'"),
        ("latest", [f"-tu {CORE} npu-supply 9999"], "refers to no node"),
    ],
)
def test_refusal(kernel, edits, reason, edited, salvo, tmp_path):
    output = tmp_path / "npu.dtbo"
    output.write_text("kept")
    result = salvo("overlay", "--dtb", edited(kernel, *edits), "-o", output, status=1)
    assert reason in result.stderr and not result.stdout and output.read_text() == "kept"


def test_files_that_are_no_sound_tree(shipped, salvo, tmp_path):
    tree = (shipped["6.12"] / "rk3588s-rock-5a.dtb").read_bytes()
    files = {
        b"": "not a compiled device tree",
        b"/dts-v1/;\n/ { };\n": "not a compiled device tree",
        tree[:20]: "cut short",
        tree[:-1]: "cut short",
        tree[:2000] + b"\xff" * 64 + tree[2064:]: "damaged",
        (shipped["6.12"] / "rk3588-rock-5b-pcie-ep.dtbo").read_bytes(): "is an overlay",
    }
    for data, reason in files.items():
        (tmp_path / "bad.dtb").write_bytes(data)
        result = salvo("overlay", "--dtb", "bad.dtb", "-o", "npu.dtbo", cwd=tmp_path, status=1)
        assert "bad.dtb: " in result.stderr and reason in result.stderr
    assert not (tmp_path / "npu.dtbo").exists()


def test_random_damage_is_refused_or_harmless(shipped, salvo, tmp_path):
    tree, generator = (shipped["6.12"] / "rk3588s-rock-5a.dtb").read_bytes(), random.Random(1)
    statuses = set()
    for _ in range(60):
        data = bytearray(tree)
        for _ in range(3):
            data[generator.randrange(generator.choice([64, *[len(data)] * 9]))] ^= 0x81
        (tmp_path / "bad.dtb").write_bytes(data)
        result = salvo("overlay", "--dtb", "bad.dtb", "-o", "npu.dtbo", cwd=tmp_path, status=None)
        assert result.stderr.startswith("salvo: ") == bool(result.returncode)
        statuses.add(result.returncode)
    assert statuses == {0, 1}


def test_nothing_of_the_owners_is_overwritten(edited, mend, salvo, tmp_path):
    path = edited("6.12")
    assert "would be lost" in salvo("overlay", "--dtb", path, "-o", path, status=2).stderr
    tree, _ = mend(path)
    installed = (tmp_path / "npu.dtbo").read_bytes()
    salvo("overlay", "--dtb", tree.path, "-o", tmp_path / "npu.dtbo")
    assert (tmp_path / "npu.dtbo").read_bytes() == installed


def test_it_says_where_the_file_goes_and_how_to_undo_that(edited, salvo, tmp_path):
    output = tmp_path / "it's mine.dtbo"
    text = salvo("overlay", "--dtb", edited("6.12"), "-o", output).stdout
    for system, folder in ("Debian", "/boot/dtbo"), ("Armbian", "/boot/overlay-user/"):
        assert shlex.split(field(text, system))[3] == str(output)
        assert f" {folder}" in field(text, system) and f"sudo rm {folder}" in text
    assert text.count("If the board does not boot") == 2
