"""This module loads a run's complete settings from a file, `--set` options or a stored copy."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evaluators.files.tree import File, Tree
from evaluators.formats.convert import sealing_of, with_judge_of, with_sealing
from evaluators.formats.load import is_task, load_task
from evaluators.settings import Document, InputError, decode_text, read_document, suggestion
from evaluators.task import Task, bundled_tasks
from orchestrator.config.judge_model import with_judge_model, with_same_judge_model
from orchestrator.config.model import ModelConfig, expand_shorthand
from orchestrator.config.ready import file_or_ready
from orchestrator.config.roles import RoleConfig
from orchestrator.config.run import RunConfig
from orchestrator.config.sdk_address import address_variable, with_sdk_address
from orchestrator.package_data import PROMPTS
from orchestrator.runbook.spec import BUNDLED, read_text
from orchestrator.runbook.state import PinnedRunbook
from orchestrator.runbook.trial_rules import pin_for_trials

_RUNBOOK_FILE = "runbook"  # its name among a run's stored prompts
ConfigSource = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class RunSpec:
    """All that a run is made from: its settings, task and prompts.

    Paths in `config` are absolute.
    """

    config: RunConfig
    task: Task
    prompts: Tree  # the user's templates, and the Workers' runbook
    has_default_usd: bool = False  # `budget.usd` is a ready configuration's, and not the user's

    @property
    def config_json(self) -> str:
        return self.config.model_dump_json(exclude_none=True)

    @classmethod
    def from_stored(cls, config: str, task: Tree, prompts: Tree) -> "RunSpec":
        settings = RunConfig.model_validate_json(config)
        return cls(settings, Task.from_files(task, task_folder(settings)), prompts)


def read_config(source: ConfigSource, overrides: Sequence[str] = ()) -> tuple[RunConfig, Document]:
    """Parse the settings with their overrides, and make their paths absolute.

    Paths in a file are relative to that file, and all others to the current folder. The document is
    returned too, so that a later error can name its line.
    """
    if isinstance(source, Mapping):
        document, folder = Document.from_data(source), Path.cwd()
    else:
        path = _find_config(source)
        document, folder = read_document(path), path.absolute().parent
    for override in overrides:
        document = with_models_spelt_out(document).with_overrides([override])
    overridden = [override.partition("=")[0].strip() for override in overrides]
    return _PathResolver(folder, overridden).made_absolute(document.parse(RunConfig)), document


def load_run_spec(source: ConfigSource, overrides: Sequence[str] = ()) -> RunSpec:
    """Read the settings, and the task and prompts that they name."""
    config, document = read_config(source, overrides)
    if not os.path.exists(task_folder(config)):
        hint = suggestion(Path(config.task).name, bundled_tasks())
        raise document.error("task", f"there is no folder {config.task}; of bundled tasks, {hint}")
    task = load_task(str(task_folder(config)), Path.cwd(), config.imported)
    prompts = with_runbook(_read_prompts(config, document), config, task, document)
    config = with_judge_model(config, task.spec, document)
    config = config.with_models(lambda _, model: with_sdk_address(model))
    return RunSpec(config, task, prompts, has_default_usd(source, overrides))


def has_default_usd(source: ConfigSource, overrides: Sequence[str]) -> bool:
    """Return whether any `budget.usd` is a ready configuration's, and not the user's."""
    is_ready = not isinstance(source, Mapping) and file_or_ready(source) != Path(source)
    overridden = {override.partition("=")[0].strip() for override in overrides}
    return is_ready and not overridden & {"budget", "budget.usd"}


def reloaded_task(run_spec: RunSpec, source: str | Path | None = None) -> Task:
    """Load a run's task again from its folder, or from `source`.

    An imported task stays sealed or shared, as it was, and keeps its judge if that is unchanged.
    """
    task = load_task(
        str(source or task_folder(run_spec.config)), Path.cwd(), run_spec.config.imported
    )
    choice = sealing_of(run_spec.task)
    if not (choice and sealing_of(task)):
        return task
    return with_judge_of(run_spec.task, with_sealing(task, choice))


def changed_run_spec(run_spec: RunSpec, overrides: Sequence[str]) -> RunSpec:
    """Apply `--set` overrides to a stored run's settings. The task cannot be changed."""
    config, document = read_config(json.loads(run_spec.config_json), overrides)
    if config.task != run_spec.config.task:
        raise document.error("task", "a run keeps its task; start a new run for another")
    if config.imported != run_spec.config.imported:
        raise document.error("imported", "a run keeps its task; start a new run to change it")
    config = with_same_judge_model(config, run_spec.config, run_spec.task.spec, document)
    reread = any(override.startswith("context.prompts") for override in overrides)
    prompts = run_spec.prompts
    if reread or config.context.prompts != run_spec.config.context.prompts:
        prompts = _read_prompts(config, document)
    named = any(override.partition("=")[0].strip() == "workers.runbook" for override in overrides)
    kept = not named and config.workers.runbook == run_spec.config.workers.runbook
    prompts = with_runbook(
        prompts, config, run_spec.task, document, run_spec.prompts if kept else None
    )
    return RunSpec(_with_new_addresses(config, run_spec.config), run_spec.task, prompts)


def _with_new_addresses(config: RunConfig, before: RunConfig) -> RunConfig:
    """Give new models their SDK's address, but move no run away from a vendor's own address."""
    public = {address_variable(m) for m in before.models if m.api != "local" and not m.base_url}
    return config.with_models(
        lambda _, model: model if address_variable(model) in public else with_sdk_address(model)
    )


def task_folder(config: RunConfig) -> Path:
    return bundled_tasks().get(config.task, Path(config.task))


def with_runbook(
    prompts: Tree, config: RunConfig, task: Task, document: Document, stored: Tree | None = None
) -> Tree:
    """Return `prompts` with the Workers' runbook, checked, if the settings name one.

    The runbook is read from its file, unless the run has it in `stored` already.
    """
    files = {name: file for name, file in prompts.items() if name != _RUNBOOK_FILE}
    if (source := config.workers.runbook) is None:
        return Tree(files)
    try:
        files[_RUNBOOK_FILE] = (stored or Tree()).get(_RUNBOOK_FILE) or File(
            read_text(BUNDLED.get(source, Path(source))).encode()
        )
        pinned_runbook(Tree(files), config, task)
    except InputError as error:
        raise document.error("workers.runbook", str(error)) from None
    return Tree(files)


def pinned_runbook(stored: Tree, config: RunConfig, task: Task) -> PinnedRunbook:
    """Parse the Workers' runbook that is among a run's stored prompts."""
    assert config.workers.runbook is not None
    return pin_for_trials(stored[_RUNBOOK_FILE].content.decode(), config.workers.runbook, task.spec)


def with_models_spelt_out(document: Document) -> Document:
    """Expand each `model: provider/name`, so that `--set model.temperature=0` can add to it."""
    data = copy.deepcopy(document.data)
    for section in (data, data.get("advisor"), data.get("workers"), data.get("judge")):
        if isinstance(section, dict) and isinstance(section.get("model"), str):
            with suppress(ValueError):  # parsing reports it, with its line
                section["model"] = expand_shorthand(section["model"])
    return replace(document, data=data)


def _find_config(source: str | Path) -> Path:
    """Return the path of a settings file, or else of the ready configuration of that name."""
    if is_task(Path(source)) or Path(source).name == "task.yaml":
        raise InputError(f"{source} is a task, not a run's settings; give it as --task")
    return file_or_ready(source)


def _read_prompts(config: RunConfig, document: Document) -> Tree:
    """Read the user's templates from the folder that `context.prompts` names."""
    if config.context.prompts is None:
        return Tree()
    known = sorted(template.name for template in PROMPTS.glob("*.j2"))
    files = {}
    for path in sorted(Path(config.context.prompts).glob("*.j2")):
        if path.name not in known:
            cause = f"{path} replaces no template; {suggestion(path.name, known)}"
            raise document.error("context.prompts", cause)
        try:
            files[path.name] = File(decode_text(path.read_bytes(), str(path)).encode())
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if not files:
        cause = f"{config.context.prompts} is not a folder with any of {', '.join(known)}"
        raise document.error("context.prompts", cause)
    return Tree(files)


@dataclass(frozen=True)
class _PathResolver:
    """Makes the paths in a run's settings absolute.

    A path is relative to `folder`, unless its key is among those `overridden` by `--set`.
    """

    folder: Path
    overridden: Sequence[str]

    def made_absolute(self, config: RunConfig) -> RunConfig:
        task = self._absolute("task", config.task)
        is_bundled = config.task in bundled_tasks() and not is_task(Path(task))
        prompts = config.context.prompts and self._absolute(
            "context.prompts", config.context.prompts
        )
        seed = (bundled_tasks()[config.task] if is_bundled else Path(task)) / "seed"
        config = config.with_models(self._model)
        workers = config.workers
        if workers.runbook and workers.runbook not in BUNDLED:
            runbook = self._absolute("workers.runbook", workers.runbook)
            workers = workers.model_copy(update={"runbook": runbook})
        given = config.imported.seed and self._absolute("imported.seed", config.imported.seed)
        return config.model_copy(
            update={
                "task": config.task if is_bundled else task,
                "imported": config.imported.model_copy(update={"seed": given}),
                "advisor": self._role("advisor", config.advisor, seed),
                "workers": self._role("workers", workers, seed),
                "context": config.context.model_copy(update={"prompts": prompts}),
                "cluster": config.cluster.with_paths(self._absolute),
            }
        )

    def _role(self, key: str, role: RoleConfig, seed: Path) -> RoleConfig:
        command = role.command and [
            self._absolute_if_file(f"{key}.command", word, seed) for word in role.command
        ]
        read = [self._absolute(f"{key}.read", path) for path in role.read]
        executable = role.executable and self._absolute(f"{key}.executable", role.executable)
        return role.model_copy(update={"command": command, "executable": executable, "read": read})

    def _model(self, key: str, model: ModelConfig) -> ModelConfig:
        if model.api != "local":
            return model
        path = self._absolute(f"{key}.name", model.name)
        return model.model_copy(update={"name": path}) if os.path.exists(path) else model

    def _absolute_if_file(self, key: str, word: str, seed: Path) -> str:
        """Make a command's word absolute if it names a file beside the config.

        The word is left alone if it could mean a file in the workspace.
        """
        path = self._absolute(key, word)
        in_seed = not os.path.isabs(word) and os.path.lexists(seed / word)
        return path if os.path.isfile(path) and not in_seed else word

    def _absolute(self, key: str, path: str) -> str:
        from_option = any(f"{key}.".startswith(f"{other}.") for other in self.overridden)
        folder = Path.cwd() if from_option else self.folder
        return os.path.normpath(folder / os.path.expanduser(path))
