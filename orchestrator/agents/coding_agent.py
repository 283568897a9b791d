"""Finds, copies and runs a coding agent, such as Codex, that prints its events as JSON lines."""

import json
import os
import platform
import re
import shutil
import stat
import subprocess
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import anyio

from orchestrator.agents.base import AgentFault, AgentResult
from orchestrator.agents.command import run_program
from orchestrator.agents.session import AgentSession
from orchestrator.agents.warning_file import install_shell_hook
from orchestrator.concurrency import background_tasks
from orchestrator.config.roles import AdvisorConfig, RoleConfig
from orchestrator.errors import InputError
from orchestrator.gateway import RetryPolicy
from orchestrator.text import clip
from sandbox import Sandbox, SandboxError

_PROCESSORS = {"x86_64": "x64", "aarch64": "arm64"}  # in npm's words
_NATIVE_HEADERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LARGEST_SHIM = 1 << 16
_VERSION_SECONDS = 60
# The gateway waits out a busy provider, and decides when a call has failed too often. The programs
# only have to ask again for a stream that breaks after it has begun, and never to time out.
RETRIES = RetryPolicy.unexplained_failures
CALL_TIMEOUT_MS = 2**31 - 1  # the most that a JavaScript timer takes: 24 days

_SECONDS_TO_FIRST_CALL = 45.0
_SECONDS_TO_EXIT = 2.0
_LONGEST_LINE = 16 << 20
_ENTRY_SIZE = 32 << 10
_FAILURE_SHOWN = 600


@dataclass(frozen=True)
class CliSpec:
    """How to find and recognise a coding agent's program."""

    title: str
    command: str
    package: str  # on npm, where the program itself is in `PACKAGE-SYSTEM-PROCESSOR`
    program_in_package: str  # a glob
    version_pattern: str  # of what `--version` prints
    machine_settings: Path  # which it obeys whatever its options say
    files: Callable[[Path], list[Path]] = lambda program: [program]  # all that it needs to run
    hook_variable: str = "BASH_ENV"  # names a script that its shell reads before each command


class Installation:
    """The native program behind a coding agent's command on this machine."""

    def __init__(self, product: CliSpec, executable: str | None) -> None:
        self._product = product
        self._copies: dict[Path, Path] = {}
        self._copying = threading.Lock()
        command = executable or shutil.which(product.command)
        if command is None:
            raise self._unusable(f"there is no `{product.command}` on PATH")
        try:
            self.program = self._native_program(Path(command).resolve())
            self.version = self._ask_version()
            self._files = product.files(self.program)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise self._unusable(str(error)) from None
        self._root = Path(os.path.commonpath([file.parent for file in self._files]))

    def copy_in(self, scratch: Path) -> tuple[Path, Path]:
        """Copy the program once, by hard links where possible, and return its folder and path.

        Sandboxes can reach it however closed the original's folder is, they see nothing that lies
        beside the original, and an update of the original leaves a long run alone.
        """
        with self._copying:
            if scratch not in self._copies:
                try:
                    self._copies[scratch] = self._copy(scratch)
                except OSError as error:
                    raise SandboxError(f"cannot copy {self._product.title}: {error}") from error
        folder = self._copies[scratch]
        return folder, folder / self.program.relative_to(self._root)

    def _copy(self, scratch: Path) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=f"{self._product.command}-", dir=scratch))
        for file in self._files:
            copy = folder / file.relative_to(self._root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            _link_or_copy(file, copy)
        for parent, _, _ in os.walk(folder):
            os.chmod(parent, 0o755)
        return folder

    def _native_program(self, command: Path) -> Path:
        with command.open("rb") as file:
            start = file.read(_LARGEST_SHIM)
        if start.startswith(_NATIVE_HEADERS):
            return command
        # npm links to a shim in the package; pnpm writes a shell script that names that shim.
        named = re.search(rf'\$basedir/([^"\n]*{self._product.package}/[^"\n]*)'.encode(), start)
        shim = (command.parent / os.fsdecode(named[1])).resolve() if named else command
        for program in self._platform_programs(shim):
            return program.resolve()
        raise self._unusable(f"{command} is a script, with no native program installed beside it")

    def _platform_programs(self, shim: Path) -> Iterator[Path]:
        """Look for the native program where Node.js would, so that sandboxes need no Node.js."""
        processor = _PROCESSORS.get(platform.machine(), platform.machine())
        package = f"{self._product.package}-{platform.system().lower()}-{processor}"
        for folder in shim.parents:
            for name in (package, f"{package}-musl"):
                yield from (folder / "node_modules" / name).glob(self._product.program_in_package)

    def _ask_version(self) -> str:
        with tempfile.TemporaryDirectory() as home:
            printed = subprocess.run(
                [self.program, "--version"],
                cwd=home,
                env={"HOME": home},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_VERSION_SECONDS,
            ).stdout.decode(errors="replace")
        if found := re.search(self._product.version_pattern, printed):
            return found[1]
        raise self._unusable(f"{self.program} is another program, to judge by its `--version`")

    def _unusable(self, cause: str) -> InputError:
        product = self._product
        return InputError(
            f"`agent: {product.command}` needs {product.title}, but {cause}. Install it with "
            f"`npm install --global {product.package}`, or set `executable` to its path"
        )


def _link_or_copy(file: Path, copy: Path) -> None:
    """Link a file if everyone may use it as it is, and else copy it.

    A link shares its permissions with the original, which are not ours to change.
    """
    mode = file.stat().st_mode
    wanted = 0o755 if mode & stat.S_IXUSR else 0o644
    if mode & stat.S_IRWXO == wanted & stat.S_IRWXO:
        with suppress(OSError):  # another file system, or another user's file
            os.link(file, copy)
            return
    shutil.copyfile(file, copy)
    copy.chmod(wanted)


class EventLog:
    """Turns a program's events into the transcript and the reply, and notes how it ended."""

    def __init__(
        self, session: AgentSession, read_event: Callable[[Any, "EventLog"], None]
    ) -> None:
        self.ended = False
        self.failure: str | None = None
        self.exit_deadline = anyio.CancelScope()
        self._session = session
        self._read_event = read_event
        self._line = bytearray()

    def feed(self, data: bytes) -> None:
        *line_ends, rest = data.split(b"\n")
        for line_end in line_ends:
            self._line += line_end
            self._read_line(self._session.without_token(self._line.decode(errors="replace")))
            self._line.clear()
        if len(self._line) < _LONGEST_LINE:
            self._line += rest

    def say(self, text: str) -> None:
        """Record a message of the model's, and save it as the reply until another follows."""
        if text.strip():
            self._session.save(reply=text)
            self.note("model", text)

    def note(self, speaker: str, text: str) -> None:
        self._session.record(speaker, clip(text, _ENTRY_SIZE))

    def acted(self) -> None:
        """Note that a tool has run, and so may have changed the files."""
        self._session.note_action()

    def end(self, failure: str | None = None) -> None:
        """Note that the turn is over, and give the program a moment to exit."""
        self.ended, self.failure = True, failure
        self.note("failure", failure or "")
        soon = anyio.current_time() + _SECONDS_TO_EXIT
        self.exit_deadline.deadline = min(self.exit_deadline.deadline, soon)

    def _read_line(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            self.note("stdout", line)
        else:
            self._read_event(event, self)


class CodingAgent(ABC):
    """The base of agents that are installed programs. A subclass knows one program's options."""

    product: ClassVar[CliSpec]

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
        """Return the tool and the arguments with which a model asks for a shell command."""

    @abstractmethod
    def prepare(self, session: AgentSession, box: Sandbox) -> tuple[list[str], dict[str, str]]:
        """Fill the new home, and return the program's arguments and its own variables."""

    @abstractmethod
    def read_event(self, event: Any, events: EventLog) -> None:
        """Record one event.

        Events may have any shape, since a Worker's commands can write to the same output.
        """

    def prompt(self, session: AgentSession) -> str:
        """Return the part of the context that `prepare` has not already given the program."""
        return session.context.text

    def copy_in(self, scratch: Path) -> tuple[Path, Path]:
        """Copy the program into a scratch folder once, and return the copy's folder and path."""
        return self._installation.copy_in(scratch)

    async def run(self, session: AgentSession) -> AgentResult:
        folder, program = await anyio.to_thread.run_sync(self.copy_in, session.scratch)
        events = EventLog(session, self.read_event)
        events.note("agent", f"{self.product.title} {self.version}")
        async with session.sandbox([folder, *self.read]) as box, session.warnings_in(box):
            arguments, variables = self.prepare(session, box)
            env = {**session.variables_in(box), "SHELL": "/bin/bash", **variables}
            if session.is_warned:
                env[self.product.hook_variable] = str(install_shell_hook(box.home))
            try:
                async with background_tasks() as tasks:
                    tasks.start_soon(self._require_first_call, session)
                    with events.exit_deadline:
                        argv = [str(program), *arguments]
                        await run_program(
                            session, box, argv, env, events.feed, self.prompt(session)
                        )
            except AgentFault:
                if events.failure is None:  # which says more than an exit status
                    raise
        if events.failure is not None:
            said = clip(events.failure, _FAILURE_SHOWN)
            raise AgentFault(f"{self.product.title} failed: {said}")
        if not events.ended:
            raise AgentFault(f"{self.product.title} exited without finishing its turn")
        return session.saved

    async def _require_first_call(self, session: AgentSession) -> None:
        """Raise AgentFault if the program hangs before it has called the model."""
        seconds = min(_SECONDS_TO_FIRST_CALL, session.role.timeout * 0.9)
        with session.clock.move_on_after(seconds):
            await anyio.sleep_forever()
        if not await session.engine.has_called():
            raise AgentFault(f"{self.product.title} did not call the model within {seconds:g} s")


def _refuse_machine_settings(product: CliSpec) -> None:
    folder = product.machine_settings
    if os.access(folder, os.R_OK) and folder.is_dir() and any(folder.iterdir()):
        raise InputError(
            f"{product.title} would take instructions, hooks and servers from {folder}, and no "
            "option turns that off. Use another agent, or run in a container without that folder"
        )
