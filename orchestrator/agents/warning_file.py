"""Warns an agent's own program of the end of its trial, through the file `$SLA_WARNING`.

The harness cannot add to such a program's conversation. But coding agents run each command in a
new bash, which can be made to print the file first.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from io import FileIO
from pathlib import Path

import anyio

from orchestrator.agents.allowance import Allowance, TokenUse
from orchestrator.concurrency import background_tasks

WARNING_IN_HOME = ".sla-warning"
# Without BASH_ENV, the warning stays out of the output of the scripts that the command runs.
_HOOK = 'unset BASH_ENV\nif [ -s "$SLA_WARNING" ]; then cat "$SLA_WARNING" >&2; fi\n'
_HOOK_IN_HOME = ".agent/warn.sh"
_SECONDS_BETWEEN_CHECKS = 1.0
_USUAL_OUTPUT = 12_000  # bytes of a command, for each of which the gateway reserves a token


class WarningFile:
    """Keeps the file up to date. It is empty until the end is near."""

    def __init__(self, file: FileIO, allowance: Callable[[], Awaitable[Allowance]]) -> None:
        self._file = file
        self._allowance = allowance
        self._requested = anyio.Event()

    def request_check(self) -> None:
        self._requested.set()

    async def keep_current(self) -> None:
        written = ""
        while True:
            with anyio.move_on_after(_SECONDS_BETWEEN_CHECKS):
                await self._requested.wait()
            self._requested = anyio.Event()
            if (warning := one_call_later(await self._allowance()).warning) != written:
                with suppress(OSError):  # a full disk is dealt with elsewhere
                    self._file.seek(0)
                    self._file.write(f"{warning}\n".encode() if warning else b"")
                    self._file.truncate()
                    written = warning


def one_call_later(left: Allowance) -> Allowance:
    """Return what will be left when the file is read, since the program calls its model first."""
    if left.tokens is None or not left.tokens.last_call:
        return left
    cap, spent, last_call = left.tokens
    tokens = TokenUse(cap, min(spent + last_call, cap), last_call)
    return replace(left, tokens=tokens, unsent_tokens=max(last_call // 4, _USUAL_OUTPUT))


@asynccontextmanager
async def warning_file(
    home: Path, allowance: Callable[[], Awaitable[Allowance]]
) -> AsyncIterator[WarningFile]:
    """Make the file before the sandbox's first command, and keep it current during the block."""
    # It is held open, since the agent could put a link in its place.
    with FileIO(home / WARNING_IN_HOME, "x") as file:
        async with background_tasks() as tasks:
            warnings = WarningFile(file, allowance)
            tasks.start_soon(warnings.keep_current)
            yield warnings


def install_shell_hook(home: Path) -> Path:
    """Write a script that prints the warning, for a shell to read first, and return its path."""
    hook = home / _HOOK_IN_HOME
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(_HOOK)
    return hook
