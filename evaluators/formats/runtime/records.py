"""A record is an object of the evaluator's that only holds data, so the candidate gets a copy."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

_OPTIONS = ("eq", "order", "frozen")
_DATA_METHODS = {"__init__", "__post_init__", "__repr__", "__str__", "__hash__", "__eq__"}
_MADE_METHODS = {"__setattr__", "__delattr__", "__replace__", "__annotate_func__"}  # by dataclass
_ORDER_METHODS = {"__lt__", "__le__", "__gt__", "__ge__"}


def describe(value: Any) -> list[Any] | None:
    """Return what `make_class` needs for a copy of the object, or None if it is no record."""
    kind: Any = type(value)
    description = _describe_class(kind)
    return description and [*description, [name for name in vars(value) if name.startswith("_")]]


def make_class(description: list[Any], on_private: Callable[[], object]) -> type:
    """Return a class for copies, which calls `on_private` if asked for a field that they lack."""
    module, name, fields, options, private = description

    def missing(_: object, attribute: str) -> None:
        if attribute in private:
            on_private()
        raise AttributeError(attribute)

    flags: Any = {option: option in options for option in _OPTIONS}
    kind = dataclasses.make_dataclass(name, fields, namespace={"__getattr__": missing}, **flags)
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
    usual = _DATA_METHODS | _MADE_METHODS | (_ORDER_METHODS if "order" in options else set())
    for base in kind.__mro__[:-1]:
        for name, member in vars(base).items():
            is_extra = callable(member) if name.startswith("__") else not name.startswith("_")
            if is_extra and name not in usual and name not in fields:
                return None
    public = [name for name in fields if not name.startswith("_")]
    return [kind.__module__, kind.__name__, public, options]
