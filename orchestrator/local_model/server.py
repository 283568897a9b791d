"""This module is the child process that runs llama.cpp's server.

It reads one start request on stdin, and reports in lines of JSON on stdout. It exits when stdin
closes, which the kernel ensures however the run process dies.
"""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

import httpx2
import xllamacpp

from evaluators.machine.hardware_id import usable_cores
from orchestrator.errors import InputError
from orchestrator.local_model.weights import find_gguf

_DEFAULT_CONTEXT_TOKENS = 8192
# Memory bandwidth limits generation before more threads would help.
_MAX_THREADS = 8
_TOOLS_TEMPLATE = Path(__file__).with_name("tools.jinja")


def main() -> None:
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the libraries print is not a report

    def report(event: str, **fields: object) -> None:
        print(json.dumps({"event": event, **fields}), file=reports, flush=True)

    request = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    try:
        weights = find_gguf(request["name"], report)
        wanted = request["context_tokens"]
        parameters = _parameters(
            weights, request["key"], request["slots"], wanted or _DEFAULT_CONTEXT_TOKENS
        )
        server = xllamacpp.Server(parameters)
        properties = _properties(server.listening_address, request["key"])
        served = properties["default_generation_settings"]["n_ctx"]  # at most the training length
        if wanted and served < wanted:
            raise InputError(f"it takes {served:,} tokens at most; lower model.context_tokens")
        adds_tools = not properties["chat_template_caps"]["supports_tools"]
        if adds_tools:
            del server  # it takes a template only when it starts
            parameters.chat_template = _TOOLS_TEMPLATE.read_text() + properties["chat_template"]
            server = xllamacpp.Server(parameters)
    except (InputError, OSError) as error:
        report("refused", cause=str(error))
    else:
        address, tokens = server.listening_address, wanted or served
        report("ready", address=address, context_tokens=tokens, adds_tools=adds_tools)
        threading.Event().wait()


def _exit_when_stdin_closes() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


def _parameters(weights: Path, key: str, slots: int, context_tokens: int) -> Any:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(weights)
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.endpoint_slots = False
    parameters.verbosity = 1  # errors only: a long run must not fill the disk with timings
    parameters.n_parallel = slots
    parameters.n_ctx = slots * context_tokens
    parameters.cache_ram_mib = 256  # for the prompts of past calls; the default is 8 GiB
    for cpu in (parameters.cpuparams, parameters.cpuparams_batch):
        cpu.n_threads = min(usable_cores(), _MAX_THREADS)
        cpu.poll = 0
    return parameters


def _properties(address: str, key: str) -> Any:
    """Ask the server what it has made of the model and the parameters."""
    headers = {"authorization": f"Bearer {key}"}
    properties = httpx2.get(f"{address}/props", headers=headers, trust_env=False, timeout=60)
    return properties.raise_for_status().json()


if __name__ == "__main__":
    main()
