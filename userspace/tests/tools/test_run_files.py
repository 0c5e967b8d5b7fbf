# SPDX-License-Identifier: MIT
"""What salvo run makes of unusual and of damaged files."""

import gzip
import io
import json
import os
import pickle
import resource
import signal
import subprocess

import numpy as np
import pytest
import safetensors.numpy
from layers import LLAMA3_SCALING, TINY, Layer, make_layer, make_rows, safetensors_bytes, to_bf16

LAYER = make_layer(TINY)
X = make_rows(3, TINY["hidden_size"])
Q = "model.layers.0.self_attn.q_proj.weight"


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "x.npy", X)
    return LAYER.save(tmp_path)


@pytest.fixture
def start(folder, sim, build):
    files = ("--model", folder, "--input", folder / "x.npy", "--output", folder / "out")
    command = (build / "bin/salvo", "run", *files, "--position", 9000, "--dispatch", "linked")
    return lambda *args, **options: sim(*command, *args, **options)


@pytest.fixture
def result(folder, start):
    def outputs(*args):
        start(*args)
        return [(folder / f"out/{name}.npy").read_bytes() for name in "qkv"]

    return outputs


@pytest.fixture
def refusal(folder, start):
    def message(*args):
        error = start(*args, status=1).stderr
        assert not list(folder.glob("out/*"))
        assert error.count("salvo: ") == 1
        return error

    return message


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def write_config(folder, **changes):
    settings = {key: value for key, value in (TINY | changes).items() if value is not ...}
    (folder / "config.json").write_text(json.dumps(settings))


INPUT_VARIATIONS = {
    "fortran order": npy(np.asfortranarray(X)),
    "batch axis": npy(X[None]),
    "float32": npy(X.astype("<f4")),
    "float64": npy(X.astype("<f8")),
    "big-endian": npy(X.astype(">f2")),
    "all at once": npy(np.asfortranarray(X[None].astype(">f8"))),
    "sequence first": npy(np.asfortranarray(X[:, None])),
    "version 2": npy(X, (2, 0)),
    "version 3": npy(X, (3, 0)),
    "python 2": npy(X).replace(b"(3, 128), }", b"(3L, 128L)}"),
}


@pytest.mark.parametrize("name", INPUT_VARIATIONS)
def test_input_variation(name, folder, result):
    plain = result()
    (folder / "x.npy").write_bytes(INPUT_VARIATIONS[name])
    assert result() == plain


def test_bfloat16_input(folder, result, start):
    bits = to_bf16(X)
    np.save(folder / "x.npy", (bits.astype("<u4") << 16).view("<f4"))
    plain = result()
    np.save(folder / "x.npy", bits.view("V2"))
    assert result() == plain
    assert "taken as bfloat16" in start().stderr


@pytest.mark.parametrize("order", "CF")
def test_attention_may_keep_its_heads(order, folder, start):
    def output(attention):
        np.save(folder / "a.npy", attention)
        start("--part", "feed-forward", "--attention", folder / "a.npy")
        return (folder / "out/y.npy").read_bytes()

    rows = make_rows(3, 128, 1, ["tiny"])
    assert output(np.asarray(rows.reshape(1, 3, 2, 64), order=order)) == output(rows)


def test_float64_is_rounded_once(folder, result):
    """In float32 these would be ties, and half of those would then go the wrong way."""
    steps = np.arange(X.size).reshape(X.shape)
    ties = (1024.5 + steps) / 1024 * (-1) ** (steps // 4)
    rows = ties + 2.0**-40 * (-1) ** (steps // 2)
    np.save(folder / "x.npy", rows.astype(np.float16))
    plain = result()
    np.save(folder / "x.npy", rows)
    assert result() == plain


def test_vector_is_one_token(folder, result):
    np.save(folder / "x.npy", X[:1])
    plain = result()
    np.save(folder / "x.npy", X[0])
    assert result() == plain


def test_input_from_a_pipe(folder, result, start):
    plain = result()
    reader, writer = os.pipe()
    os.write(writer, npy(X.astype("<f8")))
    os.close(writer)
    start("--input", "/dev/stdin", "--output", folder / "piped", stdin=reader)
    os.close(reader)
    assert (folder / "piped/q.npy").read_bytes() == plain[0]


def with_value(value):
    rows = X.astype(np.float32)
    rows[2, 7] = value
    return npy(rows)


DAMAGED_INPUTS = {
    "the file is empty": b"",
    "text, not a .npy file": b"1.0,2.0,3.0,4.0\n",
    "numpy.loadtxt": "[[1.0, 2.0]]\r\n".encode("utf-16"),
    "tofile": X.tobytes(),
    "gzip": gzip.compress(npy(X)),
    "pickle": pickle.dumps(X),
    "a safetensors file": safetensors_bytes({"x": X}),
    "converted as text": npy(X).decode("latin-1").encode("utf-16"),
    "several arrays": npy(X) + npy(X),
    "Python objects": npy(np.array([X, None], object)),
    "bfloat16's bits": npy(to_bf16(X)),
    "zip archive": b"PK\x03\x04",
    "truncated in its header": npy(X)[:40],
    "truncated: the shape [3, 128] takes 768 bytes, and the file has 767": npy(X)[:-1],
    "inconsistent": npy(X) + b"\0\0",
    "version 9": npy(X).replace(b"NUMPY\x01", b"NUMPY\x09"),
    "header is damaged": npy(X).replace(b"shape", b"shope"),
    "dtype '<i4'": npy(np.ones(X.shape, "<i4")),
    "dtype '<c8'": npy(X.astype("<c8")),
    "plain array": npy(np.zeros(3, [("x", "<f4")])),
    "scalar": npy(np.array(1.0)),
    "array is empty": npy(X[:0]),
    "[2, 3, 128]; expected one sequence, [tokens, 128]": npy(np.stack([X, X])),
    "3 values, and the layer takes 128; transpose": npy(X.T),
    "token 2 has 70000 in column 7": with_value(7e4),
    "token 2 has nan in column 7: not a finite fp16": with_value(np.nan),
    "token 2 has -inf": with_value(-np.inf),
}


@pytest.mark.parametrize("cause", DAMAGED_INPUTS)
def test_damaged_input(cause, folder, refusal):
    (folder / "x.npy").write_bytes(DAMAGED_INPUTS[cause])
    message = refusal()
    assert "x.npy" in message and cause in message


CONFIG_VARIATIONS = {
    "rope_parameters": {
        "rope_theta": ...,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1000000},
    },
    "null beside the other spelling": {"rope_theta": None, "rope_parameters": {"rope_theta": 1e6}},
    "both spellings": {"rope_parameters": {"rope_theta": 1000000}},
    "nulls": {"rope_scaling": None, "head_dim": None, "quantization_config": None},
    "defaults": {"head_dim": ..., "rms_norm_eps": ...},
    "sizes as floats": {"hidden_size": 128.0},
    "another activation": {"hidden_act": "gelu"},
    "old class": {"architectures": ["LLaMAForCausalLM"]},
    "no head": {"architectures": ["LlamaModel"], "vocab_size": None},
    "relabelled mistral": {"architectures": ["MistralForCausalLM"], "sliding_window": 2},
    "its own code": {"auto_map": {"AutoModel": "a/b--m.LlamaModel", "AutoTokenizer": ["t", None]}},
    "bookkeeping": {"_name_or_path": "a", "unsloth_fixed": True, "eos_token_id": [1], "top_k": 5},
    "features that are off": {"alibi": False, "clip_qkv": None, "residual_multiplier": 1.0},
    "what Python writes": {
        "temperature": float("nan"),
        "max_length": float("inf"),
        "length_penalty": -float("inf"),
        "top_k": 10**400,
        "_note": '\0 \ud800 \U0001f600 " NaN \\',
    },
    "what another part needs": {"is_causal": False, "intermediate_size": [96]},
}


@pytest.mark.parametrize("name", CONFIG_VARIATIONS)
def test_config_variation(name, folder, result):
    plain = result()
    write_config(folder, **CONFIG_VARIATIONS[name])
    assert result() == plain


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "latin-1", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
)
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_config_encoding(encoding, newline, folder, result):
    plain = result()
    text = json.dumps({"_name_or_path": "mod\xe8le"} | TINY, indent="\t\xa0", ensure_ascii=False)
    (folder / "config.json").write_text(text, encoding, newline=newline)
    assert result() == plain


def test_last_of_two_keys_counts(folder, result, start):
    plain = result()
    (folder / "config.json").write_text('{"rope_theta": 5, ' + json.dumps(TINY)[1:])
    assert result() == plain
    assert "rope_theta" in start().stderr


@pytest.mark.parametrize(
    "prefix", ["model.text_model.", "language_model.model.", "model.language_model."]
)
def test_language_model_inside_another(prefix, folder, result, start):
    plain = result()
    tensors = LAYER.tensors(prefix + "layers.0.")
    tensors["model.vision_model.encoder.layers.0.self_attn.q_proj.weight"] = np.ones((2, 2))
    (folder / "model.safetensors").write_bytes(safetensors_bytes(tensors))
    inner = {key: TINY[key] for key in TINY if key != "num_hidden_layers"}
    outer = {"model_type": "llava", "hidden_size": 7, "text_config": inner}
    (folder / "config.json").write_text(json.dumps(outer))
    assert result() == plain
    for key in ("rope_scaling", "quantization_config"):
        (folder / "config.json").write_text(json.dumps(outer | {key: LLAMA3_SCALING}))
        assert key in start(status=1).stderr


def test_spellings_of_llama3_scaling(folder, result):
    plain = result()
    write_config(folder, rope_scaling=LLAMA3_SCALING)
    scaled = result()
    assert scaled != plain
    write_config(folder, rope_theta=..., rope_parameters=LLAMA3_SCALING | {"rope_theta": 1e6})
    assert result() == scaled
    write_config(folder, rope_scaling=LLAMA3_SCALING | {"rope_type": None, "type": "llama3"})
    assert result() == scaled


REFUSED_SETTINGS = {
    "model_type 'gemma2'": {"model_type": "gemma2"},
    "only llama, mistral, ministral, qwen2, ": {"model_type": "gemma"},
    "model_type is missing": {"model_type": ...},
    "hidden_size is missing": {"hidden_size": ...},
    "hidden_size must be a whole number": {"hidden_size": "128"},
    "num_attention_heads must be a whole number": {"num_attention_heads": 0},
    "rms_norm_eps must be a number above 0": {"rms_norm_eps": 0},
    "rms_norm_eps must": {"rms_norm_eps": None},
    "rope_theta must be a number": {"rope_theta": None},
    "attention_bias must be true or false": {"attention_bias": "no"},
    "rope_theta must": {"rope_theta": float("inf")},
    "rope_type 'axial'": {"rope_scaling": {"type": "axial"}},
    "short_factor must be a list of 32": {"rope_scaling": {"type": "longrope", "short_factor": []}},
    "setting alpha": {"rope_scaling": {"type": "dynamic", "factor": 1, "alpha": 1000}},
    "hides the rope_theta": {
        "rope_theta": ...,
        "rope_scaling": {"type": "linear", "factor": 2},
        "rope_parameters": {"rope_theta": 1e6},
    },
    "GraniteForCausalLM": {"architectures": ["LlamaForCausalLM", "GraniteForCausalLM"]},
    "LlamaBidirectionalModel": {"architectures": "LlamaBidirectionalModel"},
    "auto_map names m.YiModel": {"auto_map": {"AutoModel": "m.YiModel"}},
    "no_rope_layers, clip_qkv": {"no_rope_layers": [0], "clip_qkv": 8},
    "use_rope": {"use_rope": False},
    "residual_multiplier": {"residual_multiplier": 0.2},
    "'linear_attention' in layer_types": {"layer_types": ["linear_attention"]},
    "?[2J": {"\x1b[2J": 1},
    "mrope_section": {"rope_scaling": {"rope_type": "default", "mrope_section": [8, 12, 12]}},
    "setting factor": {"rope_scaling": {"factor": 2}},
    "factor is missing": {"rope_scaling": {"rope_type": "llama3"}},
    "high_freq_factor": {"rope_scaling": LLAMA3_SCALING | {"high_freq_factor": 1}},
    "rope_theta is given twice": {"rope_parameters": {"rope_theta": 1e4}},
    "partial_rotary_factor 0.5": {"partial_rotary_factor": 0.5},
    "rope_interleaved": {"rope_interleaved": True},
    "quantization_config": {"quantization_config": {"quant_method": "gptq"}},
    "k_proj.weight has the shape [64, 128], but config.json implies [128, 128]": {
        "num_key_value_heads": 2
    },
    "no tensor named model.layers.0.self_attn.q_proj.bias": {"model_type": "qwen2"},
    "no tensor named model.layers.0.self_attn.q_norm.weight": {"model_type": "qwen3"},
}


@pytest.mark.parametrize("cause", REFUSED_SETTINGS)
def test_refused_setting(cause, folder, refusal):
    write_config(folder, **REFUSED_SETTINGS[cause])
    assert cause in refusal()


def test_user_can_vouch_for_settings_and_tensors(folder, result, start):
    plain = result()
    Layer(TINY | {"my_run": 3, "my_lab": "b"}, LAYER.weights | {"count": np.ones(1)}).save(folder)
    assert "my_lab" in start("--ignore", "my_run", status=1).stderr
    assert result("--ignore", "my_*", "--ignore", "*.count") == plain


def test_feed_forward_needs_no_rope(folder, start):
    write_config(folder, rope_scaling={"type": "axial"}, rope_interleaved=True)
    start("--part", "feed-forward", "--attention", folder / "x.npy", "--check-tokens", 0)


DAMAGED_CONFIGS = {
    "truncated": json.dumps(TINY).encode()[:-20],
    "line 2": b'{\n"hidden_size" 128}',
    "line 3": b'{\r\n"a": NaN,\r"b": None}',
    "the file is empty": b"",
    "Git LFS": "version https://git-lfs.github.com/spec/v1\r\n".encode("utf-8-sig"),
    "a web page": b"\n<!DOCTYPE html>",
    "cp -rL": b"../../blobs/0123",
    "array": b"[]",
}


@pytest.mark.parametrize("cause", DAMAGED_CONFIGS)
def test_damaged_config(cause, folder, refusal):
    (folder / "config.json").write_bytes(DAMAGED_CONFIGS[cause])
    message = refusal()
    assert "config.json" in message and cause in message


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("prefix", ["model.layers.0.", "layers.0."])
def test_weights_written_by_safetensors(dtype, prefix, folder, result):
    plain = result()
    tensors = {name: tensor.astype(dtype) for name, tensor in LAYER.tensors(prefix).items()}
    tensors |= {"unused": np.arange(3, dtype=np.int8), "empty": np.zeros(0)}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    assert result() == plain


def test_shards(folder, result, start):
    plain = result()
    (folder / "model.safetensors").unlink()
    tensors = LAYER.tensors("model.layers.2.")
    files = {name: f"part-{index % 2}.safetensors" for index, name in enumerate(tensors)}
    for file in set(files.values()):
        shard = {name: tensors[name] for name in tensors if files[name] == file}
        (folder / file).write_bytes(safetensors_bytes(shard))
    files["model.layers.1.input_layernorm.weight"] = "absent.safetensors"
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    write_config(folder, num_hidden_layers=3)

    assert result("--layer", 2) == plain
    assert "absent.safetensors: No such file" in start("--layer", 1, status=1).stderr
    assert "no file is named for model.layers.0." in start("--layer", 0, status=1).stderr
    assert "layers 0 to 2" in start("--layer", 3, status=1).stderr


def with_entry(**changes):
    return safetensors_bytes(LAYER.tensors(), edit=lambda header: header[Q].update(changes))


WEIGHTS = with_entry()
DAMAGED_WEIGHTS = {
    "truncated in its header": WEIGHTS[:100],
    "truncated: the tensors take": WEIGHTS[:-1],
    "inconsistent: the tensors take": WEIGHTS + b"\0",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
    "a web page, not a safetensors file": b"<!DOCTYPE html><html></html>",
    "GGUF": b"GGUF\3\0\0\0" + bytes(16),
    "zip archive": b"PK\3\4\0\0\x08\x08",
    "unfinished download": bytes(100),
    "duplicate": WEIGHTS.replace(b"k_proj", b"q_proj"),
    "bad JSON": WEIGHTS.replace(b'"dtype":', b'"dtype";'),
    "is damaged": with_entry(data_offsets=[0]),
    "reversed": with_entry(data_offsets=[9, 1]),
    "overlap": with_entry(data_offsets=[0, 32768]),
    "do not fit its shape": with_entry(dtype="F32"),
    "dtype F8_E4M3": with_entry(dtype="F8_E4M3"),
    "shape [64, 256]": with_entry(shape=[64, 256]),
}


@pytest.mark.parametrize("cause", DAMAGED_WEIGHTS)
def test_damaged_weights(cause, folder, refusal):
    (folder / "model.safetensors").write_bytes(DAMAGED_WEIGHTS[cause])
    message = refusal()
    assert "model.safetensors" in message and cause in message


def test_bias_that_the_config_denies(folder, refusal):
    Layer(TINY, make_layer(TINY | {"attention_bias": True}).weights).save(folder)
    assert "q_proj.bias, and config.json has no use for it" in refusal()


# The exit status of the front, and of the feed-forward half.
EXTRA_TENSORS = {
    "model.layers.0.input_layernorm.bias": (1, 0),
    "model.layers.0.self_attn.k_proj.lora_A.weight": (1, 0),
    "base_model.model.model.layers.0.mlp.up_proj.lora_B.weight": (0, 1),
    "model.layers.0.self_attn.o_proj.weight_scale": (0, 1),
    "model.layers.0.post_feedforward_layernorm.weight": (1, 1),
    "layers.0.self_attn.q_proj.weight": (1, 0),
    "model.layers.0.self_attn.rotary_emb.inv_freq": (0, 0),
    "model.layers.10.mlp.ffn_layernorm.weight": (0, 0),
}


@pytest.mark.parametrize("name", EXTRA_TENSORS)
def test_unread_tensor_is_refused_where_it_matters(name, folder, start):
    (folder / "model.safetensors").write_bytes(safetensors_bytes(LAYER.tensors() | {name: X}))
    halves = [(), ("--part", "feed-forward", "--attention", folder / "x.npy", "--check-tokens", 0)]
    for half, status in zip(halves, EXTRA_TENSORS[name], strict=True):
        assert (name in start(*half, status=status).stderr) == bool(status)


def test_quantized_weights_are_named(folder, refusal):
    tensors = LAYER.tensors()
    tensors[Q.replace(".weight", ".qweight")] = tensors.pop(Q)
    (folder / "model.safetensors").write_bytes(safetensors_bytes(tensors))
    assert "q_proj.qweight belongs to quantized weights" in refusal()


@pytest.mark.parametrize("name", ["adapter_config.json", "adapter_model.bin"])
def test_adapter_is_refused(name, folder, refusal):
    (folder / name).write_text("{}")
    assert f"{name}: an adapter" in refusal()


def add_shards(folder, shards, listed=None):
    for file, tensors in shards.items():
        (folder / file).write_bytes(safetensors_bytes(tensors))
    files = listed or {name: file for file in shards for name in shards[file]}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))


def test_two_sets_of_weights(folder, result, start):
    plain = result()
    add_shards(folder, {"new.safetensors": make_layer(TINY, 1).tensors()})
    assert "model.safetensors, and model.safetensors.index.json" in start(status=1).stderr
    write_config(folder, transformers_weights="new.safetensors")
    assert result() != plain
    write_config(folder)
    (folder / "new.safetensors").rename(folder / "pytorch_model.bin")
    assert result() == plain
    assert "not of pytorch_model.bin" in start().stderr


def test_shard_with_more_than_the_index_says(folder, refusal):
    (folder / "model.safetensors").unlink()
    listed = dict.fromkeys(LAYER.tensors(), "a.safetensors")
    add_shards(folder, {"a.safetensors": LAYER.tensors() | {Q + "_delta": X}}, listed)
    assert "weight_delta" in refusal()
    add_shards(folder, {"a.safetensors": LAYER.tensors(), "b.safetensors": {Q: X}})
    assert f"a.safetensors holds {Q}" in refusal()


def test_hub_cache(folder, result, start):
    plain = result()
    cache = folder / "hub/models--some--one"
    LAYER.save(cache / "snapshots/b1")
    assert result("--model", cache) == plain
    make_layer(TINY, 1).save(cache / "snapshots/a0")
    assert "snapshots/b1" in start("--model", cache, status=1).stderr
    (cache / "refs").mkdir()
    (cache / "refs/main").write_text("b1\r\n", "utf-16")
    assert result("--model", cache) == plain
    assert "models--some--one" in start("--model", folder / "hub", status=1).stderr


OTHER_MODELS = {
    "m.bin": (b"GGUF\3\0\0\0", "a GGUF file", "m.bin"),
    "m.gguf": (b"GGUF\3\0\0\0", "a GGUF file", "."),
    "m.rkllm": (b"\1\2\3", "RKLLM", "m.rkllm"),
    "n.rkllm": (b"\1\2\3", "RKLLM", "."),
    "m.tar.gz": (gzip.compress(b"m"), "gzip", "m.tar.gz"),
    "m.safetensors": (WEIGHTS, "a safetensors file", "m.safetensors"),
    "config.json": (b"{}", "the folder that holds this file", "config.json"),
    "params.json": (b"{}", "the maker's own layout", "."),
    "inner/config.json": (b"{}", "it has inner; name that folder", "."),
}


@pytest.mark.parametrize("name", OTHER_MODELS)
def test_other_kind_of_model_is_named(name, folder, refusal):
    content, cause, given = OTHER_MODELS[name]
    (folder / "other" / name).parent.mkdir(parents=True)
    (folder / "other" / name).write_bytes(content)
    assert cause in refusal("--model", folder / "other" / given)


def test_name_on_the_hub_is_no_folder(refusal):
    assert "hf download Some/One" in refusal("--model", "Some/One")


def test_weights_only_for_pytorch(folder, refusal):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    assert "it has pytorch_model.bin; convert" in refusal()


@pytest.mark.parametrize("name", ["x.npy", "config.json", "model.safetensors"])
def test_missing_file(name, folder, refusal):
    (folder / name).unlink()
    assert name in refusal()
    (folder / name).symlink_to("../../blobs/12")
    assert f"{name}: a broken link to ../../blobs/12" in refusal()


@pytest.mark.parametrize("name", ["x.npy", "config.json", "model.safetensors"])
def test_vast_file_is_refused_unread(name, folder, salvo):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (64 << 20, 64 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

    os.truncate(folder / name, 1 << 40)
    files = ("--model", folder, "--input", folder / "x.npy")
    assert name in salvo("run", *files, status=1, preexec_fn=cap).stderr


def test_failed_write_keeps_the_old_outputs(folder, result, start):
    old = result()
    (folder / "out/v.npy").unlink()
    (folder / "out/v.npy").mkdir()
    assert "v.npy: Is a directory" in start("--position", 1, status=1).stderr
    assert [(folder / f"out/{name}.npy").read_bytes() for name in "qk"] == old[:2]
    assert len(list(folder.glob("out/*"))) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_among_the_outputs(number, folder, result, run, build, top):
    """The signal comes in the second write of an output, or after the first of them is in place."""
    new, old = result("--position", 0), result()
    call = "fwrite" if number == signal.SIGKILL else "rename"
    shim = folder / "shim.so"
    source = top / "userspace/tests/tools/interrupt.c"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", shim, source)
    script = f'INTERRUPT="{call} {int(number)}" LD_PRELOAD="$LD_PRELOAD {shim}" exec "$@"'
    files = ("--model", folder, "--input", folder / "x.npy", "--output", folder / "out")
    command = (build / "bin/salvo-sim", "sh", "-c", script, "-", build / "bin/salvo", "run", *files)
    # Tests that a shell started in the background inherit an ignored SIGINT.
    ended = subprocess.run(("env", "--default-signal=INT", *command), capture_output=True)
    assert ended.returncode in (-number, 128 + number)
    found = [path.read_bytes() for path in folder.glob("out/*")]
    assert sorted(found) == sorted(old if number == signal.SIGKILL else new)


def test_output_is_not_a_folder(folder, refusal):
    assert "x.npy: Not a directory" in refusal("--output", folder / "x.npy")
