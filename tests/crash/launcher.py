"""A server that forks real `sla` processes, which saves each of them the time of its imports.

It adopts its orphans, so whatever outlives an `sla` process becomes its child, however detached.
"""

import ctypes
import importlib
import json
import os
import signal
import subprocess
import sys
import time
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path

SECONDS_TO_VANISH = 5
_PRELOADED = (
    *("orchestrator.cli.live_progress", "orchestrator.cli.output", "orchestrator.api.run"),
    *("alembic.command", "genai_prices.data", "psycopg", "sqlalchemy.dialects.sqlite"),
)
_PR_SET_CHILD_SUBREAPER = 36


class Daemon:
    """One `sla` process, whose output goes to a file."""

    def __init__(self, server, arguments, environment, log):
        self._server, self._log = server, log
        log.write_text("")
        print(json.dumps([arguments, environment, str(log)]), file=server.stdin, flush=True)
        self._pid = json.loads(server.stdout.readline())

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def alive(self):
        return Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"

    def kill(self):
        """Gives its exit status, and the command lines of the processes that outlived it."""
        os.kill(self._pid, signal.SIGKILL)  # not yet reaped, so the id is still its own
        print(file=self._server.stdin, flush=True)
        return json.loads(self._server.stdout.readline())


@contextmanager
def launcher():
    """Gives a function that starts a `Daemon`."""
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        yield lambda *details: Daemon(server, *details)


def _serve():
    assert ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    for module in _PRELOADED:
        importlib.import_module(module)
    while order := sys.stdin.readline():
        if (pid := os.fork()) == 0:
            _become_sla(*json.loads(order))
        print(pid, flush=True)
        if not sys.stdin.readline():  # the test itself has ended
            os.kill(pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        print(json.dumps([status, _survivors()]), flush=True)


def _become_sla(arguments, environment, log):
    from orchestrator.cli import main

    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream, source in enumerate([os.open(os.devnull, os.O_RDONLY), output, output]):
        os.dup2(source, stream)
    os.environ.update(environment)
    sys.argv = ["sla", *arguments]
    try:
        main()
    except SystemExit:
        raise
    except BaseException:  # its traceback belongs in the log, and it must not go on as a server
        traceback.print_exc()
    sys.exit(1)


def _survivors():
    deadline = time.monotonic() + SECONDS_TO_VANISH
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.005)
        return [_end(pid) for pid in _children()]
    return []


def _children():
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == os.getpid():
                yield int(stat.parent.name)


def _end(pid):
    command = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
    os.kill(pid, signal.SIGKILL)
    return command


if __name__ == "__main__":
    _serve()
