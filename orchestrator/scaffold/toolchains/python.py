"""This module gives the defaults for a Python project: under uv or Poetry, or with neither."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import uv
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pathspec import GitIgnoreSpec

from evaluators.environment.host_paths import Interpreter, bundled_judges_in
from evaluators.files.snapshot import folders_above
from evaluators.files.tree import File
from orchestrator.errors import InputError
from orchestrator.scaffold.toolchains.base import (
    WORKSPACE,
    Toolchain,
    UserProject,
    from_home,
    path_printed_by,
    to_read,
)
from orchestrator.scaffold.toolchains.pyproject import Pyproject, installed_from
from sandbox import own_packages

PROGRAMS = r"python[\d.]*|pytest|uv|poetry|[\w./-]+\.py|\.?venv/bin/[\w.-]+"
_VENV_IN_USE = re.compile(r"(?<![\w.-])(\.?venv)/bin\b")
_DEVELOPMENT_FILE = re.compile(
    r"requirements[-_/](dev|tests?|bench)\.txt|(dev|test)[-_]requirements\.txt"
)
_USUAL_TOOLS = {  # which many projects use and do not declare, by the word that shows it
    "pytest": "pytest",
    "pytest-benchmark": r"--benchmark-[\w-]+",
    "mypy": "mypy",
    "ruff": "ruff",
}
_UV_RUN = re.compile(r"\buv run ([^;&|\n)]*)")
# Of the options of `uv run`, those that change what is installed, and others that take a value.
_SELECTING = {"--extra", "--group", "--only-group", "--package", "--project", "--directory"}
_FETCHING = {"--with", "-w", "--with-requirements"}
_SWITCHES = {"--all-extras", "--all-groups", "--all-packages", "--no-project", "--isolated"}
_WITH_VALUE = {*_SELECTING, *_FETCHING, "--python", "-p", "--env-file", "--no-group", "--no-extra"}
_UV_VARIABLES = {
    "UV_NO_SYNC": "1",  # setup has done it, and a candidate has no network
    "UV_COMPILE_BYTECODE": "1",  # or each measurement would compile what it imports
    "UV_LINK_MODE": "copy",
    "UV_SYSTEM_CERTS": "1",
}
_EXTENSION_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs")


def toolchain(project: UserProject) -> Toolchain:
    pyproject = Pyproject(project.text("pyproject.toml"))
    manager = _manager(project, pyproject)
    python = project.options.python or (None if manager else _own_virtualenv(project, pyproject))
    if python:
        chosen = _existing(project, python)
    elif manager:
        chosen = _managed(project, pyproject, manager)
    else:
        chosen = _listed(project, pyproject)
    if project.scripts.mention("uv") or (manager and not python):
        chosen = _with_uv_run(chosen, project)
    # Not in the task's `env`, where a candidate's sitecustomize.py would run before the clock.
    folders = [*pyproject.import_path(project.tree), *chosen.import_path]
    return replace(chosen, import_path=list(dict.fromkeys(folders)))


def _manager(project: UserProject, pyproject: Pyproject) -> str | None:
    """Return `uv` or `poetry`, if one of them manages the project."""
    if "pyproject.toml" not in project.tree:
        return None
    signs = [
        *((name, project.scripts.mention(f"{name} run")) for name in ("poetry", "uv")),
        *((name, f"{name}.lock" in project.tree) for name in ("uv", "poetry")),
        ("poetry", pyproject.table("tool", "poetry")),
        ("uv", pyproject.table("tool", "uv")),
    ]
    uv_can_read = pyproject.table("project") or pyproject.table("tool", "uv")
    return next((name for name, sign in signs if sign and (uv_can_read or name != "uv")), None)


def _own_virtualenv(project: UserProject, pyproject: Pyproject) -> Path | None:
    """Return the environment in the project's folder, if the commands are meant for that one."""
    named = _VENV_IN_USE.findall(project.scripts.text)
    folder = project.options.folder / [*named, ".venv"][0]
    is_active = os.environ.get("VIRTUAL_ENV") == str(folder)
    is_meant = named or is_active or not _declared(project, pyproject)
    is_usable = (folder / "bin" / "python").exists() and not bundled_judges_in(folder)
    return folder if is_meant and is_usable and not project.options.requirements else None


def _existing(project: UserProject, python: Path) -> Toolchain:
    """Return the settings for an environment that is used as it is."""
    try:
        prefix = Interpreter.at(python).prefix
    except InputError as error:
        raise InputError(f"--python: {error}") from None
    tools = {name: _program(name) for name in ("uv", "poetry") if project.scripts.mention(name)}
    programs = list(filter(None, tools.values()))
    read = to_read(*(path for each in programs for path in (each, *_interpreter_of(each))))
    folders, files = [from_home(program.parent) for program in programs], {}
    if "uv" in tools and not tools["uv"]:
        files["tools/uv"] = File(Path(uv.find_uv_bin()).read_bytes(), "executable")
        read, folders = [*read, "tools"], [*folders, "./tools"]
    return Toolchain(
        f"Python in {from_home(prefix)}",
        install=_links_to_environment(project),
        python=python,
        files=files,
        read=read,
        path=["$PATH", *folders] if folders else [],
        import_path=installed_from(prefix, project.options.folder, project.tree),
    )


def _program(name: str) -> Path | None:
    """Return the user's program of this name, unless it is where no sandbox may read."""
    program = Path(found).resolve() if (found := shutil.which(name)) else None
    return None if not program or any(map(program.is_relative_to, own_packages())) else program


def _interpreter_of(program: Path) -> list[Path]:
    """Return the paths that a program needs, if it is a Python script."""
    with program.open("rb") as file:
        shebang = re.match(rb"#!(/\S*/python[\d.]*)\s", file.read(1000))
    return Interpreter.at(Path(os.fsdecode(shebang[1]))).read if shebang else []


def _links_to_environment(project: UserProject) -> list[str]:
    """Return the commands that put the task's environment where the project expects its own."""
    names = _VENV_IN_USE.findall(project.scripts.text) + [".venv"] * project.scripts.mention("uv")
    prefix = """"$(python -c 'import sys; print(sys.prefix)')\""""
    return [f"ln -s {prefix} {name}" for name in dict.fromkeys(names)]


def _listed(project: UserProject, pyproject: Pyproject) -> Toolchain:
    """Return the settings for a project whose requirements can simply be installed."""
    listed = _declared(project, pyproject)
    requirements = [line for line in listed if re.match(r"[A-Za-z0-9]", line)]
    skipped = shlex.join(line for line in listed if line not in requirements)
    requirements += [tool for tool, sign in _USUAL_TOOLS.items() if project.scripts.mention(sign)]
    requirements += [_uv_requirement(pyproject)] * project.scripts.mention("uv")
    warnings = [f"Passed over in requirements.txt: {skipped}."] if skipped else []
    if project.tree.get("requirements.txt", File(b"")).text is None:  # as PowerShell writes it
        warnings.append("Passed over requirements.txt, which is a link or is not UTF-8 text.")
    return Toolchain(
        "Python",
        install=_links_to_environment(project),
        requirements=requirements,
        warnings=warnings,
    )


def _declared(project: UserProject, pyproject: Pyproject) -> list[str]:
    """Return the dependencies in pyproject.toml, or else requirements.txt, and those for tests.

    Those are in groups, in extras, and in the files that sit beside the tests or the benchmark.
    """
    declared = pyproject.array("project", "dependencies")
    folders = (folder for path in project.scripts.paths for folder in (path, *folders_above(path)))
    files = [f"{folder}/requirements.txt" for folder in dict.fromkeys(folders)]
    files += filter(_DEVELOPMENT_FILE.fullmatch, project.tree)
    return [
        *map(str, declared or _lines_of(project, "requirements.txt")),
        *map(str, pyproject.development_requirements()),
        *(line for file in files for line in _lines_of(project, file) if line[0].isalnum()),
    ]


def _lines_of(project: UserProject, path: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*|\\$", "", each).strip() for each in project.text(path).splitlines())
    return [line for line in lines if line and not line.startswith("--hash")]


def _managed(project: UserProject, pyproject: Pyproject, manager: str) -> Toolchain:
    """Return the settings with which setup has uv or Poetry make the workspace's own `.venv`."""
    base = _other_python(project, pyproject)
    tools = [_uv_requirement(pyproject)]
    if manager == "uv":
        sync = _uv_sync(project, pyproject)
        rebuild = f"{sync} --offline --inexact --reinstall-package {shlex.quote(pyproject.name)}"
    else:
        sync, rebuild = _poetry_install(pyproject), "poetry install --only-root"
        tools.append("poetry>=2,<3")
    install = [
        shlex.join(["uv", "venv", "--relocatable", *(["-p", str(base.program)] if base else [])]),
        sync,
    ]
    if project.scripts.mention("pytest"):
        install.append("test -e .venv/bin/pytest || uv pip install pytest")
    if requirements := project.options.requirements:
        install.append(shlex.join(["uv", "pip", "install", "--", *requirements]))
    if "venv" in _VENV_IN_USE.findall(project.scripts.text):
        install.append("ln -s .venv venv")
    return Toolchain(
        f"Python with {'uv' if manager == 'uv' else 'Poetry'}",
        install=install,
        build=[rebuild] if _edits_extension(project, pyproject) else [],
        requirements=tools,
        read=to_read(*base.read) if base else [],
        path=[f"{WORKSPACE}/.venv/bin"],
        env={"VIRTUAL_ENV": f"{WORKSPACE}/.venv"},
        installs_requirements=True,
    )


def _uv_requirement(pyproject: Pyproject) -> str:
    version = str(pyproject.table("tool", "uv").get("required-version") or metadata.version("uv"))
    return f"uv=={version}" if version[0].isdigit() else f"uv{version}"


def _uv_sync(project: UserProject, pyproject: Pyproject) -> str:
    words = ["uv", "sync", *["--frozen"] * ("uv.lock" in project.tree)]
    words += ["--all-packages"] * bool(pyproject.table("tool", "uv", "workspace"))
    words += [f"--group={name}" for name in pyproject.wanted("dependency-groups") if name != "dev"]
    words += [f"--extra={name}" for name in pyproject.wanted("project", "optional-dependencies")]
    return shlex.join(words)


def _poetry_install(pyproject: Pyproject) -> str:
    groups = pyproject.wanted("tool", "poetry", "group") + pyproject.wanted("dependency-groups")
    extras = pyproject.wanted("tool", "poetry", "extras")
    extras += pyproject.wanted("project", "optional-dependencies")
    options = [*(f"--with={name}" for name in groups), *(f"--extras={name}" for name in extras)]
    return shlex.join(["poetry", "install", "--compile", *dict.fromkeys(options)])


def _other_python(project: UserProject, pyproject: Pyproject) -> Interpreter | None:
    """Return this machine's Python of the version that the project asks for, unless it is ours.

    If the machine has none, uv downloads one in setup.
    """
    pinned = re.match(r"\d+\.\d+", project.text(".python-version").strip())
    wanted = f"=={pinned[0]}.*" if pinned else pyproject.table("project").get("requires-python", "")
    try:
        if ".".join(map(str, sys.version_info[:3])) in SpecifierSet(str(wanted)):
            return None
    except InvalidSpecifier:
        return None  # uv says what is wrong with it
    find = [uv.find_uv_bin(), "python", "find", "--system", "--no-python-downloads", wanted]
    found = path_printed_by(find, project.options.folder)
    return Interpreter.at(found) if found else None


def _edits_extension(project: UserProject, pyproject: Pyproject) -> bool:
    """Return whether Workers may edit code that the package's own build compiles."""
    editable = GitIgnoreSpec.from_lines(project.options.editable_patterns)
    sources = (path for path in project.tree if path.endswith(_EXTENSION_SOURCES))
    return bool(pyproject.name) and any(map(editable.match_file, sources))


def _with_uv_run(chosen: Toolchain, project: UserProject) -> Toolchain:
    """Have setup fetch whatever each `uv run` would, so that later ones need no network."""
    install, variables = list(chosen.install), dict(_UV_VARIABLES)
    for options, target in _uv_runs(project):
        is_script = "# /// script" in project.text(target.removeprefix("./"))
        is_fetching = is_script or any(option.partition("=")[0] in _FETCHING for option in options)
        online = f"UV_OFFLINE=0 UV_NO_SYNC={int(not chosen.installs_requirements)}"
        if is_script:
            install.append(f"{online} uv sync --script {shlex.quote(target)}")
        elif is_fetching or (options and chosen.installs_requirements):
            frozen = ["--frozen"] * ("uv.lock" in project.tree)
            install.append(f"{online} {shlex.join(['uv', 'run', *frozen, *options])} python -c ''")
        if is_fetching:
            variables["UV_OFFLINE"] = "1"
    if "UV_OFFLINE" in variables:
        install = [
            f"export UV_OFFLINE=0; {each}" if each in chosen.install else each for each in install
        ]
    return replace(chosen, install=list(dict.fromkeys(install)), env={**chosen.env, **variables})


def _uv_runs(project: UserProject) -> Iterator[tuple[list[str], str]]:
    """Yield, for each `uv run`, the options that change what it installs, and what it runs."""
    for arguments in _UV_RUN.findall(project.scripts.text):
        words = (word.strip("'\"") for word in arguments.split())
        options: list[str] = []
        for word in words:
            if not word.startswith("-"):
                yield options, word
                break
            option = f"{word}={next(words, '')}" if word in _WITH_VALUE else word
            if option.partition("=")[0] in _SELECTING | _FETCHING | _SWITCHES and "$" not in option:
                options.append(option)
