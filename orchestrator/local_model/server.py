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
        served = _context_per_slot(server.listening_address, request["key"])
        if wanted and served < wanted:
            raise InputError(f"it takes {served:,} tokens at most; lower model.context_tokens")
    except (InputError, OSError) as error:
        report("refused", cause=str(error))
    else:
        report("ready", address=server.listening_address, context_tokens=wanted or served)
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


def _context_per_slot(address: str, key: str) -> int:
    """Ask the server for its context size, which it caps at the model's training length."""
    headers = {"authorization": f"Bearer {key}"}
    properties = httpx2.get(f"{address}/props", headers=headers, trust_env=False, timeout=60)
    return int(properties.raise_for_status().json()["default_generation_settings"]["n_ctx"])


if __name__ == "__main__":
    main()
