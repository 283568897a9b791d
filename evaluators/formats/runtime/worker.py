"""A worker runs the candidate for one of the evaluator's processes, thread for thread."""

from __future__ import annotations

import copy
import dataclasses
import importlib.util
import mmap
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from queue import SimpleQueue
from types import GeneratorType
from typing import Any, NoReturn

from . import records
from .errors import ErrorTypes
from .operators import FORWARDED, REFUSED
from .side_effects import SideEffects
from .switchboard import Line, loads
from .values import Heap

_WORKSPACE = os.getcwd()
_INTERRUPT = signal.SIGRTMIN + 5  # one that candidates do not use
_CONSTANTS = (bool, int, float, type(None))
_MISSING = object()


@dataclasses.dataclass
class _Call:
    """A request that is being served."""

    name: str
    thread: int = 0
    is_in_candidate: bool = False  # else in this module, which an interruption must not cut short
    interruption: BaseException | None = None  # that is yet to be raised
    was_interrupted: bool = False


class Worker(Heap):
    """The candidate's end of a session."""

    def __init__(self, line: Line, folder: str, helpers: list[str]) -> None:
        super().__init__("c")
        self._folder = folder  # of the host's switchboard
        self._effects = SideEffects(helpers)
        self._errors = ErrorTypes(lambda _: True, self._class_of_stand_ins)
        self._own: dict[str, Any] = {}  # the candidate's objects, which the evaluator refers to
        self._given: dict[str, Any] = {}  # stand-ins for the evaluator's functions and iterators
        self._origins: dict[int, str] = {}
        self._records: dict[type, list[Any]] = {}
        self._mirrored: dict[Any, dict[str, Any]] = {}  # by module: names that a stand-in holds
        self._obstacles: set[str] = set()
        self._forked_callback = mmap.mmap(-1, 1)  # shared with the candidate's own children
        self._connect(line)
        os.register_at_fork(after_in_child=self._disconnect)
        signal.signal(_INTERRUPT, lambda *_: self._raise_interruption(self._current()))

    def run(self) -> NoReturn:
        """Serve the evaluator's main thread, until the host ends this process."""
        while True:
            self._serve(self._queues["main"].get())

    def refer(self, value: Any) -> list[Any]:
        if id(value) in self._origins:
            return ["own", self._origins[id(value)]]
        if isinstance(value, type) and issubclass(value, BaseException):
            return ["error class", self._errors.describe(value)]
        self._own[str(id(value))] = value
        kind: Any = type(value)
        return ["object", str(id(value)), *_description(kind)]

    def resolve(self, kind: str, *parts: Any) -> Any:
        if kind == "own":
            return self._own[parts[0]]
        if kind == "error class":
            return self._errors.resolve(*parts)
        if kind == "path":
            return Path(parts[0])
        if kind == "module":
            with suppress(ImportError):
                return importlib.import_module(parts[0])
            self._obstacles.add("no module")
            return None
        if parts[0] not in self._given:
            given = self._given[parts[0]] = self._stand_in(kind, parts[1])
            self._origins[id(given)] = parts[0]
        return self._given[parts[0]]

    def record_type(self, value: Any) -> list[Any] | None:
        is_copy = id(value) in self._keys  # not one that the candidate has made of the class
        return self._records.get(type(value)) if is_copy else None

    def new_record(self, description: list[Any]) -> Any:
        kind = next((k for k, known in self._records.items() if known == description), None)
        if kind is None:
            on_private = partial(self._obstacles.add, "private field")
            kind = records.loaded_class(description) or records.make_class(description, on_private)
            self._records[kind] = description
        return object.__new__(kind)

    def _connect(self, line: Line) -> None:
        os.setpgid(0, 0)  # so that the host can end what the candidate starts, too
        self._line: Line | None = line
        self._lock = threading.RLock()
        self._queues: dict[str, SimpleQueue[Any]] = {"main": SimpleQueue()}
        self._calls: dict[str, _Call] = {}
        self._local = threading.local()
        self._children: list[int] = []
        line.send({"event": "started", "process": os.getpid()})
        threading.Thread(target=self._read, args=(line,), daemon=True).start()

    def _disconnect(self) -> None:
        if self._line:
            self._line.close()
        self._line = None

    def _read(self, line: Line) -> None:
        try:
            while True:
                line.wait(None)
                for message in line.receive():
                    self._dispatch(loads(message))
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    def _dispatch(self, message: dict[str, Any]) -> None:
        with self._lock:
            message["values"] = self.decode(message.pop("heap"))
        operation, name = message["operation"], message["call"]
        if operation == "look":
            with suppress(RuntimeError):  # a container changed while it was being packed
                self._reply({"event": "looked", "call": ""}, [])
        elif operation == "interrupt":
            if call := self._calls.get(name):
                self._interrupt(call, self._as_exception(message["error"]))
        else:
            if operation != "resume":
                self._calls[name] = _Call(name)
            if message["thread"] not in self._queues:
                queue = self._queues[message["thread"]] = SimpleQueue()
                threading.Thread(target=self._serve_all, args=(queue,), daemon=True).start()
            self._queues[message["thread"]].put(message)

    def _serve_all(self, queue: SimpleQueue[Any]) -> None:
        while True:
            self._serve(queue.get())

    def _serve(self, message: dict[str, Any]) -> None:
        call, outer, operation = self._calls[message["call"]], self._current(), message["operation"]
        self._local.call, call.thread = call, threading.get_ident()
        header: dict[str, Any] = {"event": "returned", "call": call.name}
        self._effects.begin(message)
        started = time.perf_counter()
        try:
            values = [self._perform(call, getattr(self, f"_do_{operation}"), message.pop("values"))]
            if call.was_interrupted:
                self._obstacles.add("went on")
        except BaseException as error:  # whatever the candidate raises, SystemExit too
            header.update(event="raised", error=self._describe(error))
            values = []
        if not self._line:  # a child that the candidate forked must not answer as well
            os._exit(0)
        header.update(seconds=str(time.perf_counter() - started))
        self._local.call = outer
        del self._calls[call.name]
        try:
            self._reply(header, values)
        except Exception as error:  # the value cannot be packed
            self._reply({**header, "event": "raised", "error": self._describe(error)}, [])

    def _perform(self, call: _Call, action: Callable[..., Any], arguments: list[Any]) -> Any:
        try:
            call.is_in_candidate = True
            self._raise_interruption(call)
            return action(*arguments)
        finally:
            call.is_in_candidate = False

    def _reply(self, header: dict[str, Any], values: list[Any]) -> None:
        assert self._line
        with self._lock:
            values.insert(0, tuple(self._assignments()))
            if self._forked_callback[0]:
                self._obstacles.add("forked callback")
            reply = {**header, "heap": self.encode(values), **self._effects.report()}
            reply["obstacles"], self._obstacles = sorted(self._obstacles), set()
            self._line.send({**reply, "has_numpy": "numpy" in sys.modules})

    def _assignments(self) -> Iterator[tuple[Any, str, Any]]:
        for module, known in list(self._mirrored.items()):
            for name, value in list(known.items()):
                if (now := vars(module).get(name, value)) is not value:
                    known[name] = now
                    yield module, name, now

    def _current(self) -> _Call | None:
        return getattr(self._local, "call", None)

    def _interrupt(self, call: _Call, error: BaseException) -> None:
        call.interruption = error
        if call.thread == threading.main_thread().ident:
            signal.pthread_kill(call.thread, _INTERRUPT)
        elif call.is_in_candidate:
            ctypes = __import__("ctypes")
            call.interruption, call.was_interrupted = None, True
            thread, kind = ctypes.c_ulong(call.thread), ctypes.py_object(type(error))
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, kind)

    def _raise_interruption(self, call: _Call | None) -> None:
        if call and call.is_in_candidate and call.interruption:
            error, call.interruption, call.was_interrupted = call.interruption, None, True
            raise error

    def _stand_in(self, kind: str, attributes: list[str]) -> Any:
        def function(*args: object, **kwargs: object) -> Any:
            return self._call_back(given, args, tuple(kwargs.items()))

        if kind == "function" and not attributes:
            given: Any = function
            return given
        methods: dict[str, Any] = {"__call__": staticmethod(function)}
        if kind == "iterator":
            methods = {"__next__": lambda _: function(), "__iter__": lambda iterator: iterator}
        given = self._class_of_stand_ins(kind, object, **methods)()
        vars(given).update(_sla_attributes=attributes, __name__=kind)
        return given

    def _class_of_stand_ins(self, name: str, base: type, **methods: object) -> Any:
        """Return a class whose objects report a read of an attribute that only the original has."""

        def missing(stand_in: object, attribute: str) -> NoReturn:
            if attribute in vars(stand_in).get("_sla_attributes", ()):
                self._obstacles.add("attribute")
            raise AttributeError(attribute)

        return type(name, (base,), {**methods, "__getattr__": missing})

    def _call_back(self, *values: object) -> Any:
        """Call the evaluator's function, and serve the requests that it makes meanwhile."""
        if not self._line:
            self._forked_callback[0] = 1
            raise RuntimeError("the evaluator's functions cannot be called from another process")
        own = self._current()
        call = own or list(self._calls.values())[-1]  # a thread that the candidate started
        queue: SimpleQueue[Any] = SimpleQueue()
        ticket = f"callback-{id(queue)}"
        try:
            call.is_in_candidate &= not own
            self._queues[ticket] = queue
            self._reply({"event": "callback", "call": call.name, "ticket": ticket}, list(values))
            while (message := queue.get())["operation"] != "resume":
                self._serve(message)
            self._effects.begin(message)
        finally:
            self._queues.pop(ticket, None)
            call.is_in_candidate |= bool(own)
        self._raise_interruption(own)
        if "error" in message:
            raise self._as_exception(message["error"])
        return message["values"][0]

    def _as_exception(self, description: dict[str, Any]) -> BaseException:
        error = self._errors.build(description["class"], description["text"])
        vars(error).update(_sla_token=description["token"], _sla_attributes=description["names"])
        return error

    def _describe(self, error: BaseException) -> dict[str, Any]:
        frames = traceback.extract_tb(error.__traceback__)
        frames[:] = [each for each in frames if not each.filename.startswith(("<frozen", __file__))]
        lines = [
            *traceback.format_list(frames),
            *traceback.format_exception_only(type(error), error),
        ]
        os.write(2, "".join(lines).replace(f"{_WORKSPACE}/", "").encode(errors="replace"))
        places = [(frame.filename, frame.lineno) for frame in frames]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
        return {
            "class": self._errors.describe(type(error)),
            "text": str(error),
            "token": vars(error).get("_sla_token", ""),
            "places": [[os.path.relpath(file or ".", _WORKSPACE), str(n)] for file, n in places],
        }

    def _do_load(self, path: str, names: tuple[str, ...]) -> tuple[object, object]:
        file = os.path.join(_WORKSPACE, path)
        name = path[: -len(".py")].replace("/__init__", "").replace("/", ".")
        if os.path.dirname(file) not in sys.path:
            sys.path.insert(1, os.path.dirname(file))
        spec: Any = importlib.util.spec_from_file_location(name, file)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        self._mirrored[module] = found = {
            key: value
            for key, value in vars(module).items()
            if key in names
            or (type(value) in _CONSTANTS and not key.startswith("__"))
            or (callable(value) and getattr(value, "__module__", None) == name)
        }
        return module, tuple(found.items())

    def _do_assign(self, module: Any, name: str, value: object) -> None:
        vars(module)[name] = self._mirrored[module][name] = value

    def _do_unset(self, module: Any, name: str) -> None:
        vars(module).pop(name, None)

    def _do_get(self, owner: object, name: str) -> tuple[object, ...]:
        value = getattr(owner, name, _MISSING)
        return () if value is _MISSING else (value,)

    def _do_call(self, function: Callable[..., object], args: Any, kwargs: Any) -> object:
        return function(*args, **dict(kwargs))

    def _do_next(self, iterator: Iterator[object]) -> tuple[object, ...]:
        value = next(iterator, _MISSING)
        return () if value is _MISSING else (value,)

    def _do_copy(self, value: object, is_deep: bool) -> object:
        return copy.deepcopy(value) if is_deep else copy.copy(value)

    def _do_isinstance(self, kind: type, value: object) -> bool:
        return isinstance(value, kind)

    def _do_script(self, arguments: tuple[str, ...], given: bytes) -> tuple[str, bytes]:
        command = [sys.executable, *arguments]
        ran = subprocess.run(command, input=given, stdout=subprocess.PIPE, check=False)
        return str(ran.returncode), ran.stdout

    def _do_fork(self, name: str) -> None:
        """Fork a worker for the evaluator's child, whose line has this name."""
        with suppress(ChildProcessError):
            self._children = [p for p in self._children if not os.waitpid(p, os.WNOHANG)[0]]
        line = Line(self._folder, name)
        with self._lock:
            child = os.fork()
        if not child:
            self.restart_count()
            self._connect(line)
            self.run()
        line.close()
        self._children.append(child)

    _do_set = staticmethod(setattr)
    _do_delete = staticmethod(delattr)
    _do_dir = staticmethod(dir)
    _do_vars = staticmethod(vars)


@lru_cache(maxsize=None)  # noqa: UP033
def _description(kind: type) -> tuple[str, list[str], list[str]]:
    """Return the role, the special methods and the bases of a class's objects."""
    if issubclass(kind, type):
        return "class", ["__call__"], []
    if kind.__name__ in ("function", "builtin_function_or_method", "method"):
        return "method" if kind.__name__ == "method" else "function", ["__call__"], []
    defined = {
        name for base in kind.__mro__[:-1] for name in vars(base) if vars(base)[name] is not None
    }
    bases = [f"{base.__module__}.{base.__name__}" for base in kind.__mro__]
    role = "generator" if kind is GeneratorType else "object"
    return role, [name for name in (*FORWARDED, *REFUSED) if name in defined], bases
