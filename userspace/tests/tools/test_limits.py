# SPDX-License-Identifier: MIT
"""One step past each stated limit, with little memory and time to refuse it in."""

import json
import math
import os

import numpy as np
import pytest
from layers import config

CAPS = ("prlimit", f"--as={256 << 20}", "--cpu=2")
VAST = 1 << 40


def hollow_model(folder, **changes):
    """A Llama of any size, whose weights are a hole in the file."""
    settings = config("llama", 64, 2, 1, 32, vocab_size=64, intermediate_size=64) | changes
    hidden, inner = settings["hidden_size"], settings["intermediate_size"]
    queries, keys = (settings[f"num_{kind}_heads"] for kind in ("attention", "key_value"))
    queries, keys = queries * settings["head_dim"], keys * settings["head_dim"]
    layer = {"input_layernorm": [hidden], "post_attention_layernorm": [hidden]}
    layer |= {"self_attn.q_proj": [queries, hidden], "self_attn.o_proj": [hidden, queries]}
    layer |= {f"self_attn.{name}_proj": [keys, hidden] for name in "kv"}
    layer |= {f"mlp.{name}_proj": [inner, hidden] for name in ("gate", "up")}
    layer |= {"mlp.down_proj": [hidden, inner]}
    shapes = {"embed_tokens": [settings["vocab_size"], hidden], "norm": [hidden]}
    for index in range(settings["num_hidden_layers"]):
        shapes |= {f"layers.{index}.{name}": shape for name, shape in layer.items()}

    header, end = {}, 0
    for name, shape in shapes.items():
        span = [end, end := end + 2 * math.prod(shape)]
        header[f"model.{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": span}
    text = json.dumps(header).encode()
    (folder / "config.json").write_text(json.dumps(settings | {"tie_word_embeddings": True}))
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text)
    os.truncate(folder / "model.safetensors", 8 + len(text) + end)
    return "run", "--part", "model", "--model", folder, "--check-tokens", 0


@pytest.fixture
def capped(sim, build):
    def start(*args, status=1):
        return sim("--npu", "task-ns=0", *CAPS, build / "bin/salvo", *args, status=status).stderr

    return start


def llama(layers, hidden, inner, heads, key_heads, words):
    return {
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": inner,
        "num_attention_heads": heads,
        "num_key_value_heads": key_heads,
        "head_dim": 128,
        "vocab_size": words,
    }


LLAMA_3B, LLAMA_8B = llama(28, 3072, 8192, 24, 8, 128256), llama(32, 4096, 14336, 32, 8, 128256)
INT8 = ("--weights", "int8", "--spread")

# What the refusal says, the model's settings, and the command's.
MODELS = {
    "layers is 1025; the range is 1 to 1024": ({"num_hidden_layers": 1025}, ()),
    "over 65536 tasks": ({"num_hidden_layers": 1024}, INT8),
    "8193; the range is 32 to 8192": ({"hidden_size": 8193}, ()),
    "61441; the range is 1 to 61440": ({"intermediate_size": 61441}, ()),
    "514; the range is 2 to 512": ({"head_dim": 514}, ()),
    "num_attention_heads": ({"num_attention_heads": 1025}, ()),
    "176 query heads of 32, on 1 key heads, are too many": ({"num_attention_heads": 176}, ()),
    "1048577; the range is 1 to 1048576": ({"vocab_size": 1048577}, ()),
    "weights pass a handle's address space": (LLAMA_8B, INT8),
    "weights and a cache of 16384 rows pass": (LLAMA_3B, (*INT8, "--tokens", 16384)),
    "1 to 32768 tokens, not 32769": ({}, ("--tokens", 32769)),
    "1 to 32768 tokens, not 1048577": ({}, ("--tokens", 1, "--generate", 1 << 20)),
    "1025 rows of 1048576 logits pass the limit of 4 GiB": (
        {"vocab_size": 1 << 20},
        ("--tokens", 1025, "--prefill", 1, "--check-tokens", 1025),
    ),
}


def test_the_caps_let_a_small_model_run(capped, tmp_path):
    assert "salvo: " not in capped(*hollow_model(tmp_path), status=0)


@pytest.mark.parametrize("message", MODELS)
def test_a_whole_model(message, capped, tmp_path):
    settings, args = MODELS[message]
    assert message in capped(*hollow_model(tmp_path, **settings), *args)


def test_ids(capped, tmp_path):
    command = (*hollow_model(tmp_path), "--ids", tmp_path / "ids.npy")
    np.save(tmp_path / "ids.npy", np.zeros((1 << 20) + 1, np.int8))
    assert "1048577 ids; the limit is 1048576" in capped(*command)
    os.truncate(tmp_path / "ids.npy", VAST)
    assert "ids.npy" in capped(*command)


def test_names_to_ignore(capped, tmp_path):
    command = hollow_model(tmp_path)
    capped(*command, *("--ignore", "name") * 64, status=0)
    assert "64 times" in capped(*command, *("--ignore", "name") * 65, status=2)


def make_vast(path, start):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(start)
    os.truncate(path, VAST)
    return path


def test_an_index_of_shards(capped, tmp_path):
    command = hollow_model(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    make_vast(tmp_path / "model.safetensors.index.json", b"{")
    assert "index.json" in capped(*command)


def test_a_hub_caches_reference(capped, tmp_path):
    (tmp_path / "snapshots/1").mkdir(parents=True)
    make_vast(tmp_path / "refs/main", b"1\n")
    assert "refs/main" in capped("run", "--model", tmp_path)


def test_a_device_tree(capped, tmp_path):
    tree = make_vast(tmp_path / "board.dtb", bytes.fromhex("d00dfeed"))
    assert "board.dtb" in capped("overlay", "--dtb", tree, "-o", tmp_path / "out.dtbo")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("command", ["decode", "report", "check"])
def test_a_line_of_a_dump(command, encoding, capped, tmp_path):
    dump = make_vast(tmp_path / "dump.txt", ("0x1001000000004004, " * 5000).encode(encoding))
    assert "dump.txt:1: the line is longer" in capped(command, dump)
