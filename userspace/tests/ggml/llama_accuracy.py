# SPDX-License-Identifier: MIT
"""Divergence of real models from the same file's weights in full precision on the CPU.

All of this takes 45 minutes of a core, so each result is kept under the digest of all that it rests
on, and an interrupted run goes on where it stopped.
"""

import hashlib
import os
import re

import pytest
from cache_folder import CACHE
from llama import PLACEMENTS, placements_in

BOUNDS = {"int8": 6e-3, "fp16": 2e-4}
HOURS = 6 * 3600

# llama-perplexity scores the second half of each chunk: 2,040 tokens in all.
CHUNKS = ("--ctx-size", 512, "--batch-size", 512, "--chunks", 8, "--fit", "off")


def digest(*files):
    whole = hashlib.sha256(repr(CHUNKS).encode())
    for path in files:
        with open(path, "rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:16]


@pytest.fixture(scope="module")
def results():
    (CACHE / "divergence").mkdir(exist_ok=True)
    return CACHE / "divergence"


@pytest.fixture(scope="module")
def text(debian, results):
    """English prose: the literary quotations of Debian's fortunes-min."""
    root = debian("fortunes", "bookworm", "unpack", "fortunes-min")
    quotations = (root / "usr/share/games/fortunes/literature").read_text().split("\n%\n")
    (results / "text").write_text("\n".join(" ".join(one.split()) for one in quotations))
    return results / "text"


@pytest.fixture(scope="module")
def on_the_cpu(llama, run, debian):
    """llama-perplexity with ggml's BLAS back end, which is several times as fast in fp32."""
    architecture = run("dpkg", "--print-architecture").stdout.strip()
    names = ("libggml0-backend-blas", "libopenblas0-serial", "libgfortran5")
    packages = [f"{name}:{architecture}" for name in names]
    root = debian(f"{llama.root.name}-blas", "sid", "unpack", *packages)
    (loader,) = llama.root.glob("usr/lib/*/ld-linux*")
    (blas,) = root.glob("usr/lib/*/openblas-serial")
    (module,) = root.glob("usr/lib/**/libggml-blas.so")
    path = f"{loader.parent}:{loader.parent}/llama:{blas}:{blas.parent}"
    command = (loader, "--library-path", path, llama.root / "usr/bin/llama-perplexity")
    env = llama.environment(GGML_BACKEND_PATH=str(module))
    return lambda *args: run(*command, *args, env=env, timeout=HOURS)


@pytest.fixture
def reference(llama, on_the_cpu, text, results, tmp_path):
    def get(model):
        path = results / f"{model.stem}-{digest(model, text)}.logits"
        if not path.exists():
            wide, partial = tmp_path / "wide.gguf", path.with_suffix(f".{os.getpid()}")
            llama("llama-quantize", "--allow-requantize", model, wide, "F32", 1)
            on_the_cpu(
                *("--model", wide, "--file", text, *CHUNKS, "--threads", 1, "--flash-attn", "off"),
                *("-ctk", "f32", "-ctv", "f32", "--kl-divergence-base", partial),
            )
            wide.unlink()
            partial.rename(path)
        return path

    return get


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("kind", ["F16", "Q8_0", "Q4_K_M"])
@pytest.mark.parametrize("size", ["135M", "360M"])
@pytest.mark.parametrize("weights", BOUNDS)
def test_divergence(llama, build, smol, reference, results, weights, size, kind, placement):
    model = smol(size, kind)
    logits = reference(model)
    code = digest(llama.module, build / "lib/libsalvo.so", build / "lib/salvo/libsalvo-sim.so")
    kept = results / f"{logits.stem}-{placement}-{weights}-{code}.log"
    if not kept.exists():
        result = llama(
            *("llama-perplexity", "--model", model, *CHUNKS, "--threads", 1),
            *("--kl-divergence", "--kl-divergence-base", logits),
            placement=placement,
            weights=weights,
            timeout=HOURS,
        )
        kept.write_text(result.stdout + result.stderr)
    log = kept.read_text()
    divergence = float(re.search(r"Mean +KLD: +(\S+)", log)[1])
    same = re.search(r"Same top p: +(\S+)", log)[1]
    print(f"{size} {kind} {placement} {weights}: KL {divergence:.2e}, same top token {same}%")
    assert placements_in(log) == [placement]
    assert divergence <= BOUNDS[weights]
