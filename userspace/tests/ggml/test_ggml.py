# SPDX-License-Identifier: MIT
"""The back end under llama.cpp on small seeded models, against llama.cpp's own CPU back end."""

from dataclasses import replace

import numpy as np
import pytest
from llama import PLACEMENTS, TOLERANCE, counter, graphs_in, placements_in, worst_error
from seeded_gguf import Shape, write_lora

SMALL = Shape(hidden=128, intermediate=160, heads=2, kv_heads=1)
PROMPT_AND_STEPS = "add 0 0 70 3 1;decode;add 0 70 1 1 1;decode;add 0 71 1 1 1;decode"
START = "add 0 0 40 1 1;decode;"


def agree(llama, model, lines, placement, weights="fp16", options=(), width=333, **how):
    reference = llama.play(model, lines, width, options)
    ours = llama.play(model, lines, width, options, placement=placement, weights=weights, **how)
    assert worst_error(ours.logits, reference.logits) < TOLERANCE[weights]
    assert counter(ours.log, "weight_read") > 0
    return ours.log


@pytest.mark.parametrize("weights", TOLERANCE)
@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize(
    "shape",
    [Shape("llama"), Shape("qwen2", yarn=True), Shape("qwen3", head_dim=128, tied=True)],
    ids=lambda shape: shape.architecture,
)
def test_plain_decoders(llama, seeded, shape, placement, weights):
    stats = {"GGML_SALVO_STATS": "1"}
    log = agree(llama, seeded(shape), PROMPT_AND_STEPS, placement, weights, env=stats)
    assert placements_in(log) == [placement]
    assert graphs_in(log)[-1]["jobs"] == (1 if placement == "token" else 4 * shape.layers + 1)
    assert all(counter(log, f"core{core}_bytes") for core in range(3))


@pytest.mark.parametrize(
    ("architecture", "layers", "matrices", "node"),
    [("gemma3", 6, 43, "MUL"), ("phi3", 2, 9, "SWIGLU"), ("qwen3moe", 2, 35, "ADD")],
)
def test_other_architectures_fall_to_matmul(llama, seeded, architecture, layers, matrices, node):
    model = seeded(Shape(architecture, layers, 128, 160, 2, 1))
    log = agree(llama, model, PROMPT_AND_STEPS, "token")
    assert placements_in(log) == ["matmul"]
    assert f"by {matrices} matrices" in log and "not token, because node" in log
    assert f"({node})" in log
    agree(llama, model, PROMPT_AND_STEPS, "matmul", "int8")


# Options and a script for play.c.
CACHE_CASES = {
    "reuse": ([], START + "remove 0 25 -1;add 0 25 9 1 2;decode;add 0 34 1 1 2;decode"),
    "removal": ([], START + "remove 0 5 30;add 0 40 33 2 1;decode;add 0 73 1 1 1;decode"),
    "shift": (
        [],
        START + "remove 0 4 24;shift 0 24 40 -20;add 0 20 1 1 1;decode;add 0 21 30 2 1;decode;"
        "remove 0 4 9;shift 0 9 -1 -5;add 0 46 1 1 1;decode",
    ),
    "restore": (
        [],
        START + "save 0;clear;add 0 0 50 1 2;decode;restore 0;add 0 40 2 2 1;decode",
    ),
    "restore-elsewhere": (
        ["sequences=2", "cells=512"],
        START + "save 0;add 1 0 9 1 2;decode;restore 1;add 1 40 1 1 1;add 0 40 1 1 2;decode",
    ),
    "slots": (
        ["sequences=3", "cells=768"],
        "add 1 0 20 1 1;add 2 0 33 1 2;decode;add 0 0 5 1 3;add 1 20 1 1 1;add 2 33 1 1 2;decode;"
        "remove 0 -1 -1;copy 2 0;add 0 34 1 1 4;add 2 34 1 1 2;decode",
    ),
    "unified-slots": (
        ["sequences=3", "unified=1"],
        "add 1 0 20 1 1;add 2 0 33 1 2;decode;add 2 33 1 1 2;add 1 20 1 1 1;decode;"
        "copy 1 0;add 0 21 3 1 4;add 1 21 1 1 1;decode",
    ),
    "speculation": ([], START + "add 0 40 6 6 2;decode;remove 0 42 -1;add 0 42 6 6 3;decode"),
    "growth": (["cells=1024", "ubatch=200"], "add 0 0 511 1 1;decode;add 0 511 3 3 1;decode"),
    "contexts": ([], START + "context 1;add 0 0 9 1 2;decode;context 0;add 0 40 1 1 1;decode"),
}


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("case", CACHE_CASES)
def test_the_cache_follows_llama_cpp(llama, seeded, case, placement):
    options, lines = CACHE_CASES[case]
    log = agree(llama, seeded(SMALL), lines, placement, options=options)
    assert set(placements_in(log)) == {placement}


def test_the_seeded_model_notices_one_wrong_cell(llama, seeded):
    right, wrong = (
        llama.play(seeded(SMALL), START + edit + "add 0 40 1 1 1;decode", 333).logits
        for edit in ("", "remove 0 7 8;")
    )
    assert worst_error(wrong, right) > 2 * TOLERANCE["fp16"]


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("flash=0", "flash attention is off"),
        ("embeddings=1", "is wanted as an output"),
        ("layers=1", "has no attention"),
    ],
)
def test_token_says_what_is_in_its_way(llama, seeded, option, reason):
    width = SMALL.hidden if option == "embeddings=1" else SMALL.vocabulary
    log = agree(llama, seeded(SMALL), START, "token", options=[option], width=width)
    assert placements_in(log) == ["matmul"] and reason in log


def test_an_overflow_gives_way_to_matmul_or_is_an_error(llama, seeded):
    model = seeded(replace(SMALL, loud_token=0))
    log = agree(llama, model, "token 0 0 0;add 0 1 9 1 1;decode", "token")
    assert placements_in(log) == ["matmul"] and "a batch was refused" in log
    lines = START + "token 0 40 0;decode;add 0 40 1 1 1;decode;clear;" + START
    ours = llama.play(model, lines, 333, placement="token", status=1)
    assert ours.log.count("fp16 overflowed and spoiled the cache") == 2
    assert len(ours.logits) == 2 and np.array_equal(*ours.logits)


def test_a_quantised_cache(llama, seeded):
    log = agree(llama, seeded(SMALL), START, "token", "int8", ["quantised_cache=1"])
    assert placements_in(log) == ["matmul"]


@pytest.mark.parametrize("mmap", [0, 1])
@pytest.mark.parametrize("change", ["lora", "causal", "rope"])
def test_leaving_token_keeps_the_weights_and_the_cache(llama, seeded, tmp_path, change, mmap):
    step = {
        "lora": f"lora {write_lora(tmp_path / 'lora.gguf', SMALL)}",
        "causal": "causal 0",
        "rope": "context 1;add 0 0 9 1 2;decode;context 0",
    }[change]
    lines = f"{START}{step};add 0 40 3 3 1;decode"
    log = agree(llama, seeded(SMALL), lines, "token", options=[f"mmap={mmap}", "second_theta=500"])
    assert placements_in(log)[:2] == ["token", "matmul"]


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("option", ["mmap=0", "layers=2", "threads=2"])
def test_ways_of_loading(llama, seeded, placement, option):
    log = agree(llama, seeded(SMALL), PROMPT_AND_STEPS, placement, options=[option])
    assert placements_in(log) == [placement]


@pytest.mark.parametrize("kind", ["BF16", "Q4_K_M", "IQ4_XS"])
def test_types_of_weights(llama, seeded, tmp_path, kind):
    narrow, wide = tmp_path / "narrow.gguf", tmp_path / "wide.gguf"
    llama("llama-quantize", seeded(Shape()), narrow, kind, 1)
    llama("llama-quantize", "--allow-requantize", narrow, wide, "F32", 1)
    reference = llama.play(wide, START, 333).logits
    for placement in PLACEMENTS:
        ours = llama.play(narrow, START, 333, placement=placement, weights="fp16")
        assert worst_error(ours.logits, reference) < TOLERANCE["fp16"]
        assert placements_in(ours.log) == [placement]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_failed_job_is_an_error_and_the_next_one_works(llama, seeded, placement):
    model, rounds = seeded(SMALL), (START + "clear;") * 12
    tasks = counter(llama.play(model, rounds, 333, placement=placement).log, "tasks")
    fault = [f"inject=iommu-fault,core=0,task={tasks // 5}"]
    ours = llama.play(model, rounds, 333, placement=placement, npu=fault, status=1)
    assert "fault" in ours.log.partition("ggml-salvo: error: ")[2].splitlines()[0]
    assert ours.log.count("decode failed") == 1 and placements_in(ours.log) == [placement]
    assert worst_error(ours.logits, llama.play(model, rounds, 333).logits[1:]) < TOLERANCE["int8"]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_weights_that_are_not_finite(llama, seeded, tmp_path, placement):
    data = bytearray(seeded(SMALL).read_bytes())
    data[-1000:-998] = np.float16("nan").tobytes()
    (tmp_path / "bad.gguf").write_bytes(data)
    ours = llama.play(tmp_path / "bad.gguf", START, 333, placement=placement, status=1)
    assert "cannot load blk.1.ffn_gate.weight: it holds a value that is not finite" in ours.log
    assert not len(ours.logits)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"SALVO_DEVICE": "absent"}, "cannot open the NPU"),
        ({"GGML_SALVO_PLACEMENT": "tokens"}, "it must be matmul or token"),
        ({"GGML_SALVO_WEIGHTS": "int4"}, "it must be int8 or fp16"),
        ({"GGML_SALVO_WEIGHTS": "\x1b[2J"}, 'is "?[2J"'),
    ],
)
def test_no_device_is_offered_with_the_cause(llama, run, tmp_path, setting, message):
    env = llama.environment("matmul", **setting)
    result = run(llama.root / "bin/llama-completion", "--list-devices", env=env, cwd=tmp_path)
    assert message in result.stderr and "SALVO0" not in result.stdout


def test_the_device_is_listed(llama):
    assert "SALVO0" in llama("llama-completion", "--list-devices", placement="matmul").stdout


def test_a_context_too_large_for_memory_is_refused(llama, seeded):
    shape = Shape(layers=24, hidden=64, intermediate=64, heads=32, kv_heads=32, head_dim=256)
    ours = llama.play(seeded(shape), START, 333, ["cells=2000000"], placement="token", status=1)
    assert "the context does not fit in memory" in ours.log


def test_make_ggml_names_a_wrong_source(run, top, tmp_path):
    result = run("make", "-C", top, "ggml", f"GGML_SRC={tmp_path}", status=2)
    assert "is not the source of llama.cpp or of ggml" in result.stderr
