# SPDX-License-Identifier: MIT
"""Whole models at a long context, and in the shapes of published ones."""

import numpy as np
import pytest
from decoders import BOUND_KL, FAMILIES, divergences, make_decoder, make_ids
from reports import field


@pytest.mark.parametrize("family", FAMILIES)
def test_context_of_8192(family, simulated, tmp_path):
    decoder = make_decoder(FAMILIES[family])
    ids = make_ids(decoder, 8192)
    np.save(tmp_path / "in.npy", ids)
    files = ("--model", decoder.save(tmp_path), "--ids", tmp_path / "in.npy", "--output", tmp_path)
    options = ("--prefill", 8184, "--check-tokens", 0)
    simulated("run", "--part", "model", *files, *options, npu=["task-ns=0"])
    found = divergences(np.load(tmp_path / "logits.npy"), decoder.logits(ids, 8184)).mean()
    print(f"{family}: KL {found:.1e}")
    assert found <= BOUND_KL


@pytest.mark.parametrize(
    "shape", ["smollm2-360m", "tinymistral-248m", "qwen2.5-0.5b", "qwen3-0.6b", "llama-3.2-1b"]
)
def test_seeded_shape(shape, simulated):
    options = ("--shape", shape, "--tokens", 2, "--generate", 1, "--spread")
    text = simulated("run", "--part", "model", *options, npu=["task-ns=0"]).stdout
    print(f"{shape}: {field(text, 'logits')}")
    assert float(field(text, "logits").split()[1].rstrip(",")) <= BOUND_KL
