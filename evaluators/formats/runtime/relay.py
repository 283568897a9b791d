"""The relay runs the evaluator once, and passes its requests to the candidate's sandbox."""

from __future__ import annotations

import builtins
import json
import marshal
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import process_settings, watch
from .job import Outcome
from .layout import DRIVER, LIBRARY, PRIVATE, SHIPPED, ship, write
from .switchboard import Switchboard

_IDLE = 0.02  # seconds between looks at the evaluator, while it makes no call
_SHORTEST_WAIT, _LONGEST_WAIT = 0.005, 0.25  # for a reply, before new requests are looked for
_MANY_CALLS = 200
_EVENTS = ("returned", "raised", "callback", "looked", "ended")
_UNANSWERED = ("look", "interrupt")  # operations that start no wait of their own


class Relay:
    """One run of a sealed evaluator."""

    def __init__(
        self, candidate: Any, plan: dict[str, Any], deadline: float, *, takes_changes: bool = True
    ) -> None:
        """With `takes_changes`, what the candidate does to its arguments reaches the evaluator."""
        self.failure: Exception | None = None  # of the candidate's latest request
        self.call_seconds = 0.0  # in the candidate's code, by its own word, apart from loading it
        self.waited_seconds = 0.0  # for those calls
        self._calls = 0
        self._is_loading = False
        self._candidate = candidate
        self._plan = plan
        self._deadline = deadline
        self._takes_changes = takes_changes
        self._folder = Path(tempfile.mkdtemp(prefix="sealed-")).resolve()
        self._stand_ins = self._folder / watch.CANDIDATE
        self._switchboard = Switchboard()
        self._waiting: dict[str, int] = {}  # replies that each process with a worker is owed
        self._scripts: set[str] = set()  # the processes that run the program as a script
        self._lines: dict[str, int] | None = None  # how many each source file has

    @property
    def saw_changes(self) -> bool:
        return (self._folder / watch.CHANGED).exists()

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(self._read(watch.NOTES).splitlines()))

    def run(self) -> Outcome:
        result = self._folder / "outcome.json"
        self._prepare()
        paths = [str(LIBRARY / "watched"), str(LIBRARY), os.environ.get("PYTHONPATH")]
        variables = {**os.environ, watch.VARIABLE: str(self._folder)}
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        command = [*DRIVER, str(self._stand_ins), str(result), self._candidate.split]
        with subprocess.Popen(command, env=variables) as driver:
            try:
                finding = self._serve(driver)
            finally:
                driver.kill()
        if finding := finding or self._read(watch.FINDING):  # whatever the evaluator made of it
            return refused(finding)
        if driver.returncode or not result.exists():
            raise self.failure or RuntimeError(f"the evaluator exited with {driver.returncode}")
        return dict(json.loads(result.read_text("utf-8")))

    def _read(self, name: str) -> str:
        return (self._folder / name).read_text() if (self._folder / name).exists() else ""

    def _prepare(self) -> None:
        self._stand_ins.mkdir()
        lines = []
        for path, names in self._plan["candidate"].items():
            if path.endswith(".py"):
                lines.append(f"{watch.STAND_IN}(globals(), {path!a}, {names!a})\n".encode())
                write(self._stand_ins / path, lines[-1])
        write(self._folder / watch.STAND_INS, b"".join(lines))
        if self._plan["choice"]["is_insisted"]:
            write(self._folder / watch.INSISTED, b"")
        setup = {
            "switchboard": self._switchboard.folder,
            "takes_changes": self._takes_changes,
            "helpers": self._helpers(),
            "programs": [os.path.basename(path) for path in self._plan["candidate"]],
            "inherited": process_settings.snapshot(),
            "folders": (str(PRIVATE), os.path.realpath(tempfile.gettempdir()) + os.sep),
            "output": os.fstat(1).st_ino,
        }
        write(self._folder / watch.SETUP, marshal.dumps(setup))
        self._copy_data()

    def _helpers(self) -> list[str]:
        """Return the names of the seed's modules that the evaluator's folder has too."""
        names = set()
        for path in self._plan["originals"].keys() - self._plan["candidate"].keys():
            if path.endswith(".py"):
                parts = [part for part in path[: -len(".py")].split("/") if part != "__init__"]
                names.add(".".join(parts[1:] if parts[:1] in (["src"], ["evaluator"]) else parts))
        return sorted(names)

    def _copy_data(self) -> None:
        for path in self._plan["candidate"]:
            if path.endswith(watch.DATA):
                with suppress(self._candidate.Error):  # the evaluator says whether it is needed
                    write(self._stand_ins / path, self._candidate.read(path))

    def _serve(self, driver: subprocess.Popen[bytes]) -> str | None:
        """Pass messages until the evaluator ends. Return a finding if they take too long."""
        started = last_request = time.monotonic()
        while driver.poll() is None:
            received = self._switchboard.receive(0 if any(self._waiting.values()) else _IDLE)
            orders = [order for name, request in received for order in self._orders(name, request)]
            now = time.monotonic()
            is_overhead = self._calls > _MANY_CALLS and self.call_seconds < (now - started) / 2
            if is_overhead and now > self._deadline:
                return (
                    f"forwarding the calls takes too much time: the first {self._calls:,} took "
                    f"{now - started:.0f} s, with {self.call_seconds:.1f} s in the candidate"
                )
            last_request = now if orders else last_request
            if any(self._waiting.values()):
                wait = min(max(_SHORTEST_WAIT, (now - last_request) / 20), _LONGEST_WAIT)
                self._exchange(orders, wait)
                self.waited_seconds += 0 if self._is_loading else time.monotonic() - now
            elif orders:
                self._exchange(orders, 0)
        return None

    def _orders(self, name: str, request: Any) -> list[list[Any]]:
        """Return the host's orders for a request, which is None if its process has ended."""
        if request is None:
            return [["end", name, None]] if self._waiting.pop(name, None) is not None else []
        operation, child, message = request
        orders = [] if name in self._waiting else [["start", name, self._helpers()]]
        self._waiting[name] = self._waiting.get(name, 0) + (operation not in _UNANSWERED)
        if child:
            self._waiting[child] = 0
        if operation == "script":
            self._scripts.add(name)
        if operation not in _UNANSWERED:
            self._calls, self.failure = self._calls + 1, None
            self._is_loading = operation == "load"
        return [*orders, ["send", name, message]]

    def _exchange(self, orders: list[list[Any]], seconds: float) -> None:
        if self._lines is None:  # before any of the candidate's code has run
            self._lines = self._count_lines()
            ship(self._candidate, [LIBRARY / "sla_host.py", *LIBRARY.glob("sla_runtime/*.py")])
        replies = self._candidate.call(f"{SHIPPED}/lib/sla_host.py:serve", orders, seconds)
        try:
            for name, reply in replies:
                if name in self._waiting:
                    self._pass_on(name, reply)
        except (TypeError, ValueError, LookupError, AttributeError):
            raise self._candidate.Error("The candidate's answer is unreadable.") from None

    def _pass_on(self, name: str, reply: dict[str, Any]) -> None:
        if reply["event"] not in _EVENTS:
            raise ValueError(reply["event"])
        if reply["event"] == "ended":
            self._waiting[name] = 0
            crash = reply["signal"] in signal.Signals.__members__ and reply["signal"]
            how = f" crashed with {crash}" if crash else "'s process exited without answering"
            self.failure = self._candidate.Error(f"The candidate{how}.")
        elif reply["event"] != "looked":
            self._waiting[name] -= 1
            self.call_seconds += 0 if self._is_loading else max(0, float(reply.get("seconds", 0)))
        if reply["event"] == "raised":
            reply["summary"] = self._summary(reply["error"])
            self.failure = self._candidate.Error(reply["summary"])
        if name in self._scripts:
            self._copy_data()
        self._switchboard.send(name, {"call": "", **reply})

    def _count_lines(self) -> dict[str, int]:
        lines = {}
        for path in self._plan["candidate"]:
            if path.endswith(".py"):
                with suppress(self._candidate.Error):
                    lines[path] = self._candidate.read(path).count(b"\n") + 1
        return lines

    def _summary(self, error: dict[str, Any]) -> str:
        """Describe an exception without the candidate's own words, which may hold hidden inputs."""
        names = [name for _, module, name in error["class"] if module == "builtins"]
        known = [name for name in names if isinstance(getattr(builtins, name, None), type)]
        lines = self._lines or {}
        places = [
            f" at {path}:{int(line)}"
            for path, line in error["places"]
            if line.isdecimal() and 0 < int(line) <= lines.get(path, 0)
        ]
        return f"The candidate raised {(known or ['an exception'])[0]}{''.join(places[-1:])}."


def refused(finding: str) -> Outcome:
    feedback = f"This candidate cannot be scored under the seal, since {finding}."
    return {"score": None, "feedback": feedback, "obstacle": finding}
