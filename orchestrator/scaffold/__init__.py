"""`sla init` makes a task folder and its run configuration, from an example or a user's project."""

from pathlib import Path

from evaluators.edit_rules import ignore_rules
from evaluators.files.snapshot import read_tree, write_tree
from evaluators.files.tree import File, Tree
from evaluators.formats.load import load_task
from evaluators.settings import InputError, suggestion
from orchestrator.config.json_schema import schema_text
from orchestrator.config.load import read_config
from orchestrator.config.model import model_settings
from orchestrator.scaffold.options import ProjectOptions
from orchestrator.scaffold.overwrite import replacing, require_room
from orchestrator.scaffold.project import TEMPLATES, Draft, draft_project, rendered

__all__ = ["RUN_FILE", "Draft", "ProjectOptions", "init"]

RUN_FILE = "run.yaml"
_EXAMPLES = ("speed", "construction")


def init(
    folder: Path, origin: str | ProjectOptions, model: str | None = None, *, force: bool = False
) -> Draft:
    """Write a new task into `folder`, which is left as it was on failure.

    `origin` is an example's name, or a project. With `force`, it may replace an earlier task.
    """
    require_room(folder, force)
    if model:
        model_settings(model)
    if isinstance(origin, str):
        draft = _example(origin)
    else:
        draft = draft_project(folder.resolve().name[:100], origin)
    config = rendered("run.yaml.j2", model=model, project=draft.options)
    # The two YAML files name these in a comment, for editors.
    schemas = {
        f".schemas/{name}.json": File(schema_text(name).encode()) for name in ("task", "run")
    }
    files = Tree({**draft.files, **schemas, RUN_FILE: config})
    with replacing(folder, files):
        write_tree(files, folder)
        load_task(str(folder.absolute()), Path.cwd())
        if model:
            read_config(folder / RUN_FILE)
    return draft


def _example(name: str) -> Draft:
    if name not in _EXAMPLES:
        raise InputError(f"--example: there is no {name!r}; {suggestion(name, _EXAMPLES)}")
    return Draft(read_tree(TEMPLATES / name, ignore=ignore_rules().match_file).tree)
