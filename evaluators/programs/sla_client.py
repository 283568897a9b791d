"""This is the `sla-candidate` command, by which a judge in any language reaches the candidate."""

from __future__ import annotations

import fcntl
import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from evaluators.programs import sla_wire
else:
    import sla_wire

USAGE = """\
usage: sla-candidate run [--stdin] [--count] PROGRAM [ARGUMENT...]
       sla-candidate call FILE.py:FUNCTION [JSON...]
       sla-candidate read PATH
       sla-candidate restart
       sla-candidate seconds | cpu-seconds | instructions
With --baseline first, each goes to the seed instead."""
RESULT = "result"  # the file, beside the pipes, that is the judge's standard output
UNANSWERED = 125
_MISUSED = 2


def exit_status(returncode: int) -> int:
    """Convert a return code to a shell's exit status, in which signal N is 128 + N."""
    return 128 - returncode if returncode < 0 else returncode


def leave(message: str, status: int) -> NoReturn:
    """Print the message and exit."""
    print(f"sla-candidate: {message}", file=sys.stderr)
    sys.exit(status)


def _in_pipe_folder(name: str) -> str:
    return os.path.join(os.path.dirname(os.environ["SLA_REQUESTS"]), name)


def ask(request: dict[str, Any], body: bytes = b"null\n") -> tuple[dict[str, Any], bytes]:
    """Send one request, and return the reply's header and the answer."""
    with open(_in_pipe_folder("turn"), "a+b", buffering=0) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.fstat(lock.fileno()).st_size:  # or this request would get the reply to that one
            leave("an earlier sla-candidate was killed before its reply came", _MISUSED)
        lock.write(b"waiting")
        with open(os.environ["SLA_REQUESTS"], "wb") as requests:
            requests.write(sla_wire.json_line(request) + body)
        with open(os.environ["SLA_REPLIES"], "rb") as replies:
            reply, answer = json.loads(replies.readline()), replies.readline()
        lock.truncate(0)
    if "error" in reply:
        leave(reply["error"], UNANSWERED)
    return reply, answer


def show(content: bytes, *descriptors: int) -> None:
    """Write the candidate's bytes to the first of these that is not the judge's result."""
    result = os.stat(_in_pipe_folder(RESULT))
    for descriptor in descriptors:
        if not os.path.samestat(os.fstat(descriptor), result):
            try:
                with open(descriptor, "wb", closefd=False) as stream:
                    stream.write(content)
            except BrokenPipeError:  # as with `| head -1`
                pass
            return


def run(argv: list[str], side: dict[str, bool]) -> int:
    options = set()
    while argv and argv[0] in ("--stdin", "--count"):
        options.add(argv.pop(0))
    if not argv:
        leave(USAGE, _MISUSED)
    # Only on request: in a loop that reads hidden cases, the rest would go to the candidate.
    stdin = sys.stdin.buffer.read() if "--stdin" in options else b""
    request = {"op": "run", "argv": argv, "count": "--count" in options, **side}
    completed = sla_wire.decode(ask(request, sla_wire.encode(stdin))[1])
    show(completed["stdout"], 1, 2)
    show(completed["stderr"], 2)
    return exit_status(completed["returncode"])


def call(target: str, words: list[str], side: dict[str, bool]) -> None:
    try:
        arguments = [json.loads(word) for word in words]
    except ValueError as error:
        leave(f"each argument of a call is JSON, so text needs quotes: {error}", _MISUSED)
    request = {"op": "call", "target": target, **side}
    show(ask(request, sla_wire.json_line({"args": arguments}))[1], 1, 2)


def print_total(name: str, side: dict[str, bool]) -> None:
    total = ask({"op": "seconds", **side})[0][name.replace("-", "_")]
    if total is None:
        leave("nothing has been counted; use run --count first", _MISUSED)
    print(total if name == "instructions" else f"{total:.9f}")


def main() -> int:
    arguments = sys.argv[1:]
    side = {"baseline": arguments[:1] == ["--baseline"]}
    operation, *words = (arguments[1:] if side["baseline"] else arguments) or [""]
    if operation == "run":
        return run(words, side)
    if operation == "call" and words:
        call(words[0], words[1:], side)
    elif operation == "read" and len(words) == 1:
        show(sla_wire.decode(ask({"op": "read", "path": words[0], **side})[1]), 1, 2)
    elif operation == "restart" and not words:
        ask({"op": "restart", **side})
    elif operation in ("seconds", "cpu-seconds", "instructions") and not words:
        print_total(operation, side)
    else:
        leave(USAGE, _MISUSED)
    return 0


if __name__ == "__main__":
    sys.exit(main())
