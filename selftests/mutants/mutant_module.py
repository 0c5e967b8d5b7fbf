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


class Builder:
    def __init__(self, built: Path, kernel: Path, scratch: Path) -> None:
        """@built is the driver's folder in the lab's module build, against the headers @kernel."""
        self.built, self.kernel, self.scratch = built, kernel, scratch
        self.objects = (built / "salvo.mod").read_text().split()

    def compile(self, mutant: Mutant, folder: Path) -> Path:
        original = self.built / mutant.file
        source = folder / original.name
        source.write_text(mutant.source())
        command = saved_command(original.with_suffix(".o"))
        flags = [word for word in command[: command.index("-o")] if not word.startswith("-Wp,")]
        output = source.with_suffix(".o")
        more = ["-g0", "-w", "-iquote", str(original.parent), "-o", str(output), str(source)]
        subprocess.run(flags + more, cwd=self.kernel, check=True)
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
