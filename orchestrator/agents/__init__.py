"""The `Agent` interface, and the function that runs an agent for one invocation.

A new kind of agent is one module in this package and one line in `orchestrator/config/agents.py`.
`builtin/advisor.py` is the smallest example, and `command.py` the smallest with a sandbox.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, runtime_checkable

import anyio

from orchestrator.agents.base import AgentFault, AgentResult, EndReason, NodeLost
from orchestrator.agents.session import AgentSession
from orchestrator.config.agents import AGENTS
from orchestrator.errors import first_of
from orchestrator.gateway import CallFailed
from sandbox import OutOfDisk, SandboxError, descriptors


class Agent(Protocol):
    """An Advisor or a Worker. It is built from its role's settings, and keeps no state."""

    has_tools: bool  # without tools, its context must show the files

    @property
    def read(self) -> Sequence[Path]:
        """The paths that its sandboxes need to see besides the task's."""

    async def run(self, session: AgentSession) -> AgentResult:
        """Carry out `session.request`, and return the result.

        A result without files gets the snapshot that `session.sandbox` took. If this is cancelled,
        or raises `AgentFault`, `CallFailed` or `SandboxError`, the result is `session.saved`.
        """


@runtime_checkable
class ShellAgent(Protocol):
    """An agent whose model can run commands. It gets a dry run before a run starts."""

    def shell_call(self, command: str) -> tuple[str, dict[str, Any]]:
        """Return the tool and the arguments with which a model asks for a shell command."""


async def run_agent(agent: Agent, session: AgentSession, stop: anyio.CancelScope) -> AgentResult:
    """Run an agent until it is done, fails or runs out of time, or `stop` is cancelled."""
    returned = None
    with stop, session.time_limit() as limit:
        try:
            returned = await agent.run(session)
        except* (AgentFault, CallFailed, SandboxError) as group:
            fault = descriptors.explanation() if descriptors.ran_out(group) else first_of(group)
            session.save(reason=EndReason.FAULT, fault=str(fault))
        except* OSError as group:
            if not descriptors.ran_out(group):
                raise first_of(group) from None
            session.save(reason=EndReason.FAULT, fault=descriptors.explanation())
        except* OutOfDisk as group:
            session.saved = session.saved.with_note(str(first_of(group)))
            session.save(reason=EndReason.OUT_OF_DISK)
        except* NodeLost as group:
            session.saved = session.saved.with_note(str(first_of(group)))
            session.save(reason=EndReason.NODE_LOST, fault=None)
    result = returned or session.saved
    if result.files is None:
        result = replace(result, files=session.saved.files)
    if result.reason != EndReason.NODE_LOST:
        if stop.cancelled_caught:
            result = replace(result, reason=EndReason.RUN_STOPPED)
        elif limit.cancelled_caught:
            result = replace(result, reason=EndReason.TIMEOUT)
    return replace(result, transcript=session.transcript, seconds=session.seconds_used())


ADVISORS: dict[str, Callable[[Any], Agent]] = {
    name: resolve_name(f"{__name__}.{kind.advisor}")
    for name, kind in AGENTS.items()
    if kind.advisor
}
WORKERS: dict[str, Callable[[Any], Agent]] = {
    name: resolve_name(f"{__name__}.{kind.worker}") for name, kind in AGENTS.items() if kind.worker
}
