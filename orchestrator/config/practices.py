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


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


Name = Annotated[str, AfterValidator(_name)]
Number = Annotated[int, Field(ge=1, lt=10**9)]
_OneOrMore = BeforeValidator(_as_list)


class PracticesConfig(SettingsModel):
    """The `practices` section: which practices a run applies. By default it applies none."""

    use: Annotated[tuple[Annotated[str, AfterValidator(_choice)], ...], _OneOrMore] = ()
    without: Annotated[tuple[Name, ...], _OneOrMore] = ()
    proposals: Annotated[tuple[Number, ...], _OneOrMore] = ()  # to try before they are accepted
    size: Annotated[Size, Field(ge=200)] = 4000
