"""This program serves calls to a candidate's functions.

The candidate can subvert it, so nothing trusts it.
"""

from __future__ import annotations

import builtins
import os
import sys
from _frozen_importlib import module_from_spec  # `importlib.util` is slow to import
from _frozen_importlib_external import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from evaluators.programs import sla_wire
else:
    import sla_wire

_MAX_DETAIL = 20_000


class Unanswered(Exception):
    """A call failed for a reason that the evaluator has its own message for."""

    def __init__(self, reason: str, detail: str) -> None:
        self.header = {"failure": reason, "detail": detail[:_MAX_DETAIL]}


def load(workspace: str, path: str) -> ModuleType:
    """Import one of the candidate's files, unless it is imported already."""
    file = os.path.join(workspace, path)
    name = os.path.splitext(path)[0].replace("/", ".")
    package = name.rpartition(".")[0]
    if name not in sys.modules and package:
        sla_wire.add_to_path(1, os.path.dirname(file))
        if os.path.isfile(os.path.join(os.path.dirname(file), "__init__.py")):
            __import__(package)
    if getattr(sys.modules.get(name), "__file__", None) == file:
        return sys.modules[name]
    spec = spec_from_file_location(name, file)
    if spec is None or spec.loader is None or not os.path.isfile(file):
        raise Unanswered("no file", f"{path} is not a Python file")
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


def call(workspace: str, header: dict[str, Any], body: bytes) -> bytes:
    """Call the function that the header names, and return its encoded answer."""
    arguments = sla_wire.decode(body)
    function: Any = load(workspace, header["file"])
    for name in header["function"].split("."):
        if not hasattr(function, name):
            raise Unanswered("no function", f"{header['file']} has no {header['function']}")
        function = getattr(function, name)
    value = function(*arguments.get("args", ()), **arguments.get("kwargs", {}))
    try:
        return sla_wire.encode(value)
    except sla_wire.NotPlainData as error:
        raise Unanswered("not plain", f"the returned value: {error}") from None


def describe(error: BaseException, workspace: str) -> dict[str, Any]:
    """Return the reply's header for an exception: its type, place and traceback."""
    # Import without the workspace on the path, where the candidate may have a `token.py`.
    path, sys.path = sys.path, [each for each in sys.path if not each.startswith(workspace)]
    import traceback

    sys.path = path
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    inside = [place for place in places if place[0].startswith(workspace + "/")]
    file, line = inside[-1] if inside else ("", None)
    kind = next(c for c in type(error).__mro__ if getattr(builtins, c.__name__, None) is c)
    shown = [f for f in frames if f.filename != __file__ and not f.filename.startswith("<frozen")]
    lines = traceback.format_list(shown) + traceback.format_exception_only(type(error), error)
    return {
        "failure": "exception",
        "type": kind.__name__,
        "file": file[len(workspace) + 1 :],
        "line": line,
        "detail": "".join(lines).replace(workspace + "/", "")[-_MAX_DETAIL:],
    }


def restore_pythonpath() -> None:
    """Put back the PYTHONPATH that the evaluator withheld while this program started."""
    os.environ.pop("PYTHONPATH", None)
    if paths := os.environ.pop("SLA_PYTHONPATH", ""):
        os.environ["PYTHONPATH"] = paths
        for folder in reversed(paths.split(":")):
            sla_wire.add_to_path(1, os.path.abspath(folder))


def main() -> None:
    channel = sla_wire.Channel()
    workspace, process = os.getcwd(), os.getpid()
    # Only now, so that no file of the candidate's can run before the clock does.
    restore_pythonpath()
    sla_wire.add_to_path(0, workspace)
    channel.send({})
    while True:
        request = channel.receive()
        header, body = {}, b"null\n"
        try:
            body = call(workspace, *request)
        except Unanswered as unanswered:
            header = unanswered.header
        except BaseException as error:  # whatever the candidate raises, SystemExit too
            header = describe(error, workspace)
        if os.getpid() != process:  # a child that the candidate forked must not answer as well
            os._exit(0)
        channel.send(header, body)
