"""This format reads OpenEvolve's tasks: evaluator.py, initial_program.EXT and config.yaml."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import PositiveFloat

from evaluators.errors import InputError
from evaluators.files.tree import File, Tree
from evaluators.formats.convert import ImportedTask
from evaluators.formats.source_folder import ForeignConfig, SourceFolder

JUDGE_PATHS: tuple[str, ...] = ("evaluator.py",)
CONFIGS = (r"config\.ya?ml", r"config[^/]*\.ya?ml")
PROGRAMS = (r"init(ial)?_program\.py", r"init(ial)?_(program|prompt)\.\w+", r"init[^/]*\.\w+")


class _Prompt(ForeignConfig):
    system_message: str | None = None


class _Evaluator(ForeignConfig):
    timeout: PositiveFloat | None = None
    cascade_evaluation: bool = True
    cascade_thresholds: list[float] | None = None


class _Database(ForeignConfig):
    feature_dimensions: tuple[str, ...] = ()


class Config(ForeignConfig):
    """The settings in OpenEvolve's config.yaml that matter here."""

    prompt: _Prompt = _Prompt()
    llm: _Prompt = _Prompt()
    evaluator: _Evaluator = _Evaluator()
    database: _Database = _Database()
    file_suffix: str | None = None


@dataclass(frozen=True)
class Defaults:
    """The defaults that differ between the tools that use this layout."""

    timeout: float
    thresholds: tuple[float, ...]
    stages: int


def recognises(folder: Path) -> bool:
    return (folder / "evaluator.py").is_file()


def describe(source: SourceFolder) -> ImportedTask:
    if not source.program(*PROGRAMS):
        raise InputError(
            f"{source.folder} has an evaluator.py, but no seed such as initial_program.py; "
            "name its file with --set imported.program=FILE"
        )
    return describe_with_defaults(source, Defaults(timeout=300, thresholds=(0.5, 0.75), stages=3))


def describe_with_defaults(source: SourceFolder, defaults: Defaults) -> ImportedTask:
    config = source.settings(source.config(*CONFIGS), Config)
    program, seed = seed_of(source, config, "")
    thresholds = config.evaluator.cascade_thresholds or defaults.thresholds
    stages = ["evaluate"]
    if config.evaluator.cascade_evaluation:
        most = min(defaults.stages, len(thresholds) + 1)
        stages = _cascade(source.text("evaluator.py"), most) or stages
    call = {
        "program": program,
        "evaluator": "evaluator.py",
        "stages": stages,
        "thresholds": thresholds[: len(stages) - 1],
        "features": config.database.feature_dimensions,
    }
    timeout = (config.evaluator.timeout or defaults.timeout) * len(stages)
    statement = statement_of(source, config)
    return ImportedTask("openevolve", call, statement, seed, source.files, timeout)


def seed_of(source: SourceFolder, config: Config, *helpers: str) -> tuple[str, Tree]:
    """Return the program's name and the seed, which is an empty file if the folder has none."""
    if program := source.program(*PROGRAMS):
        return Path(program).name, source.with_helpers(program, *helpers)
    name = f"program{config.file_suffix or '.py'}"
    return name, Tree({name: File(b"")})


def statement_of(source: SourceFolder, config: Config) -> str | None:
    """Return the task's statement from the system message, which may name a file or template."""
    message = (config.prompt.system_message or config.llm.system_message or "").strip()
    for path in (message, f"templates/{message}.txt"):
        if path in source.files:
            return source.text(path)
    return None if message == "system_message" else message


def _cascade(code: str, most: int) -> list[str]:
    """Return the names of the evaluator's stage functions, in order."""
    stages: list[str] = []
    for name in (f"evaluate_stage{number}" for number in range(1, most + 1)):
        if not re.search(rf"^(def {name}\b|{name} *=|from .* import .*\b{name}\b)", code, re.M):
            break
        stages.append(name)
    return stages
