"""Installs commands such as `submit` in an agent's sandbox, and serves their calls."""

import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from evaluators.environment.environment import Environment
from orchestrator.agents.base import CommandContext, SandboxCommand
from orchestrator.concurrency import background_tasks
from orchestrator.gateway.callbacks import ROUTES, CommandReply, CommandRequest
from sandbox.base import SandboxSpec

PROGRAM_IN_HOME = ".callback.py"
_PROGRAM = Path(__file__).with_name("callback_client.py")


def with_commands_on_path(
    spec: SandboxSpec, environment: Environment, commands: Sequence[SandboxCommand]
) -> SandboxSpec:
    """Return the spec with the commands on its PATH.

    They are in a read-only folder: with the home on the PATH, an agent could shadow any program.
    """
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
async def serve_commands(context: CommandContext) -> AsyncIterator[None]:
    """Install the request's commands, and answer them for as long as the block lasts."""
    commands = {command.name: command for command in context.request.commands}
    if not commands:
        yield
        return

    async def handle(call: CommandRequest) -> CommandReply:
        if call.command not in commands:
            return CommandReply(f"there is no command {call.command!r} in this trial", status=2)
        return await commands[call.command].answer(context, call.arguments)

    _install(context)
    async with background_tasks() as tasks:
        tasks.start_soon(context.engine.serve, handle)
        yield


def _install(context: CommandContext) -> None:
    box, request = context.box, context.request
    assert box.gateway_url is not None
    program, address = box.home / PROGRAM_IN_HOME, box.gateway_url.removeprefix("http://")
    program.write_bytes(_PROGRAM.read_bytes())
    start = [str(context.environment.python), "-I", str(program), address]
    for command in request.commands:
        argv = [*start, ROUTES + command.name, request.callback_token]
        (box.home / command.name).write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        (box.home / command.name).chmod(0o755)
