# SPDX-License-Identifier: MIT
"""What is committed, installed from a git URL, works with the checkout gone."""

import os
import shutil

import pytest
from reports import field

HEADER_CHECK = """
    #include <stdio.h>
    #include <drm/salvo_accel.h>
    #include <salvo.h>
    int main(void) { return !DRM_SALVO_STRAND_WORD || puts(salvo_version()) < 0; }
"""


@pytest.fixture(scope="module")
def root(run, top, tmp_path_factory):
    clone, root = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("root")
    run("git", "clone", "-q", "--depth=1", f"file://{top}", clone)
    make = ["make", "-C", clone, "-j2", "BUILD=build", f"PREFIX={root}/usr"]
    run(*make, "install", timeout=1800)
    run(*make, "install-dkms", f"DESTDIR={root}")
    shutil.rmtree(clone)
    return root


def test_it_runs_a_whole_token(run, root):
    programs = root / "usr/bin"
    arguments = ["run", "--part", "model", "--shape", "smollm2-135m", "--tokens", 1]
    text = run(programs / "salvo-sim", programs / "salvo", *arguments).stdout
    assert field(text, "result").startswith("ok")


def test_a_program_builds_against_it(run, root, tmp_path):
    env = os.environ | {"PKG_CONFIG_PATH": f"{root}/usr/lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "libsalvo", "libdrm", env=env).stdout.split()
    flags.append(f"-Wl,-rpath,{root}/usr/lib")
    run("cc", "-x", "c", "-", "-o", tmp_path / "program", *flags, input=HEADER_CHECK)
    version = run(root / "usr/bin/salvo", "--version").stdout.split()[-1]
    assert run(tmp_path / "program").stdout.strip() == version


def test_the_manual_page_has_every_command(run, root):
    commands = [
        line.split()[0] for line in run(root / "usr/bin/salvo", "--help").stdout.split("\n  ")
    ]
    page = (root / "usr/share/man/man1/salvo.1").read_text().lower()
    assert "overlay" in commands
    assert [command for command in commands[1:] if f"salvo {command}" not in page] == []


def test_the_source_for_dkms_builds_the_whole_module(run, top, root):
    kernel = run(top / "selftests/lab/build-kernel", "debian-6.12").stdout.strip()
    (source,) = root.glob("usr/src/salvo-*")
    cross = ["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    run("make", "-C", f"{kernel}/build", f"M={source}", "-j2", *cross, "modules", timeout=1800)
    assert "rocket_node" in run("modinfo", "-p", source / "drivers/accel/salvo/salvo.ko").stdout
