"""This package provides `api: local`: llama.cpp serves a model on this machine during a run."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from typing import IO, Any

import anyio
import structlog
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from orchestrator.config.model import ModelConfig
from orchestrator.errors import InputError, install_command
from orchestrator.gateway import Upstream
from orchestrator.local_model.dialect import LocalDialect

__all__ = ["serve_local"]

log = structlog.get_logger()

LIBRARIES = ("xllamacpp", "gguf", "huggingface_hub", "numpy")
# Each slot takes a whole context's memory. Further calls queue in the server.
_MAX_SLOTS = 4
_SHOWN_OUTPUT_BYTES = 3000


@asynccontextmanager
async def serve_local(model: ModelConfig, *, parallel: int) -> AsyncIterator[Upstream]:
    """Fetch and convert the model if need be, and serve it to `parallel` callers on loopback."""
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise InputError(
            f"`api: local` needs the `local` extra ({missing[0]} is missing): "
            f"{install_command('local')}"
        )
    key = secrets.token_urlsafe(32)
    request = {
        "name": model.name,
        "key": key,
        "slots": max(1, min(parallel, _MAX_SLOTS)),
        "context_tokens": model.context_tokens,
    }
    with tempfile.TemporaryFile() as output:
        process = await anyio.open_process(
            [sys.executable, "-P", "-m", "orchestrator.local_model.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            # Threads that spin while they wait would take the cores from sandboxes.
            env={"OMP_WAIT_POLICY": "passive", **os.environ},
            start_new_session=True,  # Ctrl-C pauses the run, whose trials still need the model
        )
        try:
            ready = await _start(process, request)
            if ready is None:
                raise InputError(
                    f"the local model {model.name} did not start "
                    f"(exit status {await process.wait()}). Its server said:\n{_tail(output)}"
                )
            upstream = Upstream(model, f"{ready['address']}/v1", key, ready["context_tokens"])
            upstream.dialect = LocalDialect(model, ready["adds_tools"])
            log.info("local model ready", model=model.name, context_tokens=upstream.context_tokens)
            yield upstream
        finally:
            with anyio.CancelScope(shield=True):
                if process.returncode is not None and process.returncode < 0:
                    log.warning("the local model's server was killed", signal=-process.returncode)
                with suppress(ProcessLookupError):
                    process.kill()
                await process.aclose()


async def _start(process: Process, request: dict[str, Any]) -> dict[str, Any] | None:
    """Send the start request, and log the server's progress until it is ready.

    The result is the server's `ready` report, or None if it dies first.
    """
    assert process.stdin
    assert process.stdout
    reports = BufferedByteReceiveStream(process.stdout)
    with suppress(anyio.IncompleteRead, anyio.BrokenResourceError):
        await process.stdin.send(json.dumps(request).encode() + b"\n")
        while True:
            report: dict[str, Any] = json.loads(await reports.receive_until(b"\n", 2**20))
            match report.pop("event"):
                case "ready":
                    return report
                case "refused":
                    raise InputError(f"the local model {request['name']}: {report['cause']}")
                case event:
                    log.info(event, **report)
    return None


def _tail(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - _SHOWN_OUTPUT_BYTES))
    return output.read().decode(errors="replace").strip()
