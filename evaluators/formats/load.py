"""Opening a folder of any known format as a task, with the user's options applied."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from evaluators.errors import InputError
from evaluators.files.tree import Tree
from evaluators.formats import FORMATS, Format
from evaluators.formats.convert import (
    SealingDecision,
    as_yaml,
    is_sealable,
    packaged,
    plan_of,
    with_choice,
)
from evaluators.formats.options import ImportOptions
from evaluators.formats.source_folder import SourceFolder
from evaluators.formats.tools import TOOLS, ToolFormat, coral
from evaluators.settings import Document
from evaluators.task import TASK_FILE, Task
from evaluators.task_spec import TaskSpec

_JUDGES = ("evaluator.py", "evaluate.py", "evaluator", "eval", "grader", "tests", "solution")
_FOR_TOOLS = {"integrity", "config", "program"}


def import_task(folder: Path, options: ImportOptions | None) -> Task | None:
    """None if the folder is in no other format."""
    if is_native(folder):
        return None
    options = options or ImportOptions()
    for reader in FORMATS.values():
        if reader.recognises(folder):
            for key in sorted(options.model_dump(exclude_defaults=True).keys() & _FOR_TOOLS):
                raise InputError(f"imported.{key} does not apply to the format of {folder}")
            return _amended(reader.read(folder), folder, options)
    for tool in TOOLS:
        if tool.recognises(folder):
            checkout = SourceFolder(folder, options)
            task = _amended(packaged(tool.describe(checkout), checkout), folder, options)
            return with_choice(task, _first_choice(task, options))
    return None


def is_task(folder: Path) -> bool:
    """In any format."""
    with suppress(OSError):
        readers: list[Format | ToolFormat] = [*FORMATS.values(), *TOOLS]
        return (folder / TASK_FILE).is_file() or any(each.recognises(folder) for each in readers)
    return False


def is_native(folder: Path) -> bool:
    """CORAL alone names a file task.yaml too. A faulty one is ours, to be reported as such."""
    return (folder / TASK_FILE).exists() and not coral.recognises(folder)


def judge_paths(folder: Path) -> list[Path]:
    """What no sandbox may be able to read of a task's folder."""
    names = ("private",) if is_native(folder) else ("private", *_JUDGES)
    return [folder / name for name in names]


def _first_choice(task: Task, options: ImportOptions) -> SealingDecision:
    obstacle = plan_of(task)["obstacle"]
    if options.integrity == "shared":
        return SealingDecision("shared", "imported.integrity says so")
    if options.integrity == "sealed":
        if not is_sealable(plan_of(task)["call"].get("program")):
            raise InputError("imported.integrity: only a Python or JSON program can be sealed")
        return SealingDecision("sealed", is_insisted=True)
    return (
        SealingDecision("shared", obstacle)
        if obstacle
        else SealingDecision("sealed", is_final=False)
    )


def _amended(files: Tree, folder: Path, options: ImportOptions) -> Task:
    if not options.task and not options.requirements:
        return Task.from_files(files, folder)
    settings = Document.from_bytes(files[TASK_FILE].content, TASK_FILE).data
    environment = settings.setdefault("environment", {})
    given = options.task.get("environment")
    if isinstance(given, dict) and "python" in given:  # which is used as it is
        environment.pop("requirements", None)
    if options.requirements:
        environment["requirements"] = [*environment.get("requirements", ()), *options.requirements]
    if "description" in options.task:
        settings.pop("description_file", None)
    settings = _overlaid(settings, options.task)
    Document.from_data(settings, "imported.task").parse(TaskSpec)
    return Task.from_files(Tree({**files, TASK_FILE: as_yaml(settings)}), folder)


def _overlaid(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _overlaid(base.get(key), value) for key, value in changes.items()}
