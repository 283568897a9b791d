"""This module gives a worker the evaluator's state, and reports the candidate's side effects."""

from __future__ import annotations

import builtins
import os
import sys
import threading
import warnings
from contextlib import suppress
from typing import Any

from . import generators, process_settings
from .helper_modules import HelperModules
from .hooks import observe_files

_LIBRARY_FOLDERS = (sys.prefix + os.sep, sys.base_prefix + os.sep)


class SideEffects:
    """What a call does besides returning, in one process of the candidate."""

    def __init__(self, helpers: list[str]) -> None:
        self._generators = generators.of_candidate()
        self._helpers = HelperModules(helpers)
        self._captures: list[str] = []
        self._output: list[list[str]] = []
        self._files: set[tuple[str, str]] = set()
        self._thread = threading.local()  # with the settings that its call began with
        self._show_warning = warnings.showwarning
        sys.stdout, sys.stderr = _Stream("stdout", self), _Stream("stderr", self)
        warnings.showwarning = self._on_warning
        observe_files(self._on_file)
        sys.meta_path.append(self)

    def begin(self, message: dict[str, Any]) -> None:
        """Take on the state that a request brings."""
        for name, state in message["generators"].items():
            self._generators[name].incoming(state)
        process_settings.apply(message["settings"])
        self._captures = message["captures"]
        self._thread.settings = process_settings.noticed()

    def report(self) -> dict[str, Any]:
        """Return what has happened since the last report."""
        states = [generator.outgoing() for generator in self._generators.values()]
        output, files, self._output, self._files = self._output, self._files, [], set()
        before, now = getattr(self._thread, "settings", {}), process_settings.noticed()
        return {
            "settings": [name for name, value in before.items() if now.get(name) != value],
            "generators": {name: state for each in states for name, state in each.items()},
            "helpers": self._helpers.changes(),
            "output": output,
            "files": [list(each) for each in sorted(files)],
        }

    def take(self, stream: str, text: str) -> bool:
        """Keep printed text for the evaluator if that collects it, and return whether it does."""
        if stream in self._captures:
            self._output.append([stream, text])
        elif stream == "stdout" and not self._output:
            self._output.append(["printed", ""])
        return stream in self._captures

    def find_spec(self, name: str, *_: object) -> None:
        """Hear of an import that no other finder could serve."""
        self._files.add(("module", name.replace(".", "/")))

    def _on_warning(self, message: Any, category: type[Warning], *rest: Any, **more: Any) -> None:
        if "warnings" not in self._captures:
            self._show_warning(message, category, *rest, **more)
            return
        kind = next(each for each in category.__mro__ if hasattr(builtins, each.__name__))
        self._output.append(["warnings", str(message), kind.__name__])

    def _on_file(self, path: str, is_writing: bool) -> None:
        if not path or "\0" in path or path.endswith(".pyc") or path.startswith(_LIBRARY_FOLDERS):
            return
        needed = (os.path.dirname(path) or ".") if is_writing else path
        if not _can_open(needed):
            self._files.add(("missing", needed))
        elif is_writing and not path.startswith("/dev/"):
            self._files.add(("written", path))


class _Stream:
    """Standard output or error, which goes to the evaluator while that collects its own."""

    def __init__(self, name: str, effects: SideEffects) -> None:
        self._name, self._effects, self._real = name, effects, getattr(sys, name)

    def write(self, text: str) -> int:
        return len(text) if self._effects.take(self._name, text) else int(self._real.write(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def _can_open(path: str) -> bool:
    with suppress(OSError):
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))  # with no mode, so not heard of
        return True
    return False
