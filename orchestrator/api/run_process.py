"""Starts each run of `sla serve` or an experiment in a child process, to contain its failures.

`RunProcess` is the parent's side and `run_child` is the child's. The parent writes one line of
`ChildArgs` to the child's stdin and keeps that pipe open, so the child sees it close however the
parent ends. The child logs to stderr, reports a failure on stdout, and exits with a `ChildExit`.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import structlog

from evaluators.machine.slots import Kind, Slots, shared_slots
from orchestrator.errors import (
    InputError,
    RunBusy,
    RunSuspended,
    StorageError,
    is_disk_full,
    may_pass,
)
from orchestrator.text import clip
from sandbox import SandboxError, SandboxUnavailable

# The parent reads an error only after the child has exited, so it must fit in a pipe.
_DAEMON_ERROR_BYTES = 4000
_EXPERIMENT_ERROR_CHARACTERS = 2000
_POLL_SECONDS = 0.5
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class ChildArgs:
    """What the child needs to resume a run. It goes on stdin, since `db` may hold a password."""

    db: str
    run: str
    parent: Literal["daemon", "experiment"]  # decides how the child stops and words its errors
    overrides: list[str] = field(default_factory=list)
    slots: dict[Kind, int] = field(default_factory=dict)  # limits that the daemon's runs share
    slots_folder: str = ""


class ChildExit(IntEnum):
    """The child's exit status."""

    FINISHED = 0
    FAILED = 1  # another try may succeed
    REFUSED = 2  # bad input, or no usable sandbox
    PAUSED = 3  # by a person, or for a cause that a person must fix
    BUSY = 4  # another process owns the run
    POSTPONED = 5  # by trouble with the provider, the storage or the judge, which may pass


class RunProcess:
    """A child process that resumes one run. With `gpus`, it sees only the GPUs of those UUIDs."""

    def __init__(self, args: ChildArgs, gpus: Sequence[str] | None = None) -> None:
        self.signals: set[int] = set()  # those that it has been sent
        visible = {} if gpus is None else {"CUDA_VISIBLE_DEVICES": ",".join(gpus)}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", "orchestrator", "sit"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | visible,
            start_new_session=True,  # the parent passes Ctrl-C on; it must not arrive twice
        )
        assert self._process.stdin
        assert self._process.stdout
        self._stdin, self._error_file = self._process.stdin, self._process.stdout
        os.set_blocking(self._error_file.fileno(), False)
        with suppress(BrokenPipeError):  # it has died, which `status` will show
            self._stdin.write(f"{json.dumps(asdict(args))}\n".encode())

    @property
    def status(self) -> int | None:
        """Return the exit status, the negated signal that killed it, or None while it runs."""
        return self._process.poll()

    @cached_property
    def error(self) -> str:
        """Return the failure that the child reported, or "". Ask only after it has exited."""
        return (self._error_file.read() or b"").decode(errors="replace")

    def send_signal(self, number: int) -> None:
        self.signals.add(number)
        self._process.send_signal(number)

    def close(self) -> None:
        self._stdin.close()
        self._error_file.close()


class RunProcessPool:
    """The processes of an experiment's runs.

    It passes signals on, so that Ctrl-C pauses those runs as it does a single one.
    """

    def __init__(self, db: str) -> None:
        self.launched: set[str] = set()
        self.failures: dict[str, str] = {}  # the cause, by run
        self.stopping = False
        self._db = db
        self._processes: dict[str, RunProcess] = {}
        self._old_handlers: dict[int, Callable[..., Any] | int | None] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            handled = [stop for stop in _STOP_SIGNALS if signal.getsignal(stop) != signal.SIG_IGN]
            self._old_handlers = {stop: signal.signal(stop, self._forward) for stop in handled}
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error:
            self._forward(signal.SIGTERM)
        while self._processes:
            self.wait()
        for stop, handler in self._old_handlers.items():
            signal.signal(stop, handler)

    @property
    def live(self) -> set[str]:
        return set(self._processes)

    def launch(self, run: str) -> None:
        self.launched.add(run)
        self._processes[run] = RunProcess(ChildArgs(self._db, run, parent="experiment"))
        if self.stopping:  # the signal came while the process was starting
            self._processes[run].send_signal(signal.SIGTERM)

    def wait(self) -> None:
        """Sleep briefly, then collect the processes that have exited."""
        time.sleep(_POLL_SECONDS)
        for run, process in list(self._processes.items()):
            if (status := process.status) is None:
                continue
            del self._processes[run]
            if status not in (ChildExit.FINISHED, ChildExit.PAUSED) and not self.stopping:
                self.failures[run] = process.error.strip() or f"its process ended with {status}"
            process.close()

    def _forward(self, received: int, frame: object = None) -> None:
        self.stopping = True
        for process in self._processes.values():
            process.send_signal(received)


def run_child() -> ChildExit:
    """Resume the run that stdin names, as the child of a `RunProcess`. Logging must be set up."""
    if not (line := sys.stdin.readline()):  # the parent has died already
        return ChildExit.FAILED
    args = ChildArgs(**json.loads(line))
    if args.parent == "experiment":
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # exit at once, until the engine handles it
    threading.Thread(target=_stop_with_parent, args=[args], daemon=True).start()
    error_file = _reserve_stdout()
    processors = structlog.get_config()["processors"]
    structlog.configure([lambda _, __, event: {"run": args.run, **event}, *processors])
    folder = Path(args.slots_folder)
    shared_slots.set({kind: Slots(folder, kind, count) for kind, count in args.slots.items()})

    def fail(cause: object, status: ChildExit = ChildExit.FAILED) -> ChildExit:
        if args.parent == "daemon":
            text = clip(str(cause), _DAEMON_ERROR_BYTES)
        else:
            text = str(cause)[-_EXPERIMENT_ERROR_CHARACTERS:]
        with suppress(BrokenPipeError):  # the parent has died
            os.write(error_file, text.encode(errors="replace"))
        return status

    from orchestrator.api.run import resume  # slow, and the parent may die meanwhile

    try:
        run = resume(args.run, db=args.db, overrides=args.overrides)
    except RunBusy as error:
        return fail(error, ChildExit.BUSY)
    except (InputError, SandboxUnavailable) as error:
        return fail(error, ChildExit.REFUSED)
    except RunSuspended as error:  # its advice is for a person, and a daemon needs none
        cause = error.__cause__ if args.parent == "daemon" else None
        return fail(cause or error, ChildExit.POSTPONED)
    except StorageError as error:
        return fail(error, ChildExit.POSTPONED)
    except Exception as error:
        if is_disk_full(error):
            return fail(error, ChildExit.POSTPONED)
        if args.parent == "daemon":
            fail(f"{type(error).__name__}: {error}")
        elif isinstance(error, SandboxError | OSError):
            return fail(error)
        raise
    if args.parent == "daemon" and run.stop_reason == "signal":
        return fail(run.stop_detail)  # so that the daemon tries again
    if args.parent == "daemon" and may_pass(run.stop_reason, run.stop_detail):
        return fail(run.stop_detail, ChildExit.POSTPONED)
    return ChildExit.FINISHED if run.status == "finished" else ChildExit.PAUSED


def _stop_with_parent(args: ChildArgs) -> None:
    """Stop this process when the parent's end of stdin closes.

    A daemon's child exits at once, so that the next daemon finds the run free. An experiment's
    child pauses its run first.
    """
    while os.read(sys.stdin.fileno(), 1):
        pass
    if args.parent == "daemon":
        os._exit(ChildExit.FAILED)
    os.kill(os.getpid(), signal.SIGTERM)


def _reserve_stdout() -> int:
    """Return a private descriptor for stdout's pipe, and discard whatever else is printed."""
    reserved = os.dup(sys.stdout.fileno())
    with open(os.devnull, "wb") as devnull:
        os.dup2(devnull.fileno(), sys.stdout.fileno())
    return reserved
