# SPDX-License-Identifier: MIT
"""libsalvo as users get it: the shared object, pkg-config, the examples and a lab sample."""

import os
import re
import shutil

import numpy as np
import pytest
from decoders import Decoder, two_layers
from layers import Layer


def made_up(shape, seed):
    """The examples' stand-in for real data."""
    index = np.arange(np.prod(shape))
    return (((index * index + seed) % 17 - 8) / 16).reshape(shape)


def rms_norm(x, gain):
    return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-5) * gain


def attention_front():
    x = np.vstack([made_up((5, 128), 0), *(made_up((1, 128), seed) for seed in (5, 6, 7))])
    q = rms_norm(x, made_up(128, 0)) @ made_up((128, 128), 1).T
    position = np.arange(8)
    return q[:, 0] * np.cos(position) - q[:, 32] * np.sin(position)


def feed_forward():
    residual = made_up((3, 96), 6) + made_up((3, 96), 7) @ made_up((96, 96), 1).T
    normed = rms_norm(residual, made_up(96, 2))
    gate, up = (normed @ made_up((200, 96), seed).T for seed in (3, 4))
    return (residual + (gate / (1 + np.exp(-gate)) * up) @ made_up((96, 200), 5).T)[:, :3]


def softmax():
    weights = np.tril(np.tile(np.exp(np.arange(4)), (4, 1)))
    return weights / weights.sum(axis=1, keepdims=True)


def w8a8():
    return made_up((2, 100), 2) @ made_up((3, 100), 1).T


def generate():
    state = 1

    def draw(*shape):
        nonlocal state
        values = [(state := (state * 1664525 + 1013904223) % 2**32) for _ in range(np.prod(shape))]
        return (np.reshape(values, shape) >> 24) / 512 + (0.75 if len(shape) == 1 else -0.25)

    shapes = {"input_layernorm": [128]}
    shapes |= {f"self_attn.{name}_proj": [64 if name in "kv" else 128, 128] for name in "qkvo"}
    shapes |= {"post_attention_layernorm": [128], "mlp.gate_proj": [192, 128]}
    shapes |= {"mlp.up_proj": [192, 128], "mlp.down_proj": [128, 192]}
    ends = {"norm": [128], "lm_head": [100, 128], "embed_tokens": [100, 128]}
    settings = two_layers("llama", 128, 2, 1, 64, rms_norm_eps=1e-5, rope_theta=1e4)
    *layers, last = (
        Layer(settings, {f"{name}.weight": draw(*shape) for name, shape in group.items()})
        for group in (shapes, shapes, ends)
    )
    ids = [3, 14, 15, 92]
    while len(ids) <= 11:
        ids.append(Decoder(settings, layers, last).logits(ids, len(ids)).argmax())
    return np.array(ids[4:])


# What an example prints: a text, or numbers and their tolerance as a share of the largest.
EXAMPLES = {
    "attention_front": (attention_front, 4e-3),
    "feed_forward": (feed_forward, 4e-3),
    "generate": (generate, 0),
    "softmax": (softmax, 2e-3),
    "w8a8": (w8a8, 1e-2),
    "many_handles": "3 handles: 32\n",
    "register_commands": "2 tasks: 0x4000 0x4800 0x4c80\n",
    "spread_and_poll": "1 jobs: 9 1600 6400\n",
}


def check_output(name, text):
    if isinstance(EXAMPLES[name], str):
        assert text == EXAMPLES[name]
        return
    reference, tolerance = EXAMPLES[name]
    want = reference().ravel()
    got = np.array(text.split(), dtype=float)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max())


def test_every_example_is_listed(top):
    assert {path.stem for path in top.glob("userspace/examples/*.c")} == set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, build, sim, run):
    program = build / "examples" / name
    check_output(name, sim(program).stdout)
    result = run(program, env=os.environ | {"SALVO_DEVICE": "/dev/null"}, status=1)
    assert result.stderr == f"{name}: SALVO_DEVICE: /dev/null is not a DRM device\n"


@pytest.mark.parametrize("switch", [("--npu", "stale-chain=on"), ("--param", "dispatch=stepped")])
def test_still_right_without_hardware_chaining(switch, build, sim):
    check_output("feed_forward", sim(*switch, build / "examples/feed_forward").stdout)


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-x", "c++", "-std=c++11")])
def test_builds_outside_the_checkout(compiler, top, build, tmp_path, run, sim):
    for pattern in ("include/salvo.h", "lib/libsalvo.so*", "lib/pkgconfig/libsalvo.pc"):
        for path in build.glob(pattern):
            copy = tmp_path / path.relative_to(build)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy, follow_symlinks=False)
    shutil.copy(top / "userspace/examples/softmax.c", tmp_path)
    environment = os.environ | {
        "PKG_CONFIG_PATH": str(tmp_path / "lib/pkgconfig"),
        "LD_LIBRARY_PATH": str(tmp_path / "lib"),
    }
    flags = run("pkg-config", "--cflags", "--libs", "libsalvo", env=environment).stdout.split()
    assert not any(str(top) in flag for flag in flags)
    run(*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", "softmax.c", *flags, cwd=tmp_path)
    check_output("softmax", sim(tmp_path / "a.out", env=environment).stdout)


def test_exports_exactly_the_header(top, build, run):
    library = build / "lib/libsalvo.so"
    header = re.sub(
        r"/\*.*?\*/", "", (top / "userspace/lib/include/salvo.h").read_text(), flags=re.S
    )
    symbols = run("nm", "-D", library).stdout
    exported = re.findall(r" [B-TV-Z] (\S+)", symbols)
    assert all(re.search(r"@@SALVO_[\d.]+$", name) for name in exported)
    assert {name.split("@")[0] for name in exported} == set(re.findall(r"(salvo_\w+)\(", header))
    assert "[libsalvo.so.0]" in run("readelf", "-d", library).stdout
    assert not re.search(r" U _*(v?f?printf|f?puts|perror|write|exit|abort|err)(_chk)?@", symbols)


def test_lab_sample(lab):
    """The real driver and the NEON loops, on few of each kind of seeded case."""
    script = """
        set -e
        export CMOCKA_MESSAGE_OUTPUT=TAP
        test_lib_movers
        test_sim_lib_data
        test_sim_lib_refusals
        SALVO_TEST_ROUNDS=8 test_sim_lib_operations random_chains
        SALVO_TEST_ROUNDS=1 test_sim_lib_operations w8a8_is_exact
        SALVO_TEST_ROUNDS=2 test_sim_lib_operations 'softmax_at*'
        test_sim_lib_running 'threads*'
    """
    output = lab("--kernel", "debian-6.12", "--", "sh", "-c", script).stdout
    assert re.search(r"^ok \d+ - every_16_bit_pattern neon_movers", output, re.M)
    assert re.search(r"^ok \d+ - threads_share_a_device", output, re.M)
    assert "not ok" not in output
