"""This module reads the settings of the evaluator's process, and applies them to the candidate's.

They go one way only: a candidate never changes the evaluator's.
"""

from __future__ import annotations

import os
import resource
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .hooks import after_import

# These differ between the sandboxes, or name the evaluator's own folders.
_OWN_VARIABLES = {"PYTHONPATH", "SLA_WATCH", "FRONTIER_PUBLIC_DIR", "PWD", "OLDPWD", "SHLVL", "_"}
_LIMITS = (resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_CPU, resource.RLIMIT_FSIZE)
_added_filters: list[Any] = []


class _Setting(NamedTuple):
    module: str
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]
    is_per_thread: bool = False


def records_warnings() -> bool:
    """Return whether `catch_warnings(record=True)` is in force."""
    return isinstance(getattr(vars(warnings).get("_showwarnmsg_impl"), "__self__", None), list)


def _read_filters(_: object) -> list[Any]:
    """Return the warning filters if they can change a score, and so are worth carrying."""
    if not (records_warnings() or any(each[0] == "error" for each in warnings.filters)):
        return []
    filters: Any = warnings.filters
    return [(*each[:2], (each[2].__module__, each[2].__name__), *each[3:]) for each in filters]


def _write_filters(_: object, filters: list[Any]) -> None:
    others = [each for each in warnings.filters if not any(each is old for old in _added_filters)]
    _added_filters[:] = [
        (action, message, category, *rest)
        for action, message, (module, name), *rest in filters
        if (category := getattr(sys.modules.get(module), name, None))
    ]
    warnings.resetwarnings()
    vars(warnings)["filters"].extend(_added_filters + others)


def _read_decimal(decimal: Any) -> tuple[int, str]:
    return decimal.getcontext().prec, decimal.getcontext().rounding


def _write_decimal(decimal: Any, value: tuple[int, str]) -> None:
    decimal.getcontext().prec, decimal.getcontext().rounding = value


_ARITHMETIC = {
    "NumPy's error handling": _Setting(
        "numpy", lambda np: np.geterr(), lambda np, value: np.seterr(**value), True
    ),
    "the decimal context": _Setting("decimal", _read_decimal, _write_decimal, True),
    "PyTorch's default type": _Setting(
        "torch",
        lambda torch: str(torch.get_default_dtype()).partition(".")[2],
        lambda torch, name: torch.set_default_dtype(getattr(torch, name)),
    ),
}
_SETTINGS = {
    **_ARITHMETIC,
    "gradients": _Setting(
        "torch", lambda t: t.is_grad_enabled(), lambda t, value: t.set_grad_enabled(value), True
    ),
    "recursion": _Setting(
        "sys", lambda _: sys.getrecursionlimit(), lambda _, limit: sys.setrecursionlimit(limit)
    ),
    "warnings": _Setting("warnings", _read_filters, _write_filters),
}
NOTICED = (*_ARITHMETIC, "environment variables")  # a candidate's change to these is pointed out


def snapshot() -> dict[Any, Any]:
    """Return the variables and limits of this process, which differ between sandboxes."""
    variables = {name: value for name, value in os.environ.items() if name not in _OWN_VARIABLES}
    return {**variables, **{limit: resource.getrlimit(limit) for limit in _LIMITS}}


class SettingsReader:
    """The evaluator's side, which tells each change once."""

    def __init__(self, at_start: dict[Any, Any]) -> None:
        self._inherited = at_start
        self._told: dict[object, object] = {}

    def changes(self, thread: str) -> dict[Any, Any]:
        before, now = self._inherited, snapshot()
        changes = {key: now.get(key) for key in {*before, *now} if before.get(key) != now.get(key)}
        self._inherited = now
        for name, setting in _SETTINGS.items():
            if module := sys.modules.get(setting.module):
                key, value = (name, setting.is_per_thread and thread), setting.read(module)
                if self._told.get(key) != value:
                    self._told[key] = changes[name, ""] = value
        return changes


def apply(changes: dict[Any, Any]) -> None:
    """Make a `SettingsReader`'s changes in this process."""
    for key, value in changes.items():
        if isinstance(key, tuple):
            setting = _SETTINGS[key[0]]
            after_import(setting.module, partial(_write, setting, value))
        elif isinstance(key, int):
            most = resource.getrlimit(key)[1]
            resource.setrlimit(key, (_at_most(value[0], most), _at_most(value[1], most)))
        elif value is None:
            os.environ.pop(key, None)
        else:
            os.environ[key] = value


def noticed() -> dict[str, object]:
    """Return the present value of each of `NOTICED`, if its library is loaded."""
    loaded = {name: each for name, each in _ARITHMETIC.items() if each.module in sys.modules}
    values = {name: each.read(sys.modules[each.module]) for name, each in loaded.items()}
    return {**values, NOTICED[-1]: dict(os.environ)}


def _write(setting: _Setting, value: object, module: Any) -> None:
    setting.write(module, value)


def _at_most(limit: int, most: int) -> int:
    finite = [each for each in (limit, most) if each != resource.RLIM_INFINITY]
    return min(finite, default=resource.RLIM_INFINITY)
