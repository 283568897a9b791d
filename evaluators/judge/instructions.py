"""This module counts a command's instructions, with the processor's counters or with Valgrind."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evaluators.environment.environment import Environment
from evaluators.files.tree import Tree
from evaluators.judge.result import CountedBy
from evaluators.text import clip
from sandbox.base import RunResult, SandboxError

_PROBE_TIMEOUT = 60.0
_EVENT_SOURCES = Path("/sys/bus/event_source/devices")


class InstructionCounters:
    """The ways of counting that a task's sandboxes have on this machine. Each is tried once."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._obstacles: dict[CountedBy, str] = {}  # empty for one that works

    async def choose(self, required: CountedBy | None) -> CountedBy:
        """Return the `required` way, or else the best one, or raise SandboxError."""
        ways: list[CountedBy] = [required] if required else ["hardware", "valgrind"]
        for way in ways:
            if way not in self._obstacles:
                self._obstacles[way] = await self._try(way)
            if not self._obstacles[way]:
                return way
        causes = "; ".join(self._obstacles[way] for way in ways)
        if required:
            causes += (
                f". This run's scores were counted by {required}, and cannot be compared with "
                "other counts: go on where that works"
            )
        raise SandboxError(f"Instructions cannot be counted: {causes}.")

    def under_valgrind(self, argv: Sequence[str]) -> "ValgrindCommand":
        return ValgrindCommand(self._environment, argv)

    async def _try(self, way: CountedBy) -> str:
        """Return why this way does not work, if it does not, in a sandbox without a candidate."""
        environment = self._environment
        async with (
            environment.workspace(Tree()) as folder,
            environment.backend.open(environment.spec(folder)) as sandbox,
        ):
            if way == "hardware":
                if len(list(_EVENT_SOURCES.glob("*/cpus"))) > 1:
                    return "this processor has several kinds of core, which no one counter covers"
                works = await sandbox.stopwatch().can_count()
                return "" if works else "the kernel gives sandboxes no hardware counter"
            command = self.under_valgrind(["true"])
            result, count = command.split(await sandbox.run(command.argv, timeout=_PROBE_TIMEOUT))
        if count and not result.returncode:
            return ""
        if result.limit:  # which may pass, so it is not remembered
            raise SandboxError(f"Valgrind passed the limit on {result.limit} as it was tried.")
        where = "the task's image" if environment.backend.image else "the system"
        printed = clip(result.stderr, 500, unit="chars").strip()
        return f"Valgrind does not run ({printed}), so add the package valgrind to {where}"


class ValgrindCommand:
    """A command wrapped in `sla_count`, which runs it under Valgrind."""

    def __init__(self, environment: Environment, argv: Sequence[str]) -> None:
        self._tag = f"instructions-{secrets.token_hex(8)}="
        # Not the task's Python, whose path may lead to the candidate's files.
        python = [str(environment.backend.python), "-I", "-S", "-B"]
        self.argv = [*python, str(environment.programs / "sla_count.py"), self._tag, *argv]

    def split(self, result: RunResult) -> tuple[RunResult, int]:
        """Return the result as the command itself left it, and the count, which is 0 if lost."""
        report = re.compile(self._tag.encode() + rb"(\d{1,19})\n")
        counts = report.findall(result.stderr)
        return replace(result, stderr=report.sub(b"", result.stderr)), max(map(int, [0, *counts]))
