"""This module notices changes to the task's own modules, of which each side loads a copy."""

from __future__ import annotations

import pickle
import time
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from .hooks import after_import

_CHEAP = 0.005  # seconds; a look that takes longer is spaced out, to a tenth of the time


class HelperModules:
    """The modules that the seed and the evaluator can both import, in one process."""

    def __init__(self, names: Iterable[str]) -> None:
        self._loaded: dict[str, tuple[ModuleType, object]] = {}
        self._changed: set[str] = set()
        self._next_look = 0.0
        for name in names:
            after_import(name, self._on_import)

    def changes(self) -> dict[str, bool]:
        """Return whether each loaded module's globals have differed from those at its import."""
        if (started := time.monotonic()) >= self._next_look:
            loaded = list(self._loaded.items())
            self._changed |= {name for name, (each, state) in loaded if _state(each) != state}
            cost = time.monotonic() - started
            self._next_look = started + 10 * cost if cost > _CHEAP else 0.0
        return {name: name in self._changed for name in list(self._loaded)}

    def _on_import(self, module: ModuleType) -> None:
        self._loaded[module.__name__] = module, _state(module)


def _state(owner: Any) -> dict[str, object]:
    state: dict[str, object] = {}
    for name, value in list(vars(owner).items()):
        if name.startswith("__") or isinstance(value, ModuleType):
            continue
        if isinstance(value, type) and value.__module__ == owner.__name__:
            state[name] = id(value), _state(value)
            continue
        try:
            state[name] = id(value) if callable(value) else hash(pickle.dumps(value))
        except Exception:  # whatever an object raises that cannot be pickled
            state[name] = id(value)
    return state
