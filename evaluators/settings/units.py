"""These types read counts, durations and sizes as people write them."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator

_LARGEST = 2**63 - 1  # what a database column holds
_GROUPED = r"[1-9]\d{0,2}(?:[, ]\d{3})+"
_NUMBER = rf"(?:(?:{_GROUPED}|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{{1,3}})?"
_TERM = re.compile(rf"\+?({_NUMBER}) ?([a-z]*) ?", re.ASCII)

_COUNT_UNITS = {
    **dict.fromkeys(["k", "thousand"], 10**3),
    **dict.fromkeys(["m", "million"], 10**6),
    **dict.fromkeys(["b", "g", "billion"], 10**9),
}
_TIME_UNITS: dict[str, int | Decimal] = {
    "ms": Decimal("0.001"),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
}
_SIZE_UNITS = {"b": 1, "bytes": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in [("b", 1000), ("ib", 1024), ("i", 1024), ("", 1024)]
}


def _terms(value: object, expected: str) -> list[tuple[Decimal, str]]:
    """Split "1h30m" into numbers and their units."""
    text = " ".join(str(value).lower().split())
    if isinstance(value, bool) or not isinstance(value, int | float | str) or not text:
        raise _unreadable(value, expected)
    if re.match(r"-\.?\d", text):
        raise ValueError(f"must be more than zero, not {value}")
    terms, position = [], 0
    while position < len(text):
        if len(text) > 64 or not (term := _TERM.match(text, position)):
            raise _unreadable(value, expected)
        terms.append((Decimal(re.sub("[, _]", "", term[1])), term[2]))
        position = term.end()
    return terms


def _unreadable(value: object, expected: str) -> ValueError:
    found = "nothing" if value is None else f"{value!r:.60}"
    return ValueError(f"expected {expected}, not {found}")


def _in_range(amount: Decimal, value: object) -> Decimal:
    if float(amount) <= 0:
        raise ValueError(f"must be more than zero, not {value}")
    if amount > _LARGEST:
        raise ValueError(f"{value} is too large")
    return amount


def _amount(value: object, units: dict[str, int], expected: str) -> Decimal:
    (number, unit), *others = _terms(value, expected)
    if others or (unit and unit not in units):
        raise _unreadable(value, expected)
    return _in_range(number * units.get(unit, 1), value)


def read_count(value: object) -> int:
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value):
        raise ValueError(f"{value} is ambiguous; write a whole number without the point")
    amount = _amount(value, _COUNT_UNITS, "a whole number such as 3, 20k, 50M or 50_000_000")
    if amount != int(amount):
        raise ValueError(f"expected a whole number, not {value}")
    return int(amount)


def read_count_or_zero(value: object) -> int:
    return 0 if str(value).strip() == "0" else read_count(value)


def read_size(value: object) -> int:
    return max(1, int(_amount(value, _SIZE_UNITS, "a size such as 512MiB or 4GB")))


def read_duration(value: object) -> float:
    expected = "a duration such as 90s, 30m, 2h or 1h30m"
    if isinstance(value, str) and re.fullmatch(r"\d+:\d\d", value):
        large, small = value.split(":")
        raise ValueError(f"{value} is ambiguous; write {large}h{small}m or {large}m{small}s")
    terms = _terms(value, expected)
    if len(terms) == 1 and not terms[0][1]:
        return float(_in_range(terms[0][0], value))
    if any(unit not in _TIME_UNITS for _, unit in terms):
        raise _unreadable(value, expected)
    return float(_in_range(sum((n * _TIME_UNITS[unit] for n, unit in terms), Decimal()), value))


Count = Annotated[int, BeforeValidator(read_count)]
CountOrZero = Annotated[int, BeforeValidator(read_count_or_zero)]
Duration = Annotated[float, BeforeValidator(read_duration)]  # seconds
Size = Annotated[int, BeforeValidator(read_size)]  # bytes
