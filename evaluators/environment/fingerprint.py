"""Fingerprints show cheaply whether what a task reads from the machine has changed."""

import json
import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

from evaluators.environment.host_paths import HostPaths
from evaluators.files.tree import digest_of
from evaluators.task import Task

MAX_ENTRIES = 50_000  # of each path, the shallowest first


@dataclass(frozen=True)
class Fingerprint:
    """A digest of the file or folder at one path on the machine."""

    path: Path
    digest: str  # of names, sizes and times, never of content
    entries: int

    @classmethod
    def of(cls, path: Path) -> Self:
        entries = sorted(islice(_entries(path), MAX_ENTRIES))
        return cls(path, digest_of(json.dumps(entries).encode())[:12], len(entries))

    def __str__(self) -> str:
        extent = "the first " if self.entries == MAX_ENTRIES else ""
        return f"{self.path}: {self.digest} ({extent}{self.entries:,} entries)"


def fingerprints(task: Task) -> list[Fingerprint]:
    """Return a fingerprint of each path that the task reads, its interpreter included."""
    host_paths = HostPaths.of(task)
    paths = list(host_paths.read)
    if interpreter := host_paths.interpreter:
        # Of the prefix, only Python's part: conda keeps other environments there, and /usr more.
        paths += [interpreter.program, *sorted(interpreter.prefix.glob("lib/python3*"))]
    return [Fingerprint.of(path) for path in paths]


def combined_digest(parts: list[Fingerprint]) -> str:
    """Return one short digest of all the fingerprints, or "" if there are none."""
    return digest_of(" ".join(part.digest for part in parts).encode())[:8] if parts else ""


def fingerprinted(task: Task) -> Task:
    """Return the task with a judge version that stands for its paths as they are now."""
    return replace(task, fingerprint=combined_digest(fingerprints(task)))


def _entries(root: Path) -> Iterator[tuple[str, int, int]]:
    """Yield the name, size and time of everything under `root`, without following links.

    Bytecode and the times of folders are left out, since they change with mere use.
    """
    folders = deque([""] if root.is_dir() else [])
    if not folders:
        yield _entry("", root.stat())
    while folders:
        folder = folders.popleft()
        with suppress(OSError), os.scandir(root / folder) as listing:
            found = [each for each in islice(listing, MAX_ENTRIES) if each.name != "__pycache__"]
            for each in sorted(found, key=lambda each: each.name):
                name = os.path.join(folder, each.name)
                yield _entry(name, each.stat(follow_symlinks=False))
                if each.is_dir(follow_symlinks=False):
                    folders.append(name)


def _entry(name: str, status: os.stat_result) -> tuple[str, int, int]:
    if stat.S_ISDIR(status.st_mode):
        return name, -1, 0
    return name, status.st_size, status.st_mtime_ns
