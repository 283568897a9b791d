"""This module says what to change, from the output of a seed that got no score."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from evaluators.task import Task
from orchestrator.scaffold.scripts import Scripts
from orchestrator.scaffold.source import named

_NO_PROGRAM = re.compile(r"([\w.+-]+): (?:command )?not found|env: \W([\w.+-]+)\W: No such file")
_NO_MODULE = re.compile(r"No module named '?(\w+)")
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]|([^\s:]+): [Nn]o such file""")
_USUAL_CAUSES = {
    r"name resolution|is unreachable|ENOTFOUND|EAI_AGAIN|dns error|dial tcp|resolve host": (
        "Only setup has a network, and no credentials. Fetch what the commands need with "
        "--setup CMD, or give a copy with --read PATH."
    ),
    r"not a git repository": "Set `git: true` under `environment` in task.yaml.",
    r"Read-only file system": "Commands can write only in the project, their home and $TMPDIR.",
    r"ran out of memory": "Raise --memory.",
    r"ran out of time": "Raise --timeout.",
    r"Bad substitution|\[\[: not found|Illegal option -o|Syntax error: \"\(\"": (
        "Commands run in sh. Put bash's own syntax in a script, or in bash -c '...'."
    ),
    r"The metric cannot be read": (
        "Give --metric the name that the benchmark prints before the number, or use --pattern."
    ),
    r"Cannot find (module|package) '[\w@]": (
        "Setup installs only what package.json declares: add the package there, and commit that."
    ),
    r"no required module provides|missing go\.sum entry|updates to go\.mod needed": (
        "Run `go mod tidy`, and commit go.mod and go.sum."
    ),
    r"pytest: error: unrecognized arguments": "Add pytest's missing plugin with --requirement.",
}


def advice(output: str, task: Task, project: Path) -> list[str]:
    """Return a sentence for each cause that the output of the failure shows."""
    found = [*_missing_programs(output), *_missing_modules(output, task, project)]
    if left_out := _left_out(output, task, project):
        found.append(
            f"The seed lacks {named(left_out)}. Commit code, make a build's products with "
            f"--build CMD, and give data with --read, as in --read {project / left_out[0]}."
        )
    return found + [cure for sign, cure in _USUAL_CAUSES.items() if re.search(sign, output)]


def _missing_programs(output: str) -> Iterator[str]:
    for name in dict.fromkeys("".join(groups) for groups in _NO_PROGRAM.findall(output)):
        if program := shutil.which(name):
            folder = Path(program).resolve().parent
            options = shlex.join(["--read", str(folder), "--env", f"PATH=$PATH:{folder}"])
            yield f"Sandboxes cannot see {program}: add {options}."
        else:
            yield f"There is no program {name}: install it, or have --setup or --build make it."


def _missing_modules(output: str, task: Task, project: Path) -> Iterator[str]:
    for module in dict.fromkeys(_NO_MODULE.findall(output)):
        ends = (f"/{module}.py", f"/{module}/__init__.py")
        folders = [
            f"/{p}".removesuffix(end) for p in task.seed for end in ends if f"/{p}".endswith(end)
        ]
        # A module inside a package only shares its name with the missing one.
        folders = [each for each in folders if f"{each[1:]}/__init__.py" not in task.seed]
        if folders:
            yield f"Add {folders[0][1:] or '.'} to `import_path` in task.yaml, for {module}."
        elif any(
            (project / top / name).exists()
            for top in ("", "src")
            for name in (module, f"{module}.py")
        ):
            yield f"git does not have the module {module}: commit it."
        elif python := task.spec.environment.python:
            yield f"Install the package that has the module {module} in {python}."
        else:
            yield f"Add --requirement PACKAGE for the module {module}, or give --python PATH."


def _left_out(output: str, task: Task, project: Path) -> list[str]:
    """Return the files that the output or the commands name, and that only the project has."""
    commands = [step for command in task.spec.commands.values() for step in command]
    missing = re.findall(
        r".*(?:[Nn]o such file|ENOENT|not found|[Cc]an.?ot (?:open|find)).*", output
    )
    paths = [
        "".join(groups).rpartition("/workspace/")[2]
        for groups in _QUOTED.findall("\n".join(missing))
    ]
    paths += [
        path for path in Scripts.of(commands, task.seed.get).paths if path in "".join(missing)
    ]
    inside = (path.removeprefix("./") for path in paths if not path.startswith(("/", "..")))
    absent = (path for path in inside if path not in task.seed and not task.seed.under(path))
    return [path for path in dict.fromkeys(absent) if os.path.exists(project / path)]
