"""These hooks observe libraries without importing them, since some take seconds to load."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

_waiting: dict[str, list[Callable[[Any], object]]] = {}


def after_import(name: str, action: Callable[[Any], object]) -> None:
    """Call `action` with the module, at once if it is loaded, or else as soon as it is."""
    if name in sys.modules:
        action(sys.modules[name])
        return
    _waiting.setdefault(name, []).append(action)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def before_call(owner: object, name: str, action: Callable[..., object]) -> None:
    """Replace a function with one that first calls `action` with the same arguments."""
    original = getattr(owner, name)

    def observed(*args: object, **kwargs: object) -> Any:
        action(*args, **kwargs)
        return original(*args, **kwargs)

    # A partial, like a built-in function, does not become a method where a class holds it.
    setattr(owner, name, functools.wraps(original)(functools.partial(observed)))


def observe_files(action: Callable[[str, bool], object]) -> None:
    """Call `action` with each path that is opened or looked up, and whether it is for writing."""

    def on_open(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and details[1] and not isinstance(details[0], int):
            action(os.fsdecode(details[0]), "r" not in details[1])
        elif event in ("os.listdir", "os.scandir"):
            on_stat(details[0])

    def on_stat(path: Any, **_: object) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            action(os.fsdecode(path), False)

    sys.addaudithook(on_open)
    stat = os.stat
    before_call(os, "stat", on_stat)
    for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if stat in functions:
            functions.add(os.stat)


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in _waiting:
            return None
        others = (each for each in sys.meta_path if each is not self)
        spec: Any = next(
            filter(None, (each.find_spec(name, path, target) for each in others)), None
        )
        if spec and spec.loader and not isinstance(spec.loader, type):
            execute = spec.loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                for action in _waiting.pop(module.__name__, ()):
                    action(module)

            spec.loader.exec_module = execute_and_act
        return spec


_FINDER = _Finder()
