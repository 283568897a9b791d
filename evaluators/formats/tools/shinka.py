"""This format reads ShinkaEvolve's tasks: evaluate.py and initial.EXT.

Their settings are in a YAML file or in run_evo.py.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from evaluators.errors import InputError
from evaluators.formats.convert import ImportedTask
from evaluators.formats.source_folder import ForeignConfig, SourceFolder, parse_python

JUDGE_PATHS: tuple[str, ...] = ("evaluate.py",)
_EVALUATOR = "evaluate.py"
_TIMEOUT = 3600.0  # the tool has no limit unless one is set


class _Evolution(ForeignConfig):
    task_sys_msg: str | None = None


class _Job(ForeignConfig):
    time: str | None = None
    eval_program_path: str | None = None
    extra_cmd_args: dict[str, Any] | None = None


class _Config(ForeignConfig):
    evo: _Evolution = Field(_Evolution(), validation_alias=AliasChoices("evo_config", "evo"))
    job: _Job = Field(_Job(), validation_alias=AliasChoices("job_config", "job"))


def recognises(folder: Path) -> bool:
    return any(folder.glob("evaluate*.py")) and any(folder.glob("initial*"))


def describe(source: SourceFolder) -> ImportedTask:
    program = source.program(r"initial\.py", r"initial\.\w+")
    if not program:
        raise InputError(f"{source.folder}: name the seed with --set imported.program=FILE")
    config = source.settings(source.config(r"(shinka|config)[^/]*\.ya?ml"), _Config)
    coded = _launcher_settings(source)
    statement = coded.get("task_sys_msg") or config.evo.task_sys_msg
    arguments = coded.get("extra_cmd_args") or config.job.extra_cmd_args or {}
    call = {
        "program": Path(program).name,
        "extra": [word for name, value in arguments.items() for word in (f"--{name}", str(value))],
    }
    if _EVALUATOR not in source.files:
        call["evaluator"] = _named_evaluator(source, coded, config)
    timeout = _seconds(coded.get("time") or config.job.time, source)
    seed = source.with_helpers(program, "")
    return ImportedTask("shinka", call, statement, seed, source.files, timeout)


def _launcher_settings(source: SourceFolder) -> dict[str, Any]:
    """Return the settings in run_evo.py, or else in the script that names another evaluator."""
    launcher = source.files.get("run_evo.py")
    if not launcher and _EVALUATOR not in source.files:
        scripts = (f for path, f in source.files.items() if re.fullmatch(r"[^/]*\.py", path))
        launcher = next((file for file in scripts if b"eval_program_path" in file.content), None)
    return _literal_settings(parse_python(launcher.content)) if launcher else {}


def _named_evaluator(source: SourceFolder, coded: dict[str, Any], config: _Config) -> str:
    name = Path(coded.get("eval_program_path") or config.job.eval_program_path or "").name
    if name not in source.files:
        raise InputError(
            f"{source.folder} has no {_EVALUATOR}, and no eval_program_path names another of its "
            "files; rename the evaluator"
        )
    return name


def _seconds(time: str | None, source: SourceFolder) -> float:
    if time is None:
        return _TIMEOUT
    if not (parts := re.fullmatch(r"(\d+):(\d\d?):(\d\d?)", time)):
        raise InputError(f"{source.folder}: the job's time must be HH:MM:SS, not {time!r}")
    return int(parts[1]) * 3600 + int(parts[2]) * 60 + int(parts[3])


def _literal_settings(launcher: ast.Module) -> dict[str, Any]:
    """Read the settings in the launcher's source. Running it would start an evolution."""
    assigned = dict(_assignments(launcher))
    settings: dict[str, Any] = {}
    kinds = {"task_sys_msg": str, "time": str, "extra_cmd_args": dict, "eval_program_path": str}
    for name, kind in kinds.items():
        node = assigned.get(name)
        if isinstance(node, ast.BinOp):  # a fixed text, and more that is computed
            node = node.left
        if isinstance(node, ast.Name):
            node = assigned.get(node.id)
        with suppress(ValueError, TypeError):
            if node and isinstance(value := ast.literal_eval(node), kind):
                settings[name] = value
    return settings


def _assignments(module: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(module):
        match node:
            case (
                ast.keyword(arg=str(name), value=value)
                | ast.Assign(
                    targets=[
                        ast.Name(id=name) | ast.Subscript(slice=ast.Constant(value=str(name)))
                    ],
                    value=value,
                )
            ):
                if not (isinstance(value, ast.Name) and value.id == name):
                    yield name, value
