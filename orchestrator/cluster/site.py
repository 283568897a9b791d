"""This module describes a node that is ready for a run, and checks that its sandbox is sealed."""

import json
import socket
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

import anyio

from evaluators.environment.environment import Environment
from evaluators.files.tree import Tree
from evaluators.judge.result import EvaluatorProtocol
from evaluators.task import Task
from orchestrator.agents import Agent
from orchestrator.config.cluster import host_and_port
from orchestrator.errors import InputError

_PROBE = """
import json, socket, sys
for host, port in json.load(sys.stdin):
    try:
        socket.create_connection((host, port), timeout=3).close()
        print(f"{host}:{port}")
    except OSError:
        pass
"""


@dataclass(frozen=True)
class Machine:
    """What a node reports of its hardware and resources."""

    name: str
    threads: int
    resources: dict[str, float]  # as its Dask worker declares them
    gpus: int  # that it can give to sandboxes
    processor: str
    gpu_models: str


@dataclass(frozen=True)
class Site:
    """What a node has prepared in order to do one run's work."""

    task: Task
    environment: Environment
    agent: Agent | None  # if it takes trials
    evaluator: EvaluatorProtocol | None  # if it takes evaluations
    require_disk_space: Callable[[], None]  # on a full disk, a failure says nothing about a program
    remarks: Sequence[str] = ()  # for the run's events


# Sent to a node, which calls it with the paths of its own that sandboxes must not read.
Furnish = Callable[[Sequence[Path]], AbstractAsyncContextManager[Site]]


async def refuse_reach(environment: Environment, addresses: Sequence[str], *, agents: bool) -> None:
    """Raise InputError if a sandbox can connect to any of Dask's addresses.

    Whoever reaches one of Dask's ports can run code outside any sandbox.
    """
    targets = [
        found[4][:2]
        for address in addresses
        for found in await anyio.getaddrinfo(*host_and_port(address), type=socket.SOCK_STREAM)
    ]
    backend = environment.backend
    with socket.create_server(("127.0.0.1", 0)) as gateway:
        port = gateway.getsockname()[1] if agents else None
        async with (
            environment.workspace(Tree()) as folder,
            backend.open(environment.spec(folder, gateway_port=port)) as box,
        ):
            argv = [str(backend.python), "-I", "-S", "-c", _PROBE]
            result = await box.run(argv, stdin=json.dumps(targets).encode(), timeout=120)
    if result.returncode:
        raise InputError(f"the probe of Dask's ports failed: {result.stderr[-500:]!r}")
    if reached := result.stdout.decode().split():
        raise InputError(
            f"a probe in the {backend.name} sandbox reached Dask at {', '.join(reached)}. "
            "A cluster needs bubblewrap, Docker, or Landlock on Linux 6.7 or later"
        )
