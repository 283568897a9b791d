"""These types check single values of task.yaml, such as paths, commands and variables."""

import posixpath
import re
from collections.abc import Mapping
from string import Template
from typing import Annotated, Literal

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BeforeValidator, Field

from evaluators.files.snapshot import check_path

_SANDBOX_VARIABLES = ("HOME", "PATH", "SLA_PUBLIC", "TMPDIR")
_DIRECTIONS = {
    "min": "minimize",
    "minimise": "minimize",
    "max": "maximize",
    "maximise": "maximize",
}
_RESERVED_WORKDIRS = (
    r"/(etc|opt|tmp|usr)|(/usr)?/(bin|lib)|/(dev|logs|proc|sla|sys|tests)(/.*)?|.*/public"
)


def checked_variables(variables: Mapping[str, str]) -> Mapping[str, str]:
    """Return the variables, or raise ValueError if a sandbox cannot be given one of them."""
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not a variable's name")
        if name in ("HOME", "TMPDIR") or name.startswith("SLA_"):
            raise ValueError(f"{name} is set by each sandbox")
        if "\0" in value:
            raise ValueError(f"{name} cannot hold a NUL character")
        used = set(Template(value).get_identifiers())
        if not Template(value).is_valid() or used - {name, *_SANDBOX_VARIABLES}:
            raise ValueError(
                f"{name} can use only ${', $'.join(_SANDBOX_VARIABLES)} and its own earlier value, "
                "never the run process's variables; write $$ for a dollar sign"
            )
        if name == "PATH" and name not in used:
            raise ValueError("PATH must keep $PATH, as in ~/.cargo/bin:$PATH")
    return variables


def as_text(value: object) -> object:
    """Turn a whole number into text, since YAML reads `1` as a number.

    YAML also reads `3.10` as 3.1 and `no` as false. The user must quote those.
    """
    return str(value) if type(value) is int else value


def read_direction(value: object) -> object:
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    return _DIRECTIONS.get(word, word)


def _task_path(path: str) -> str:
    plain = posixpath.normpath(path.strip().replace("\\", "/"))
    try:
        check_path(plain)
    except ValueError:
        raise ValueError(f"{path!r} must be a relative path inside the task's folder") from None
    return plain


def _import_folder(path: str) -> str:
    if ":" in path:
        raise ValueError(f"{path!r} has a colon; give several folders as a list")
    return "." if posixpath.normpath(path) == "." else _task_path(path)


def _pattern(pattern: str) -> str:
    pattern = pattern.removeprefix(".") if pattern.startswith("./") else pattern
    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        raise ValueError(f"{pattern!r} is not a gitignore pattern") from None
    return pattern


def _requirement(requirement: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][^\n]*", requirement.strip()):
        raise ValueError(f"expected a package such as numpy or scipy>=1.11, not {requirement!r}")
    return requirement.strip()


def _argument(word: str) -> str:
    if "\0" in word:
        raise ValueError("a command cannot hold a NUL character")
    return word


def as_list(value: object) -> object:
    """Wrap a single string in a list."""
    return [value] if isinstance(value, str) else value


def _image_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.:/@-]{0,500}", name.strip(), re.ASCII) or ".." in name:
        raise ValueError(f"expected an image's name, such as python:3.13, not {name!r}")
    return name.strip()


def checked_workdir(path: str) -> str:
    """Normalise `environment.workdir`, or raise ValueError if a task may not use the path."""
    plain = posixpath.normpath(path)
    if not re.fullmatch(r"(/[^/\x00-\x1f]+)+", plain) or re.fullmatch(_RESERVED_WORKDIRS, plain):
        raise ValueError(f"expected a folder of the task's own, such as /app, not {path!r}")
    return plain


MachinePath = Annotated[str, Field(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]
Variables = Annotated[
    dict[str, Annotated[str, BeforeValidator(as_text)]], AfterValidator(checked_variables)
]
ShellCommand = Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(_argument)]
ShellCommands = Annotated[tuple[ShellCommand, ...], BeforeValidator(as_list)]
CommandName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
ImageName = Annotated[str, AfterValidator(_image_name)]
Direction = Annotated[Literal["minimize", "maximize"], BeforeValidator(read_direction)]
Measure = Literal["wall", "cpu", "instructions"]
TaskPath = Annotated[str, AfterValidator(_task_path)]
ImportPath = Annotated[
    tuple[Annotated[str, AfterValidator(_import_folder)], ...], BeforeValidator(as_list)
]
Pattern = Annotated[str, AfterValidator(_pattern)]
MetricName = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")]
Argument = Annotated[str, AfterValidator(_argument)]
Requirement = Annotated[str, AfterValidator(_requirement)]
Workdir = Annotated[str, AfterValidator(checked_workdir)]
