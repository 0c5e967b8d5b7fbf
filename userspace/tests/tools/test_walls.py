# SPDX-License-Identifier: MIT
"""The build refuses an include that crosses a wall, however it is spelled."""

import re
import shutil

import pytest

DRIVER = "drivers/accel/salvo"
# A new file's folder, what it includes, and the file that the build must name.
FORBIDDEN = [
    ("userspace/tools/run", "lib/device/error.h", "userspace/lib/device/error.h"),
    ("userspace/tools/run", "../../lib/device/error.h", "userspace/lib/device/error.h"),
    ("userspace/tools/run", "{tree}/userspace/lib/device/error.h", "userspace/lib/device/error.h"),
    ("userspace/tools/selftest", "salvo_image.h", f"{DRIVER}/salvo_image.h"),
    ("userspace/tools/selftest", "tools/cases/case_program.h", f"{DRIVER}/salvo_image.h"),
    ("userspace/tools/bench", "model/npu_probe.h", "userspace/model/npu_probe.h"),
    ("userspace/lib/device", "salvo_image.h", f"{DRIVER}/salvo_image.h"),
    ("userspace/lib/run", "../../tools/common/command.h", "userspace/tools/common/command.h"),
    ("userspace/lib/device", "salvo_limits.h", f"{DRIVER}/salvo_limits.h"),
    ("userspace/lib/device", "host/convert.h", "userspace/lib/host/convert.h"),
    ("userspace/lib/task", "graph/graph.h", "userspace/lib/graph/graph.h"),
    ("userspace/model", "salvo_limits.h", f"{DRIVER}/salvo_limits.h"),
    ("userspace/model", "../lib/include/salvo.h", "userspace/lib/include/salvo.h"),
    ("userspace/ggml", "../lib/device/error.h", "userspace/lib/device/error.h"),
]
ALLOWED = [
    ("userspace/tools/run", "salvo.h"),
    ("userspace/tools/cases", "salvo_image.h"),
    ("userspace/model", "timing.h"),
    ("userspace/lib/run", "device/error.h"),
]


@pytest.fixture(scope="module")
def compile_new_file(top, run, tmp_path_factory):
    tree = tmp_path_factory.mktemp("tree")
    for name in "drivers", "packaging", "scripts", "uapi", "userspace":
        shutil.copytree(top / name, tree / name)
    for name in "Makefile", "walls.mk":
        shutil.copy(top / name, tree)

    def compile_it(folder, header, status):
        target = tree / "build/obj" / folder / "newcomer.o"
        target.unlink(missing_ok=True)
        (tree / folder).mkdir(exist_ok=True)
        (tree / folder / "newcomer.c").write_text(f'#include "{header.format(tree=tree)}"\n')
        result = run("make", "-C", tree, "BUILD=build", target.relative_to(tree), status=status)
        assert target.exists() == (status == 0)
        return result.stderr

    return compile_it


@pytest.mark.parametrize("folder, header, named", FORBIDDEN)
def test_forbidden(folder, header, named, compile_new_file):
    message = f"{folder}/newcomer.c: error: may not include {named};"
    assert message in compile_new_file(folder, header, 2)


@pytest.mark.parametrize("folder, header", ALLOWED)
def test_allowed(folder, header, compile_new_file):
    compile_new_file(folder, header, 0)


def test_the_command_takes_the_library_from_the_shared_object(build, run):
    def functions(*args):
        return set(re.findall(r" [Tt] (\w+)", run("nm", *args).stdout))

    assert "[libsalvo.so.0]" in run("readelf", "-d", build / "bin/salvo").stdout
    inside = functions("-g", build / "obj/userspace/lib/device/device.o")
    assert "salvo_device_open" in inside
    assert not inside & functions(build / "bin/salvo")
