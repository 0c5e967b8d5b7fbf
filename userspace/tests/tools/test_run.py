# SPDX-License-Identifier: MIT
"""salvo run against an independent float64 reference."""

import os
import re

import numpy as np
import pytest
from fronts import DISPATCH_MODES, SHAPES, check_counts, check_in_lab, make_fronts
from layers import LLAMA3_SCALING, TINY, check_outputs, config, make_layer, make_rows, row_errors
from reports import chain, counters, field


@pytest.fixture
def run_layer(simulated, tmp_path):
    def start(layer, x, *args, **options):
        np.save(tmp_path / "x.npy", x)
        files = ("--model", layer.save(tmp_path), "--input", tmp_path / "x.npy")
        return simulated("run", *files, "--output", tmp_path / "out", *args, **options)

    return start


@pytest.mark.parametrize("tokens", [1, 5, 64, 512])
@pytest.mark.parametrize("shape", SHAPES)
def test_front_is_one_kick_within_the_bound(shape, tokens, simulated, tmp_path):
    for front in make_fronts(tmp_path, shape, [tokens], heavy_tails=tokens != 5):
        for dispatch in DISPATCH_MODES:
            result = simulated(*front.arguments(dispatch))
            check_counts(dispatch, result.stdout + result.stderr)
        front.check()


def test_fronts_in_the_lab(lab, tmp_path):
    """A sample of what long_run.py covers."""
    cases = [("qwen3-0.6b", 5), ("smollm2-135m", 1), ("smollm2-135m", 64)]
    fronts = [next(make_fronts(tmp_path / shape, shape, [tokens], True)) for shape, tokens in cases]
    check_in_lab(lab, tmp_path, fronts, "--kernel", "latest")


YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}


def longrope(pairs, original):
    short, long = (list(np.geomspace(1, most, pairs)) for most in (2, 40))
    return {
        "rope_scaling": {"rope_type": "longrope", "short_factor": short, "long_factor": long},
        "original_max_position_embeddings": original,
        "max_position_embeddings": 32 * original,
    }


def dynamic(positions):
    scaling = {"rope_type": "dynamic", "factor": 2}
    return {"rope_scaling": scaling, "max_position_embeddings": positions}


FAMILIES = {
    "mistral": (config("mistral", 128, 4, 2, 32), 3),
    "phi3": (config("phi3", 192, 4, 2, 48), 3),
    "linear": (config("llama", 64, 2, 1, 32, rope_scaling={"rope_type": "linear", "factor": 3}), 3),
    "yarn": (config("qwen3", 64, 2, 1, 64, rope_scaling=YARN), 3),
    "dynamic, within": (config("llama", 64, 2, 1, 32, **dynamic(131003)), 3),
    "dynamic, past": (config("llama", 64, 2, 1, 32, **dynamic(4096)), 3),
    "longrope, within": (config("phi3", 64, 2, 1, 32, **longrope(16, 131003)), 3),
    "longrope, past": (config("phi3", 64, 2, 1, 32, **longrope(16, 131002)), 3),
    "partly turned": (config("phi3", 64, 2, 1, 64, partial_rotary_factor=0.75), 3),
    "partly turned and padded": (
        config("phi3", 80, 2, 2, 40, partial_rotary_factor=0.5, **longrope(10, 4096)),
        3,
    ),
    "heads of 100 with bias": (config("qwen2", 200, 2, 1, 100, rope_scaling=YARN), 5),
    "heads of 72 with norms": (config("qwen3", 64, 3, 1, 72, attention_bias=True), 5),
    "heads of 16 with norms": (config("qwen3", 64, 4, 2, 16), 5),
    "heads of 8": (config("llama", 64, 8, 4, 8, rope_scaling=LLAMA3_SCALING), 5),
    "hidden 8192": (config("llama", 8192, 1, 1, 64), 4),
    "llama3 scaling": (config("llama", 256, 4, 2, 64, rope_scaling=LLAMA3_SCALING), 7),
    "llama with bias": (config("llama", 320, 5, 5, 64, attention_bias=True), 3),
    "qwen2": (config("qwen2", 896, 14, 2, 64), 9),
    "qwen3 with bias": (config("qwen3", 256, 3, 1, 128, attention_bias=True), 2),
    "hidden 4096": (config("qwen3", 4096, 2, 1, 128), 21),
    "hidden 4096 with bias": (config("qwen2", 4096, 2, 1, 64), 8),
    "hidden 2560": (config("llama", 2560, 2, 2, 64), 8),
    "odd hidden": (config("llama", 203, 1, 1, 64), 8),
    "heads of 80": (config("llama", 160, 7, 7, 80), 6),
    "heads of 96": (config("qwen3", 192, 13, 1, 96), 11),
    "heads of 256": (config("qwen3", 128, 6, 3, 256), 67),
    "many heads": (config("qwen3", 128, 71, 5, 64), 1),
    "many tokens": (config("qwen2", 128, 2, 1, 64), 1031),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_family(name, run_layer, tmp_path):
    settings, tokens = FAMILIES[name]
    layer = make_layer(settings)
    x = make_rows(tokens, settings["hidden_size"], classes=("ordinary", "tiny", "outlier", "zero"))
    result = run_layer(layer, x, "--position", 131000)
    check_outputs(tmp_path / "out", layer.attention_front(x, 131000))
    assert chain(result.stdout)[1:] == (1, 1)


@pytest.mark.parametrize(("family", "bias"), [("llama", False), ("llama", True), ("phi3", False)])
def test_feed_forward(family, bias, run_layer, tmp_path):
    settings = {"model_type": family, "attention_bias": bias, "mlp_bias": bias}
    layer = make_layer(TINY | settings | {"intermediate_size": 300})
    x, attention = np.random.default_rng(0).standard_normal((2, 7, 128)).astype(np.float16)
    np.save(tmp_path / "a.npy", attention)
    result = run_layer(layer, x, "--part", "feed-forward", "--attention", tmp_path / "a.npy")
    check_outputs(tmp_path / "out", layer.feed_forward(x, attention))
    assert chain(result.stdout)[1:] == (1, 1)


def test_feed_forward_error_is_over_the_larger_of_input_and_output(run_layer, tmp_path):
    layer = make_layer(TINY | {"attention_bias": True})
    layer.weights["self_attn.o_proj.bias"][0] = -128
    x, attention = np.random.default_rng(0).standard_normal((2, 3, 128)).astype(np.float16)
    x[:, 0] += 128
    np.save(tmp_path / "a.npy", attention)
    result = run_layer(layer, x, "--part", "feed-forward", "--attention", tmp_path / "a.npy")
    want = layer.feed_forward(x, attention)["y"]
    errors, _ = row_errors(np.load(tmp_path / "out/y.npy"), want, x)
    assert field(result.stdout, "y").startswith(f"error {errors.max():.2e}")


def test_printed_error_is_the_true_one(run_layer, tmp_path):
    layer = make_layer(config("qwen3", 128, 2, 1, 64, rope_scaling=LLAMA3_SCALING))
    x = make_rows(70, 128)
    text = run_layer(layer, x, "--position", 20000).stdout
    for name, want in layer.attention_front(x, 20000).items():
        errors, cosines = row_errors(np.load(tmp_path / f"out/{name}.npy"), want)
        assert field(text, name) == f"error {errors.max():.2e}, cosine {cosines.min():.7f}"


def test_result_past_the_bound_fails(run_layer):
    layer = make_layer(TINY)
    layer.weights["self_attn.v_proj.weight"] *= 2.0**-22
    assert "v is past the bound" in run_layer(layer, make_rows(1, 128), status=1).stderr


def test_overflow_fails_even_when_nothing_is_compared(run_layer):
    layer = make_layer(TINY)
    layer.weights["self_attn.v_proj.weight"] *= 2.0**16
    result = run_layer(layer, make_rows(1, 128), "--check-tokens", 0, status=1)
    assert "overflowed: v_proj" in result.stderr


def test_row_past_the_norms_range_is_refused(run_layer, tmp_path):
    x = make_rows(4, 256)
    x[2] = 60000
    result = run_layer(make_layer(config("llama", 256, 1, 1, 64)), x, status=1)
    assert re.search(r"row 2\b.*norm", result.stderr)
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (config("llama", 8224, 1, 1, 64), "8224"),
        (config("llama", 128, 1, 1, 71), "head_dim"),
        (config("llama", 128, 1, 1, 64, rms_norm_eps=1e-12), "epsilon"),
    ],
)
def test_shape_that_cannot_be_honoured(settings, cause, run_layer):
    x = make_rows(1, settings["hidden_size"])
    assert cause in run_layer(make_layer(settings), x, status=1).stderr


def test_weight_past_fp16_is_refused(run_layer):
    layer = make_layer(TINY)
    layer.weights["self_attn.k_proj.weight"][3, 4] = 2.0**17
    assert "k_matrix" in run_layer(layer, make_rows(1, 128), status=1).stderr


def test_seeded_run_names_the_model_and_its_stages(simulated):
    text = simulated("run").stdout
    assert "model" in field(text, "device")
    assert field(text, "dispatch").startswith("linked: ")
    assert "qwen3-0.6b" in field(text, "model")
    stages = re.findall(r"^  .* (\w+) +(\d+)$", text, re.M)
    assert {"rms_norm", "matmul", "rope"} <= {operation for operation, _ in stages}
    assert sum(int(tasks) for _, tasks in stages) == chain(text)[0]
    assert field(text, "result").startswith("ok: 16 of 16")


@pytest.mark.parametrize("part", ["attention-front", "feed-forward"])
@pytest.mark.parametrize("shape", ["qwen3-0.6b", "smollm2-135m", "qwen2.5-0.5b", "llama-3.2-1b"])
def test_seeded_shape(shape, part, simulated):
    text = simulated("run", "--shape", shape, "--part", part, "--tokens", 1).stdout
    assert field(text, "result").startswith("ok: 1 of 1")
    milliseconds, rate = map(float, re.findall(r"[\d.]+", field(text, "estimate")))
    assert milliseconds * rate == pytest.approx(1000, rel=0.02)


def test_only_the_seed_changes_the_result(simulated, tmp_path):
    def run(*args):
        small = ("--shape", "smollm2-135m", "--tokens", 6, "--dispatch", "linked")
        result = simulated("run", *small, "--output", tmp_path / "a/b", *args)
        return (tmp_path / "a/b/q.npy").read_bytes(), counters(result.stderr)["kicks"]

    plain, _ = run()
    assert run("--core", 2) == (plain, 1)
    assert run("--repeat", 3) == (plain, 3)
    assert run("--spread") == (plain, 3)
    assert run("--spread", "--core", 0, "--core", 2) == (plain, 2)
    assert run("--seed", 1)[0] != plain


def test_stale_chain_falls_back_to_stepped(sim, build):
    command = ("--npu", "stale-chain=on", build / "bin/salvo", "run", "--tokens", 2)
    assert field(sim(*command).stdout, "dispatch").startswith("stepped: ")
    sim(*command, "--dispatch", "linked", status=1)


def test_last_position(simulated):
    small = ("run", "--shape", "smollm2-135m", "--tokens", 2, "--position")
    simulated(*small, 2**24 - 2)
    assert "last position" in simulated(*small, 2**24 - 1, status=1).stderr


def test_no_device_means_no_result(salvo):
    result = salvo("run", status=1, env=os.environ | {"SALVO_DEVICE": "/nonexistent"})
    assert "salvo doctor" in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "args",
    [
        "--tokens 0",
        "--tokens 1e3",
        "--tokens",
        "--position -1",
        "--position 16777216",
        "--core 3",
        "--repeat 0",
        "--dispatch fast",
        "--shape gpt2",
        "--part softmax",
        "--layer 1",
        "--shape qwen3-0.6b --model m",
        "--tokens 2 --input x.npy",
        "--attention a.npy",
        "--input x.npy --part feed-forward",
        "--tok 2",
        "stray",
    ],
)
def test_wrong_usage(args, salvo):
    assert args.split()[0] in salvo("run", *args.split(), status=2).stderr.splitlines()[0]


def test_demo(run, top):
    text = run("make", "-C", top, "demo").stdout
    assert re.search(r"this runs on (the NPU|a software model)", text)
    assert len(re.findall(r"^result +ok", text, re.M)) == 2
    assert " 1 job," in field(text, "token")
