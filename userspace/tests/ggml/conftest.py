# SPDX-License-Identifier: MIT
"""Fixtures for the tests of the ggml back end."""

import functools

import pytest
from cache_folder import CACHE
from llama import SMOL, Llama, script
from seeded_gguf import write_model


@pytest.fixture(scope="session")
def llama(top, build, run, tmp_path_factory):
    run(top / "scripts/install-deps", "llama")
    root, scratch = script("fetch"), tmp_path_factory.mktemp("llama")
    (libraries,) = (path.parent for path in root.glob("usr/lib/*/libllama.so"))
    # Those libraries need a newer C library than the linker's, which bin/run gives them.
    run(
        *("cc", "-O1", "-Wall", "-Wextra", "-Werror", "-isystem", root / "usr/include"),
        *(top / "userspace/tests/ggml/play.c", "-o", scratch / "play"),
        *(libraries / "libllama.so", libraries / "libggml.so", "-Wl,--allow-shlib-undefined"),
    )
    return Llama(root, script("build", "", "WERROR=1"), build, scratch, run)


@pytest.fixture(scope="session")
def seeded(tmp_path_factory):
    """The GGUF file of a Shape."""
    return functools.cache(
        lambda shape: write_model(tmp_path_factory.mktemp("gguf") / "seeded.gguf", shape)
    )


@pytest.fixture(scope="session")
def smol(llama):
    """The GGUF file of SmolLM2-Instruct, by size and type."""

    @functools.cache
    def get(size, kind):
        original = script("model", SMOL.format(size))
        path = original.with_name(original.name.replace("F16", kind))
        if not path.exists():
            llama("llama-quantize", original, path.with_suffix(".partial"), kind, 2)
            path.with_suffix(".partial").rename(path)
        return path

    return get


@pytest.fixture(scope="session")
def debian(top, run):
    """A directory that selftests/lab/debian fills once."""

    def get(name, suite, verb, *words):
        path = CACHE / name
        if not path.exists():
            partial = path.with_name(name + ".partial")
            run(top / "selftests/lab/debian", suite, verb, partial, *words)
            partial.rename(path)
        return path

    return get
