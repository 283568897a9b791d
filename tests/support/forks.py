"""A server that forks real `sla` processes, so that none spends a second on its imports.

A fork has its own folder, environment and streams, gets signals, and exits as `sla` always does.
"""

import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

_PRELOADED = (
    *("orchestrator.cli.live_progress", "orchestrator.cli.output", "orchestrator.api.run"),
    *("orchestrator.api.check", "orchestrator.api.control", "orchestrator.api.records"),
    *("alembic.command", "genai_prices.data", "psycopg", "sqlalchemy.dialects.sqlite"),
    *("orchestrator.agents.builtin.loop", "pydantic_ai.models.openai"),
    *("dulwich.index", "dulwich.object_store", "tree_sitter"),
)
_READ_AT_START = ("PYTHON", "LC_", "LANG", "LD_", "TZ")  # variables, by their first letters
_NUMBER_SIZE = 8  # of a process id or an exit status, in digits


class ForkedProcess:
    """A fork, with as much of `subprocess.Popen` as the tests use."""

    def __init__(self, connection, stdout, stderr):
        self.stdout, self.stderr = stdout, stderr
        self.pid = _next_number(connection)
        self._status = _in_thread(_last_number, connection)

    @property
    def returncode(self):
        return self._status.result() if self._status.done() else None

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        return self._status.result(timeout)

    def communicate(self, timeout=None):
        stdout, stderr = self._output
        self.wait(timeout)
        return stdout.result(timeout), stderr.result(timeout)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    @cached_property
    def _output(self):
        return _in_thread(_read_all, self.stdout), _in_thread(_read_all, self.stderr)


class ForkServer:
    """The tests' side of the server, which starts on first use."""

    def __init__(self):
        self._stack, self._environment = ExitStack(), dict(os.environ)

    def can_start(self, env, options):
        """Return whether a fork would be like a new process with these arguments of `Popen`."""
        changed = {name for name, _ in env.items() ^ self._environment.items()}
        only_streams = options.keys() <= {"stdout", "stderr"} and all(options.values())
        return only_streams and not any(name.startswith(_READ_AT_START) for name in changed)

    def start(self, arguments, cwd, env, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        with ExitStack() as sent:
            ours, theirs = socket.socketpair()
            descriptors, pipes = [sent.enter_context(theirs).fileno()], [None, None]
            for index, stream in enumerate((stdout, stderr)):
                if stream == subprocess.PIPE:
                    reading, stream = os.pipe()
                    sent.callback(os.close, stream)
                    pipes[index] = os.fdopen(reading)
                descriptors.append(stream if isinstance(stream, int) else stream.fileno())
            socket.send_fds(self._requests, [b"!"], descriptors)
        ours.sendall(json.dumps([arguments, str(cwd), env]).encode())
        ours.shutdown(socket.SHUT_WR)
        return ForkedProcess(ours, *pipes)

    def close(self):
        self._stack.close()

    @cached_property
    def _requests(self):
        ours, theirs = socket.socketpair()
        with theirs:
            argv, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
            server = subprocess.Popen(argv, stdin=theirs, cwd=root, env=self._environment)
        self._stack.enter_context(server)
        return self._stack.enter_context(ours)


def _in_thread(function, argument):
    pool = ThreadPoolExecutor()
    future = pool.submit(function, argument)
    pool.shutdown(wait=False)
    return future


def _next_number(connection):
    return int(connection.recv(_NUMBER_SIZE, socket.MSG_WAITALL))


def _last_number(connection):
    with connection:
        return _next_number(connection)


def _read_all(stream):
    if stream and not stream.closed:
        with stream:
            return stream.read()
    return None


def _serve():
    """Serve requests. This returns only in a fork, which is then ready to act as `sla`."""
    gc.disable()
    for module in _PRELOADED:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        if os.fork() == 0:
            requests.close()
            return _fork_and_watch(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    sys.exit()


def _fork_and_watch(control, stdout, stderr):
    """Return in the fork. Its parent tells the test of its id and its exit status."""
    with socket.socket(fileno=control) as connection, connection.makefile() as request:
        arguments, cwd, env = json.load(request)
        if pid := os.fork():
            os.close(stdout)
            os.close(stderr)
            with suppress(ConnectionError):
                connection.sendall(b"%*d" % (_NUMBER_SIZE, pid))
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                connection.sendall(b"%*d" % (_NUMBER_SIZE, status))
            os._exit(0)
    for standard, descriptor in enumerate((stdout, stderr), 1):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["sla", *arguments]


if __name__ == "__main__":
    _serve()
    importlib.import_module("orchestrator.cli").main()
