"""These classes collect what the doctor's checks found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from orchestrator.engine.preflight import BudgetEstimate
from orchestrator.errors import InputError, first_of
from sandbox import SandboxError

Status = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    check: str
    status: Status
    detail: str  # of a failure, also how to fix it


@dataclass
class Diagnosis:
    """The findings of all the checks, and the estimate of what the budget buys."""

    ok: bool = True  # no check failed
    findings: list[Finding] = field(default_factory=list)
    estimate: BudgetEstimate | None = None

    def add(self, check: str, status: Status, detail: str) -> None:
        self.findings.append(Finding(check, status, detail))
        self.ok = self.ok and status != "failed"

    def skip(self, check: str, needed: str) -> None:
        """Record that a check was skipped for want of `needed`."""
        self.add(check, "skipped", f"it needs {needed}")

    @contextmanager
    def trying(self, check: str, advice: str = "") -> Iterator[None]:
        """Record an error that would stop a run as a failed check, and suppress it.

        Give `advice` if the errors raised in the block lack it.
        """
        try:
            yield
        except* (InputError, SandboxError, OSError) as group:
            self.add(check, "failed", f"{str(first_of(group)).rstrip()}\n{advice}".rstrip())
