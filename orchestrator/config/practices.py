"""This module defines the `practices` settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from evaluators.settings import SettingsModel, Size

GROUPS = ("all", "golden")
_NAME = r"[a-z][a-z0-9-]{0,59}"


def _name(text: str) -> str:
    if not re.fullmatch(_NAME, text) or text in GROUPS:
        raise ValueError(
            "expected a name such as run-the-tests: up to 60 small letters, digits and hyphens, "
            "and neither `all` nor `golden`"
        )
    return text


def _choice(text: str) -> str:
    if not re.fullmatch(rf"{_NAME}(@[1-9][0-9]{{0,8}})?", text):
        raise ValueError("expected `all`, `golden`, a practice's name, or NAME@VERSION")
    return text


def one_or_more(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


Name = Annotated[str, AfterValidator(_name)]
Number = Annotated[int, Field(ge=1, lt=10**9)]
_OneOrMore = BeforeValidator(one_or_more)


class PracticesConfig(SettingsModel):
    """The `practices` section: which practices a run applies. By default it applies none."""

    use: Annotated[tuple[Annotated[str, AfterValidator(_choice)], ...], _OneOrMore] = Field(
        default=(),
        description="The practices that are in force. Each entry is `all`, `golden`, a practice's "
        "name, or `NAME@VERSION`.",
    )
    without: Annotated[tuple[Name, ...], _OneOrMore] = Field(
        default=(), description="The names of practices to leave out."
    )
    proposals: Annotated[tuple[Number, ...], _OneOrMore] = Field(
        default=(),
        description="The numbers of proposals to try as practices before you accept them.",
    )
    size: Annotated[Size, Field(ge=200)] = Field(
        default=4000,
        description="The most text of practices that an agent is shown in any one phase. "
        "Practices never take more than a sixth of a context.",
    )
