# SPDX-License-Identifier: MIT
"""A mutant's module: one object compiled anew, and linked with the lab's others.

Kbuild would spend longer on finding that out than the compiler needs, so this repeats the commands
that it saved.
"""

import shlex
import subprocess
from pathlib import Path

from mutant_list import Mutant


def saved_command(target: Path) -> list[str]:
    line = target.with_name(f".{target.name}.cmd").read_text().splitlines()[0]
    return shlex.split(line.partition(" := ")[2].partition(";")[0])


def compiler_for(target: Path) -> tuple[list[str], list[str]]:
    """The compiler with its flags, and apart from those the headers that it is told to include."""
    command = saved_command(target)
    words = iter(command[: command.index("-o")])
    flags, headers = [], []
    for word in words:
        if word == "-include":
            headers.append(next(words))
        elif not word.startswith(("-Wp,", "-DKBUILD_BASENAME")):
            flags.append(word)
    return [*flags, "-g0", "-w"], headers


class Builder:
    def __init__(self, built: Path, kernel: Path, scratch: Path) -> None:
        """@built is the driver's folder in the lab's module build, against the headers @kernel."""
        self.built, self.kernel, self.scratch = built, kernel, scratch
        self.objects = (built / "salvo.mod").read_text().split()
        self.header = scratch / "common.h"
        self.precompile()

    def precompile(self) -> None:
        """Most of a compilation is reading the kernel's headers."""
        compiler, headers = compiler_for(self.built / "salvo_bo.o")
        headers += ["salvo_compat.h", "drm/drm_gem_shmem_helper.h", "drm/drm_syncobj.h"]
        self.header.write_text("".join(f"#include <{header}>\n" for header in headers))
        command = [*compiler, "-o", f"{self.header}.gch", str(self.header)]
        subprocess.run(command, cwd=self.kernel, check=True)

    def compile(self, mutant: Mutant, folder: Path) -> Path:
        original = self.built / mutant.file
        source = folder / original.name
        source.write_text(mutant.source())
        command, _ = compiler_for(original.with_suffix(".o"))
        output = source.with_suffix(".o")
        command += ["-include", str(self.header), "-iquote", str(original.parent)]
        subprocess.run([*command, "-o", str(output), str(source)], cwd=self.kernel, check=True)
        return output

    def link(self, objects: list[str], module: Path) -> None:
        command = saved_command(self.built / "salvo.ko")
        command[command.index("-o") + 1] = str(module)
        at = command.index(str(self.built / "salvo.o"))
        command[at : at + 1] = ["--strip-debug", *objects]
        subprocess.run(command, cwd=self.kernel, check=True)

    def build(self, name: str, mutant: Mutant | None) -> None:
        """Writes NAME/salvo.ko into the scratch folder. Without a mutant, the true driver."""
        folder = self.scratch / name
        folder.mkdir()
        objects = self.objects.copy()
        if mutant:
            replaced = objects.index(str((self.built / mutant.file).with_suffix(".o")))
            objects[replaced] = str(self.compile(mutant, folder))
        self.link(objects, folder / "salvo.ko")
