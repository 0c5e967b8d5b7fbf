# SPDX-License-Identifier: MIT
"""The kselftests as their sources declare them, and their results as KTAP reports them."""

import re
from pathlib import Path

ALL_SOURCES = sorted(Path(__file__).parent.glob("*_test.c"))
# This one idles for a minute, unless the lab counts instructions and so skips idle time.
SOURCES = [source for source in ALL_SOURCES if source.stem != "endless_test"]
# These need the module loaded with rocket_node=1.
ROCKET_PROGRAMS = ["rocket_test", "rocket_node_test"]
PROGRAMS = [source.stem for source in SOURCES if source.stem not in ROCKET_PROGRAMS]


def declared_cases(source: Path) -> list[str]:
    text = source.read_text()
    cases = [f"global.{name}" for name in re.findall(r"^TEST\((\w+)\)", text, re.M)]
    for fixture, name in re.findall(r"^TEST_F(?:_TIMEOUT)?\((\w+), (\w+)", text, re.M):
        variants = re.findall(rf"^FIXTURE_VARIANT_ADD\({fixture}, (\w+)\)", text, re.M)
        cases += [f"{fixture}.{variant}.{name}" for variant in variants] or [f"{fixture}.{name}"]
    return cases


CASES = [case for source in SOURCES for case in declared_cases(source)]


def results(output: str) -> dict[str, str]:
    """Each case's outcome: "ok", "not ok" or "skip"."""
    found = re.findall(r"^\s*(ok|not ok) \d+ (\S+)( # SKIP)?", output, re.M)
    return {name: "skip" if skipped else outcome for outcome, name, skipped in found}
