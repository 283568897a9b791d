"""Each run of an experiment has a process of its own, which ends when the experiment's does."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Self

from orchestrator.store.database import Database

_POLL_SECONDS = 0.5
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class RunProcessPool:
    """Passes signals on, so that Ctrl-C pauses an experiment's runs as it does a lone one."""

    def __init__(self, database: Database) -> None:
        self.launched: set[str] = set()
        self.failures: dict[str, str] = {}
        self.stopping = False
        self._location = str(database.file or database.url.render_as_string(hide_password=False))
        self._processes: dict[str, subprocess.Popen[str]] = {}
        self._handlers: dict[int, Callable[..., Any] | int | None] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            heeded = [stop for stop in _STOPS if signal.getsignal(stop) != signal.SIG_IGN]
            self._handlers = {stop: signal.signal(stop, self._pass_on) for stop in heeded}
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error:
            self._pass_on(signal.SIGTERM)
        while self._processes:
            self.wait()
        for stop, handler in self._handlers.items():
            signal.signal(stop, handler)

    @property
    def live(self) -> set[str]:
        return set(self._processes)

    def launch(self, run: str) -> None:
        self.launched.add(run)
        self._processes[run] = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", "orchestrator.cli.experiment_run", run],
            env={**os.environ, "SLA_DB": self._location},  # a URL may hold a password
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,  # or a terminal's Ctrl-C would reach it twice
        )
        if self.stopping:  # the signal came as it was being started
            self._processes[run].terminate()

    def wait(self) -> None:
        """For a moment, and then takes note of the processes that have ended."""
        time.sleep(_POLL_SECONDS)
        for run, process in list(self._processes.items()):
            if process.poll() is not None:
                del self._processes[run]
                cause = process.communicate()[0].strip()
                if process.returncode and not self.stopping:
                    self.failures[run] = cause or f"its process ended with {process.returncode}"

    def _pass_on(self, received: int, frame: object = None) -> None:
        self.stopping = True
        for process in self._processes.values():
            process.send_signal(received)
