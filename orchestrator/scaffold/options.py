"""This module holds and checks the options of `sla init --from`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import InputError

# NaN counts, so that a loss that diverged is not passed over for an earlier one.
_NUMBER = r"([-+]?(?:(?:\d+(?:,\d{3}\b)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf)))"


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

    def __post_init__(self) -> None:
        if not self.editable:
            raise InputError("--from needs --editable GLOB: the files that Workers may change")
        if not self.bench.strip():
            raise InputError("--from needs --bench CMD: the command that is measured")
        if self.metric:
            if self.maximize == self.minimize:
                raise InputError("--metric needs one of --maximize and --minimize")
        elif self.maximize or self.pattern:
            raise InputError("--maximize and --pattern need --metric NAME; a time is minimised")
        elif not (self.test or "").strip():
            raise InputError("timing a benchmark needs --test CMD, or doing nothing would win")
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
    def score_pattern(self) -> str | None:
        """Return the regular expression that finds the score, or None for a timed benchmark.

        By default it takes the number after the metric's name, as in `loss: 0.5` or `"loss": 0.5`.
        """
        if self.pattern or not self.metric:
            return self.pattern
        return rf"""(?<![\w/.-]){re.escape(self.metric)}["']?[ \t:=]+{_NUMBER}"""


def _check_regex(option: str, regex: str | None, groups: int | None = None) -> None:
    if regex is None:
        return
    try:
        found = re.compile(regex).groups
    except re.error as error:
        raise InputError(f"{option}: not a regular expression: {error}") from None
    if groups is not None and found != groups:
        raise InputError(f"{option} needs exactly one (group), around the number, not {found}")
