"""This format reads a problem of Frontier-CS's algorithmic track, whose solutions are in C++."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, PositiveInt, model_validator

from evaluators.errors import InputError
from evaluators.files.tree import File, Tree
from evaluators.formats.convert import as_yaml
from evaluators.formats.options import ImportOptions
from evaluators.formats.source_folder import ForeignConfig, SourceFolder
from evaluators.settings import Duration
from sandbox.base import MIB

JUDGE_PATHS: tuple[str, ...] = ("testdata",)
_JUDGE = Path(__file__).parent / "programs" / "judge.py"
_BUILD = "g++ solution.cpp -O2 -pipe -std=gnu++17 -o solution"
_SEED = b"int main() {}\n"
_SANDBOX_MEMORY = 32 * MIB  # for what runs beside the solution
_SECONDS_TO_COMPILE, _SECONDS_TO_CHECK = 300, 70
_SECONDS_FOR_STALLS = 10  # beyond the benchmark's wall time, so that a busy machine fails no case
_RULES = """

Write the solution in solution.cpp. It is built with `{build}`, and run on {count} hidden cases, \
with at most {seconds:g} s of processor time and {memory} MiB for each. {how} A case scores 0 if \
the solution fails on it, and the score is the cases' mean, from 0 to 100."""
_BATCH = "It reads standard input and writes standard output."
_INTERACTIVE = "It talks to the judge over standard input and output, so must flush what it writes."


def _bytes(size: object) -> object:
    """Read a size such as `256m`, whose units are powers of 1,024."""
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg])i?b?", str(size).strip().lower()):
        return round(float(found[1]) * 1024 ** ("kmg".index(found[2]) + 1))
    return size


def _seconds(time: object) -> object:
    """Read a time such as `500ms`, and leave other forms to `Duration`."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *ms", str(time).strip().lower())
    return float(found[1]) / 1000 if found else time


class _Limits(ForeignConfig):
    time: Annotated[Duration, BeforeValidator(_seconds)] | None = Field(
        default=None, validation_alias=AliasChoices("time_limit", "time")
    )
    memory: Annotated[int, Field(ge=MIB), BeforeValidator(_bytes)] | None = Field(
        default=None, validation_alias=AliasChoices("memory_limit", "memory")
    )


class _Case(_Limits):
    input: str
    output: str


class _Subtask(_Limits):
    n_cases: PositiveInt | None = None
    cases: tuple[_Case, ...] = ()

    @model_validator(mode="after")
    def _has_cases(self) -> Self:
        if not (self.n_cases or self.cases):
            raise ValueError("give n_cases or cases")
        return self


class _Config(_Limits):
    type: Literal["default", "interactive"] = "default"
    checker: str = "chk.cc"
    interactor: str = "interactor.cc"
    subtasks: tuple[_Subtask, ...] = Field(min_length=1)
    input_prefix: str = ""
    input_suffix: str = ".in"
    output_prefix: str = ""
    output_suffix: str = ".ans"


def recognises(folder: Path) -> bool:
    return all((folder / name).exists() for name in ("statement.txt", "config.yaml", "testdata"))


def read(folder: Path, options: ImportOptions) -> Tree:
    source = SourceFolder(folder, options)
    config = source.settings("config.yaml", _Config)
    interactive = config.type == "interactive"
    cases = list(_cases(config, source))
    checker = _required(source, config.interactor if interactive else config.checker)
    seconds, memory = (max(case[key] for case in cases) for key in ("seconds", "memory"))
    rules = _RULES.format(
        build=_BUILD,
        count=len(cases),
        seconds=seconds,
        memory=memory // MIB,
        how=_INTERACTIVE if interactive else _BATCH,
    )
    settings = {
        "name": f"frontier-cs-{folder.name}"[:100],
        "description": source.text("statement.txt").strip() + rules,
        "direction": "maximize",
        "editable": ["/solution.cpp"],
        "ignore": ["/solution"],
        "evaluator": {
            "build": _BUILD,
            "timeout": _SECONDS_TO_COMPILE
            + sum(c["wall_seconds"] + _SECONDS_TO_CHECK for c in cases),
            "memory": memory + _SANDBOX_MEMORY,
            "pipes": interactive,
            "exclusive": True,  # many solutions search until a clock tells them to stop
            "submissions": 5,
        },
    }
    data = {case[key] for case in cases for key in ("input", "answer")}
    problem = {"interactive": interactive, "cases": cases}
    return Tree(
        {
            "task.yaml": as_yaml(settings),
            "seed/solution.cpp": File(_SEED),
            "private/judge.py": File(_JUDGE.read_bytes()),
            "private/cases.json": File(json.dumps(problem).encode()),
            "private/checker.cc": source.files[checker],
            "private/include/testlib.h": _testlib(folder),
            **{f"private/{path}": source.files[path] for path in data},
        }
    )


def _cases(config: _Config, source: SourceFolder) -> Iterator[dict[str, Any]]:
    """Yield each case's files and limits. Numbered cases count on from one subtask to the next."""
    first = 1
    for subtask in config.subtasks:
        numbers = range(first, first + (subtask.n_cases or 0))
        first = numbers.stop
        numbered = (
            _Case(
                input=f"{config.input_prefix}{number}{config.input_suffix}",
                output=f"{config.output_prefix}{number}{config.output_suffix}",
            )
            for number in numbers
        )
        for case in numbered if numbers else subtask.cases:
            named = f"testdata/{case.output}"
            answer = re.sub(r"\.out$", ".ans", named)
            seconds = case.time or subtask.time or config.time or 1.0
            yield {
                "input": _required(source, f"testdata/{case.input}"),
                "answer": answer if answer in source.files else _required(source, named),
                "seconds": seconds,
                "wall_seconds": 2 * seconds + _SECONDS_FOR_STALLS,
                "memory": case.memory or subtask.memory or config.memory or 256 * MIB,
            }


def _required(source: SourceFolder, path: str) -> str:
    if path not in source.files:
        raise InputError(f"{source.folder / 'config.yaml'} needs {path}, which is missing")
    return path


def _testlib(folder: Path) -> File:
    """Return the header that checkers include, from the problem's folder or from its checkout."""
    in_checkout = (above / "judge" / "include" / "testlib.h" for above in folder.parents)
    for path in (folder / "testlib.h", *in_checkout):
        if path.is_file():
            return File(path.read_bytes())
    raise InputError(
        f"{folder}: its checker needs testlib.h. Leave the problem in its checkout, which has "
        "algorithmic/judge/include/testlib.h, or copy that file into the problem's folder"
    )
