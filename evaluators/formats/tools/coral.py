"""This format reads CORAL's tasks: task.yaml, seed/ and a grader in eval/ or grader/."""

import os
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt

from evaluators.errors import InputError
from evaluators.files.tree import File, Tree
from evaluators.formats.convert import ImportedTask
from evaluators.formats.source_folder import ForeignConfig, SourceFolder, read_folder
from evaluators.settings import read_document
from evaluators.task_fields import Direction

JUDGE_PATHS: tuple[str, ...] = ("eval", "grader")
_CONFIG = "task.yaml"
_UNLIMITED = 24 * 3600


class _Task(ForeignConfig):
    description: str
    tips: str | None = None


class _Grader(ForeignConfig):
    entrypoint: str | None = None
    timeout: NonNegativeInt = 300
    direction: Direction = "maximize"
    args: dict[str, Any] = Field(default_factory=dict)
    private: tuple[str, ...] = ()


class _Workspace(ForeignConfig):
    repo_path: str = "seed"


class _Config(ForeignConfig):
    task: _Task
    grader: _Grader = _Grader()
    workspace: _Workspace = _Workspace()


def recognises(folder: Path) -> bool:
    try:
        keys = read_document(folder / _CONFIG).data
    except InputError:
        return False
    return isinstance(keys.get("task"), dict) and "name" not in keys


def describe(source: SourceFolder) -> ImportedTask:
    if source.options.program:
        raise InputError("imported.program does not apply to CORAL, whose seed is a folder")
    config = source.settings(source.config(_CONFIG), _Config)
    grader, files = config.grader, source.files
    if not grader.entrypoint and "eval/grader.py" not in files:
        raise InputError(f"{source.folder} has no eval/grader.py, and no grader.entrypoint")
    evaluator = {path: f for path, f in files.items() if path.startswith(("eval/", "grader/"))}
    hidden = [Path(os.path.abspath(source.folder / path)) for path in grader.private]
    for path in hidden:
        evaluator |= _private_data(path)
    root = "seed" if files.under("seed") else Path(config.workspace.repo_path).name
    seed = {
        path: file
        for path, file in files.under(root).items()
        if not any(map((source.folder / root / path).is_relative_to, hidden))
    }
    call = {
        "entrypoint": grader.entrypoint,
        "config": grader.model_dump(mode="json", include={"timeout", "direction", "args"}),
    }
    statement = "\n\n".join(filter(None, [config.task.description, config.task.tips]))
    timeout = grader.timeout or _UNLIMITED
    return ImportedTask(
        "coral", call, statement, Tree(seed), Tree(evaluator), timeout, "score", grader.direction
    )


def _private_data(path: Path) -> dict[str, File]:
    if path.is_dir():
        return {f"{path.name}/{inside}": file for inside, file in read_folder(path).items()}
    if not path.is_file():
        raise InputError(f"grader.private: there is no {path}")
    return {path.name: File(path.read_bytes())}
