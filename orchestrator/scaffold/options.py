"""This module holds and checks the options of `sla init --from`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evaluators.settings import suggestion
from orchestrator.errors import InputError

_SCORE_NAMES = {"wall": "seconds", "cpu": "cpu seconds", "instructions": "instructions"}
_GO_BENCHMARK = re.compile(r"\bgo test\b[^;&|]* --?(test\.)?bench\b")
_GO_METRIC = re.compile(r"\S+/(op|s)|Benchmark\S*")
_END_OF_NAME = r"(?![\w/-]|\.\w)"


@dataclass(frozen=True)
class ProjectOptions:
    """What a user says of a project, with one field for each option."""

    folder: Path
    editable: Sequence[str] = ()
    test: str | None = None
    bench: str = ""
    expect: str | None = None
    metric: str | None = None  # None for the benchmark's time
    maximize: bool = False
    minimize: bool = False
    pattern: str | None = None
    noisy: bool = False
    description: str | None = None
    profile: str | None = None  # None for a proposed one, and empty for none
    setup: Sequence[str] = ()
    build: Sequence[str] = ()
    ignore: Sequence[str] = ()
    python: Path | None = None
    requirements: Sequence[str] = ()
    read: Sequence[Path] = ()
    env: Sequence[str] = ()
    gpus: int = 0
    timeout: str | None = None
    memory: str | None = None
    measure: str | None = None  # None for wall time, or for the metric
    same_output: bool = False
    layout: str | None = None  # the autoresearch layout that filled these in
    exclusive: bool = False  # whether Workers must wait even for a metric that is not noisy

    def completed(self) -> "ProjectOptions":
        """Return the options as sh and the judge need them, or raise InputError for a fault."""
        options = replace(self, test=self.test and _for_sh(self.test), bench=_for_sh(self.bench))
        if _GO_BENCHMARK.search(self.bench) and not (
            self.metric or self.measure or self.same_output
        ):
            options._check()  # without tests, doing nothing would win
            options = replace(options, metric="ns/op", minimize=True)
        options._check()
        return options

    def _check(self) -> None:
        if not self.editable:
            raise InputError("--from needs --editable GLOB: the files that Workers may change")
        if not self.bench.strip():
            raise InputError("--from needs --bench CMD: the command that is measured")
        if self.measure is not None and self.measure not in _SCORE_NAMES:
            hint = suggestion(self.measure, _SCORE_NAMES)
            raise InputError(f"--measure: there is no {self.measure!r}; {hint}")
        if self.metric:
            if self.measure:
                raise InputError("give --measure or --metric, not both: each says what is scored")
            if self.maximize == self.minimize:
                raise InputError("--metric needs one of --maximize and --minimize")
        elif self.maximize or self.pattern:
            raise InputError("--maximize and --pattern need --metric NAME; a time is minimised")
        elif not (self.test or "").strip() and not self.same_output:
            raise InputError(
                "timing a benchmark needs --test CMD or --same-output, or doing nothing would win"
            )
        if self.python and self.requirements:
            raise InputError("--python is used as it is: install the requirements there")
        _check_regex("--pattern", self.pattern, groups=1)
        _check_regex("--expect", self.expect)
        for setting in self.env:
            if not setting.partition("=")[1]:
                raise InputError(f"--env: expected NAME=VALUE, not {setting!r}")
        for path in filter(None, (self.python, *self.read)):
            if not path.exists():
                option = "--python" if path == self.python else "--read"
                raise InputError(f"{option}: there is no {path}")

    @property
    def score_name(self) -> str:
        return self.metric or _SCORE_NAMES[self.measure or "wall"]

    @property
    def editable_patterns(self) -> list[str]:
        return [glob.removeprefix(".") if glob.startswith("./") else glob for glob in self.editable]

    @property
    def go_metric(self) -> str | None:
        """The unit or the benchmark to read from `go test -bench`, if that is the metric."""
        is_go = self.metric and not self.pattern and _GO_METRIC.fullmatch(self.metric)
        return self.metric if is_go and _GO_BENCHMARK.search(self.bench) else None

    @property
    def is_noisy(self) -> bool:
        """Whether the same code can score differently, as it does on each fresh input."""
        return self.noisy or self.same_output or not self.metric or bool(self.go_metric)

    @property
    def label(self) -> str | None:
        """The regular expression for a line that names the metric, or None without a metric.

        With a pattern, it is the words before the pattern's group, if there are any.
        """
        if not self.metric:
            return None
        opening = _before_group(self.pattern or "")
        before, name, _ = opening.rpartition(self.metric)
        if name and _group_count(before + name) == 0:
            return before + name + _END_OF_NAME
        if re.search(r"(?<!\\)[A-Za-z]{2}", opening):
            return opening
        return rf"(?<![\w/.-]){re.escape(self.metric)}{_END_OF_NAME}"


def _for_sh(command: str) -> str:
    """Replace bash's `source`, which many people type before an activation script."""
    return re.sub(r"(^|&&|;)(\s*)source(?= \S*activate)", r"\1\2.", command)


def _before_group(pattern: str) -> str:
    """Return the part of a pattern before its group, if that is a regular expression by itself."""
    openings = (pattern[: group.start()] for group in re.finditer(r"\((?!\?)|\(\?P<", pattern))
    return next((opening for opening in openings if _group_count(opening) == 0), "")


def _group_count(regex: str) -> int | None:
    try:
        return re.compile(regex).groups
    except re.error:
        return None


def _check_regex(option: str, regex: str | None, groups: int | None = None) -> None:
    if regex is None:
        return
    try:
        found = re.compile(regex).groups
    except re.error as error:
        raise InputError(f"{option}: not a regular expression: {error}") from None
    if groups is not None and found != groups:
        raise InputError(f"{option} needs exactly one (group), around the number, not {found}")
