# SPDX-License-Identifier: MIT
"""The lists keep up with the driver between runs of "make mutants"."""

import mutant_list
import pytest


def test_every_mutant_still_applies_and_names_a_case():
    mutants = mutant_list.read_all()
    assert len(mutants) >= 40
    for mutant in mutants:
        assert mutant.source().split() != (mutant_list.DRIVER / mutant.file).read_text().split()
        assert mutant.program()


@pytest.mark.parametrize("text", ["no such text", "return"])
def test_a_pattern_must_match_exactly_once(text):
    with pytest.raises(mutant_list.ListError, match=text):
        mutant_list.Mutant("salvo_wait.c", "a title", old=text).source()
