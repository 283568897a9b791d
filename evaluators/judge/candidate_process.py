"""This module drives a candidate from outside its sandbox, times it and explains its failures.

A candidate sees hidden inputs, so none of its own words go into the messages made here.
"""

import builtins
import hashlib
import posixpath
import re
import signal
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from anyio import to_thread

from evaluators.files.snapshot import read_file
from evaluators.files.tree import File, Tree
from evaluators.judge.channel import LINES_OF_MESSAGE, BadMessage, ChannelClosed, ProgramChannel
from evaluators.judge.fault_injection import FaultInjector
from evaluators.judge.instructions import InstructionCounters
from evaluators.judge.result import CountedBy
from evaluators.programs.sla_wire import MAX_BODY, json_line
from evaluators.task import Task
from evaluators.text import clip
from sandbox import descriptors
from sandbox.base import MIB, ExitStatus, ResourceUse, RunResult, Sandbox, SandboxError, Stopwatch

MAX_READ = MAX_BODY // 2  # leaves room for base64
MAX_OUTPUT = 16_000  # characters
_EXCEPTION_NAMES = [
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, BaseException)
]


class Launched(NamedTuple):
    """The candidate's program, with a new workspace, in a new sandbox that is frozen."""

    workspace: Path
    sandbox: Sandbox
    stopwatch: Stopwatch
    channel: ProgramChannel


class CandidateCallFailed(Exception):
    """One request failed. The judge is told, and may go on."""


class CandidateEnded(Exception):
    """The candidate crashed or passed a limit, which ends the evaluation."""


class CandidateProcess:
    """A candidate in its sandbox, which is frozen except while it serves a request."""

    def __init__(
        self,
        task: Task,
        tree: Tree,
        launched: Launched,
        launch: Callable[[], Awaitable[Launched]],
        counters: InstructionCounters,
        required_counter: CountedBy | None,
        injector: FaultInjector | None = None,
    ) -> None:
        self.seconds = 0.0  # for which it has been able to run
        self.cpu_seconds = 0.0
        self.counted_by: CountedBy | None = None  # once instructions have been counted
        self.running = False
        self._task = task
        self._tree = tree
        self._workspace, self._sandbox, self._stopwatch, self._channel = launched
        self._launch = launch
        self._counters = counters
        self._required_counter = required_counter
        self._injector = injector
        self._diagnostics = ""
        self._answers: list[str] = []

    @property
    def answers(self) -> str:
        """A short hash of each answer so far, by which to tell whether two evaluations differ."""
        return "".join(self._answers)

    @property
    def output(self) -> str:
        """The candidate's prints, tracebacks and commands' errors. All may hold hidden inputs."""
        printed = clip(self._channel.process.stderr, MAX_OUTPUT // 2, unit="chars")
        return f"{printed.rstrip()}\n{self._diagnostics}".strip()

    async def call(self, file: str, function: str, arguments: bytes) -> bytes:
        """Call one of the candidate's functions.

        The arguments and the answer stay encoded: this process reads neither.
        """
        request = {"file": posixpath.normpath(file), "function": function}
        self.running = True
        try:
            message = json_line(request) + arguments
            await self._stopwatch.send(self._channel.process, message, lines=LINES_OF_MESSAGE)
            reply, answer = await self._channel.receive()
        except ChannelClosed:
            raise CandidateEnded(self._explain_exit(await self._channel.process.wait())) from None
        except BadMessage:
            raise CandidateEnded("The candidate disturbed the channel for its answers.") from None
        await self._stop()
        self._note_answer(str(reply.get("failure")).encode(errors="replace"), answer)
        if "failure" in reply:
            self._record(str(reply.get("detail", "")))
            raise CandidateCallFailed(self._explain_failure(reply, file, function))
        return self._injector.answer(answer) if self._injector else answer

    async def run(
        self, argv: Sequence[str], stdin: bytes, *, count: bool = False
    ) -> tuple[RunResult, ResourceUse]:
        """Run a command, and return its result and what the whole sandbox used meanwhile."""
        way = await self._counters.choose(self._required_counter) if count else None
        wrapped = self._counters.under_valgrind(argv) if way == "valgrind" else None
        self.running = True
        result = await self._stopwatch.run(
            wrapped.argv if wrapped else argv, stdin=stdin, count=way == "hardware"
        )
        result, instructions = wrapped.split(result) if wrapped else (result, None)
        self._note_answer(b"%d" % result.returncode, result.stdout, result.stderr)
        self._record(result.stderr + (result.stdout if result.returncode else b""))
        if result.limit:
            raise CandidateEnded(self._explain_exit(ExitStatus(result.returncode, result.limit)))
        usage = await self._stop()
        if way:
            self.counted_by = way
            usage = _with_count(usage, instructions, result)
        if self._injector:
            result = replace(result, stdout=self._injector.output(result.stdout))
        return result, usage

    async def read(self, path: str) -> bytes:
        layers = self._sandbox.storage.layers.get(self._workspace, ())
        try:
            content = await to_thread.run_sync(read_file, self._workspace, path, MAX_READ, layers)
        except (OSError, ValueError) as error:
            if descriptors.ran_out(error):
                raise
            self._note_answer()
            self._record(f"reading {path!r}: {error}")
            name = self._safe_name(path, "a file")
            raise CandidateCallFailed(
                f"The judge could not read {name}, which must be a regular "
                f"file of at most {MAX_READ // MIB} MiB inside the candidate's folder."
            ) from None
        self._note_answer(content)
        return content

    async def restart(self) -> None:
        """Start again from the tree alone, with none of the candidate's processes or files."""
        self._record(self._channel.process.stderr)
        self._workspace, self._sandbox, self._stopwatch, self._channel = await self._launch()

    async def _stop(self) -> ResourceUse:
        """Freeze the sandbox after a request, and add what it used to the candidate's totals."""
        usage = await self._stopwatch.stop()
        if usage is None:
            raise CandidateEnded("The candidate's sandbox was killed.")
        self.running = False
        self.seconds += usage.seconds
        self.cpu_seconds += usage.cpu_seconds
        return usage

    def _note_answer(self, *parts: bytes) -> None:
        digests = b"".join(hashlib.sha256(part).digest() for part in parts)
        self._answers.append(hashlib.sha256(digests).hexdigest()[:8])

    def _record(self, text: str | bytes) -> None:
        if text:
            added = clip(text, MAX_OUTPUT // 2, unit="chars").rstrip()
            self._diagnostics = clip(f"{self._diagnostics}{added}\n", MAX_OUTPUT // 2, unit="chars")

    def _explain_failure(self, reply: dict[str, Any], file: str, function: str) -> str:
        file, function = self._safe_name(file, "a file"), self._safe_name(function, "a function")
        if reply["failure"] == "no file":
            return f"The judge needs {file}, which is missing."
        if reply["failure"] == "no function":
            return f"The judge calls {function}, which {file} does not define."
        if reply["failure"] == "not plain":
            return f"The value that {function} returned is not plain data, or is too large."
        kind = reply["type"] if reply.get("type") in _EXCEPTION_NAMES else "an exception"
        return f"The candidate raised {kind}{self._location(reply.get('file'), reply.get('line'))}."

    def _location(self, path: object, line: object) -> str:
        if not isinstance(path, str) or path not in self._tree:
            return ""
        lines = self._tree[path].content.count(b"\n") + 1
        return f" at {path}:{line}" if type(line) is int and 1 <= line <= lines else f" in {path}"

    def _safe_name(self, name: str, otherwise: str) -> str:
        """Return `name` if the task or the tree spells it out, or else `otherwise`.

        A judge may have built any other name from hidden data.
        """
        settings = self._task.spec.evaluator
        source = self._task.files.get(settings.judge_file or "", File(b"")).text
        judge = " ".join([source or "", *(settings.command or ())])
        word = re.compile(rf"(?<![\w./]){re.escape(name)}(?![\w/])")
        fixed = name in self._tree or word.search(self._task.description) or word.search(judge)
        return clip(name, 200, unit="chars") if fixed else otherwise

    def _explain_exit(self, ending: ExitStatus) -> str:
        settings = self._task.spec.evaluator
        if ending.limit == "memory":
            return f"The candidate ran out of memory (the limit is {settings.memory // MIB} MiB)."
        if ending.limit == "processes":
            return f"The candidate started too many processes (the limit is {settings.processes})."
        if ending.limit == "threads":
            return (
                f"The candidate started too many threads (the limit is {settings.limits.threads})."
            )
        if ending.limit:
            return f"The candidate passed the limit on {ending.limit}."
        if -ending.returncode in set(signal.Signals):
            return f"The candidate crashed with {signal.Signals(-ending.returncode).name}."
        return "The candidate's process exited without answering."


def _with_count(usage: ResourceUse, by_valgrind: int | None, result: RunResult) -> ResourceUse:
    """Return the usage of a counted command, or raise if its count is not to be had."""
    count = usage.instructions if by_valgrind is None else by_valgrind
    if count is None:
        raise SandboxError("Other programs took the processor's instruction counter in mid-count.")
    if not count and not result.returncode:
        raise CandidateCallFailed("The candidate kept its instructions from being counted.")
    return replace(usage, instructions=count)
