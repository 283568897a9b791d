"""A toolchain holds the default task settings for one kind of project."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evaluators.files.tree import File, Tree
from orchestrator.scaffold.options import ProjectOptions
from orchestrator.scaffold.scripts import Scripts

WORKSPACE = "$SLA_PUBLIC/../workspace"  # in `environment.env`, for every kind of sandbox
_SYSTEM = Path("/usr")  # which every sandbox sees
_SYSTEM_PROGRAMS = (Path("/usr/bin"), Path("/usr/local/bin"))


@dataclass(frozen=True)
class UserProject:
    """What a toolchain is chosen from."""

    tree: Tree
    options: ProjectOptions
    scripts: Scripts

    def text(self, path: str) -> str:
        """Return a file's text, or "" if there is none."""
        return (self.tree.get(path, File(b"")).text or "").removeprefix("\ufeff")


@dataclass(frozen=True)
class Toolchain:
    """The settings that one kind of project needs, or several together."""

    name: str | None = None
    install: Sequence[str] = ()  # how setup begins, whatever `--setup` says
    prepare: Sequence[str] = ()  # what setup does next, before it builds
    build: Sequence[str] = ()
    ignore: Sequence[str] = ()
    python: Path | None = None
    requirements: Sequence[str] = ()
    installs_requirements: bool = False  # whether `install` sees to those of `--requirement`
    files: Mapping[str, File] = field(default_factory=dict)  # for the task's folder
    read: Sequence[str] = ()
    path: Sequence[str] = ()  # the folders of PATH, of which `$PATH` may be one
    env: Mapping[str, str] = field(default_factory=dict)
    import_path: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @property
    def variables(self) -> dict[str, str]:
        folders = dict.fromkeys([*self.path, "$PATH"])
        return {**self.env, **({"PATH": ":".join(folders)} if self.path else {})}


def from_home(path: Path) -> str:
    """Write a path in the home folder with `~`, so that the task also works for a colleague."""
    return f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)


def to_read(*paths: Path) -> list[str]:
    """Return those of the paths that exist, and that sandboxes do not see anyway."""
    return [from_home(p) for p in paths if p.exists() and not p.is_relative_to(_SYSTEM)]


def to_search(folder: Path) -> list[str]:
    """Return the folder as an entry of PATH, unless sandboxes search it anyway."""
    return [] if folder in _SYSTEM_PROGRAMS else [from_home(folder)]


def path_printed_by(argv: Sequence[str], folder: Path) -> Path | None:
    """Ask a tool where it is installed, which sees through a version manager's shim."""
    try:
        done = subprocess.run(
            argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    path = Path(done.stdout.strip())
    return path if not done.returncode and path.is_absolute() and path.exists() else None
