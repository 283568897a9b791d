"""This module reads a task from a folder in any known format, and applies the user's options."""

import os
import posixpath
from contextlib import suppress
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from evaluators.edit_rules import ignore_rules
from evaluators.errors import InputError
from evaluators.files.snapshot import TreeTooLarge, is_run_database, overlap, read_tree
from evaluators.files.tree import File, Tree
from evaluators.formats import FORMATS, TOOL_FORMATS, BaseFormat, harbor
from evaluators.formats.convert import (
    SealingDecision,
    as_yaml,
    is_sealable,
    package_task,
    plan_of,
    with_sealing,
)
from evaluators.formats.options import ImportOptions
from evaluators.formats.source_folder import SourceFolder
from evaluators.formats.tools import coral
from evaluators.settings import Document, read_document, suggestion
from evaluators.task import PRIVATE_IN_IMAGE, TASK_FILE, Task, bundled_tasks
from evaluators.task_spec import TaskSpec

_TOOL_ONLY_OPTIONS = {"integrity", "config", "program", "metric"}
_HARBOR_ONLY_OPTIONS = {"reward", "seed"}


def load_task(name_or_path: str, relative_to: Path, options: ImportOptions | None = None) -> Task:
    """Read a task from its folder, in our format or another tool's, or a bundled one by name."""
    given = relative_to / os.path.expanduser(name_or_path)
    given = Path(os.path.realpath(given.parent if given.name == TASK_FILE else given))
    try:
        if os.path.isdir(given) and (imported := _import_task(given, options)):
            return imported
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    folder = _find_folder(name_or_path, relative_to)
    if options and options.model_dump(exclude_defaults=True):
        raise InputError(f"imported: {folder} is a task of sla's own; change its {TASK_FILE}")
    return _read_native(folder)


def is_task(folder: Path) -> bool:
    """Return whether the folder holds a task in any format."""
    with suppress(OSError):
        return (folder / TASK_FILE).is_file() or any(each.recognises(folder) for each in _formats())
    return False


def is_native(folder: Path) -> bool:
    """Return whether the folder holds a task in our own format.

    CORAL alone names a file task.yaml too. A faulty one counts as ours, to be reported as such.
    """
    return (folder / TASK_FILE).exists() and not coral.recognises(folder)


def judge_paths(folder: Path) -> list[Path]:
    """Return the paths in a task's folder that no sandbox may be able to read."""
    names = ["private"]
    if not is_native(folder):
        names += [name for each in _formats() for name in each.JUDGE_PATHS]
    return [folder / name for name in dict.fromkeys(names)]


def _formats() -> list[BaseFormat]:
    return [*FORMATS, *TOOL_FORMATS]


def _read_native(folder: Path) -> Task:
    spec = read_document(folder / TASK_FILE).parse(TaskSpec)
    try:
        files = {TASK_FILE: File((folder / TASK_FILE).read_bytes())}
        gitignore = folder / "seed" / ".gitignore"
        seed_rules = ignore_rules(
            gitignore.read_bytes() if gitignore.is_file() else b"", spec.ignore
        )
        files |= _read_part(folder, "seed", seed_rules)
        files |= _read_part(folder, "public", ignore_rules())
        files |= _read_part(folder, "private", ignore_rules())
        if (path := spec.description_file) and (folder / path).is_file():
            files.setdefault(path, File((folder / path).read_bytes()))
        for key, path in spec.environment.dockerfiles.items():
            if (folder / path).is_file():
                files |= _read_build_context(folder, key, path)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    return Task.from_files(Tree(files), folder)


def _find_folder(name_or_path: str, relative_to: Path) -> Path:
    path = relative_to / os.path.expanduser(name_or_path)
    if path.name == TASK_FILE:
        path = path.parent
    if os.path.isfile(path / TASK_FILE):
        return path.resolve()
    bundled = bundled_tasks()
    if name_or_path in bundled:
        return bundled[name_or_path]
    if os.path.isdir(path):
        raise InputError(f"{path}: not a task, for it holds no readable {TASK_FILE} or evaluator")
    raise InputError(
        f"there is no task folder {path}, and no bundled task {name_or_path!r}; "
        + suggestion(name_or_path, bundled)
    )


def _read_build_context(folder: Path, key: str, dockerfile: str) -> dict[str, File]:
    part = posixpath.dirname(dockerfile)
    real, private = (Path(os.path.realpath(folder / p)) for p in (part or dockerfile, "private"))
    if overlap(real, private):
        raise InputError(f"{folder / TASK_FILE}: {key}: {PRIVATE_IN_IMAGE}")
    if not part:
        return {dockerfile: File(real.read_bytes())}
    if part.partition("/")[0] in ("seed", "public"):
        return {}  # read already, by their own rules
    return _read_part(folder, part, ignore_rules())


def _read_part(folder: Path, part: str, ignored: GitIgnoreSpec) -> dict[str, File]:
    """Read one subfolder of a task, and refuse it if anything had to be dropped."""
    if not os.path.lexists(folder / part):
        return {}
    try:
        found = read_tree(Path(os.path.realpath(folder / part)), ignore=ignored.match_file)
    except TreeTooLarge as error:
        raise InputError(f"{folder / part}: holds {error}") from None
    for path, why in found.dropped.items():
        raise InputError(f"{str(folder / part / path)!r}: {why}; replace or remove it")
    for path, file in found.tree.items():
        if part != "private" and is_run_database(file.content):
            raise InputError(
                f"{folder / part / path} is a database of runs, which holds their judges; "
                "move it to where Workers cannot read it"
            )
    return {f"{part}/{path}": file for path, file in found.tree.items()}


def _import_task(folder: Path, options: ImportOptions | None) -> Task | None:
    """Read a task in another tool's format, or return None if the folder is in none."""
    if is_native(folder):
        return None
    options = options or ImportOptions()
    for reader in FORMATS:
        if reader.recognises(folder):
            _refuse_options(options, _TOOL_ONLY_OPTIONS, folder)
            _refuse_options(options, set() if reader is harbor else _HARBOR_ONLY_OPTIONS, folder)
            return _with_options(reader.read(folder, options), folder, options)
    for tool in TOOL_FORMATS:
        if tool.recognises(folder):
            _refuse_options(options, _HARBOR_ONLY_OPTIONS, folder)
            source = SourceFolder(folder, options)
            task = _with_options(package_task(tool.describe(source), source), folder, options)
            return with_sealing(task, _initial_decision(task, options))
    return None


def _refuse_options(options: ImportOptions, keys: set[str], folder: Path) -> None:
    for key in sorted(options.model_dump(exclude_defaults=True).keys() & keys):
        raise InputError(f"imported.{key} does not apply to the format of {folder}")


def _initial_decision(task: Task, options: ImportOptions) -> SealingDecision:
    """Decide on sealing as far as the options and the folder's layout allow."""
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


def _with_options(files: Tree, folder: Path, options: ImportOptions) -> Task:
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
    settings = _deep_merge(settings, options.task)
    Document.from_data(settings, "imported.task").parse(TaskSpec)
    return Task.from_files(Tree({**files, TASK_FILE: as_yaml(settings)}), folder)


def _deep_merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _deep_merge(base.get(key), value) for key, value in changes.items()}
