"""What Codex and Claude Code share: a program that works alone and prints events as JSON lines."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import anyio

from evaluators.settings import InputError
from orchestrator.agents.desk import AgentFault, Desk
from orchestrator.agents.installation import Installation, Product
from orchestrator.agents.program import run_program
from orchestrator.config.run import AdvisorConfig, RoleConfig
from orchestrator.search.text import clip
from sandbox import Sandbox

# The gateway waits out a busy provider. These are for a stream that breaks after it has begun.
RETRIES = 2

_SECONDS_TO_EXIT = 2.0
_LONGEST_LINE = 16 << 20
_ENTRY_SIZE = 32 << 10
_FAILURE_SHOWN = 600


class Conversation:
    """What a program's events have told so far."""

    def __init__(self, desk: Desk, read_event: Callable[[Any, "Conversation"], None]) -> None:
        self.ended = False
        self.failure: str | None = None
        self.patience = anyio.CancelScope()
        self._desk = desk
        self._read_event = read_event
        self._line = bytearray()

    def hear(self, data: bytes) -> None:
        *line_ends, rest = data.split(b"\n")
        for line_end in line_ends:
            self._line += line_end
            self._read_line(self._desk.without_token(self._line.decode(errors="replace")))
            self._line.clear()
        if len(self._line) < _LONGEST_LINE:
            self._line += rest

    def say(self, text: str) -> None:
        """The model's latest message is its reply, should no other follow."""
        if text.strip():
            self._desk.reply = text
            self.note("model", text)

    def note(self, speaker: str, text: str) -> None:
        self._desk.record(speaker, clip(text, _ENTRY_SIZE))

    def end(self, failure: str | None = None) -> None:
        self.ended, self.failure = True, failure
        self.note("failure", failure or "")
        soon = anyio.current_time() + _SECONDS_TO_EXIT
        self.patience.deadline = min(self.patience.deadline, soon)

    def _read_line(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            self.note("stdout", line)
        else:
            self._read_event(event, self)


class CodingAgent(ABC):
    product: ClassVar[Product]

    def __init__(self, config: RoleConfig) -> None:
        _refuse_machine_settings(self.product)
        self.has_tools = not isinstance(config, AdvisorConfig)
        self.read = [Path(path) for path in config.read]
        self._installation = Installation(self.product, config.executable)

    @property
    def version(self) -> str:
        return self._installation.version

    @abstractmethod
    def shell_call(self, command: str) -> tuple[str, dict[str, Any]]:
        """The tool, and its arguments, with which a model has this agent run a shell command."""

    @abstractmethod
    def prepare(self, desk: Desk, box: Sandbox) -> tuple[list[str], dict[str, str]]:
        """Fill the new home, and give the program's arguments and its own variables."""

    @abstractmethod
    def read_event(self, event: Any, conversation: Conversation) -> None:
        """Events may have any shape: a Worker's commands can write to the same output."""

    async def run(self, desk: Desk) -> None:
        scratch = desk.environment.scratch
        folder, program = await anyio.to_thread.run_sync(self._installation.copy_in, scratch)
        conversation = Conversation(desk, self.read_event)
        conversation.note("agent", f"{self.product.title} {self.version}")
        async with desk.sandbox([folder, *self.read]) as box:
            arguments, variables = self.prepare(desk, box)
            env = {**desk.variables_in(box), "SHELL": "/bin/bash", **variables}
            try:
                with conversation.patience:
                    await run_program(desk, box, [str(program), *arguments], env, conversation.hear)
            except AgentFault:
                if conversation.failure is None:  # which says more than an exit status
                    raise
        if conversation.failure is not None:
            said = clip(conversation.failure, _FAILURE_SHOWN)
            raise AgentFault(f"{self.product.title} failed: {said}")
        if not conversation.ended:
            raise AgentFault(f"{self.product.title} exited without finishing its turn")


def _refuse_machine_settings(product: Product) -> None:
    folder = product.machine_settings
    if os.access(folder, os.R_OK) and folder.is_dir() and any(folder.iterdir()):
        raise InputError(
            f"{product.title} would take instructions, hooks and servers from {folder}, and no "
            "option turns that off. Use another agent, or run in a container without that folder"
        )
