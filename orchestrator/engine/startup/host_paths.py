"""Refuses paths for sandboxes to read, where they would show what must stay hidden."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from evaluators.environment.host_paths import HostPaths, bundled_judges_in, environment_error
from evaluators.files.snapshot import overlap
from evaluators.task import Task, bundled_tasks
from orchestrator.errors import InputError
from sandbox import own_packages

_SYSTEM_PREFIX = Path("/usr")  # which every sandbox sees anyway, less what is hidden


def check_host_paths(task: Task, secrets: Sequence[Path], scratch: Path) -> list[Path]:
    """Refuse a task's paths that would expose a secret, and return what else must be hidden.

    That is any copy of the harness within them.
    """
    host_paths = HostPaths.of(task)
    guarded = [*secrets, scratch, Path("/proc")]
    for path in host_paths.read:
        _refuse_overlap(task, "read", path, guarded)
        # A task may well lie in the harness's checkout.
        if not (task.folder and path.resolve().is_relative_to(task.folder.resolve())):
            _refuse_overlap(task, "read", path, own_packages())
    prefixes = list(host_paths.read)
    if interpreter := host_paths.interpreter:
        prefix = interpreter.prefix.resolve()
        is_ours = any(
            found.resolve() in map(Path.resolve, own_packages())
            for found in prefix.glob("lib*/python3*/site-packages")
        )
        if is_ours or bundled_judges_in(prefix):
            cause = f"sla, with its bundled judges, is installed in {prefix}; use one without it"
            raise environment_error(task, "python", cause)
        for path in interpreter.read:
            if path.resolve() != _SYSTEM_PREFIX:
                _refuse_overlap(task, "python", path, guarded)
        prefixes += [interpreter.base_prefix]
    return [found for prefix in prefixes for found in bundled_judges_in(prefix)]


def check_agents_paths(read: Sequence[Path], secrets: Sequence[Path]) -> list[Path]:
    """Refuse agents' paths that would expose a secret, and return what else must be hidden."""
    refuse_exposure(read, secrets)
    harness = [folder.resolve() for folder in own_packages()]
    for path in read:
        if _holds_home(path):
            raise InputError(f"agents may not read {path}, which holds your whole home folder")
        # The harness is hidden, but a path inside it would uncover that part.
        if any(folder in path.resolve().parents for folder in harness):
            refuse_exposure([path], [task / "private" for task in bundled_tasks().values()])
    return [found for path in read for found in bundled_judges_in(path)]


def refuse_exposure(read: Sequence[Path], secrets: Sequence[Path]) -> None:
    for path in read:
        if not path.exists():
            raise InputError(f"read: there is no {path}")
        for secret in map(Path.resolve, secrets):
            if overlap(path.resolve(), secret):
                raise InputError(f"agents may not read {path}, since that would expose {secret}")


def _refuse_overlap(task: Task, key: str, path: Path, guarded: Iterable[Path]) -> None:
    real = path.resolve()
    for secret in map(Path.resolve, guarded):
        if overlap(real, secret):
            raise environment_error(
                task, key, f"{path} would expose {secret}; name less, or move one"
            )
    if _holds_home(real):
        raise environment_error(task, key, f"{path} would expose your whole home folder; name less")


def _holds_home(path: Path) -> bool:
    return Path(os.path.expanduser("~")).resolve().is_relative_to(path.resolve())
