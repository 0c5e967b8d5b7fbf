# SPDX-License-Identifier: MIT
"""The tree itself: lint, the manual, the uapi header, the probes and installation."""

import re

import ktap


def test_lint(run, top):
    run(top / "scripts/lint", timeout=3000)


def test_the_manual_builds_without_a_warning(run, top, tmp_path):
    run(top / "scripts/build-docs", tmp_path)
    assert "drm_salvo_program_create" in (tmp_path / "uapi.html").read_text()


def test_each_failure_mode_names_a_test_or_a_reason(top):
    text = (top / "Documentation/failure-modes.rst").read_text()
    rows = re.findall(r"^   \* - (\d+)\n(.*?)(?=^   \* -|\Z)", text, re.M | re.S)
    assert [int(number) for number, _ in rows] == list(range(1, 48))

    known = {c.rpartition(".")[2] for s in ktap.ALL_SOURCES for c in ktap.declared_cases(s)}
    for source in (top / "drivers/accel/salvo/tests").glob("*.c"):
        known |= set(re.findall(r"KUNIT_CASE\w*\((\w+)", source.read_text()))
    known |= set(re.findall(r"def (test_\w+)", (top / "selftests/test_lab.py").read_text()))
    for number, row in rows:
        named = re.findall(r"``(\w+)``", row.rpartition("\n     - ")[2])
        assert named or "Cannot arise" in row, number
        assert set(named) <= known, number


def test_the_uapi_compiles_alone_with_one_layout_and_no_holes(run, top):
    layouts = {}
    for target in "aarch64", "armv7a", "i386", "x86_64":
        result = run(
            *("clang", f"--target={target}-linux-gnueabi", "-std=c89", "-fsyntax-only", "-Wpadded"),
            *("-Werror", "-Xclang", "-fdump-record-layouts-complete", "-x", "c"),
            *("-isystem/usr/include/libdrm", "-isystem/usr/aarch64-linux-gnu/include"),
            top / "uapi/drm/salvo_accel.h",
        )
        records = result.stdout.split("*** Dumping AST Record Layout")
        ours = [record for record in records if "| struct drm_salvo_" in record]
        layouts[target] = re.sub(r", align=\d+", "", "".join(ours))
    assert "drm_salvo_wait_job" in layouts["i386"]
    assert len(set(layouts.values())) == 1


def test_a_kernel_that_lacks_an_option_is_refused_in_one_line(run, top):
    has_all_but_one = ["64BIT", "DRM", "ROCKCHIP_IOMMU", "PM"]
    flags = [f"-DCONFIG_{option}=1" for option in has_all_but_one] + ["-DIS_ENABLED(x)=x"]
    result = run(top / "compat/probe", "cc", *flags, status=1)
    assert re.fullmatch(r"salvo needs CONFIG_DRM_GEM_SHMEM_HELPER, .*\n", result.stderr)


def test_a_kernel_that_is_too_old_is_refused_in_one_line(run, top, tmp_path):
    (tmp_path / "linux").mkdir()
    version = "#define LINUX_VERSION_MAJOR 5\n#define LINUX_VERSION_PATCHLEVEL 10\n"
    (tmp_path / "linux/version.h").write_text(version)
    result = run(top / "compat/probe", "cc", f"-I{tmp_path}", status=1)
    assert result.stderr == "salvo needs Linux 6.1 or later\n"


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def test_install_and_uninstall(run, top, tmp_path):
    def make(*targets):
        run("make", "-C", top, *targets, f"DESTDIR={tmp_path}", "PREFIX=/opt/npu")

    make("install", "install-dkms")
    prefix = tmp_path / "opt/npu"
    assert "prefix=/opt/npu\n" in (prefix / "lib/pkgconfig/libsalvo.pc").read_text()
    assert any(name.endswith("/dkms.conf") for name in files_under(tmp_path / "usr/src"))
    run(prefix / "bin/salvo-sim", prefix / "bin/salvo", "info")

    (prefix / "lib/salvo/libggml-salvo.so").touch()
    (tmp_path / "etc/modprobe.d").mkdir(parents=True)
    (tmp_path / "etc/modprobe.d/salvo-takeover.conf").touch()
    make("uninstall")
    assert files_under(tmp_path) == set()
