# SPDX-License-Identifier: MIT
"""llama.cpp's and ggml's own programs on the fake node."""

import json
import re
import shutil
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from llama import PLACEMENTS, counter, free_port, placements_in, script, serving

QUESTIONS = {
    "Paris": "What is the capital of France?",
    "Jupiter": "Which is the largest planet in the solar system?",
}
SETTINGS = ("--ctx-size", 1024, "--threads", 1, "--fit", "off", "--temp", 0)


def post(port, path, body):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(request, timeout=900) as reply:
        return json.load(reply)


def ask(port, question):
    body = {"messages": [{"role": "user", "content": question}], "max_tokens": 12}
    return post(port, "/v1/chat/completions", body)


def answers_of_a_server(llama, model, placement, log):
    port = free_port()
    command = [*llama.command("llama-server", placement), "--model", model, *SETTINGS]
    command += ["--host", "127.0.0.1", "--port", port, "--parallel", 2]
    env = llama.environment(placement, "fp16")
    with serving(command, env, port, log, ready="listening on"), ThreadPoolExecutor() as pool:
        both = list(pool.map(lambda question: ask(port, question), QUESTIONS.values()))
        again = ask(port, QUESTIONS["Paris"])
    return [reply["choices"][0]["message"]["content"] for reply in (*both, again)], again


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_the_server_answers_two_clients_and_reuses_a_prompt(llama, smol, tmp_path, placement):
    model, log = smol("135M", "F16"), tmp_path / "log"
    expected, _ = answers_of_a_server(llama, model, None, log)
    answers, again = answers_of_a_server(llama, model, placement, log)
    print(answers, again["timings"])
    assert answers == expected and all(map(str.__contains__, answers, QUESTIONS))
    assert again["timings"]["cache_n"] > 30 and again["timings"]["prompt_n"] == 1
    assert placements_in(log.read_text()) == [placement]
    slots = re.findall(r"slot +(launch_slot_|release): id +(\d)", log.read_text())
    assert [event for event, _ in slots[:2]] == ["launch_slot_"] * 2, "they were served in turn"


def test_two_rpc_servers_share_the_layers(llama, smol, tmp_path):
    question = ("--jinja", "--single-turn", "--no-display-prompt", "--prompt", QUESTIONS["Paris"])
    words = ("llama-completion", "--model", smol("135M", "Q8_0"), *SETTINGS, *question, "-n", 7)
    logs = {free_port(): tmp_path / name for name in ("first", "second")}
    with ExitStack() as stack:
        for port, log in logs.items():
            command = llama.command("ggml-rpc-server", "matmul")
            command += ["--host", "127.0.0.1", "--port", port, "--device", "SALVO0", "--threads", 1]
            stack.enter_context(serving(command, llama.environment("matmul"), port, log))
        answer = llama(*words, "--rpc", ",".join(f"127.0.0.1:{port}" for port in logs)).stdout
    assert "Paris" in answer and answer == llama(*words).stdout
    shares = [int(re.search(r"by (\d+) matrices", log.read_text())[1]) for log in logs.values()]
    print(answer.strip(), shares)
    assert sum(shares) == 30 * 7 + 1 and min(shares) > 70


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_make_chat(run, top, placement):
    prompt = f"PROMPT={QUESTIONS['Paris']} It's $(error a trap)"
    result = run("make", "-sC", top, "chat", prompt, f"PLACEMENT={placement}", "ARGS=-n 12")
    assert "Paris" in result.stdout and placements_in(result.stderr) == [placement]


@pytest.fixture(scope="module")
def other_ggml(llama, run, debian):
    """A ggml of another release than llama.cpp's: how to run its test, and a back end for it."""
    architecture = run("dpkg", "--print-architecture").stdout.strip()
    root = debian("ggml-other", "trixie-backports", "unpack", f"libggml1:{architecture}")
    (library,) = root.glob("usr/lib/*/libggml.so.1.*")
    release = library.name.removeprefix("libggml.so.")
    source = debian(f"ggml-source-{release}", "trixie-backports", "upstream", "ggml", release)
    module = script("build", source, "WERROR=1")
    assert module != llama.module
    (loader,) = llama.root.glob("usr/lib/*/ld-linux*")
    (program,) = root.glob("usr/libexec/**/test-backend-ops")
    (modules,) = library.parent.glob("ggml/backends*")
    # ggml looks for its CPU back ends beside the program, which here is the loader.
    own_loader = shutil.copy(loader, modules)
    return [own_loader, "--library-path", f"{library.parent}:{loader.parent}", program], module


def check_operations(result):
    passed, total = map(int, re.search(r"(\d+)/(\d+) tests passed", result.stdout).groups())
    print(f"{passed} of {total} cases, {counter(result.stderr, 'kicks')} kicks")
    assert passed == total > 100
    assert counter(result.stderr, "kicks") > total


# Most of the time goes to ggml's making of K and IQ weights. Both kinds read them by the same code.
@pytest.mark.parametrize(("weights", "types"), [("int8", ""), ("fp16", "(f32|f16|bf16|q8_0)")])
def test_backend_ops(llama, weights, types):
    words = ("test-backend-ops", "-b", "SALVO0", "-o", "MUL_MAT,MUL_MAT_ID", "-p", f"a={types}")
    check_operations(llama(*words, placement="matmul", weights=weights, timeout=7200))


def test_backend_ops_of_another_ggml(llama, sim, other_ggml):
    command, module = other_ggml
    env = llama.environment("matmul", GGML_BACKEND_PATH=str(module))
    words = ("-b", "SALVO0", "-o", "MUL_MAT,MUL_MAT_ID", "-p", "type_a=(q8_0|q5_K)")
    check_operations(sim("--npu", "task-ns=0", "--", *command, *words, env=env))


def test_a_back_end_for_another_ggml_says_so(llama, sim, other_ggml):
    command, module = other_ggml
    env = {"GGML_BACKEND_PATH": str(module)}
    newer = llama("llama-completion", "--list-devices", placement="matmul", env=env)
    older = sim("--", *command, "-b", "SALVO0", env=llama.environment("matmul"), status=1)
    for result in newer, older:
        assert re.search(r"built for ggml \S+ and does not match ggml \S+; rebuild", result.stderr)
        assert "SALVO0:" not in result.stdout
