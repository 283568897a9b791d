"""This module holds what all settings share: their base class, keys and origins."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

Key = tuple[str | int, ...]  # the way to a value, through mappings and lists


class SettingsModel(BaseModel):
    """The base of all settings. It is immutable, and refuses unknown keys, infinity and NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _booleans_are_not_numbers(cls, data: Any) -> Any:
        """Turn a boolean given for a number into text, so that it is refused at its key.

        Pydantic would read `true` as 1.
        """
        if not isinstance(data, dict):
            return data
        return data | {
            name: str(data[name]).lower()
            for name, field in cls.model_fields.items()
            if isinstance(data.get(name), bool)
            and field.annotation in (int, float, int | None, float | None)
        }


@dataclass(frozen=True)
class Origin:
    """Where a value was given, and how it was written."""

    place: str  # "run.yaml:12" or "--set workers.count=4"
    written: str | None = None  # a scalar as it was typed: "3.10", not 3.1


def dotted(key: Key) -> str:
    """Format a key as in `stages[0].name`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
    return "".join(parts).removeprefix(".")


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a clause that names the closest known word, or else all of them."""
    choices = list(known)
    if close := difflib.get_close_matches(word.strip().lower(), choices, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(choices)}"
