"""This module gives defaults for the kinds of project that a top-level file identifies."""

import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evaluators.files.tree import File, Tree
from orchestrator.errors import InputError
from orchestrator.scaffold.options import ProjectOptions

_CORES = '"$(nproc)"'


@dataclass(frozen=True)
class Toolchain:
    """The default task settings for one kind of project."""

    name: str | None = None
    prepare: Sequence[str] = ()  # what setup does before it builds
    build: Sequence[str] = ()
    ignore: Sequence[str] = ()
    requirements: Sequence[str] = ()
    read: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""  # for the tests and the benchmark
    import_path: Sequence[str] = ()  # what that prefix gives them, for Workers
    warnings: Sequence[str] = ()


def recognise(tree: Tree, options: ProjectOptions) -> Toolchain:
    """Return the project's toolchain, or an empty one if its kind is unknown."""
    found = (make for files, make in _KINDS if any(file in tree for file in files))
    return next(found, lambda *_: Toolchain())(tree, options)


def _from_home(path: Path) -> str:
    """Write a path in the home folder with `~`, so that the task also works for a colleague."""
    return f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)


def _cargo(tree: Tree, options: ProjectOptions) -> Toolchain:
    builds = [build for each in (options.test, options.bench) if (build := _cargo_build(each))]
    if not _cargo_build(options.bench):
        builds.append("cargo build --release")
    read, env = [], {"CARGO_NET_OFFLINE": "true"}
    rustup_home = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    if (cargo := shutil.which("cargo")) and rustup_home.is_dir():
        # Not all of ~/.cargo, which may hold a registry's token.
        home, programs = _from_home(rustup_home), _from_home(Path(cargo).parent)
        read = [home, programs]
        env |= {"RUSTUP_HOME": home, "PATH": f"{programs}:$PATH"}
    return Toolchain(
        "cargo",
        prepare=["CARGO_NET_OFFLINE=false cargo fetch"],
        build=list(dict.fromkeys(builds)),
        ignore=["/target/", *([] if "Cargo.lock" in tree else ["/Cargo.lock"])],
        read=read,
        env=env,
    )


def _cargo_build(command: str | None) -> str | None:
    """Return the command that compiles all that a plain cargo command would.

    It is run beforehand, so that no compiling is timed.
    """
    found = re.fullmatch(
        r"(cargo(?: \+\S+)?) (test|bench|run)((?: [\w=,./-]+)*?)(?: -- .*)?", command or ""
    )
    if not found:
        return None
    cargo, verb, arguments = found.groups()
    if verb == "run":
        return f"{cargo} build{arguments}"
    return None if "--doc" in arguments.split() else f"{cargo} {verb}{arguments} --no-run"


def _cmake(_tree: Tree, _options: ProjectOptions) -> Toolchain:
    return Toolchain(
        "CMake",
        prepare=["cmake -S . -B build -DCMAKE_BUILD_TYPE=Release"],
        build=[f"cmake --build build --parallel {_CORES}"],
        ignore=["/build/"],
    )


def _make(_tree: Tree, _options: ProjectOptions) -> Toolchain:
    return Toolchain("make", build=[f"make -j {_CORES}"], ignore=["*.o", "*.d", "*.a", "*.so"])


def _python(tree: Tree, options: ProjectOptions) -> Toolchain:
    listed = [] if options.python else _dependencies(tree)
    requirements = [line for line in listed if re.match(r"[A-Za-z0-9]", line)]
    if not options.python and re.search(r"\bpytest\b", f"{options.test} {options.bench}"):
        requirements.append("pytest")
    skipped = shlex.join(line for line in listed if line not in requirements)
    # Not in the task's `env`, where a candidate's sitecustomize.py would run before the clock.
    in_src = any(path.startswith("src/") and path.endswith(".py") for path in tree)
    top = "$PWD/src" if in_src else "$PWD"
    return Toolchain(
        "Python",
        requirements=requirements,
        prefix=f'export PYTHONPATH="{top}${{PYTHONPATH:+:$PYTHONPATH}}"; ',
        import_path=["src" if in_src else "."],
        warnings=[f"Passed over in requirements.txt: {skipped}."] if skipped else [],
    )


def _dependencies(tree: Tree) -> list[str]:
    """Return the dependencies in pyproject.toml, or else the lines of requirements.txt."""
    pyproject, pins = (
        tree.get(name, File(b"")).text or "" for name in ("pyproject.toml", "requirements.txt")
    )
    try:
        declared = tomllib.loads(pyproject).get("project", {}).get("dependencies")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"--from: pyproject.toml: {error}") from None
    lines = (re.sub(r"(^|\s)#.*|\\$", "", line).strip() for line in pins.splitlines())
    return declared or [line for line in lines if line and not line.startswith("--hash")]


# The first that fits wins. Many a Python project has a Makefile that builds nothing.
_KINDS: list[tuple[tuple[str, ...], Callable[[Tree, ProjectOptions], Toolchain]]] = [
    (("Cargo.toml",), _cargo),
    (("CMakeLists.txt",), _cmake),
    (("pyproject.toml", "setup.py", "requirements.txt"), _python),
    (("GNUmakefile", "Makefile", "makefile"), _make),
]
