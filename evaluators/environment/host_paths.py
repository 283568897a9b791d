"""This module finds what a task takes from the machine: an interpreter, paths and variables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from evaluators.errors import InputError
from evaluators.task import Task
from sandbox.base import SandboxSpec

_PACKAGE_FOLDERS = ("lib*/python3*/*-packages", "local/lib/python3*/*-packages")


@dataclass(frozen=True)
class Interpreter:
    """A Python that is installed on the machine, and the folders that it needs."""

    program: Path
    prefix: Path
    base_prefix: Path  # which holds the standard library

    @classmethod
    def at(cls, path: Path) -> Self:
        """Inspect the interpreter at `path`, which is the program or its environment's folder."""
        program = path / "bin" / "python" if os.path.isdir(path) else path
        if not (os.path.isfile(program) and os.access(program, os.X_OK)):
            raise InputError(f"there is no program {program}")
        real = program.resolve()
        for name in _links_from(program):
            if home := _home_of_virtualenv(name.parent.parent):
                bases = (home.parent, real.parent.parent)
                base = next(filter(_has_standard_library, bases), home.parent)
                return cls(name, name.parent.parent, base)
        if not _has_standard_library(real.parent.parent):
            raise InputError(
                f"{program} is not the interpreter of a Python 3 installation. In place of a "
                "wrapper, such as pyenv's shim, name what it prints for "
                "`-c 'import sys; print(sys.executable)'`"
            )
        return cls(real, real.parent.parent, real.parent.parent)

    @property
    def read(self) -> list[Path]:
        """The paths that a sandbox must be able to read to run it."""
        paths = [self.prefix, self.base_prefix, *_links_from(self.program)]
        return [path for path in dict.fromkeys(paths) if path.exists()]

    @property
    def variables(self) -> dict[str, str]:
        """The variables that activating the environment would set, besides PATH."""
        if (self.prefix / "conda-meta").is_dir():
            return {"CONDA_PREFIX": str(self.prefix)}
        return {"VIRTUAL_ENV": str(self.prefix)} if self.prefix != self.base_prefix else {}


@dataclass(frozen=True)
class HostPaths:
    """A task's `environment.python`, `read` and `env`, resolved on this machine."""

    interpreter: Interpreter | None = None
    read: Sequence[Path] = ()
    in_home: Mapping[str, Path] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task) -> Self:
        settings = task.spec.environment
        read = [_absolute(path, task) for path in settings.read]
        for path in read:
            if not os.path.exists(path):
                raise environment_error(task, "read", f"there is no {path}")
        home = _absolute("~", task)
        in_home = {str(path.relative_to(home)): path for path in read if home in path.parents}
        try:
            interpreter = (
                Interpreter.at(_absolute(settings.python, task)) if settings.python else None
            )
        except InputError as error:
            raise environment_error(task, "python", str(error)) from None
        shown = [*read, *(interpreter.read if interpreter else ())]
        variables = {
            name: ":".join(_with_path(part, task, shown) for part in value.split(":"))
            for name, value in settings.env.items()
        }
        return cls(interpreter, read, in_home, variables)

    def added_to(self, spec: SandboxSpec) -> SandboxSpec:
        read = [*spec.read, *self.read, *(self.interpreter.read if self.interpreter else ())]
        return replace(spec, read=read, in_home=self.in_home, env_templates=self.variables)


def bundled_judges_in(prefix: Path) -> list[Path]:
    """Return the folders where a copy of sla installed under `prefix` keeps its tasks."""
    return [
        found
        for packages in _PACKAGE_FOLDERS
        for record in prefix.glob(f"{packages}/sla_orchestrator-*.dist-info")
        if (found := record.parent / "evaluators").exists()
    ]


def environment_error(task: Task, key: str, cause: str) -> InputError:
    """Return an error about a key of the task's `environment` section."""
    return InputError(f"{task.settings_file}: environment.{key}: {cause}")


def _absolute(path: str, task: Task) -> Path:
    return Path(os.path.abspath((task.folder or Path()) / os.path.expanduser(path)))


def _with_path(text: str, task: Task, shown: Sequence[Path]) -> str:
    """Expand a leading `~`, `.` or `..` in a variable's value.

    A path that sandboxes are shown gets its real path, which unlike a home is the same in every
    sandbox.
    """
    first = text.partition("/")[0]
    if first in ("~", ".", "..") and any(map(_absolute(text, task).is_relative_to, shown)):
        start = str(_absolute(first, task)).replace("$", "$$")
        return os.path.normpath(start + text.removeprefix(first))
    return "${HOME}" + text[1:] if first == "~" else text


def _links_from(program: Path) -> list[Path]:
    """Return the program's path, and each path that its chain of links leads through."""
    chain = [program]
    while chain[-1].is_symlink():
        chain.append(Path(os.path.normpath(chain[-1].parent.resolve() / chain[-1].readlink())))
        if chain[-1] in chain[:-1]:
            break
    return chain


def _home_of_virtualenv(prefix: Path) -> Path | None:
    try:
        lines = (prefix / "pyvenv.cfg").read_text(errors="replace").splitlines()
    except OSError:
        return None
    settings = {key.strip(): value.strip() for key, _, value in (s.partition("=") for s in lines)}
    return Path(settings["home"]) if os.path.isabs(settings.get("home", "")) else None


def _has_standard_library(prefix: Path) -> bool:
    return any(prefix.glob("lib*/python3*/os.py"))
