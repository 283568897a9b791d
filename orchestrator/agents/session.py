"""What an agent is given for one invocation, and what it leaves there."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import anyio

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.environment import Environment
from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.agents.base import AgentRequest, AgentResult, EngineClient, ModelAccess
from orchestrator.agents.sandbox_commands import (
    PROGRAM_IN_HOME,
    CommandContext,
    serve_commands,
    with_commands_on_path,
)
from orchestrator.config.run import AdvisorConfig, RoleConfig, WorkersConfig
from orchestrator.errors import first_of
from orchestrator.gateway import CallFailed, Completion, Prompt
from orchestrator.gateway.proxy import proxy_variables
from orchestrator.search.contexts.builder import Context
from orchestrator.text import clean, clip
from sandbox import HeadAndTail, Limits, Sandbox, SandboxError, remove_folder
from sandbox.base import Gpu
from sandbox.pause import PausableClock

TRANSCRIPT_SIZE = 8 << 20
# What the harness or an agent's program keeps in a home. Setup could have left a link there.
_OURS_IN_A_HOME = (PROGRAM_IN_HOME, ".agent", ".codex", ".claude", ".claude.json")


class AgentFault(Exception):
    """The agent's program failed, which says nothing about its assignment."""


class NodeLost(Exception):
    """The machine on which the agent worked is gone, and with it the workspace."""


class Agent(Protocol):
    has_tools: bool  # if not, its context must show the files

    @property
    def read(self) -> Sequence[Path]:
        """What its sandboxes need to see besides the task."""

    async def run(self, session: "AgentSession") -> None:
        """Work until done or cancelled. Whatever is on the desk by then counts."""


@runtime_checkable
class ShellAgent(Protocol):
    """An agent whose model can run commands, and which is rehearsed before a run."""

    def shell_call(self, command: str) -> tuple[str, dict[str, Any]]:
        """The tool, and its arguments, with which a model asks for a shell command."""


@dataclass
class AgentSession:
    task: Task
    environment: Environment
    request: AgentRequest
    harness: EngineClient

    reply: str = ""  # a plan, or a Worker's report
    submission: CheckedFiles | None = None
    notes: list[str] = field(default_factory=list)  # the harness's, for the next trial
    fault: str | None = None  # of the provider, the agent's program or the machine
    timed_out: bool = False
    workspace: Path | None = None  # as the latest sandbox knows it
    clock: PausableClock = field(
        default_factory=PausableClock
    )  # stands still while the agent is made to wait
    # Twice the size, so that `clip` cuts out the seam between its head and its tail.
    _transcript: HeadAndTail = field(default_factory=lambda: HeadAndTail(2 * TRANSCRIPT_SIZE))
    _limit: anyio.CancelScope | None = None  # while the agent works
    _seconds: float = 0.0

    @property
    def role(self) -> RoleConfig:
        return self.request.role

    @property
    def context(self) -> Context:
        return self.request.context

    @property
    def tree(self) -> Tree:
        return self.request.tree

    @property
    def files(self) -> Tree:
        """What a new workspace holds."""
        return self.tree if self.request.saved is None else self.request.saved

    @property
    def model(self) -> ModelAccess:
        assert self.request.model is not None, "the configuration requires a model for this agent"
        return self.request.model

    async def ask(self, question: Prompt) -> Completion:
        answer: Completion = await self.harness.call("ask", question)
        return answer

    async def run_agent(self, agent: Agent) -> None:
        """Let the agent work until it is done, fails or runs out of time."""
        with self.clock.move_on_after(self.role.timeout) as limit:
            self._limit = limit
            try:
                await agent.run(self)
            except* (AgentFault, CallFailed, SandboxError) as group:
                self.fault = str(first_of(group))
            finally:
                self.seconds_used()
                self._limit = None
        self.timed_out |= limit.cancelled_caught

    def seconds_used(self) -> float:
        """Of the role's timeout. While the clock stands still, the last reading holds."""
        if self._limit:
            left = self._limit.deadline - anyio.current_time()
            self._seconds = max(self._seconds, self.role.timeout - left)
        return self._seconds

    @property
    def work(self) -> AgentResult:
        left = self.reply, self.submission, self.notes, self.transcript
        return AgentResult(*left, self.fault, self.timed_out, self._seconds)

    def apply_result(self, work: AgentResult) -> None:
        """What was left on this desk's twin, on another machine."""
        self.reply, self.submission = work.reply, work.submission
        self.fault, self.timed_out = work.fault, work.timed_out
        self._seconds = work.seconds
        self.notes += work.notes
        self._transcript.add(clean(work.transcript).encode())

    @property
    def transcript(self) -> str:
        return clip(bytes(self._transcript).decode(errors="ignore").rstrip(), TRANSCRIPT_SIZE)

    def record(self, speaker: str, text: str) -> None:
        """Add to the transcript, which is for people and never enters a context."""
        if text.strip():
            entry = self.without_token(f"[{speaker}]\n{text.rstrip()}\n\n")
            self._transcript.add(clean(entry).encode())

    def without_token(self, text: str) -> str:
        request = self.request
        for token in (request.model and request.model.token, request.proxy_token):
            text = text.replace(token, "[token]") if token else text
        return text

    @asynccontextmanager
    async def sandbox(
        self, read: Sequence[Path] = (), *, gateway: bool = True
    ) -> AsyncIterator[Sandbox]:
        """A new workspace and home. However it is left, its files become the submission."""
        limits = Limits(memory=self.role.memory, processes=self.role.processes)
        request, environment = self.request, self.environment
        calls_out = (request.model and gateway) or request.commands or request.proxy_token
        port = self.harness.port if calls_out else None
        async with self._gpus() as gpus, self._new_workspace() as (folder, made):
            spec = environment.spec(folder, limits=limits, gateway_port=port, read=read, gpus=gpus)
            if request.proxy_token:
                proxy = proxy_variables(request.proxy_token, self.harness.port)
                spec = replace(spec, env_templates={**spec.env_templates, **proxy})
            spec = with_commands_on_path(spec, environment, request.commands)
            self.workspace = spec.aliases.get(folder, folder)
            snapshot = partial(self.task.snapshot, folder, self.tree, made)
            lending = partial(environment.gpus.lending, gpus)
            try:
                async with (
                    environment.backend.open(spec) as opened,
                    environment.exclusive_access.register(opened, self.clock) as box,
                    serve_commands(CommandContext(self, box, snapshot, lending)),
                ):
                    yield box
            finally:
                with anyio.CancelScope(shield=True):
                    self.submission = await anyio.to_thread.run_sync(snapshot)

    @asynccontextmanager
    async def _gpus(self) -> AsyncIterator[Sequence[Gpu]]:
        count = self.role.gpus if isinstance(self.role, WorkersConfig) else 0
        self.clock.stop()
        async with self.environment.gpus.for_worker(count) as gpus:
            self.clock.start()
            yield gpus

    @asynccontextmanager
    async def _new_workspace(self) -> AsyncIterator[tuple[Path, frozenset[str]]]:
        """With the paths that setup made in it. The Advisor has no use for those."""
        prepared = self.environment.prepared
        if prepared is None or isinstance(self.role, AdvisorConfig):
            async with self.environment.workspace(self.files) as folder:
                yield folder, frozenset()
            return
        async with self.environment.prepared_workspace(self.files) as folder:
            for name in (*_OURS_IN_A_HOME, *(command.name for command in self.request.commands)):
                await anyio.to_thread.run_sync(remove_folder, folder.parent / "home" / name)
            yield folder, prepared.made

    def variables_in(self, box: Sandbox) -> dict[str, str]:
        model, url = self.request.model, box.gateway_url
        return {**self.request.variables, **(model.variables(url) if model and url else {})}
