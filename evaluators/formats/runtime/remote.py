"""This module defines what a sealed evaluator gets for the candidate's objects and messages."""

from __future__ import annotations

import sys
from collections.abc import Callable
from enum import Enum
from functools import lru_cache
from types import FunctionType, GeneratorType, MethodType
from typing import Any, NoReturn

from . import watch
from .operators import REFUSED

_ROLES = {"function": FunctionType, "method": MethodType, "class": type, "generator": GeneratorType}
_PLAIN_ATTRIBUTES = ("__name__", "__qualname__", "__module__", "__version__", "__author__")
_INTROSPECTION = (
    *("__signature__", "__code__", "__globals__", "__closure__", "__defaults__"),
    *("__annotations__", "__bases__", "__mro__", "__subclasses__", "__mro_entries__"),
)
_EMPTY_BASES = ("builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol")
_by_reference: dict[str, Remote] = {}
_attributes: dict[tuple[str, str], Any] = {}  # until the next call, so that a check still holds


class Remote:
    """An object of the candidate's. It has no operators, so it cannot pose as a number or list."""

    __slots__ = ("__weakref__", "_sla")
    _sla: tuple[Callable[..., Any], str, str, list[str]]  # how to ask; reference; role; bases

    def __getattr__(self, name: str) -> Any:
        if name in _INTROSPECTION:
            watch.cannot_carry(f"the evaluator inspects the {name} of the candidate's code")
        if name == "__dict__":
            return self._sla[0]("vars", self)
        key = (reference_of(self), name)
        if (name in _PLAIN_ATTRIBUTES or not name.startswith("__")) and key not in _attributes:
            _attributes[key] = self._sla[0]("get", self, name)
        if not _attributes.get(key):
            raise AttributeError(f"the candidate has no attribute {name!r}")
        return _attributes[key][0]

    def __setattr__(self, name: str, value: object) -> None:
        _ask(self, "set", name, value)

    def __delattr__(self, name: str) -> None:
        _ask(self, "delete", name)

    def __dir__(self) -> list[str]:
        return [name for name in _ask(self, "dir") if type(name) is str]

    def __copy__(self) -> Any:
        return _ask(self, "copy", False)

    def __deepcopy__(self, _: object) -> Any:
        return _ask(self, "copy", True)

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return _inherited, (reference_of(self),)

    def __instancecheck__(self, other: object) -> bool:
        may_be_its_own = issubclass(type(other), (Remote, Enum)) or hasattr(type(other), "_fields")
        return may_be_its_own and _ask(self, "isinstance", other) is True

    def __array_function__(self, *_: object) -> None:
        """Refuse, or `numpy.sum` would ask the object for its sum, and believe it."""
        _refuse("an array")

    def __repr__(self) -> str:
        return "<an object of the candidate's>"

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """Answer `isinstance`, unless the truth would let the object pass for one of our own."""
        _, _, role, bases = self._sla
        if role not in _ROLES and any(map(_is_loaded, bases)):
            watch.cannot_carry("the evaluator tests the class of an object that has no copy")
        return _ROLES.get(role, type(self))


class Withheld(str):
    """A message of the candidate's. It may hold hidden inputs, so can be tested but not shown."""

    text: str

    @classmethod
    def of(cls, text: str, shown: str) -> Withheld:
        message = cls(shown)
        message.text = str(text)
        return message

    def __str__(self) -> str:
        return self

    def __contains__(self, part: Any) -> bool:
        return part in self.text

    def __eq__(self, other: object) -> bool:
        return self.text == other

    def __ne__(self, other: object) -> bool:
        return self.text != other

    def __hash__(self) -> int:
        return hash(self.text)

    def startswith(self, *args: Any) -> bool:
        return self.text.startswith(*args)

    def endswith(self, *args: Any) -> bool:
        return self.text.endswith(*args)

    def lower(self) -> Withheld:
        return Withheld.of(self.text.lower(), self[:].lower())


def remote(
    ask: Callable[..., Any], reference: str, role: str, operators: list[str], bases: list[str]
) -> Remote:
    """Return the one `Remote` for a reference, which sends its requests through `ask`."""
    if reference not in _by_reference:
        made = _by_reference[reference] = _class_with(frozenset(operators))()
        object.__setattr__(made, "_sla", (ask, str(reference), role, list(bases)))
    return _by_reference[reference]


def reference_of(value: Remote) -> str:
    return value._sla[1]


def forget_attributes() -> None:
    """Read attributes afresh, since the candidate's code has run."""
    _attributes.clear()


def _ask(value: Remote, operation: str, *arguments: object) -> Any:
    forget_attributes()
    try:
        return value._sla[0](operation, value, *arguments)
    finally:
        forget_attributes()


def _inherited(reference: str) -> Remote:
    """Unpickle a reference, which holds only in a fork of the process that had it."""
    if reference not in _by_reference:
        watch.refuse("the evaluator passes an object of the candidate's to another process")
    return _by_reference[reference]


def _is_loaded(name: str) -> bool:
    module, _, kind = name.rpartition(".")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(kind)
    return name not in _EMPTY_BASES and issubclass(type(found), type)


def _refuse(use: str) -> NoReturn:
    finding = f"the evaluator needs {use} of an object of the candidate's, which is not plain data"
    watch.cannot_carry(finding)
    raise TypeError(finding)


def _call(self: Remote, /, *args: object, **kwargs: object) -> Any:
    return _ask(self, "call", args, tuple(kwargs.items()))


def _next(self: Remote) -> Any:
    for item in _ask(self, "next"):
        return item
    raise StopIteration


@lru_cache(maxsize=None)  # noqa: UP033
def _class_with(operators: frozenset[str]) -> Any:
    """Return a class with the special methods that the candidate's has."""

    def refusal(name: str) -> Callable[..., NoReturn]:
        return lambda *_, **__: _refuse(f"the {name}")

    methods: dict[str, Any] = {name: refusal(name) for name in REFUSED if name in operators}
    if "__call__" in operators:
        methods["__call__"] = _call
    if "__next__" in operators:
        methods.update(__next__=_next, __iter__=lambda self: self)
    methods.setdefault("__hash__", object.__hash__)
    methods["__doc__"] = property(lambda self: next(iter(self._sla[0]("get", self, "__doc__"))))
    return type("Remote", (Remote,), {**methods, "__slots__": ()})
