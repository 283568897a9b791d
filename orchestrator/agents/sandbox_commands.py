"""Commands in a sandbox's home with which an agent rings the harness, and waits for its answer."""

import shlex
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import anyio

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.environment import Environment
from orchestrator.errors import first_of
from orchestrator.gateway.callbacks import ROUTES, CommandReply, CommandRequest
from sandbox.base import SandboxSpec
from sandbox.pause import Suspendable

if TYPE_CHECKING:
    from orchestrator.agents.session import AgentSession

PROGRAM_IN_HOME = ".ring.py"
_PROGRAM = Path(__file__).with_name("callback_client.py")


@dataclass(frozen=True)
class CommandContext:
    """The open sandbox from which a ring came."""

    session: "AgentSession"
    box: Suspendable
    snapshot: Callable[[], CheckedFiles]  # blocks, and needs the box frozen
    lending_gpus: Callable[[], AbstractAsyncContextManager[None]]


class SandboxCommand(Protocol):
    """A plain value: it travels with its job, and answers on the sandbox's machine."""

    @property
    def name(self) -> str:
        """Of the command, which is `~/NAME` and also on the PATH."""

    async def answer(self, ringer: CommandContext, arguments: Sequence[str]) -> CommandReply: ...


def with_commands_on_path(
    spec: SandboxSpec, environment: Environment, commands: Sequence[SandboxCommand]
) -> SandboxSpec:
    """Through a read-only folder: were the home on the PATH, an agent could shadow any program."""
    if not commands:
        return spec
    folder = environment.programs / "commands"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    for command in commands:
        if not (script := folder / command.name).exists():
            script.write_text(f'#!/bin/sh\nexec "$HOME/{command.name}" "$@"\n')
            script.chmod(0o755)
    path = f"{str(folder).replace('$', '$$')}:{spec.env_templates.get('PATH', '${PATH}')}"
    return replace(spec, env_templates={**spec.env_templates, "PATH": path})


@asynccontextmanager
async def serve_commands(ringer: CommandContext) -> AsyncIterator[None]:
    commands = {command.name: command for command in ringer.session.request.commands}
    if not commands:
        yield
        return

    async def answer(ring: CommandRequest) -> CommandReply:
        if ring.command not in commands:
            return CommandReply(f"there is no command {ring.command!r} in this trial", status=2)
        return await commands[ring.command].answer(ringer, ring.arguments)

    _install(ringer)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(ringer.session.harness.serve, answer)
            yield
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        raise first_of(group) from None


def _install(ringer: CommandContext) -> None:
    box, request = ringer.box, ringer.session.request
    assert box.gateway_url is not None
    program, address = box.home / PROGRAM_IN_HOME, box.gateway_url.removeprefix("http://")
    program.write_bytes(_PROGRAM.read_bytes())
    start = [str(ringer.session.environment.python), "-I", str(program), address]
    for command in request.commands:
        argv = [*start, ROUTES + command.name, request.callback_token]
        (box.home / command.name).write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        (box.home / command.name).chmod(0o755)
