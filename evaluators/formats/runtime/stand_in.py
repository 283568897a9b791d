"""A sealed evaluator loads a stand-in in place of the candidate: a module that forwards to it."""

from __future__ import annotations

import builtins
import sys
from typing import Any

from . import watch
from .session import session


def install(namespace: dict[str, Any], path: str, names: list[str]) -> None:
    """Load the candidate's file, and fill the namespace. `names` are those that the seed defines.

    Only they can reach the evaluator's own globals, where others could replace its functions.
    """
    watch.require()
    if namespace is vars(sys.modules["__main__"]):
        _run_as_script(path)
    is_evaluators = any(frame.f_globals is namespace for frame in watch.callers()[2:])
    session().public_names.update(names)
    module, found = session().ask("load", path, tuple(names))
    earlier = session().unmirror(namespace)

    def is_free(name: str) -> bool:
        is_taken = (name in namespace and name not in earlier) or hasattr(builtins, name)
        return name.isidentifier() and not (is_taken or is_evaluators or name.startswith("__"))

    values = {name: value for name, value in found if name in names or is_free(name)}
    namespace.update(values, __all__=[name for name in names if name in values])
    namespace.update(__getattr__=module.__getattr__, __dir__=module.__dir__)
    session().mirror(module, namespace, takes_changes=not is_evaluators)


def _run_as_script(path: str) -> None:
    status, printed = session().ask("script", (path, *sys.argv[1:]), sys.stdin.buffer.read())
    sys.stdout.buffer.write(printed)
    sys.exit(int(status))
