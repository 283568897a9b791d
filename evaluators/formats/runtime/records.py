"""A record is an object of the evaluator's that only holds data, so the candidate gets a copy."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

_OPTIONS = ("eq", "order", "frozen", "unsafe_hash")
_DATA_METHODS = {"__init__", "__post_init__", "__repr__", "__str__"}
_MADE_METHODS = {"__setattr__", "__delattr__", "__replace__", "__annotate_func__"}  # by dataclass
_COMPARISONS = {"__hash__", "__eq__", "__lt__", "__le__", "__gt__", "__ge__"}


def describe(value: Any) -> list[Any] | None:
    """Return what `make_class` needs for a copy of the object, or None if it is no record."""
    kind: Any = type(value)
    description = _describe_class(kind)
    return description and [*description, [name for name in vars(value) if name.startswith("_")]]


def loaded_class(description: list[Any]) -> Any:
    """Return the described class if this side has it too, as from a module that both import."""
    *public, private = description
    kind = getattr(sys.modules.get(public[0]), "__dict__", {}).get(public[1])
    return kind if type(kind) is type and not private and _describe_class(kind) == public else None


def make_class(description: list[Any], on_private: Callable[[], object]) -> type:
    """Return a class for copies, which calls `on_private` if asked for a field that they lack."""
    module, name, fields, options, private = description

    def missing(_: object, attribute: str) -> None:
        if attribute in private:
            on_private()
        raise AttributeError(attribute)

    flags: Any = {option: option in options for option in _OPTIONS}
    made = [(each, Any, dataclasses.field(compare=is_compared)) for each, is_compared in fields]
    kind = dataclasses.make_dataclass(name, made, namespace={"__getattr__": missing}, **flags)
    kind.__module__ = module
    return kind


@lru_cache(maxsize=None)  # noqa: UP033
def _describe_class(kind: Any) -> list[Any] | None:
    """Describe a class without methods. A copy would fail an honest candidate that calls one."""
    if kind is SimpleNamespace:
        return [kind.__module__, kind.__name__, [], []]
    if not hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__slots__"):
        return None
    fields = [field.name for field in dataclasses.fields(kind)]
    options = [option for option in _OPTIONS if getattr(kind.__dataclass_params__, option)]
    usual = _DATA_METHODS | _MADE_METHODS
    for base in kind.__mro__[:-1]:
        for name, member in vars(base).items():
            is_extra = callable(member) if name.startswith("__") else not name.startswith("_")
            if is_extra and name not in usual and name not in fields and not _is_made(name, member):
                return None
    public = [[f.name, f.compare] for f in dataclasses.fields(kind) if not f.name.startswith("_")]
    return [kind.__module__, kind.__name__, public, options]


def _is_made(name: str, method: Any) -> bool:
    """Return whether this is a comparison that `dataclass` wrote, and will write for a copy."""
    code = getattr(method, "__code__", None)
    return name in _COMPARISONS and code is not None and code.co_filename == "<string>"
