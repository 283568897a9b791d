"""The host passes the judge's messages to the workers, in the candidate's sandbox.

It runs none of the candidate's code itself, so it answers even while a call is stuck.
"""

from __future__ import annotations

import os
import signal
import time
import traceback
from contextlib import suppress
from typing import Any

from .switchboard import Line, Switchboard
from .worker import Worker

_switchboard = Switchboard()
_processes: dict[str, int] = {}  # by the name of its line, which is that of the evaluator's
_unwanted: set[str] = set()


def serve(orders: list[list[Any]], seconds: float) -> list[list[Any]]:
    """Carry out the orders, and return the workers' replies as soon as there are any.

    Each order is to `start` a worker, to `send` it a message, or to `end` it.
    """
    for order, name, content in orders:
        if order == "start":
            _start(name, content)
        elif order == "send":
            _switchboard.send(name, content)
        else:
            _unwanted.add(name)
    deadline = time.monotonic() + seconds
    replies: list[list[Any]] = []
    while True:
        for name in _unwanted & _processes.keys():
            with suppress(OSError):
                os.killpg(_processes[name], signal.SIGKILL)
        for name, reply in _switchboard.receive(max(0, deadline - time.monotonic())):
            if reply is None:
                replies.append([name, {"event": "ended", "signal": _reap(name)}])
            elif reply["event"] == "started":
                _processes[name] = reply["process"]
            else:
                if reply.pop("has_numpy"):  # now, rather than in a call that the evaluator times
                    __import__("numpy")
                replies.append([name, reply])
        if replies or time.monotonic() >= deadline:
            return replies


def _start(name: str, helpers: list[str]) -> None:
    line = Line(_switchboard.folder, name)
    if os.fork():
        line.close()
        return
    try:
        Worker(line, _switchboard.folder, helpers).run()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _reap(name: str) -> str:
    """Return the name of the signal that ended a worker, if that is known."""
    with suppress(KeyError, OSError, ValueError):
        process = _processes.pop(name)
        with suppress(OSError):
            os.killpg(process, signal.SIGKILL)
        return signal.Signals(os.WTERMSIG(os.waitpid(process, 0)[1])).name
    return ""
