"""This package recognises a project's kinds, by its top-level files and its commands."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from orchestrator.scaffold.toolchains import compiled, go, node, python
from orchestrator.scaffold.toolchains.base import Toolchain, UserProject


class _Kind(NamedTuple):
    files: Sequence[str]
    programs: str | None  # a regular expression; None if the files alone are enough
    make: Callable[[UserProject], Toolchain]


# Many a project has a Makefile that builds nothing, or a package.json only for its tools.
_KINDS = [
    _Kind(["Cargo.toml"], None, compiled.cargo),
    _Kind(["CMakeLists.txt"], None, compiled.cmake),
    _Kind(["pyproject.toml", "setup.py", "requirements.txt"], python.PROGRAMS, python.toolchain),
    _Kind(["go.mod", "go.work"], go.PROGRAMS, go.toolchain),
    _Kind(["GNUmakefile", "Makefile", "makefile"], r"(?!)", compiled.make),
    _Kind(["package.json"], node.PROGRAMS, node.toolchain),
]


def recognise(project: UserProject) -> Toolchain:
    """Return the settings of the project's own kind, and of each whose programs its commands run.

    Its own kind is the first that has both its file and its programs, or else just its file.
    """
    present = [kind for kind in _KINDS if any(file in project.tree for file in kind.files)]
    used = [kind for kind in _KINDS if kind.programs and project.scripts.mention(kind.programs)]
    own = [kind for kind in present if kind in used or not kind.programs] or present
    return _together([kind.make(project) for kind in _KINDS if kind in (*own[:1], *used)])


def _together(parts: Sequence[Toolchain]) -> Toolchain:
    lists = ("install", "prepare", "build", "ignore", "requirements", "read", "import_path")
    joined = {key: [each for part in parts for each in getattr(part, key)] for key in lists}
    by_place = sorted(parts, key=lambda part: "$PATH" in part.path)
    return Toolchain(
        ", ".join(filter(None, (part.name for part in parts))),
        python=next((part.python for part in parts if part.python), None),
        installs_requirements=any(part.installs_requirements for part in parts),
        files={path: file for part in parts for path, file in part.files.items()},
        path=[folder for part in by_place for folder in part.path],
        env={name: value for part in parts for name, value in part.env.items()},
        warnings=[warning for part in parts for warning in part.warnings],
        **joined,
    )
