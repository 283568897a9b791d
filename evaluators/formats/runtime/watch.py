"""This module keeps the candidate's code out of each Python process of a sealed evaluator.

On the seed, a finding makes the task shared. On a later candidate, it makes that one invalid.
Text can be decoded or joined on its way, so what counts is that the candidate has given any.
"""

from __future__ import annotations

import os
import re
import sys
import types
from collections import deque
from collections.abc import Iterator, MappingView
from contextlib import suppress
from enum import Enum
from types import CodeType, FrameType
from typing import Any, NoReturn

VARIABLE = "SLA_WATCH"  # a folder, which holds these
CANDIDATE, STAND_INS, FINDING = "candidate", "stand-ins", "finding"
SETUP, NOTES = "setup", "notes"
CHANGED = "changed"  # made when the candidate changes an object that the evaluator holds
INSISTED = "insisted"  # the user has accepted that the score may differ from the tool's own
_WORD, _TEXT = "word", "text"  # each is made when the candidate first gives one
STAND_IN = "__import__('sla_runtime.stand_in').stand_in.install"  # how each begins
DATA = (".json", ".jsonl", ".csv", ".tsv")  # copied to a sealed evaluator, as they cannot run
_LONGEST_WORD = 24  # too short to be a pickle in base64
# These read a file to run it, copy it or quote it in a traceback.
_LOADERS = {"runpy", "pkgutil", "zipimport", "shutil", "tokenize", "linecache"}
# Other libraries run only code of their own making.
_INTERPRETERS = {"sympy", "numexpr", "yaml", "jinja2", "timeit", "code", "doctest", "cProfile"}
_OWN_PICKLES = ("multiprocessing.", "sla_runtime.switchboard")
_LAUNCHES = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_STANDARD_LIBRARY = os.path.dirname(types.__file__)
_STARTER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "watched")
_FOLDER = os.environ.get(VARIABLE, "")
_file_names: set[str] = set()  # that the candidate has given to this process
_notes: set[str] = set()


def start() -> None:
    sys.addaudithook(_notice)


def require() -> None:
    if not _FOLDER or not getattr(sys.modules.get("sitecustomize"), "watch", None):
        raise RuntimeError("a sealed candidate cannot be loaded where the environment was replaced")


def refuse(finding: str) -> NoReturn:
    """Stop the evaluator's step. The judge gives no score, even if the evaluator goes on."""
    descriptor = os.open(path_of(FINDING), os.O_CREAT | os.O_WRONLY)
    if not os.fstat(descriptor).st_size:  # the first may well cause others
        os.write(descriptor, finding.encode())
    os.close(descriptor)
    raise PermissionError(finding)


def cannot_carry(finding: str) -> None:
    """Refuse what would go otherwise in one process, or only say so if the seal is insisted on."""
    if not has(INSISTED):
        refuse(finding)
    note(f"The score may not be the tool's own, since {finding}.")


def note(sentence: str) -> None:
    """Add a sentence to the feedback."""
    if sentence not in _notes:
        _notes.add(sentence)
        descriptor = os.open(path_of(NOTES), os.O_CREAT | os.O_WRONLY | os.O_APPEND)
        os.write(descriptor, f"{sentence}\n".encode())
        os.close(descriptor)


def hear(value: object) -> None:
    """Note what the evaluator is about to get from the candidate."""
    texts = set(_texts_in(value, {}))
    rich = [text for text in texts if not _is_word(text)]
    _file_names.update(os.path.basename(text) for text in rich if isinstance(text, str))
    if texts:
        mark(_WORD)
    if rich:
        mark(_TEXT)


def _texts_in(value: Any, seen: dict[int, object]) -> Iterator[str | bytes]:
    kind = type(value)  # `isinstance` would ask an object of the candidate's for its class
    if id(value) in seen:
        return
    seen[id(value)] = value
    if issubclass(kind, (str, bytes, bytearray)):
        yield bytes(value) if kind is bytearray else value
    elif issubclass(kind, dict):
        names = [key for key in value if type(key) is str and key.isidentifier()]
        yield from (name[:_LONGEST_WORD] for name in names)
        yield from _texts_in([*value.keys() - names, *value.values()], seen)
    elif issubclass(kind, (list, tuple, set, frozenset, deque, MappingView)):
        if not set(map(type, value)) <= {int, float}:
            for item in value:
                yield from _texts_in(item, seen)
    elif issubclass(kind, Enum):
        yield from _texts_in([(each.name, each.value) for each in kind], seen)
    elif kind is slice:
        yield from _texts_in([value.start, value.stop, value.step], seen)
    elif hasattr(kind, "dtype") and getattr(value.dtype, "kind", "f") in "OSU":
        yield from _texts_in(value.tolist(), seen)


def _is_word(text: str | bytes) -> bool:
    is_short = len(text) <= _LONGEST_WORD
    return is_short and isinstance(text, str) and bool(re.fullmatch(r"[\w-]*", text))


def path_of(name: str) -> str:
    return os.path.join(_FOLDER, name)


def mark(name: str) -> None:
    os.close(os.open(path_of(name), os.O_CREAT))


def has(name: str) -> bool:
    return os.access(path_of(name), os.F_OK)


def _notice(event: str, details: tuple[Any, ...]) -> None:
    finding = None
    if event == "open" and details[1] and not isinstance(details[0], int):
        finding = _on_open(os.fsdecode(details[0]), details[1])
    elif event in ("exec", "function.__new__") and has(_WORD) and _may_be_given(details[0]):
        finding = "the evaluator runs code that the candidate returns, or may do"
    elif event == "pickle.find_class" and has(_TEXT):
        if not any(_module(frame).startswith(_OWN_PICKLES) for frame in callers()[:1]):
            finding = "the evaluator may unpickle what the candidate returns"
    elif event == "ctypes.dlopen" and has(_TEXT) and os.path.isfile(details[0] or ""):
        if _is_new(details[0]):
            finding = "the evaluator may load a library that the candidate returns"
    elif event in _LAUNCHES and _may_get_code(event, details):
        finding = "another program may get the candidate's code"
    if finding:
        refuse(finding)


def callers() -> list[FrameType]:
    """Return the frames outside this module, the innermost first."""
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if frames or frame.f_globals is not globals():
            frames.append(frame)
        frame = frame.f_back
    return frames


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _on_open(path: str, mode: str) -> str | None:
    if os.path.basename(path) in _file_names:
        return "the evaluator opens a file that the candidate names"
    if path.endswith(DATA) and os.path.realpath(path).startswith(path_of(CANDIDATE)):
        mark(_WORD)
        mark(_TEXT)
    if path.endswith(".py") and "r" in mode and _is_stand_in(path) and not has(INSISTED):
        modules = [*map(_module, callers()), "importlib"]
        if "inspect" in modules or not ("importlib" in modules[0] or modules[0] in _LOADERS):
            return "the evaluator reads the candidate's source"
    return None


def _is_stand_in(path: str) -> bool:
    """By its content, since evaluators copy it about."""
    if not os.path.isfile(path):
        return False
    descriptor = os.open(path, os.O_RDONLY)  # which has no mode, so is not noticed in its turn
    opening = os.read(descriptor, len(STAND_IN))
    os.close(descriptor)
    return opening == STAND_IN.encode()


def _may_be_given(code: CodeType) -> bool:
    caller = next(iter(callers()), None)
    if caller is None or "importlib" in _module(caller) or _module(caller) in _LOADERS:
        is_suspect = has(_TEXT) and _is_new(code.co_filename)  # a script, or a module
    else:
        is_interpreter = _module(caller).partition(".")[0] in _INTERPRETERS
        is_suspect = is_interpreter or not is_library(caller.f_code.co_filename)
    return is_suspect and not _is_stand_ins_code(code)


def is_library(file: str) -> bool:
    return file.startswith(("<frozen", _STANDARD_LIBRARY)) or "-packages/" in file


def is_runtime(file: str) -> bool:
    return file.startswith(os.path.dirname(__file__))


def _is_new(file: str) -> bool:
    """Written since the candidate first gave text, or no file at all."""
    with suppress(OSError):
        return os.stat(file).st_mtime_ns >= os.stat(path_of(_TEXT)).st_mtime_ns
    return not is_library(file)


def _is_stand_ins_code(code: CodeType) -> bool:
    with open(path_of(STAND_INS), encoding="ascii") as lines:
        known = [compile(line, "", "exec") for line in lines]
    found = (code.co_code, code.co_consts, code.co_names)
    return any((each.co_code, each.co_consts, each.co_names) == found for each in known)


def _may_get_code(event: str, details: tuple[Any, ...]) -> bool:
    command = " ".join(map(str, details[:2]))
    if event != "os.system" and _is_watched(details[0], details[1], details[-1]):
        return False
    launcher = next((name for name in map(_module, callers()) if name != "subprocess"), None)
    if launcher == "sla_runtime.job":
        return False  # the tool's own way to start the evaluator
    return has(_TEXT) or (path_of(CANDIDATE) in command and not has(INSISTED))


def _is_watched(program: object, arguments: Any, variables: Any) -> bool:
    """A Python that will start this module in its turn."""
    variables = os.environ if variables is None else variables
    return (
        "python" in os.path.basename(str(program))
        and not any(re.match(r"-[A-Za-z]*[IES]", str(word)) for word in arguments)
        and VARIABLE in variables
        and _STARTER in str(variables.get("PYTHONPATH"))
    )
