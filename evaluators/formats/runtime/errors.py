"""This module carries exceptions across the seal, as classes that `except` treats alike."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any


class ErrorTypes:
    """One side's exception classes: those that both sides have, and copies of the other's."""

    def __init__(
        self,
        is_common: Callable[[str], bool],
        new_class: Callable[[str, type[BaseException]], type[BaseException]],
    ) -> None:
        """`is_common` says whether the other side may name a module's own classes."""
        self._is_common = is_common
        self._new_class = new_class
        self._classes: dict[str, type[BaseException]] = {}

    def describe(self, kind: type[BaseException]) -> list[list[str]]:
        """Return the key, module and name of a class and of each of its bases."""
        keys = {each: key for key, each in self._classes.items()}
        bases = [each for each in kind.__mro__ if issubclass(each, BaseException)]
        for each in bases:
            self._classes[keys.setdefault(each, f"{id(self)}-{id(each)}")] = each
        return [[keys[each], each.__module__, each.__name__] for each in bases]

    def resolve(self, lineage: list[list[str]]) -> type[BaseException]:
        """Return this side's class for a description. A name never causes an import."""
        key, module, name = lineage[0]
        own = getattr(sys.modules.get(module), "__dict__", {}).get(name)
        if type(own) is type and issubclass(own, BaseException) and self._is_common(module):
            return own
        if key not in self._classes:
            self._classes[key] = self._new_class(name, self.resolve(lineage[1:]))
        return self._classes[key]

    def build(self, lineage: list[list[str]], text: str) -> BaseException:
        """Return an exception of the described class, with this message."""
        kind = self.resolve(lineage)
        with suppress(Exception):  # some take more than a message
            return kind(text)
        plain: Any = {"__init__": BaseException.__init__, "__str__": BaseException.__str__}
        error: BaseException = type(kind.__name__, (kind,), plain)(text)
        return error
