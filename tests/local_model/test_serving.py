"""The real llama.cpp server, on a tiny random checkpoint and on a real model."""

import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest

from evaluators.settings import InputError
from orchestrator.config.model import ModelConfig
from orchestrator.gateway import ContextOverflow, Prompt, open_gateway
from orchestrator.local_model import serve_local
from orchestrator.local_model.convert import SafetensorsModel
from tests.gateway.rig import MemoryLedger, until
from tests.local_model.tiny import CONTEXT, TEMPLATE, hub, write_checkpoint

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SCHEMA = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}},
    "required": ["colour"],
    "additionalProperties": False,
}
RUN_PROCESS = """
import os, sys, time, anyio, signal, structlog
from orchestrator.config.model import ModelConfig
from orchestrator.local_model import serve_local

async def main():
    # Not print: the signal may come in the middle of one.
    signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted\\n"))
    async with serve_local(ModelConfig(api="local", name=sys.argv[1]), parallel=1) as upstream:
        print(upstream.base_url, "xllamacpp" in sys.modules, flush=True)
        time.sleep(100)

structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
anyio.run(main)
"""


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    return write_checkpoint(tmp_path / "tiny")


@asynccontextmanager
async def served(name, **settings):
    ledger = MemoryLedger()
    halts = []
    async with (
        serve_local(ModelConfig(api="local", name=str(name), **settings), parallel=2) as upstream,
        open_gateway(ledger, tokens=10**6, spent_tokens=0, on_halt=halts.append) as gateway,
        gateway.grant(1, upstream) as grant,
    ):
        yield upstream, grant
    assert halts == []
    assert not any(charge.estimated for charge in ledger.charges)


def answers(base_url):
    try:
        return httpx2.get(f"{base_url}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False


def command_lines():
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield file.read_bytes()
        except OSError:
            continue


async def test_a_folder_is_served_quietly_behind_a_key_until_the_run_ends(checkpoint, capfd):
    async with served(checkpoint, context_tokens=512) as (upstream, grant):
        assert (upstream.context_tokens, upstream.max_output_tokens) == (512, 128)
        assert (await grant.ask(Prompt("s", "u", SCHEMA))).text.lstrip().startswith("{")
        with pytest.raises(ContextOverflow):
            await grant.ask(Prompt("s", "x" * 600))
        keyless = httpx2.post(f"{upstream.base_url}/chat/completions", json={}, trust_env=False)
        assert keyless.status_code == 401
        key = upstream.headers()["authorization"].removeprefix("Bearer ").encode()
        assert not any(key in line for line in command_lines())
        assert answers(upstream.base_url)
    assert not answers(upstream.base_url)
    # Where sla's own two lines go depends on how logging was last set up.
    assert [line for line in capfd.readouterr().err.splitlines() if "local model" not in line] == []


async def test_a_template_without_tools_shows_them_and_a_required_call_is_made(checkpoint):
    call = {"id": "c", "type": "function", "function": {"name": "paint", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "Which colour?"},
    ]
    tools = [
        {"type": "function", "function": {"name": name, "parameters": SCHEMA}}
        for name in ("wash", "paint")
    ]
    chosen = {"name": "paint", "arguments": '{"colour": "b'}
    body = {"messages": messages, "tools": tools, "tool_choice": {"function": chosen}}
    async with served(checkpoint, max_output_tokens=200) as (upstream, grant):
        url = upstream.base_url.replace("/v1", "/apply-template")
        shown = httpx2.post(url, json=body, headers=upstream.headers(), trust_env=False).json()
        async with grant.calling():
            reply = json.loads(await grant.forward(upstream.dialect.validate(body), None))
    opening, called, answered, _ = shown["prompt"].split("<end>")
    assert json.dumps(SCHEMA) in opening
    assert called == 'assistant: <tool_call>[{"name": "paint", "arguments": {}}]</tool_call>'
    assert answered == "user: <tool_response>\nWhich colour?\n</tool_response>"
    # The weights are random, so only the grammar can have made this.
    [made] = reply["choices"][0]["message"]["tool_calls"]
    assert made["function"]["name"] == "paint"
    assert json.loads(made["function"]["arguments"]) == {"colour": "blue"}


async def test_a_template_with_tools_is_left_alone(checkpoint):
    own = "{% for tool in tools %}{{ tool.function.name }}{% endfor %}" + TEMPLATE
    (checkpoint / "tokenizer_config.json").write_text(json.dumps({"chat_template": own}))
    async with served(checkpoint) as (upstream, _):
        url = upstream.base_url.replace("/v1", "/props")
        properties = httpx2.get(url, headers=upstream.headers(), trust_env=False).json()
    assert properties["chat_template"] == own


@pytest.mark.parametrize("name", ["tests/tiny", "tests/tiny:Q8_0"])
async def test_a_repository_is_fetched_once_and_then_works_offline(checkpoint, monkeypatch, name):
    if ":" in name:
        SafetensorsModel(checkpoint).write_gguf(
            ["model.safetensors"], checkpoint / "tiny-Q8_0.gguf"
        )
    with hub(checkpoint) as (address, asked):
        monkeypatch.setenv("HF_ENDPOINT", address)
        async with served(name):
            assert asked
        asked.clear()
        async with served(name) as (upstream, _):
            assert upstream.context_tokens == CONTEXT
        assert asked == []


async def test_a_repository_is_refused_before_its_weights_are_fetched(checkpoint, monkeypatch):
    with hub(write_checkpoint(checkpoint / "other", model_type="mamba")) as (address, asked):
        monkeypatch.setenv("HF_ENDPOINT", address)
        for name, cause in [("tests/tiny", "mamba"), ("tests/absent", "could not be downloaded")]:
            with pytest.raises(InputError, match=cause):
                await served(name).__aenter__()
    assert not any("safetensors" in path for path in asked)


async def test_a_server_that_cannot_start_has_its_words_shown(tmp_path):
    (tmp_path / "broken.gguf").write_bytes(b"GGUF and then nonsense")
    with pytest.raises(InputError, match=r"(?s)did not start.*failed to load"):
        await served(tmp_path / "broken.gguf").__aenter__()


async def test_a_context_that_the_model_lacks_is_refused(checkpoint):
    with pytest.raises(InputError, match="1,024 tokens at most"):
        await served(checkpoint, context_tokens=4096).__aenter__()


async def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(InputError, match=r"pip install 'sla-orchestrator\[local\]'"):
        await served("any").__aenter__()


async def test_the_server_outlives_ctrl_c_but_not_its_run_process(checkpoint):
    command = [sys.executable, "-c", RUN_PROCESS, checkpoint]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as parent:
        try:
            base_url, imported_in_parent = parent.stdout.readline().split()
            assert imported_in_parent == "False"
            os.killpg(parent.pid, signal.SIGINT)
            assert parent.stdout.readline() == "interrupted\n"
            assert answers(base_url)
        finally:
            parent.kill()
    await until(lambda: not answers(base_url))


@pytest.mark.model
async def test_a_real_model_makes_sense_and_follows_the_hints():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    async with served(name, temperature=0, max_output_tokens=120) as (upstream, grant):
        fact = await grant.ask(Prompt("", "What is the capital of France?"))
        plan = await grant.ask(Prompt("Answer in JSON.", "Name a colour.", SCHEMA))
        task = "Write a Python function add(a, b)."
        code = await grant.ask(Prompt("", task, prefill="```python\n", stop=("\n```",)))
    assert upstream.context_tokens == 8192
    assert "Paris" in fact.text
    assert json.loads(plan.text)["colour"] in ("red", "blue")
    assert code.text.startswith("```python\ndef add(")
    assert code.text.count("```") == 1
    assert not code.truncated
