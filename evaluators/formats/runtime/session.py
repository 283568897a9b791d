"""A session is the connection of one of the evaluator's processes to its worker.

Nothing that the worker says is trusted, and none of its words are shown.
"""

from __future__ import annotations

import builtins
import dataclasses
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import PurePath
from types import ModuleType
from typing import Any

from . import process_settings, records, unshared, watch
from .errors import ErrorTypes
from .remote import Remote, Withheld, forget_attributes, reference_of, remote
from .switchboard import Line
from .values import Heap

_POLL = 0.01  # seconds between looks at signals, while a call runs
_TIMERS = (signal.SIGALRM, signal.SIGINT)  # by which evaluators end a call
_TEST_RUNNERS = ("unittest", "_pytest")  # whose exceptions would let a candidate skip a test
_OBSTACLES = {
    "private field": "the candidate reads a private field of an object of the evaluator's",
    "attribute": (
        "the candidate reads an attribute of a function, iterator or exception of the evaluator's"
    ),
    "forked callback": "the candidate calls the evaluator's function from another process",
    "no module": "the evaluator hands over a module that the candidate cannot import",
    "went on": "the candidate catches the evaluator's timeout, and goes on",
}
_session: Session | None = None
_starting = threading.Lock()


def session() -> Session:
    """Return this process's session."""
    global _session
    with _starting:
        _session = _session or Session()
    return _session


@dataclasses.dataclass
class _Mirror:
    """A stand-in's namespace, whose assignments are those of the candidate's module."""

    module: Remote
    namespace: dict[str, Any]
    known: dict[str, Any]  # as the worker has it
    takes_changes: bool


class Session(Heap):
    """The evaluator's end. Each of its threads has a thread of the worker, and may wait at once."""

    def __init__(self) -> None:
        super().__init__("e", takes_changes=unshared.SETUP["takes_changes"])
        self.public_names: set[str] = set()  # that the seed defines, so can be shown
        self._line = Line(unshared.SETUP["switchboard"])
        self._child_line: Line | None = None
        self._lock = threading.RLock()
        self._local = threading.local()
        self._calls = count()
        self._inboxes: dict[str, deque[Any]] = {}
        self._functions: dict[str, Any] = {}  # and iterators, that the candidate has been given
        self._mirrors: dict[str, _Mirror] = {}
        self._settings = process_settings.SettingsReader(unshared.SETUP["inherited"])
        self._errors = ErrorTypes(_is_common, self._new_error_class)
        os.register_at_fork(
            before=self._before_fork, after_in_parent=self._in_parent, after_in_child=self._in_child
        )

    def ask(self, operation: str, *arguments: object) -> Any:
        """Have the worker do something, and serve its callbacks until it has."""
        if operation in ("load", "call", "next"):
            unshared.check_before_call()
            self._forward_assignments()
        call = str(next(self._calls))
        raised: dict[str, BaseException] = {}  # by callbacks
        own_thread = "main" if _is_main_thread() else str(threading.get_ident())
        thread = getattr(self._local, "ticket", None) or own_thread
        header = {"operation": operation, "call": call, "thread": thread}
        self._inboxes[call] = deque()
        try:
            while True:
                with _DeferredSignals() as signals:
                    self._send(header, list(arguments))
                    reply, values = self._wait(call, signals)
                if reply["event"] != "callback":
                    signals.deliver()
                    return self._outcome(operation, reply, values, raised)
                header = {"operation": "resume", "call": call, "thread": reply["ticket"]}
                try:
                    signals.deliver()
                    arguments = (self._call_back(reply["ticket"], *values),)
                except BaseException as error:  # the candidate may be meant to catch it
                    if callable(values[0]) or not isinstance(error, StopIteration):
                        raised[str(id(error))] = error
                    header["error"], arguments = self._describe(error), ()
        finally:
            del self._inboxes[call]

    def mirror(self, module: Remote, namespace: dict[str, Any], *, takes_changes: bool) -> None:
        mirror = _Mirror(module, namespace, dict(namespace), takes_changes)
        self._mirrors[reference_of(module)] = mirror

    def unmirror(self, namespace: dict[str, Any]) -> dict[str, Any]:
        """Forget a namespace that is loaded again, and return what it held."""
        for reference, mirror in list(self._mirrors.items()):
            if mirror.namespace is namespace:
                return self._mirrors.pop(reference).known
        return {}

    def refer(self, value: Any) -> list[Any]:
        kind = type(value)
        if issubclass(kind, Remote):
            return ["own", reference_of(value)]
        if kind is ModuleType:
            return ["module", value.__name__]
        if issubclass(kind, PurePath):
            return ["path", str(value)]
        if issubclass(kind, type) and issubclass(value, BaseException):
            return ["error class", self._errors.describe(value)]
        is_iterator = issubclass(kind, Iterator) and not hasattr(kind, "read")
        if not is_iterator and (issubclass(kind, type) or not callable(value)):
            finding = f"the evaluator hands over a {kind.__name__}, which is not plain data"
            watch.cannot_carry(finding)
            raise TypeError(finding)
        self._functions[str(id(value))] = value
        return ["iterator" if is_iterator else "function", str(id(value)), _public_names(value)]

    def resolve(self, kind: str, *parts: Any) -> Any:
        if kind == "error class":
            return self._errors.resolve(*parts)
        return self._functions[parts[0]] if kind == "own" else remote(self.ask, *parts)

    def record_type(self, value: Any) -> list[Any] | None:
        return records.describe(value)

    def new_record(self, description: list[Any]) -> Any:
        raise TypeError("a candidate cannot make an object of the evaluator's")

    def notice_changes(self, changed: list[Any]) -> None:
        if changed:
            watch.mark(watch.CHANGED)
            watch.hear([vars(each) if records.describe(each) else each for each in changed])

    def _send(self, header: dict[str, Any], values: list[Any]) -> None:
        with self._lock:
            message = dict(header)
            if "thread" in header:
                states = (each.outgoing() for each in unshared.GENERATORS.values())
                message["generators"] = {name: s for each in states for name, s in each.items()}
                message["settings"] = self._settings.changes(header["thread"])
                message["captures"] = _captured_streams()
            child = values[0] if header["operation"] == "fork" else None
            message["heap"] = self.encode(values)
            self._line.send((header["operation"], child, pickle.dumps(message, 4)))

    def _wait(self, call: str, signals: _DeferredSignals) -> tuple[dict[str, Any], list[Any]]:
        """Return a call's next event. An exception that ends the wait is raised in the call too."""
        inbox, started = self._inboxes[call], time.monotonic()
        next_look, interruption = started + _POLL, None
        while True:
            try:
                while not inbox:
                    signals.deliver()
                    self._line.wait(_POLL)
                    self._receive()
                    # Another thread may give up on this one, and read what the call has written.
                    if self._objects and not _is_main_thread() and time.monotonic() > next_look:
                        self._send({"operation": "look", "call": ""}, [])
                        next_look = time.monotonic() + max(_POLL, (time.monotonic() - started) / 4)
            except BaseException as error:
                interruption = error
                header = {"operation": "interrupt", "call": call, "error": self._describe(error)}
                self._send(header, [])
                continue
            reply, values = inbox.popleft()
            if interruption is None:
                return reply, values
            if reply["event"] != "callback":
                raise values[0] if reply["event"] == "unreadable" else interruption
            header = {"operation": "resume", "call": call, "thread": reply["ticket"]}
            self._send({**header, "error": self._describe(interruption)}, [])

    def _receive(self) -> None:
        with self._lock:
            for reply in self._line.receive():
                if reply["event"] == "ended":  # in one process, this one would have ended with it
                    os._exit(1)
                try:
                    values = self._take_in(reply)
                except Exception as error:  # a refusal, or whatever a forged reply leads to
                    with suppress(PermissionError):  # it may have been applied in part
                        watch.refuse("the candidate's answer is not plain data")
                    reply, values = {**reply, "event": "unreadable"}, [error]
                self._inboxes.get(reply["call"], deque()).append((reply, values))

    def _take_in(self, reply: dict[str, Any]) -> list[Any]:
        """Apply what the candidate has done besides answering, and return the reply's values."""
        assigned, *values = self.decode(reply["heap"])
        for module, name, value in assigned:
            mirror = self._mirrors.get(reference_of(module))
            if mirror and mirror.takes_changes and name in mirror.known and name[:2] != "__":
                watch.hear(value)
                mirror.namespace[name] = mirror.known[name] = value
        for name, (how, state) in reply["generators"].items():
            unshared.GENERATORS[name].incoming(how, state)
        _repeat_output(reply["output"])
        for name in process_settings.NOTICED:
            if name in reply["settings"]:
                watch.note(f"The candidate changed {name}, which the evaluator does not share.")
        for obstacle in reply["obstacles"]:
            watch.cannot_carry(_OBSTACLES[obstacle])
        unshared.check_reply(reply)
        return values

    def _outcome(
        self, operation: str, reply: dict[str, Any], values: list[Any], raised: dict[str, Any]
    ) -> Any:
        if reply["event"] == "unreadable":
            raise values[0]
        if reply["event"] == "returned":
            is_load = operation == "load"  # whose names only become those of a namespace
            watch.hear([value for _, value in values[0][1]] if is_load else values[0])
            return values[0]
        failure = reply["error"]
        if failure["token"] in raised:
            raise raised[failure["token"]]
        error = self._errors.build(failure["class"], Withheld.of(failure["text"], reply["summary"]))
        if isinstance(error, StopIteration):  # it would end `all(map(...))` as if all had passed
            watch.cannot_carry("the candidate raises StopIteration, which may end the cases early")
            raise RuntimeError(*error.args)
        if isinstance(error, Exception):
            raise error
        if not isinstance(error, SystemExit) or failure["text"] in ("", "0", "None"):
            watch.cannot_carry("the candidate exits in a call, in a way that may pass for success")
        raise SystemExit(1)

    def _call_back(self, ticket: str, function: Any, args: Any, kwargs: Any) -> Any:
        if str(id(function)) not in self._functions:
            raise TypeError("not a function of the evaluator's")
        watch.hear([args, dict(kwargs)])
        forget_attributes()
        outer, self._local.ticket = getattr(self._local, "ticket", None), ticket
        try:
            return function(*args, **dict(kwargs)) if callable(function) else next(function)
        finally:
            self._local.ticket = outer

    def _describe(self, error: BaseException) -> Any:
        lineage, names = self._errors.describe(type(error)), _public_names(error)
        return {"class": lineage, "text": str(error)[:], "token": str(id(error)), "names": names}

    def _new_error_class(self, name: str, base: type[BaseException]) -> type[BaseException]:
        def missing(_: object, attribute: str) -> None:
            if not attribute.startswith("_"):
                watch.cannot_carry("the evaluator reads an attribute of the candidate's exception")
            raise AttributeError(attribute)

        shown = name if name in self.public_names else base.__name__
        return type(shown, (base,), {"__getattr__": missing})

    def _forward_assignments(self) -> None:
        for mirror in list(self._mirrors.values()):
            known, namespace = mirror.known, mirror.namespace
            for name in known.keys() - namespace.keys():
                del known[name]
                self.ask("unset", mirror.module, name)
            for name, value in list(namespace.items()):
                if (name not in known or known[name] is not value) and not name.startswith("__"):
                    known[name] = value
                    if mirror.takes_changes or type(value) is not ModuleType:
                        self.ask("assign", mirror.module, name, value)

    def _before_fork(self) -> None:
        """Fork the worker too, so that the child finds the candidate as it is now."""
        self._lock.acquire()
        self._child_line = Line(unshared.SETUP["switchboard"])
        self.ask("fork", self._child_line.name)

    def _in_parent(self) -> None:
        assert self._child_line
        self._child_line.close()
        self._lock.release()

    def _in_child(self) -> None:
        assert self._child_line
        self._line.close()
        self._line, self._lock = self._child_line, threading.RLock()
        self.restart_count()


class _DeferredSignals:
    """A block in which timers' handlers wait for `deliver`, so that no message is cut in half."""

    def __enter__(self) -> _DeferredSignals:
        self._pending: deque[int] = deque()
        handlers = {each: signal.getsignal(each) for each in _TIMERS} if _is_main_thread() else {}
        self._handlers: dict[int, Any] = {n: each for n, each in handlers.items() if callable(each)}
        for number in self._handlers:
            signal.signal(number, lambda number, _: self._pending.append(number))
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def deliver(self) -> None:
        while self._pending:
            number = self._pending.popleft()
            self._handlers[number](number, sys._getframe())


def _public_names(value: object) -> list[str]:
    return [name for name in dir(value) if not name.startswith("_")]


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _is_common(module: str) -> bool:
    """Return whether a candidate may raise this module's exceptions."""
    file = getattr(sys.modules[module], "__file__", None)
    is_library = watch.is_library(file) if file else module in sys.builtin_module_names
    return module in unshared.SETUP["helpers"] or (
        is_library and not module.startswith(_TEST_RUNNERS)
    )


def _captured_streams() -> list[str]:
    """Return what the evaluator collects inside its own process."""
    names = [n for n in ("stdout", "stderr") if getattr(sys, n) is not getattr(sys, f"__{n}__")]
    names = [name for name in names if not _is_standard(getattr(sys, name))]
    return [*names, "warnings"] if process_settings.records_warnings() else names


def _is_standard(stream: Any) -> bool:
    try:
        return stream.fileno() in (1, 2)
    except (AttributeError, OSError, ValueError):
        return False


def _repeat_output(output: list[list[str]]) -> None:
    """Give the evaluator what it collects. Its real output is never the candidate's to write."""
    captured = _captured_streams() if output else []
    for stream, text, *category in output:
        if stream == "warnings" and stream in captured:
            kind = getattr(builtins, category[0])
            message = Withheld.of(text, "The candidate gave a warning.")
            if issubclass(kind, Warning):
                warnings.warn_explicit(kind(message), kind, "candidate", 0)
        elif stream in captured:
            watch.hear(text)
            getattr(sys, stream).write(text)
        elif stream == "printed" and os.fstat(1).st_ino != unshared.SETUP["output"]:
            watch.note("What the candidate prints does not reach the evaluator's own output.")
