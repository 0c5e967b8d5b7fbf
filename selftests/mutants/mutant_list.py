# SPDX-License-Identifier: MIT
"""The lists of mutants, *.mutants beside this file.

    [FILE]                  a source of the driver, for the mutants that follow
    TITLE                   what goes wrong
    - TEXT                  occurs once in FILE; any white space matches any other
    + TEXT                  replaces it, and may be left out
    ? CASE [complaint]      the kselftest that catches it; by making the model complain

A TEXT may go on over several lines.
"""

import re
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
DRIVER = HERE.parents[1] / "drivers/accel/salvo"


class ListError(Exception):
    pass


@dataclass
class Mutant:
    file: str
    title: str
    old: str = ""
    new: str = ""
    case: str = ""
    by_complaint: bool = False

    def source(self) -> str:
        """The text of its file, with the fault in it."""
        pattern = r"\s+".join(map(re.escape, self.old.split()))
        text, count = re.subn(pattern, lambda _: self.new, (DRIVER / self.file).read_text())
        if count != 1:
            raise ListError(f"{self.title}: {self.file} has {count} of '{self.old.strip()}'")
        return text

    def program(self) -> str:
        """The kselftest program that holds its case."""
        declaration = re.compile(rf"^TEST\w*\((\w+, )?{self.case}[,)]", re.M)
        sources = [s for s in HERE.parent.glob("*_test.c") if declaration.search(s.read_text())]
        if len(sources) != 1:
            raise ListError(f"{self.title}: {len(sources)} kselftests are named '{self.case}'")
        return sources[0].stem


def read_list(path: Path) -> list[Mutant]:
    mutants: list[Mutant] = []
    file = ""
    for line in path.read_text().splitlines():
        mark, text = line[:1], line[2:]
        if mark == "[":
            file = line.strip("[]")
        elif mark == "-":
            mutants[-1].old += " " + text
        elif mark == "+":
            mutants[-1].new += " " + text
        elif mark == "?":
            mutants[-1].case, _, how = text.partition(" ")
            mutants[-1].by_complaint = how == "complaint"
        elif mark not in ("", "#"):
            mutants.append(Mutant(file, line))
    return mutants


def read_all() -> list[Mutant]:
    return [mutant for path in sorted(HERE.glob("*.mutants")) for mutant in read_list(path)]
