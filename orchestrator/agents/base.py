"""What passes between the engine and an agent: a request, calls back to the engine, a result.

Requests and results are plain values, so an agent can run here or on another machine.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Protocol, Self

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.environment import Environment
from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.config.roles import RoleConfig
from orchestrator.gateway import Completion, Grant, Prompt, ProxyGrant, Upstream
from orchestrator.gateway.callbacks import CallbackChannel, CommandHandler, CommandReply
from orchestrator.runbook.state import Event, State
from orchestrator.search.contexts.builder import Context
from sandbox.pause import PausableSandbox


class AgentFault(Exception):
    """The agent's program failed, which says nothing about its assignment."""


class NodeLost(Exception):
    """The machine on which the agent worked is gone, and with it the workspace."""


@dataclass(frozen=True)
class ModelAccess:
    """What an agent needs in order to call its model through the gateway."""

    token: str  # of the invocation's grant
    upstream: Upstream  # without its key

    def variables(self, gateway_url: str) -> dict[str, str]:
        """Return the environment variables that point an SDK at the gateway."""
        return self.upstream.dialect.variables(gateway_url.rstrip("/"), self.token)


@dataclass(frozen=True)
class AgentRequest:
    """All that an agent is given for one invocation."""

    role: RoleConfig
    context: Context
    variables: Mapping[str, str] = field(default_factory=dict)
    tree: Tree = field(default_factory=Tree)  # the trial's first files; empty for the Advisor
    resume_from: Tree | None = None  # the files that an earlier invocation left
    reply_schema: dict[str, Any] | None = None
    commands: Sequence["SandboxCommand"] = ()
    model: ModelAccess | None = None
    callback_token: str = ""  # authorises the commands
    proxy_token: str | None = None  # authorises connections to `workers.hosts`
    toolbox: Tree | None = None  # the lane's, if it keeps one
    tokens: int | None = None  # the cap on its calls

    @property
    def initial_files(self) -> Tree:
        """The files that a new workspace holds."""
        return self.tree if self.resume_from is None else self.resume_from

    def is_new(self, files: CheckedFiles) -> bool:
        """Return whether a snapshot was readable, and differs from the initial files."""
        return is_readable(files, self.tree) and bool(files.tree.changes_from(self.initial_files))


def is_readable(files: CheckedFiles, start: Tree) -> bool:
    """Return whether a snapshot was read. If not, it holds the first files and a violation."""
    return not files.violation or bool(files.tree.changes_from(start))


class EndReason(StrEnum):
    """Why an invocation ended."""

    DONE = "done"
    TIMEOUT = "timeout"
    OUT_OF_TOKENS = "out_of_tokens"
    OUT_OF_DISK = "out_of_disk"
    RUN_STOPPED = "run_stopped"
    NODE_LOST = "node_lost"
    FAULT = "fault"
    INTERRUPTED = "interrupted"  # the run process crashed, or was sent a signal
    OUTAGE = "outage"  # the agent's program, or the run, gave up waiting for the provider

    @property
    def is_limit(self) -> bool:
        """Whether the trial used up the time, tokens or disk space that the user allows it."""
        return self in (EndReason.TIMEOUT, EndReason.OUT_OF_TOKENS, EndReason.OUT_OF_DISK)

    @property
    def is_interruption(self) -> bool:
        """Whether something outside the trial ended it."""
        return self == EndReason.RUN_STOPPED or self.runs_again

    @property
    def runs_again(self) -> bool:
        """Whether the trial counts only if it left a gain, and otherwise runs again."""
        return self in (EndReason.NODE_LOST, EndReason.INTERRUPTED, EndReason.OUTAGE)


@dataclass(frozen=True)
class AgentResult:
    """What one invocation produced, and why it ended."""

    reply: str = ""  # a plan, or a Worker's report
    files: CheckedFiles | None = None
    notes: tuple[str, ...] = ()  # the harness's remarks, which the next trial reads
    reason: EndReason = EndReason.DONE
    # What went wrong with the provider, the agent's program or the machine. It can also
    # accompany a timeout or a pause.
    fault: str | None = None
    transcript: str = ""
    seconds: float = 0.0  # used of the role's timeout
    toolbox: Tree | None = None  # as the Worker left it
    warning: str | None = None  # for the user, about the model's server

    def with_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))


class RunbookClient(Protocol):
    """Reads and changes the stored state of a trial's runbook."""

    async def runbook_read(self) -> State: ...

    async def runbook_commit(
        self, state: State, event: Event | None, files: CheckedFiles | None, seconds: float
    ) -> bool:
        """Store a new state with the workspace. Return False if the state changed meanwhile."""

    async def runbook_history(self, tail: int) -> list[tuple[str, Event]]:
        """Return the latest events, each with its time."""


class EngineClient(Protocol):
    """The calls that an agent can make to the engine during one invocation."""

    @property
    def port(self) -> int:
        """The gateway's port on this machine's loopback."""

    @property
    def runbook(self) -> RunbookClient:
        """The trial's runbook, which must exist."""

    async def ask(self, prompt: Prompt) -> Completion:
        """Make one metered call to the agent's model."""

    async def broke_off(self) -> bool:
        """Return whether the last call failed on the provider's side, so that a retry may work."""

    async def judge(self, files: CheckedFiles, compare: bool) -> str:
        """Have the judge score files in mid-trial, and return the answer for the Worker.

        With `compare`, the answer also says how they differ from the trial's starting files.
        """

    async def tokens_spent(self) -> tuple[int, int]:
        """Return the tokens of all the invocation's calls, and those of the last one."""

    async def save_toolbox(self, tools: Tree) -> None:
        """Store the lane's toolbox as it is now."""

    async def has_called(self) -> bool:
        """Return whether the agent has begun a call to its model."""

    async def checkpoint(self, files: Tree | None, transcript: str, periodic: bool) -> None:
        """Store the transcript so far, and the files if they have changed.

        The files of a `periodic` checkpoint are kept for longer.
        """

    async def serve(self, handler: CommandHandler) -> None:
        """Pass the sandbox's commands to `handler`, until cancelled."""


@dataclass(frozen=True)
class LocalEngineClient:
    """The `EngineClient` of an agent that runs in the run process."""

    port: int = 0
    channel: CallbackChannel = field(default_factory=CallbackChannel)
    grant: Grant | None = None
    trial_judge: Callable[[CheckedFiles, bool], Awaitable[str]] | None = None
    trial_runbook: RunbookClient | None = None
    save_checkpoint: Callable[[Tree | None, str, bool], Awaitable[None]] | None = None
    store_toolbox: Callable[[Tree], Awaitable[None]] | None = None
    proxy: ProxyGrant | None = None

    @property
    def runbook(self) -> RunbookClient:
        assert self.trial_runbook is not None
        return self.trial_runbook

    async def ask(self, prompt: Prompt) -> Completion:
        assert self.grant is not None
        return await self.grant.ask(prompt)

    async def broke_off(self) -> bool:
        assert self.grant is not None
        return self.grant.broke_off

    async def judge(self, files: CheckedFiles, compare: bool) -> str:
        assert self.trial_judge is not None
        return await self.trial_judge(files, compare)

    async def tokens_spent(self) -> tuple[int, int]:
        return (self.grant.spent_tokens, self.grant.last_call_tokens) if self.grant else (0, 0)

    async def save_toolbox(self, tools: Tree) -> None:
        if self.store_toolbox:
            await self.store_toolbox(tools)

    async def has_called(self) -> bool:
        return self.grant is not None and self.grant.has_called

    async def checkpoint(self, files: Tree | None, transcript: str, periodic: bool) -> None:
        if self.save_checkpoint:
            await self.save_checkpoint(files, transcript, periodic)

    async def serve(self, handler: CommandHandler) -> None:
        await self.channel.serve(handler)


@dataclass(frozen=True)
class CommandContext:
    """The invocation and the open sandbox from which a command was called."""

    request: AgentRequest
    engine: EngineClient
    task: Task
    environment: Environment
    box: PausableSandbox
    snapshot: Callable[[], CheckedFiles]  # blocks; freeze the sandbox for a consistent one
    lending_gpus: Callable[[], AbstractAsyncContextManager[None]]
    seconds_used: Callable[[], float]


class SandboxCommand(Protocol):
    """A command, such as `submit`, that an agent calls in its sandbox and the harness carries out.

    It travels with the request, and runs on the sandbox's machine.
    """

    @property
    def name(self) -> str:
        """The command's name. It is installed as `~/NAME`, and on the PATH."""

    async def answer(self, context: CommandContext, arguments: Sequence[str]) -> CommandReply: ...
