# SPDX-License-Identifier: MIT
"""Seeded models of real sizes on the fake node: their estimates, and more than one handle."""

import re

import pytest
from llama import TOLERANCE, graphs_in, placements_in, worst_error
from seeded_gguf import Q8_0, QWEN3_06B, Shape, write_model

# The CPU's share of a layer in microseconds, as others have measured it on a board.
HOST_STEP, HOST_PROMPT = 80, 4700


@pytest.fixture(scope="module")
def qwen3(tmp_path_factory):
    path = write_model(tmp_path_factory.mktemp("qwen3") / "qwen3.gguf", QWEN3_06B)
    yield path
    path.unlink()


def prompt_and_step(llama, model, placement):
    lines, stats = "add 0 0 128 1 1;decode;add 0 128 1 1 1;decode", {"GGML_SALVO_STATS": "1"}
    ours = llama.play(model, lines, QWEN3_06B.vocabulary, placement=placement, env=stats)
    assert placements_in(ours.log) == [placement]
    return graphs_in(ours.log)


def test_estimates_of_matmul(llama, qwen3):
    prompt, step = prompt_and_step(llama, qwen3, "matmul")
    decoding = 1e6 / (step["estimate_us"] + QWEN3_06B.layers * HOST_STEP)
    reading = 128e6 / (prompt["estimate_us"] + QWEN3_06B.layers * HOST_PROMPT)
    print(f"step {step}: {decoding:.1f} tokens/s; prompt {prompt}: {reading:.0f} tokens/s")
    assert 0 < step["jobs"] <= 113 and decoding >= 38 and reading >= 700


def test_estimates_of_token(llama, qwen3, simulated):
    prompt, step = prompt_and_step(llama, qwen3, "token")
    report = simulated(
        *("run", "--part", "model", "--shape", "qwen3-0.6b", "--weights", "int8", "--spread"),
        *("--tokens", 129, "--prefill", 128, "--check-tokens", 0),
        npu=["task-ns=0"],
        timeout=3600,
    ).stdout
    own = 1e3 * float(re.findall(r"^estimate +([\d.]+) ms", report, re.M)[1])
    print(f"step {step}: {1e6 / step['estimate_us']:.1f} tokens/s, libsalvo's own {own:.0f} us")
    print(f"prompt {prompt}: {128e6 / prompt['estimate_us']:.0f} tokens/s")
    assert step["jobs"] == 1 and step["estimate_us"] == pytest.approx(own, rel=0.03)


def test_a_model_past_one_handle(llama, tmp_path):
    shape = Shape("llama", 23, 4096, 16384, 32, 8, 128, 8192, kind=Q8_0)
    model, lines = write_model(tmp_path / "large.gguf", shape), "add 0 0 2 2 1;decode"
    try:
        reference = llama.play(model, lines, shape.vocabulary, ["repack=0"])
        ours = llama.play(model, lines, shape.vocabulary, placement="token", timeout=3600)
    finally:
        model.unlink()
    error = worst_error(ours.logits, reference.logits)
    print(ours.log.splitlines()[0], f"error {error:.3f}")
    size, handles = re.search(r"([\d.]+) MiB, cores 3, handles (\d)", ours.log).groups()
    assert float(size) > 5 << 10 and handles == "2" and "one job cannot address" in ours.log
    # Both sides round here, and there are ten times the layers.
    assert error < 3 * TOLERANCE["int8"]
