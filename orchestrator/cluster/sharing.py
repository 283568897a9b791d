"""These rules say which runs may use one node at the same time.

GPUs and exclusive evaluations cannot be shared between runs, since each run schedules its own.
"""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import anyio

from orchestrator.errors import InputError

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class NodeUse:
    """What one run needs to have to itself on a node."""

    uses_gpus: bool
    alone: bool  # its evaluations are exclusive

    def objection_to(self, other: "NodeUse") -> str | None:
        """Return why this run cannot share a node with `other`, or None if it can."""
        if other.alone:
            return "another run has it for exclusive evaluations"
        if self.alone:
            return "another run is using it, and this one's evaluations are exclusive"
        return "another run has its GPUs" if self.uses_gpus and other.uses_gpus else None


_uses: list[NodeUse] = []
_lock = threading.Lock()  # each run has a thread of its own


@asynccontextmanager
async def using_node(use: NodeUse, patience: float) -> AsyncIterator[None]:
    """Register a run on this node, or raise InputError if another is in its way.

    It waits up to `patience` seconds, since the other run may have just ended or died.
    """
    deadline = anyio.current_time() + patience
    while objection := _register(use):
        if anyio.current_time() >= deadline:
            raise InputError(objection)
        await anyio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        with _lock:
            _uses.remove(use)


def _register(use: NodeUse) -> str | None:
    """Register the run, or return the reason why it cannot be."""
    with _lock:
        objection = next(filter(None, map(use.objection_to, _uses)), None)
        if objection is None:
            _uses.append(use)
        return objection
