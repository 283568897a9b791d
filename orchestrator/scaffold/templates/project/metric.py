"""Reads a benchmark's output: the score from the last line that names it, and the other metrics."""

from __future__ import annotations  # the task's Python may be an old one

import math
import re

COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# Commas separate thousands. NaN counts, so that a loss that diverged is reported as that.
NUMBER = re.compile(
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
    r"|[-+]?(?i:nan|inf)"
)
# Between a name and its number, as in `loss 1`, `"loss": "1"` and `loss=np.float64(1)`.
SEPARATOR = re.compile(
    r"""["']?[ \t:=]+(?:(?:\w+\.)*(?i:tensor|array|decimal|some|u?int\d+|float\d*)\()?["']?"""
)
# After digits that are only a part of a value, as in 0,91 and 1.2.3, 1m30s, 1.5k or 0.5 -> 0.4.
MORE_DIGITS = re.compile(r"\d|[.,_']\d|[eE][-+]?\d")
MORE_OF_VALUE = re.compile(r"[/:A-Za-z]+\d|:|[kKMG]\b|\s*(?:[-=]>|\u2192)|%\|")
# The same for 1.2 x 10^3, 2^10, Fortran's 1.0D-03, and 3m 20s.
MORE_OF_FORMULA = re.compile(
    r"\s*[x*\u00d7]\s*10\s*[*^]|\^|[dD][-+]\d|\s?(?:h|m|min)\s+[\d.]+\s?[ms]"
)
ENDINGS = MORE_DIGITS, MORE_OF_VALUE, MORE_OF_FORMULA
SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}\s\d{3}\b")
DECLARED = re.compile(r"^METRIC[ \t]+([^\s=]+)=(\S+)[ \t]*$", re.MULTILINE)
SUMMARY_LINE = re.compile(r"\s*([^\W\d][\w./-]*)\s*[:=]\s*(\S+)\s*")
# A benchmark's name without its count of processors, its iterations, and values with their units.
GO_RESULT = re.compile(r"(Benchmark\S*?)(?:-\d+)?\s+\d+((?:\s+[-+.\de]+ \S+)+)\s*")
GO_TOTALS = ("B/op", "allocs/op")  # often zero, which a geometric mean cannot take


class Unreadable(Exception):
    """The output does not say what the metric is."""


def read_metric(text: str, label: str, pattern: str | None = None) -> float:
    """Return the number after `label`, or else the group of `pattern`, or raise Unreadable.

    Both are regular expressions. A line names the metric if it matches `label`.
    """
    text = plain(text)
    if pattern:
        return by_pattern(text, label, pattern)
    lines = [line for line in text.split("\n") if re.search(label, line)]
    if not lines:
        raise Unreadable("no line names it")
    # A line that begins with METRIC declares the result, so a later remark must agree with it.
    declared = [line for line in lines if line.lstrip().startswith("METRIC ")]
    deciding = list(dict.fromkeys([*declared[-1:], lines[-1]]))
    values = [number_after(name) for line in deciding for name in re.finditer(label, line)]
    if len(set(map(repr, values))) > 1:
        raise Unreadable(f"it has several values in {' and '.join(map(quoted, deciding))}")
    return values[0]


def declared_metrics(text: str) -> dict[str, float]:
    """Return the last value of each metric that has lines like `METRIC name=1.5`."""
    return finite(DECLARED.findall(plain(text)))


def summary_metrics(text: str, label: str) -> dict[str, float]:
    """Return the metrics in the last block of `name: 1.5` lines that names the score."""
    blocks: list[list[re.Match[str]]] = [[]]
    for line in plain(text).split("\n"):
        if found := SUMMARY_LINE.fullmatch(line):
            blocks[-1].append(found)
        elif blocks[-1]:
            blocks.append([])
    named = [block for block in blocks if any(re.search(label, line[0]) for line in block)]
    return finite([(line[1], line[2]) for line in named[-1]]) if named else {}


def finite(pairs: list[tuple[str, str]]) -> dict[str, float]:
    """Return the last value of each name, if that is a finite number."""
    plain_ones = {name: value for name, value in dict(pairs).items() if NUMBER.fullmatch(value)}
    numbers = {name: float(value.replace(",", "")) for name, value in plain_ones.items()}
    return {name: value for name, value in numbers.items() if math.isfinite(value)}


def read_go_benchmarks(text: str, metric: str) -> tuple[float, dict[str, float]]:
    """Return the score in the output of `go test -bench`, and the other metrics.

    `metric` is a unit, or else the benchmark whose time is scored, with those beneath it.
    """
    from statistics import geometric_mean, median

    only, unit = (metric, "ns/op") if metric.startswith("Benchmark") else ("", metric)
    runs: dict[str, dict[tuple[str, str], list[float]]] = {}
    package = ""
    for line in plain(text).split("\n"):
        package = line if line.startswith("pkg: ") else package
        result = GO_RESULT.fullmatch(line)
        if not result and re.search(r"\d ns/op", line):  # leaving it out would change the mean
            raise Unreadable(f"other output broke into a benchmark's result, {quoted(line)}")
        if result and f"{result[1]}/".startswith(f"{only}/" if only else ""):
            words = result[2].split()
            for name, value in finite(list(zip(words[1::2], words[::2]))).items():  # noqa: B905
                runs.setdefault(name, {}).setdefault((package, result[1]), []).append(value)
    metrics = {}
    for name, benchmarks in runs.items():
        values = [median(each) for each in benchmarks.values()]
        if name in GO_TOTALS or len(values) == 1:
            metrics[name] = sum(values)
        elif min(values) > 0:
            metrics[name] = geometric_mean(values)
    if unit not in metrics:
        raise Unreadable(f"no result of {only or 'a benchmark'} has a usable {unit}")
    return metrics[unit], {
        **metrics,
        **{name: median(each) for (_, name), each in runs[unit].items()},
    }


def is_named(text: str, label: str, pattern: str | None = None) -> bool:
    return any(re.search(each, plain(text), re.MULTILINE) for each in (label, pattern) if each)


def without_metric(text: str, label: str, pattern: str | None = None) -> str:
    """Remove each report of the metric, and keep the rest of its line."""
    if not pattern:
        return re.sub(f"{label}{SEPARATOR.pattern}(?:{NUMBER.pattern})", "", plain(text))
    return re.sub(pattern, around_group, plain(text), flags=re.MULTILINE)


def around_group(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[0]
    return match.string[match.start() : match.start(1)] + match.string[match.end(1) : match.end()]


def plain(text: str) -> str:
    """Remove colours, and make a line of each state of a progress bar."""
    return re.sub(r"\r\n?", "\n", COLOURS.sub("", text)).replace("\N{MINUS SIGN}", "-")


def number_after(name: re.Match[str]) -> float:
    line = name.string
    separator = SEPARATOR.match(line, name.end())
    number = separator and NUMBER.match(line, separator.end())
    if (
        not number
        or any(more.match(line, number.end()) for more in ENDINGS)
        or SPACED_THOUSANDS.match(line, number.start())
    ):
        raise Unreadable(f"no plain number follows its name in {quoted(line)}")
    return float(number[0].replace(",", ""))


def by_pattern(text: str, label: str, pattern: str) -> float:
    matches = list(re.finditer(pattern, text, re.MULTILINE))
    if not matches:
        raise Unreadable(f"nothing matches {pattern}")
    last = matches[-1]
    later_lines = text[max(last.end() - 1, 0) :].split("\n")[1:]
    for line in reversed(later_lines):
        if re.search(label, line):
            raise Unreadable(f"the last line that names it, {quoted(line)}, lacks {pattern}")
    number = (last[1] or "").strip()
    is_cut_short = last.end(1) == last.end() and MORE_DIGITS.match(text, last.end())
    if is_cut_short or not NUMBER.fullmatch(number):
        raise Unreadable(f"{pattern} finds no plain number in {quoted(text[last.start() :])}")
    return float(number.replace(",", ""))


def quoted(text: str) -> str:
    return repr(text.strip().partition("\n")[0][:200])
