"""This program runs a judge in any language, passes on its requests and reads its result."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from evaluators.programs import sla_client, sla_wire
else:
    import sla_client
    import sla_wire


class RequestServer:
    """A server that passes the requests of `sla-candidate` on to the evaluator.

    It uses named pipes, since they reach every descendant of the judge and no sandbox forbids them.
    """

    def __init__(self, evaluator: sla_wire.Channel, folder: str) -> None:
        self.lock = threading.Lock()
        # The status that it gives `sla-candidate`, its message, and whether it is the baseline's.
        self.last_failure: tuple[int, str, bool] | None = None
        self._evaluator = evaluator
        nothing = {"seconds": 0.0, "cpu_seconds": 0.0, "instructions": None}
        self._totals: dict[bool, dict[str, Any]] = {False: dict(nothing), True: dict(nothing)}
        # Opened both ways, so that neither ends when one of the judge's processes closes it.
        self._requests = os.fdopen(_new_pipe(os.path.join(folder, "requests")), "rb")
        self._replies = os.fdopen(_new_pipe(os.path.join(folder, "replies")), "wb")

    def serve(self) -> None:
        while True:
            line = self._requests.readline(sla_wire.MAX_HEADER)
            try:
                request = json.loads(line)
                operation = request["op"]
            except (ValueError, TypeError, KeyError):
                give_up(f"Not the header of a request: {line!r:.200}")
            body = self._requests.readline(sla_wire.MAX_BODY)
            with self.lock:
                reply, answer = self._ask(operation, request, body)
            self._replies.write(sla_wire.json_line(reply) + answer)
            self._replies.flush()

    def _ask(
        self, operation: object, request: dict[str, Any], body: bytes
    ) -> tuple[dict[str, Any], bytes]:
        baseline = bool(request.get("baseline"))
        totals = self._totals[baseline]
        if operation == "seconds":
            return totals, b"null\n"
        self._evaluator.send(request, body)
        if operation in ("result", "fail"):
            os._exit(0)
        reply, answer = self._evaluator.receive()
        totals.update(seconds=reply["seconds"], cpu_seconds=reply["cpu_seconds"])
        self.last_failure = None
        if operation == "call":
            try:  # the candidate wrote this line, and the judge's parser may be a lenient one
                answer = sla_wire.encode(sla_wire.decode(answer))
            except sla_wire.NotPlainData:
                reply["error"], answer = "The candidate's answer is not plain data.", b"null\n"
        if "error" in reply:
            self.last_failure = sla_client.UNANSWERED, reply["error"], baseline
        elif operation == "run":
            completed = json.loads(answer)
            if request.get("count"):
                totals["instructions"] = completed["instructions"]
            if code := completed["returncode"]:
                message = "A command that the judge ran on the candidate exited with an error."
                self.last_failure = sla_client.exit_status(code), message, baseline
        return reply, answer


def _new_pipe(path: str) -> int:
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR)


def give_up(reason: str) -> NoReturn:
    """Exit without a result, which the evaluator takes for the judge's fault."""
    print(reason, file=sys.stderr, flush=True)
    os._exit(1)


def install_client() -> str:
    """Write the `sla-candidate` script, and return its folder.

    It goes in the working folder, since the temporary one may forbid programs.
    """
    folder = os.path.abspath(".sla-bin")
    os.mkdir(folder)
    path = os.path.join(folder, "sla-candidate")
    with open(path, "w") as script:
        client = shlex.join([sys.executable, "-EsB", sla_client.__file__])
        script.write(f'#!/bin/sh\nexec {client} "$@"\n')
    os.chmod(path, 0o700)
    return folder


def read_result(printed: bytes) -> object:
    for parse in (float, json.loads):  # float first, for the `.5` of bc and the `-nan` of C
        try:
            return parse(printed)
        except (ValueError, RecursionError):
            continue
    give_up(
        "The judge must print one number or one JSON object on standard output, and all else on "
        f"standard error. It printed: {printed!r:.500}"
    )


def main() -> None:
    evaluator = sla_wire.Channel()
    opening, _ = evaluator.receive()
    folder = tempfile.mkdtemp(prefix="judge-")
    server = RequestServer(evaluator, folder)
    threading.Thread(target=server.serve, daemon=True).start()
    variables = {
        **os.environ,
        "PATH": f"{install_client()}:{os.environ.get('PATH', os.defpath)}",
        "SLA_SEED": str(opening["seed"]),
        "SLA_SPLIT": opening["split"],
        "SLA_STAGE": opening["stage"] or "",
        "SLA_MEASURE": opening["measure"],
        "SLA_REPEAT": "1" if opening["repeat"] else "",
        **{f"SLA_COMMAND_{name.upper()}": text for name, text in opening["commands"].items()},
        "SLA_REQUESTS": os.path.join(folder, "requests"),
        "SLA_REPLIES": os.path.join(folder, "replies"),
    }
    with open(os.path.join(folder, sla_client.RESULT), "a+b") as output:
        try:
            status = subprocess.call(sys.argv[1:], stdout=output, env=variables)
        except OSError as error:
            give_up(f"evaluator.command: cannot run {sys.argv[1]}: {error.strerror}")
        output.seek(0)
        printed = output.read(sla_wire.MAX_BODY)
    with server.lock:
        failure = server.last_failure
        if status == 0:
            evaluator.send({"op": "result"}, sla_wire.json_line(read_result(printed)))
        elif failure and status == failure[0]:  # as under `set -e`: an error that it did not catch
            evaluator.send({"op": "fail", "error": failure[1], "baseline": failure[2]})
        else:
            give_up(f"evaluator.command exited with status {status}.")
        os._exit(0)


if __name__ == "__main__":
    main()
