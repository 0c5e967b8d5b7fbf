# SPDX-License-Identifier: MIT
"""What salvo run makes of unusual and of damaged files."""

import io
import json
import os

import numpy as np
import pytest
import safetensors.numpy
from layers import LLAMA3_SCALING, TINY, Layer, make_layer, make_rows, safetensors_bytes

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
    "version 2": npy(X, (2, 0)),
    "version 3": npy(X, (3, 0)),
    "python 2": npy(X).replace(b"(3, 128), }", b"(3L, 128L)}"),
}


@pytest.mark.parametrize("name", INPUT_VARIATIONS)
def test_input_variation(name, folder, result):
    plain = result()
    (folder / "x.npy").write_bytes(INPUT_VARIATIONS[name])
    assert result() == plain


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
    "not a .npy file": b"1.0,2.0,3.0,4.0\n",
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
    "axis 0 of 3 has size 2; expected [tokens, width]": npy(np.stack([X, X])),
    "3 values, and the layer takes 128": npy(X.T),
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
}


@pytest.mark.parametrize("name", CONFIG_VARIATIONS)
def test_config_variation(name, folder, result):
    plain = result()
    write_config(folder, **CONFIG_VARIATIONS[name])
    assert result() == plain


def test_config_from_windows(folder, result):
    plain = result()
    (folder / "config.json").write_text(json.dumps(TINY, indent=1), "utf-8-sig", newline="\r\n")
    assert result() == plain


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
    "model_type is missing": {"model_type": ...},
    "hidden_size is missing": {"hidden_size": ...},
    "hidden_size must be a whole number": {"hidden_size": "128"},
    "num_attention_heads must be a whole number": {"num_attention_heads": 0},
    "rms_norm_eps must be a number above 0": {"rms_norm_eps": 0},
    "rms_norm_eps must": {"rms_norm_eps": None},
    "rope_theta must be a number": {"rope_theta": None},
    "attention_bias must be true or false": {"attention_bias": "no"},
    "rope_type 'yarn'": {"rope_scaling": {"type": "yarn", "factor": 4}},
    "rope_type 'dynamic'": {"rope_parameters": {"rope_type": "dynamic", "factor": 4}},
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


DAMAGED_CONFIGS = {
    "truncated": json.dumps(TINY).encode()[:-20],
    "line 2": b'{\n"hidden_size" 128}',
    "duplicate": b'{"hidden_size": 64, "hidden_size": 128}',
    "UTF-16": json.dumps(TINY).encode("utf-16"),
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
    "not a safetensors file": b"<!DOCTYPE html><html></html>",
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


@pytest.mark.parametrize("name", ["x.npy", "config.json", "model.safetensors"])
def test_missing_file(name, folder, refusal):
    (folder / name).unlink()
    assert name in refusal()


def test_output_is_not_a_folder(folder, refusal):
    assert "x.npy: Not a directory" in refusal("--output", folder / "x.npy")
