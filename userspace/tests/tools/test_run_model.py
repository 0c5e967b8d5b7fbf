# SPDX-License-Identifier: MIT
"""salvo run --part model against an independent float64 reference."""

import json
import re

import numpy as np
import pytest
from decoders import (
    BOUND_KL,
    BOUND_KL_AS_INT8,
    FAMILIES,
    divergences,
    make_decoder,
    make_ids,
    two_layers,
)
from layers import safetensors_bytes
from reports import field

TINY = two_layers("llama", 64, 2, 1, 32)
LONGROPE = {
    "rope_scaling": {"rope_type": "longrope", "short_factor": [2] * 8, "long_factor": [9] * 8},
    "original_max_position_embeddings": 8,
    "max_position_embeddings": 256,
    "partial_rotary_factor": 0.5,
}
DYNAMIC = {"rope_scaling": {"rope_type": "dynamic", "factor": 8}, "max_position_embeddings": 8}


@pytest.fixture
def start(simulated, tmp_path):
    def run(decoder, ids, *args, **options):
        if decoder:
            decoder.save(tmp_path)
        np.save(tmp_path / "in.npy", ids)
        files = ("--model", tmp_path, "--ids", tmp_path / "in.npy", "--output", tmp_path / "out")
        return simulated("run", "--part", "model", *files, *args, npu=["task-ns=0"], **options)

    return run


@pytest.fixture
def logits(start, tmp_path):
    def run(*args):
        start(*args)
        return np.load(tmp_path / "out/logits.npy")

    return run


@pytest.fixture
def refusal(start, tmp_path):
    def message(*args):
        error = start(*args, status=1).stderr
        assert not list(tmp_path.glob("out/*")) and error.count("salvo: ") == 1
        return error

    return message


def printed_divergence(text, label):
    return float(re.match(r"KL (\S+),", field(text, label))[1])


@pytest.mark.parametrize("prompt", [1, 63, 64, 65, 253, 600])
@pytest.mark.parametrize("family", FAMILIES)
def test_family(family, prompt, logits):
    """The tokens after 253 pass a bucket's edge."""
    decoder = make_decoder(FAMILIES[family])
    ids = make_ids(decoder, prompt + 6)
    got = logits(decoder, ids, "--prefill", prompt, "--check-tokens", 0)
    assert got.dtype == np.float32
    assert divergences(got, decoder.logits(ids, prompt)).mean() <= BOUND_KL


OTHERS = {
    "longrope, partly turned": two_layers("phi3", 64, 2, 1, 32, **LONGROPE),
    "dynamic": TINY | DYNAMIC,
    "heads of 100": two_layers("qwen3", 72, 2, 1, 100),
    "window": FAMILIES["mistral"] | {"sliding_window": 3},
    "bias": FAMILIES["qwen2"],
}


@pytest.mark.parametrize("name", OTHERS)
def test_printed_divergence_is_the_true_one(name, start, tmp_path):
    decoder = make_decoder(OTHERS[name])
    ids = make_ids(decoder, 12)
    text = start(decoder, ids, "--prefill", 5, "--repeat", 2).stdout
    found = divergences(np.load(tmp_path / "out/logits.npy"), decoder.logits(ids, 5)).mean()
    assert found <= BOUND_KL
    assert printed_divergence(text, "logits") == pytest.approx(found, rel=0.01)
    assert field(text, "result").startswith("ok: 8 of 8")
    assert "not measured" in field(text, "estimate")


@pytest.mark.parametrize("settings", [*FAMILIES.values(), OTHERS["longrope, partly turned"]])
def test_int8(settings, start, tmp_path):
    decoder = make_decoder(settings)
    ids = make_ids(decoder, 76)
    text = start(decoder, ids, "--prefill", 66, "--weights", "int8").stdout
    found = divergences(np.load(tmp_path / "out/logits.npy"), decoder.logits(ids, 66)).mean()
    assert printed_divergence(text, "logits") == pytest.approx(found, rel=0.01)
    assert printed_divergence(text, "as int8") <= min(BOUND_KL_AS_INT8, found / 2)


@pytest.mark.parametrize("weights", ["fp16", "int8"])
def test_placement_does_not_change_the_bytes(weights, logits):
    decoder = make_decoder(FAMILIES["mistral"])
    common = (decoder, make_ids(decoder, 9), "--prefill", 7, "--weights", weights)
    plain = logits(*common).tobytes()
    for options in ("--spread", "--spread --core 0 --core 2", "--core 1", "--dispatch stepped"):
        assert logits(*common, *options.split()).tobytes() == plain, options


def test_on_the_module_a_rival_does_not_change_the_bytes(lab, tmp_path):
    """The rival's jobs arrive at any moment, so it takes cores away in the middle of tokens."""
    decoder = make_decoder(two_layers("qwen3", 128, 6, 3, 32))
    decoder.save(tmp_path)
    np.save(tmp_path / "in.npy", make_ids(decoder, 14))
    script = f"""
        cd '{tmp_path}'
        run='salvo run --part model --model . --ids in.npy --prefill 10 --weights int8'
        $run --spread --output three
        $run --spread --core 0 --core 2 --output two
        $run --output one
        $run --spread --dispatch stepped --output stepped
        npu clear
        salvo run --shape smollm2-135m --tokens 1 --repeat 1000000 --spread >/dev/null &
        while npu counters | grep -q kicks=0; do sleep 0.1; done
        $run --spread --repeat 3 --output beside
        kill $!
    """
    lab("--kernel", "debian-6.12", "--share", tmp_path, "--", "sh", "-ec", script)
    ways = ("three", "two", "one", "stepped", "beside")
    assert len({(tmp_path / way / "logits.npy").read_bytes() for way in ways}) == 1


def test_generating_goes_on_greedily(logits, tmp_path):
    decoder = make_decoder(TINY)
    given = make_ids(decoder, 5)
    got = logits(decoder, given, "--prefill", 3, "--generate", 4)
    ids = np.load(tmp_path / "out/ids.npy")
    assert ids.tolist() == [*given, *got[2:-1].argmax(axis=1)] and len(ids) == 9
    assert np.array_equal(logits(decoder, ids, "--prefill", 3), got)


def test_result_past_the_bound_fails(start):
    decoder = make_decoder(TINY)
    decoder.ends.weights["lm_head.weight"] *= 2.0**-32
    assert "past the bound" in start(decoder, [1, 2], status=1).stderr


def test_spellings_of_ids(logits):
    ids = np.array([7, 200, 0, 99])
    plain = logits(make_decoder(TINY), ids)
    for other in (ids[None].astype(">i4"), ids.astype("u1"), ids[:, None].astype("f8")):
        assert np.array_equal(logits(None, other), plain)
    assert np.array_equal(logits(None, np.array(7)), logits(None, [7]))


WRONG_IDS = {
    "token 1 is 301, and the model's ids are 0 to 300": [300, 301],
    "token 0 is -100": np.array([-100], "i1"),
    "token 0 is 4294967297": [2**32 + 1],
    "token 1 is 1.5": [1, 1.5],
    "dtype '<f2'": np.ones(2, "f2"),
    "dtype '<U5'": ["hello"],
    "[2, 2]; expected one sequence": [[1, 2], [3, 4]],
    "empty": np.zeros(0, int),
    "the limit is 1048576": np.zeros(2**20 + 1, "u1"),
}


@pytest.mark.parametrize("cause", WRONG_IDS)
def test_wrong_ids(cause, refusal):
    assert cause in refusal(make_decoder(TINY), WRONG_IDS[cause])


def test_prompt_longer_than_the_ids(refusal):
    assert "only 2 ids" in refusal(make_decoder(TINY), [1, 2], "--prefill", 3)


def test_context_past_its_limit(refusal):
    assert "32768" in refusal(make_decoder(TINY), np.zeros(32769, int))


def test_logits_past_their_limit(salvo):
    assert "4 GiB" in salvo("run", "--part", "model", "--generate", 8000, status=1).stderr


REFUSED = {
    "tie_word_embeddings is not set": (
        {"tie_word_embeddings": True},
        {"tie_word_embeddings": None},
    ),
    "model.layers.1.": ({}, {"num_hidden_layers": 1}),
    "config.json implies [300, 64]": ({}, {"vocab_size": 300}),
    "hidden_act 'gelu'": ({}, {"hidden_act": "gelu"}),
    "is_causal": ({}, {"is_causal": False}),
    "final_logit_softcapping": ({}, {"final_logit_softcapping": 30}),
    "must divide": ({}, {"num_attention_heads": 3, "num_key_value_heads": 2}),
    "mlp_bias": ({"mlp_bias": True}, {}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refused_model(cause, refusal, tmp_path):
    true, claimed = REFUSED[cause]
    decoder = make_decoder(TINY | true)
    (decoder.save(tmp_path) / "config.json").write_text(json.dumps(decoder.config | claimed))
    assert cause in refusal(None, [1, 2])


def test_mixed_windows_run_until_they_matter(refusal, logits):
    windows = {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}
    decoder = make_decoder(FAMILIES["qwen2"] | windows)
    assert "sliding_window of 4" in refusal(decoder, [1, 2, 3], "--generate", 2)
    got = logits(decoder, [1, 2, 3, 4])
    assert divergences(got, decoder.logits([1, 2, 3, 4], 4)).mean() <= BOUND_KL


def test_stored_head_outranks_a_tie(start, logits, tmp_path):
    decoder = make_decoder(TINY)
    plain = logits(decoder, [1, 2])
    decoder.config["tie_word_embeddings"] = True
    assert np.array_equal(logits(decoder, [1, 2]), plain)
    assert "lm_head.weight differs" in start(None, [1, 2]).stderr
    tensors = decoder.tensors() | {"lm_head.bias": np.ones(301)}
    (tmp_path / "model.safetensors").write_bytes(safetensors_bytes(tensors))
    assert "lm_head.bias" in start(None, [1, 2], status=1).stderr


def test_weight_that_is_not_finite_is_named(refusal):
    decoder = make_decoder(TINY)
    decoder.layers[1].weights["mlp.up_proj.weight"][3, 4] = np.nan
    assert "layers.1.mlp.up_proj.weight" in refusal(decoder, [1])


@pytest.mark.parametrize(
    "args",
    [
        "--ids i.npy",
        "--generate 1",
        "--weights int8",
        "--weights int4 --part model",
        "--prefill 0 --part model",
        "--position 1 --part model",
        "--input x.npy --part model",
        "--tokens 2 --ids i.npy --part model",
    ],
)
def test_wrong_usage(args, salvo):
    assert args.split()[0] in salvo("run", *args.split(), status=2).stderr.splitlines()[0]
