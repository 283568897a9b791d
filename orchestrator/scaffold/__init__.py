"""`sla init` makes a task folder and its run configuration, from an example or a user's project."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evaluators.edit_rules import ignore_rules
from evaluators.files.snapshot import read_tree, write_tree
from evaluators.files.tree import Tree
from evaluators.formats.load import load_task
from evaluators.settings import InputError, suggestion
from orchestrator.config.load import read_config
from orchestrator.config.model import model_settings
from orchestrator.scaffold.options import ProjectOptions
from orchestrator.scaffold.project import TEMPLATES, Draft, draft_project, rendered
from sandbox import remove_folder

__all__ = ["RUN_FILE", "Draft", "ProjectOptions", "init"]

RUN_FILE = "run.yaml"
_EXAMPLES = ("speed", "construction")


def init(folder: Path, origin: str | ProjectOptions, model: str | None = None) -> Draft:
    """Write a new task into `folder`, which is left as it was on failure.

    `origin` is an example's name, or a project.
    """
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder; name a new one")
    if model:
        model_settings(model)
    if isinstance(origin, str):
        draft, project = _example(origin), None
    else:
        draft, project = draft_project(folder.resolve().name[:100], origin), origin
    config = rendered("run.yaml.j2", model=model, project=project)
    with _undone_on_failure(folder):
        write_tree(Tree({**draft.files, RUN_FILE: config}), folder)
        load_task(str(folder.absolute()), Path.cwd())
        if model:
            read_config(folder / RUN_FILE)
    return draft


def _example(name: str) -> Draft:
    if name not in _EXAMPLES:
        raise InputError(f"--example: there is no {name!r}; {suggestion(name, _EXAMPLES)}")
    return Draft(read_tree(TEMPLATES / name, ignore=ignore_rules().match_file).tree)


@contextmanager
def _undone_on_failure(folder: Path) -> Iterator[None]:
    folder = folder.resolve()
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        yield
    except BaseException:
        for path in made[-1:] or list(folder.iterdir()):
            if path.is_dir():
                remove_folder(path)
            elif path.exists():
                path.unlink()
        raise
