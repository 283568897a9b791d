"""`AgentSession`, through which an agent opens its sandbox and saves its work."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.environment import Environment
from evaluators.files.repository import add_repository
from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.agents.allowance import Allowance, TokenUse
from orchestrator.agents.base import (
    AgentRequest,
    AgentResult,
    CommandContext,
    EngineClient,
    ModelAccess,
)
from orchestrator.agents.checkpoints import Checkpointer
from orchestrator.agents.disk_limit import open_watched
from orchestrator.agents.sandbox_commands import (
    PROGRAM_IN_HOME,
    serve_commands,
    with_commands_on_path,
)
from orchestrator.agents.toolbox import TOOLBOX_IN_HOME, ToolboxFolder
from orchestrator.agents.warning_file import WARNING_IN_HOME, WarningFile, warning_file
from orchestrator.concurrency import background_tasks
from orchestrator.config.roles import AdvisorConfig, RoleConfig, WorkersConfig
from orchestrator.gateway.proxy import proxy_variables
from orchestrator.search.contexts.builder import Context
from orchestrator.text import clean, clip
from sandbox import HeadAndTail, Limits, Sandbox
from sandbox.base import Gpu, SandboxSpec
from sandbox.pause import PausableClock

TRANSCRIPT_SIZE = 8 << 20
# The harness or an agent's program writes these in a home, where setup could have left a link.
_RESERVED_IN_HOME = (
    *(PROGRAM_IN_HOME, TOOLBOX_IN_HOME, WARNING_IN_HOME),
    *(".agent", ".codex", ".claude", ".claude.json"),
)


@dataclass
class AgentSession:
    """One invocation as its agent sees it: the request, the engine, a sandbox and a transcript."""

    task: Task
    environment: Environment
    request: AgentRequest
    engine: EngineClient

    saved: AgentResult = field(default_factory=AgentResult)  # counts if the agent is cut off
    workspace: Path | None = None  # its path inside the latest sandbox
    # It stops while the agent is made to wait.
    clock: PausableClock = field(default_factory=PausableClock)
    # It holds twice the size, so that `clip` cuts out the place where its head and tail meet.
    _transcript: HeadAndTail = field(default_factory=lambda: HeadAndTail(2 * TRANSCRIPT_SIZE))
    _streams: list[tuple[str, Callable[[], str]]] = field(default_factory=list)
    _limit: anyio.CancelScope | None = None  # set while the agent works
    _seconds: float = 0.0
    _checkpointer: Checkpointer | None = None  # set while a Worker's sandbox is open
    _warnings: WarningFile | None = None  # likewise
    _snapshot: Callable[[], CheckedFiles] | None = None  # of the sandbox that was opened last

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
    def scratch(self) -> Path:
        return self.environment.scratch

    @property
    def model(self) -> ModelAccess:
        assert self.request.model is not None, "the configuration requires a model for this agent"
        return self.request.model

    def save(self, **fields: Any) -> None:
        """Update these fields of the result that counts if the agent is cut off."""
        self.saved = replace(self.saved, **fields)

    def apply_result(self, result: AgentResult) -> None:
        """Save the result of the same request's invocation on another machine."""
        self.saved, self._seconds = result, result.seconds
        self._transcript.add(clean(result.transcript).encode())

    @contextmanager
    def time_limit(self) -> Iterator[anyio.CancelScope]:
        """Cancel the block once it has run for the role's timeout."""
        with self.clock.move_on_after(self.role.timeout) as limit:
            self._limit = limit
            try:
                yield limit
            finally:
                self.seconds_used()
                self._limit = None

    def seconds_used(self) -> float:
        """Return how much of the role's timeout is used.

        While the clock is stopped, the last reading holds.
        """
        if self._limit:
            left = self._limit.deadline - anyio.current_time()
            self._seconds = max(self._seconds, self.role.timeout - left)
        return self._seconds

    @property
    def is_warned(self) -> bool:
        """Whether the agent is to be warned near the end of its time or tokens."""
        return isinstance(self.role, WorkersConfig) and self.role.briefing

    def time_allowance(self) -> Allowance:
        return Allowance(self.role.timeout, self.role.timeout - self.seconds_used())

    async def allowance(self) -> Allowance:
        """Return what is left of the invocation's time and tokens."""
        cap = self.request.tokens
        tokens = TokenUse(cap, *await self.engine.tokens_spent()) if cap else None
        output = self.request.model.upstream.output_cap if self.request.model else None
        floor = min(output.floor, output.current) if output else 0
        return replace(self.time_allowance(), tokens=tokens, output_floor=floor)

    async def discount_outage(self, waiting: bool, wasted: float) -> None:
        """Stop the clock while a call waits for the provider, and give back failed attempts."""
        self.clock.set_back(wasted)
        self._seconds = max(self._seconds - wasted, 0)
        self.seconds_used()
        (self.clock.stop if waiting else self.clock.start)("outage")

    @property
    def transcript(self) -> str:
        streams = "".join(self._entry(speaker, read()) for speaker, read in self._streams[::-1])
        text = bytes(self._transcript).decode(errors="ignore") + streams
        return clip(text.rstrip(), TRANSCRIPT_SIZE)

    def record(self, speaker: str, text: str) -> None:
        """Add to the transcript, which is for people and never enters a context."""
        self._transcript.add(self._entry(speaker, text).encode())

    @contextmanager
    def recording(self, speaker: str, read: Callable[[], str]) -> Iterator[None]:
        """Record a stream when the block ends. Until then, checkpoints hold its text so far."""
        self._streams.append((speaker, read))
        try:
            yield
        finally:
            self._streams.remove((speaker, read))
            self.record(speaker, read())

    def _entry(self, speaker: str, text: str) -> str:
        entry = f"[{speaker}]\n{text.rstrip()}\n\n"
        return clean(self.without_token(entry)) if text.strip() else ""

    def without_token(self, text: str) -> str:
        """Return the text with the tokens for the model and the proxy masked."""
        request = self.request
        for token in (request.model and request.model.token, request.proxy_token):
            text = text.replace(token, "[token]") if token else text
        return text

    @asynccontextmanager
    async def sandbox(
        self, read: Sequence[Path] = (), *, gateway: bool = True
    ) -> AsyncIterator[Sandbox]:
        """Open a sandbox with a new workspace and home.

        However the block is left, a snapshot of the workspace is saved as the result's files.
        """
        limits = Limits(memory=self.role.memory, processes=self.role.processes)
        request, environment = self.request, self.environment
        calls_out = (request.model and gateway) or request.commands or request.proxy_token
        port = self.engine.port if calls_out else None
        disk = self.role.disk if isinstance(self.role, WorkersConfig) else None
        async with (
            self._gpus() as gpus,
            environment.disk.watch(disk, "workers.disk") as watch,
            self._new_workspace() as (folder, made),
        ):
            spec = environment.spec(folder, limits=limits, gateway_port=port, read=read, gpus=gpus)
            if request.proxy_token:
                proxy = proxy_variables(request.proxy_token, self.engine.port)
                spec = replace(spec, env_templates={**spec.env_templates, **proxy})
            spec = with_commands_on_path(spec, environment, request.commands)
            self.workspace = spec.aliases.get(folder, folder)
            if isinstance(self.role, WorkersConfig):
                spec = self._with_worker_variables(spec)
                if self.role.git and ".git" not in made:  # the task's build may need its own
                    ignored = self.task.patterns_ignored(made)
                    await anyio.to_thread.run_sync(add_repository, folder, self.tree, ignored)
            snapshot = partial(self.task.snapshot, folder, self.tree, made | {".git"})
            self._snapshot = snapshot
            command_context = partial(
                CommandContext,
                request,
                self.engine,
                self.task,
                environment,
                snapshot=snapshot,
                lending_gpus=partial(environment.gpus.lending, gpus),
                seconds_used=self.seconds_used,
            )
            try:
                async with (
                    open_watched(environment.backend, spec, watch, self.tree) as opened,
                    environment.exclusive_access.register(opened, self.clock) as box,
                    serve_commands(command_context(box)),
                    self._toolbox(box.home) as toolbox,
                    self._checkpoints(command_context(box), toolbox),
                ):
                    yield box
            finally:
                with anyio.CancelScope(shield=True):
                    self.save(files=await anyio.to_thread.run_sync(snapshot))

    async def has_changes(self) -> bool:
        """Return whether the open sandbox holds another candidate than it was opened with."""
        assert self._snapshot
        files = await anyio.to_thread.run_sync(self._snapshot)
        return files.tree != self.request.initial_files

    async def checkpoint(self) -> None:
        """Take an extra checkpoint, if that is cheap. Call this when the agent has acted."""
        if self._checkpointer:
            await self._checkpointer.take_if_cheap()

    def note_action(self) -> None:
        """Ask for a checkpoint and a fresh warning, without waiting. The agent has acted."""
        if self._checkpointer:
            self._checkpointer.request()
        if self._warnings:
            self._warnings.request_check()

    @asynccontextmanager
    async def warnings_in(self, box: Sandbox) -> AsyncIterator[None]:
        """Keep `$SLA_WARNING` current, for an agent whose conversation is its own program's."""
        warning = warning_file(box.home, self.allowance) if self.is_warned else nullcontext()
        async with warning as self._warnings:
            yield

    def _with_worker_variables(self, spec: SandboxSpec) -> SandboxSpec:
        """Return the spec with the places of the toolbox and the warning, and the import path."""
        variables = dict(spec.env_templates)
        if self.request.toolbox is not None:
            variables["SLA_TOOLBOX"] = f"${{HOME}}/{TOOLBOX_IN_HOME}"
        if self.is_warned:
            variables["SLA_WARNING"] = f"${{HOME}}/{WARNING_IN_HOME}"
        if self.workspace and (folders := self.task.spec.python_path):
            paths = [str(self.workspace / folder).replace("$", "$$") for folder in folders]
            variables["PYTHONPATH"] = ":".join(filter(None, [*paths, variables.get("PYTHONPATH")]))
        return replace(spec, env_templates=variables)

    @asynccontextmanager
    async def _toolbox(self, home: Path) -> AsyncIterator[ToolboxFolder | None]:
        """Fill the toolbox, if the lane keeps one. However the block is left, it is saved."""
        if self.request.toolbox is None:
            yield None
            return
        folder = ToolboxFolder(home, self.request.toolbox)
        try:
            yield folder
        finally:
            with anyio.CancelScope(shield=True):
                self.save(toolbox=await folder.read())
            if folder.note:
                self.saved = self.saved.with_note(folder.note)

    @asynccontextmanager
    async def _checkpoints(
        self, context: CommandContext, toolbox: ToolboxFolder | None
    ) -> AsyncIterator[None]:
        """Take a Worker's checkpoints for as long as the block lasts."""
        async with background_tasks() as tasks:
            if isinstance(self.role, WorkersConfig):
                interval = self.role.checkpoint
                self._checkpointer = Checkpointer(
                    context, lambda: self.transcript, interval, toolbox
                )
                tasks.start_soon(self._checkpointer.run)
                tasks.start_soon(self._checkpointer.follow_transcript)
            try:
                yield
            finally:
                self._checkpointer = None

    @asynccontextmanager
    async def _gpus(self) -> AsyncIterator[Sequence[Gpu]]:
        count = self.role.gpus if isinstance(self.role, WorkersConfig) else 0
        self.clock.stop()
        async with self.environment.gpus.for_worker(count) as gpus:
            self.clock.start()
            yield gpus

    @asynccontextmanager
    async def _new_workspace(self) -> AsyncIterator[tuple[Path, frozenset[str]]]:
        """Make a workspace, and yield it with the paths that setup made in it.

        The Advisor has no use for what setup made.
        """
        prepared = self.environment.prepared
        if prepared is None or isinstance(self.role, AdvisorConfig):
            async with self.environment.workspace(self.request.initial_files) as folder:
                yield folder, frozenset()
            return
        ours = (*_RESERVED_IN_HOME, *(command.name for command in self.request.commands))
        async with self.environment.prepared_workspace(self.request.initial_files, ours) as folder:
            yield folder, prepared.made

    def variables_in(self, box: Sandbox) -> dict[str, str]:
        """Return the environment variables for the agent's program in this sandbox."""
        model, url = self.request.model, box.gateway_url
        return {**self.request.variables, **(model.variables(url) if model and url else {})}
