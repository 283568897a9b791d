"""This module runs a task's `profile` command on a tree, in a sandbox like a candidate's.

No judge takes part, so the command sees no hidden input and agents may read all that it prints.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evaluators.commands import import_statement
from evaluators.environment.environment import Environment
from evaluators.errors import first_of
from evaluators.files.tree import Tree
from evaluators.judge.build import BuildFailed, built
from evaluators.task import Task
from evaluators.text import clean, clip
from sandbox.base import MIB, Gpu, RunResult, SandboxError

MAX_PROFILE = 16_000  # bytes
_LONGEST_LINE = 400
_HEADING_LINES = 5
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FILE_NAME = re.compile(r"[\w.+-]+")
_SHARE = re.compile(r"\d\.\d+%")
_CPROFILE_HEADING = re.compile(r"\s+\d+ function calls ")


@dataclass(frozen=True)
class ProfileResult:
    """What the profiler printed, or why it gave nothing to show."""

    output: str = ""
    failure: str = ""
    is_fault: bool = False  # of the machine, so another try may work


async def run_profile(
    tree: Tree, task: Task, environment: Environment, gpus: Sequence[Gpu]
) -> ProfileResult:
    """Build the tree and profile it. Failures of every kind are returned, not raised."""
    try:
        profile = await _build_and_run(tree, task, environment, gpus)
    except* (SandboxError, OSError) as faults:
        profile = ProfileResult(failure=clip(str(first_of(faults)), 1000), is_fault=True)
    return profile


async def _build_and_run(
    tree: Tree, task: Task, environment: Environment, gpus: Sequence[Gpu]
) -> ProfileResult:
    settings = task.spec.evaluator
    limits = replace(settings.generous_limits, output=MIB)
    try:
        async with (
            built(tree, task, environment, gpus),
            environment.disk.watch() as watch,
            environment.candidate_workspace(tree) as folder,
        ):
            spec = environment.spec(folder, limits=limits, gpus=gpus)
            spec = replace(spec, writable_image=bool(environment.workdir))
            async with environment.backend.open(spec) as sandbox, watch.enforce(sandbox.storage):
                command = f"exec 2>&1; {import_statement(task.spec)}{task.spec.profile}"
                argv = ["sh", "-ec", command]
                result = await sandbox.run(argv, timeout=settings.timeout)
    except BuildFailed as failure:
        return ProfileResult(failure=str(failure))
    printed = _TERMINAL_CODE.sub("", clean(result.stdout.decode(errors="replace")))
    for root in (folder, spec.aliases.get(folder, folder)):
        printed = printed.replace(f"{root}/", "").replace(f"{root.parent}/public/", "../public/")
    if ending := _bad_ending(result, settings.timeout):
        return ProfileResult(failure=f"It {ending}. {clip(printed.strip(), 1000)}".strip())
    if not printed.strip():
        return ProfileResult(failure="It printed nothing.")
    return ProfileResult(shortened(printed, tree, MAX_PROFILE))


def _bad_ending(result: RunResult, timeout: float) -> str | None:
    if result.limit == "time":
        return f"did not finish within evaluator.timeout ({timeout:g} s)"
    if result.limit:
        return f"passed the limit on {result.limit}"
    return f"exited with {result.returncode}" if result.returncode else None


def shortened(printed: str, tree: Tree, max_bytes: int) -> str:
    """Return a profiler's output, or else the first lines of its table, which are the hottest.

    What the benchmark printed before the table is the first to be dropped.
    """
    lines = [clip(line.rstrip(), _LONGEST_LINE) for line in printed.strip("\r\n").splitlines()]
    if len(whole := "\n".join(lines).encode()) <= max_bytes:
        return whole.decode()
    start = _start_of_table(lines, tree)
    marker = "[... cut ...]"
    table = "\n".join(([marker] if start else []) + lines[start:]).encode()
    if len(table) <= max_bytes:
        return table.decode()
    head = table[: max(max_bytes - len(marker) - 1, 0)].decode(errors="ignore")
    return f"{head.rpartition(chr(10))[0]}\n{marker}"


def _start_of_table(lines: Sequence[str], tree: Tree) -> int:
    """Find cProfile's heading, or else the first line with a share or one of the tree's files."""
    for number, line in enumerate(lines):
        if _CPROFILE_HEADING.match(line):
            return number
    names = {posixpath.basename(path) for path in tree}
    for number, line in enumerate(lines):
        if _SHARE.search(line) or names.intersection(_FILE_NAME.findall(line)):
            return max(number - _HEADING_LINES, 0)
    return 0
