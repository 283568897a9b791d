"""This module detects where an evaluator relies on sharing a process in a way that is not carried.

It starts with every Python process of a sealed evaluator.
"""

from __future__ import annotations

import atexit
import marshal
import os
import re
import resource
import sys
import time
from contextlib import suppress
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from . import generators, watch
from .helper_modules import HelperModules
from .hooks import after_import, before_call, observe_files

_PROBES: dict[str, list[tuple[ModuleType, tuple[str, ...]]]] = {
    "processor time": [
        (time, ("process_time", "process_time_ns", "thread_time", "thread_time_ns")),
        (os, ("times",)),
    ],
    "processor time or memory": [(resource, ("getrusage",))],
    "executed lines or calls": [(sys, ("settrace", "setprofile"))],
}
_MEMORY_FILE = re.compile(r"/proc/\w+/(statm|status|smaps)")
_HARMLESS_PATCHES = {"sys", "warnings", "threading"}  # their hooks are meant to be replaced
_WRITTEN = "written"  # a folder, with the name of each file that the candidate wrote

with open(watch.path_of(watch.SETUP), "rb") as _file:
    SETUP: dict[str, Any] = marshal.load(_file)  # from the judge
GENERATORS = generators.of_evaluator(watch.cannot_carry)
_helpers = HelperModules(SETUP["helpers"])
_libraries: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}  # globals, and as last checked
_modules_seen = 0


def start() -> None:
    for what, places in _PROBES.items():
        for owner, names in places:
            for name in names:
                before_call(owner, name, partial(_on_probe, what))
    after_import("tracemalloc", lambda m: before_call(m, "start", partial(_on_probe, "memory")))
    after_import("signal", lambda module: before_call(module, "setitimer", _on_timer))
    observe_files(_on_file)
    atexit.register(_at_exit)
    before_call(os, "_exit", _at_exit)
    os.register_at_fork(after_in_child=GENERATORS["random"].after_fork)


def check_before_call() -> None:
    """Refuse a call that would miss the evaluator's patches to libraries, or its input."""
    if type(sys.stdin).__name__ in ("StringIO", "MagicMock"):
        watch.cannot_carry("the evaluator replaces the standard input")
    if patched := _patched_name():
        watch.cannot_carry(f"the evaluator replaces {patched}, which the candidate would not see")


def check_reply(reply: dict[str, Any]) -> None:
    """Refuse if the candidate has used modules or files that the evaluator would have shared."""
    for name, is_changed in _helpers.changes().items() if reply["helpers"] else ():
        if name in reply["helpers"] and (is_changed or reply["helpers"][name]):
            watch.cannot_carry(
                f"the globals of {name} change, and the evaluator and the candidate each have a "
                "copy of that module"
            )
    own_folders = [folder for folder in sys.path if not watch.is_library(f"{folder}/")]
    for kind, path in reply["files"]:  # the paths may hold hidden inputs, so are never shown
        if kind == "written":
            os.makedirs(watch.path_of(_WRITTEN), exist_ok=True)
            watch.mark(os.path.join(_WRITTEN, os.path.basename(path)))
        elif kind == "module":
            files = [
                f"{each}/{path}{end}" for each in own_folders for end in (".py", "/__init__.py")
            ]
            if any(map(_exists, files)):
                watch.cannot_carry("the candidate imports a module that only the evaluator has")
        elif _exists(path) and os.path.realpath(path).startswith(SETUP["folders"]):
            watch.cannot_carry("the candidate uses a file or folder that only the evaluator has")


def _exists(path: str) -> bool:
    return os.access(path, os.F_OK)  # which `_on_file` does not hear of


def _on_file(path: str, is_writing: bool) -> None:
    if _MEMORY_FILE.fullmatch(path):
        _on_probe("memory", through="psutil")
    name = os.path.basename(path)
    is_written = name.strip(".") and _exists(watch.path_of(f"{_WRITTEN}/{name}"))
    if is_written and not (is_writing or name in SETUP["programs"] or watch.is_library(path)):
        watch.cannot_carry("the evaluator looks for a file that the candidate wrote")


def _on_probe(what: str, *args: object, through: str = "timeit", **_: object) -> None:
    """Refuse a measurement, unless a library makes it for itself."""
    frames = (frame.f_code.co_filename for frame in watch.callers())
    caller = next(
        (file for file in frames if not watch.is_runtime(file) and through not in file), ""
    )
    if caller and not watch.is_library(caller) and args != (None,):
        watch.cannot_carry(f"the evaluator measures {what} in its own process")


def _on_timer(which: int, *_: object) -> None:
    if which != sys.modules["signal"].ITIMER_REAL:
        _on_probe("processor time")


def _at_exit(*_: object) -> None:
    for generator in GENERATORS.values():
        with suppress(PermissionError):  # the judge has the finding
            generator.check()


def _patched_name() -> str | None:
    """Return the name of a library's function or module that the evaluator has replaced."""
    global _modules_seen
    if len(sys.modules) != _modules_seen:
        _modules_seen = len(sys.modules)
        for name, module in list(sys.modules.items()):
            if name not in _libraries and _is_public_library(name, module):
                _libraries[name] = vars(module), {}
    if None in sys.modules.values():
        return "a module with None"
    for name, (now, checked) in list(_libraries.items()):
        with suppress(Exception):  # an array has been replaced, and cannot be compared
            if now == checked:
                continue
        for attribute, value in list(now.items()):
            if _is_evaluators(value):
                return f"{name}.{attribute}"
        _libraries[name] = now, dict(now)
    return None


def _is_public_library(name: str, module: object) -> bool:
    if type(module) is not ModuleType or name in _HARMLESS_PATCHES:
        return False
    is_public = name.count(".") < 2 and "._" not in f".{name}"
    file = vars(module).get("__file__")
    return is_public and (watch.is_library(file) if file else name in sys.builtin_module_names)


def _is_evaluators(value: Any) -> bool:
    if type(value) is FunctionType:
        file = value.__code__.co_filename
        return os.path.isabs(file) and not (watch.is_library(file) or watch.is_runtime(file))
    return type(value).__module__ == "unittest.mock" and type(value).__name__.endswith("Mock")
