"""This program runs a Python judge, and gives it the `candidate` to call."""

from __future__ import annotations

import _thread
import binascii
import os
import sys

# The same objects as in `collections.abc` and `importlib.util`, with fewer imports.
from _collections_abc import Mapping
from _frozen_importlib import module_from_spec
from _frozen_importlib_external import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from evaluators.programs import sla_wire
else:
    import sla_wire


_ONE_REQUEST = _thread.allocate_lock()  # a judge's threads must not swap answers


class CandidateError(Exception):
    """The candidate did not answer. The message is safe to show to agents."""


class BaselineError(Exception):
    """The seed did not answer. It is no CandidateError, so that no candidate is marked down."""


class Candidate:
    """The judge's handle on the candidate, or on the baseline, which runs in another sandbox."""

    Error: type[Exception] = CandidateError
    baseline: Candidate

    def __init__(self, channel: sla_wire.Channel, opening: dict[str, Any]) -> None:
        self.seed: int = opening["seed"]
        self.split: str = opening["split"]
        self.stage: str | None = opening["stage"]
        self.measure: str = opening["measure"]
        self.repeat: bool = opening["repeat"]
        self.commands: dict[str, str] = opening["commands"]
        self.seconds = 0.0
        self.cpu_seconds = 0.0
        self._channel = channel

    def call(self, target: str, /, *args: object, **kwargs: object) -> Any:
        """Call `"file.py:function"` in the candidate's sandbox, and return its answer."""
        return self._ask({"op": "call", "target": target}, {"args": list(args), "kwargs": kwargs})

    def run(self, argv: Sequence[object], stdin: bytes | str = b"", *, count: bool = False) -> Any:
        """Run a command in the candidate's sandbox. An exit code other than 0 raises nothing.

        With `count`, the result has the `instructions` that the command executed.
        """
        if isinstance(argv, (str, bytes)):
            raise TypeError('argv is a list, such as ["make"] or ["sh", "-c", "make all"]')
        request = {"op": "run", "argv": [str(word) for word in argv], "count": bool(count)}
        return _completed(self._ask(request, stdin))

    def read(self, path: str | os.PathLike[str]) -> bytes:
        """Return the bytes of a file in the candidate's folder."""
        content: bytes = self._ask({"op": "read", "path": os.fspath(path)}, None)
        return content

    def restart(self) -> None:
        """Replace the candidate's sandbox with a new one, so that it remembers nothing."""
        self._ask({"op": "restart"}, None)

    def _ask(self, request: dict[str, Any], value: object) -> Any:
        with _ONE_REQUEST:
            self._channel.send(request, sla_wire.encode(value))
            reply, body = self._channel.receive()
            self.seconds, self.cpu_seconds = reply["seconds"], reply["cpu_seconds"]
        if "error" in reply:
            raise self.Error(reply["error"])
        try:
            return sla_wire.decode(body)
        except sla_wire.NotPlainData as error:
            print(f"The candidate's answer {error}", file=sys.stderr)
            raise self.Error("The candidate's answer is not plain data.") from None


class BaselineHandle(Candidate):
    """The judge's handle on the seed."""

    Error = BaselineError

    def _ask(self, request: dict[str, Any], value: object) -> Any:
        return super()._ask({**request, "baseline": True}, value)


def _completed(fields: dict[str, Any]) -> Any:
    """Return a command's result. Judges unpack five fields, so the others are only attributes."""
    from collections import namedtuple

    class Completed(namedtuple("Completed", "returncode stdout stderr seconds truncated")):
        cpu_seconds = fields.pop("cpu_seconds")
        instructions = fields.pop("instructions")

    return Completed(**fields)


def as_json(value: Any) -> object:
    """Convert a value to plain JSON. Results often hold NumPy's numbers, fractions or sets."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [as_json(item) for item in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    return float(value) if hasattr(value, "as_integer_ratio") else str(value)


def result_as_json(result: object) -> object:
    """Convert a judge's result to plain JSON.

    Its files stay exactly as they are, for the evaluator to accept or refuse.
    """
    if not isinstance(result, Mapping) or not isinstance(result.get("files"), Mapping):
        return as_json(result)
    files = {str(name): _file_as_json(content) for name, content in result["files"].items()}
    return {str(key): files if key == "files" else as_json(item) for key, item in result.items()}


def _file_as_json(content: object) -> object:
    if isinstance(content, (bytes, bytearray)):
        return {"$bytes": binascii.b2a_base64(content).decode()}
    return content if isinstance(content, str) else None


def load_judge(path: str) -> Any:
    file = os.path.abspath(path)
    sla_wire.add_to_path(0, os.path.dirname(file))
    name = os.path.splitext(os.path.basename(file))[0]
    spec = spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        sys.exit(f"{path} is not a Python file")
    judge = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(judge)
    if not hasattr(judge, "evaluate"):
        sys.exit(f"{path} must define evaluate(candidate)")
    return judge


def print_traceback(error: Exception) -> None:
    import traceback

    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    print(text.replace(os.getcwd() + "/", ""), end="", file=sys.stderr, flush=True)


def main() -> None:
    channel = sla_wire.Channel()
    try:
        opening, _ = channel.receive()  # waits until the evaluator says to begin
        candidate, baseline = Candidate(channel, opening), BaselineHandle(channel, opening)
        candidate.baseline = baseline.baseline = baseline
        result = load_judge(sys.argv[1]).evaluate(candidate)
        channel.send({"op": "result"}, sla_wire.json_line(result_as_json(result)))
    except CandidateError as error:
        channel.send({"op": "fail", "error": str(error)})
    except BaselineError as error:
        channel.send({"op": "fail", "error": str(error), "baseline": True})
    except Exception as error:  # the judge's own; the evaluator knows by the missing result
        print_traceback(error)
        os._exit(1)
    os._exit(0)  # without waiting for threads that the judge left
