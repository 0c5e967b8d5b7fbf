# SPDX-License-Identifier: MIT
"""The arm64 llama.cpp on the real module, in the lab."""

import re

import pytest
from llama import PLACEMENTS, placements_in
from seeded_gguf import Q8_0, Shape, write_model

SMOL_WEIGHTS = 134_479_872
SMOL_CACHE = 512 * 30 * 2 * 192 * 2


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_an_answer_beside_another_process(run, top, smol, placement):
    # In F16, a second copy of the weights would pass the bound.
    command = ("selftests/llama/answer", placement, "The capital of France is")
    result = run(top / "selftests/llama/lab", smol("135M", "F16"), "--", *command, timeout=7200)
    peak, others = map(int, re.search(r"peak_kib=(\d+) other_runs=(\d+)", result.stdout).groups())
    bound = 1.15 * SMOL_WEIGHTS + SMOL_CACHE + 200e6
    print(f"{result.stdout}peak {peak * 1024 / 1e6:.0f} MB of {bound / 1e6:.0f}")
    assert "The capital of France is Paris" in result.stdout
    assert placements_in(result.stderr) == [placement] and others > 1
    assert SMOL_WEIGHTS < peak * 1024 <= bound


def test_a_model_too_large_for_memory_is_refused(run, top, tmp_path):
    model = write_model(
        tmp_path / "large.gguf", Shape("llama", 9, 2048, 8192, 16, 8, 128, kind=Q8_0)
    )
    attempt = (
        'GGML_BACKEND_PATH=$BACK_END "$LLAMA/llama-completion" -m "$MODEL" -fit off -p w5 -n 1; '
        "echo status $?; "
    )
    in_a_group = (
        "cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control; mkdir small; "
        "echo 300M >small/memory.max; echo $$ >small/cgroup.procs; "
    )
    command = attempt + in_a_group + attempt + "! dmesg | grep -i 'out of memory'"
    result = run(top / "selftests/llama/lab", model, "--memory", 600, "--", "sh", "-c", command)
    model.unlink()
    rooms = re.findall(r"the model does not fit in memory: the (\d+) MiB", result.stderr)
    assert len(rooms) == 2 and int(rooms[1]) < 300 < int(rooms[0])
    assert result.stdout.count("status 1\n") == 2
