"""These levels of detail say how much of the evidence a context shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from orchestrator.search.evidence import (
    MOST_ATTEMPTS,
    MOST_DIRECTIONS,
    MOST_OLD_DIRECTIONS,
    RECENT_ATTEMPTS,
    Evidence,
    FinishedTrial,
)
from orchestrator.search.merges import worth_showing


@dataclass(frozen=True)
class DetailLevel:
    """How much of the evidence a context shows."""

    attempts: int
    directions: int
    old: int  # of dead ends, of trailing directions and of lost gains
    lanes: int
    quote: int  # bytes for each piece of quoted text
    latest_report: int = 0  # bytes for a report or proposal of the latest epoch, if that is more
    report: int = 0  # the same for an earlier one

    def report_size(self, is_latest: bool) -> int:
        return max(self.quote, self.report, self.latest_report if is_latest else 0)

    def of(self, evidence: Evidence) -> dict[str, Any]:
        """Return the template variables that show the evidence at this level."""
        shown = set(evidence.tallies[: self.directions])
        dead_ends = [tally for tally in evidence.dead_ends if tally not in shown][: self.old]
        shown.update(dead_ends)
        return {
            "evidence": evidence,
            "detail": self,
            "recent": by_assignment(evidence.attempts[: self.attempts]),
            "lost_gains": worth_showing(evidence.lost_gains, self.old),
            "dead_ends": dead_ends,
            "runners_up": [t for t in evidence.runners_up if t not in shown][: self.old],
        }


_WHOLE = 8000  # more than is stored of a report or a proposal
_EVERY_ENTRY = partial(DetailLevel, MOST_ATTEMPTS, MOST_DIRECTIONS, MOST_OLD_DIRECTIONS, lanes=1000)
FULL_DETAIL = [
    _EVERY_ENTRY(quote=600, report=_WHOLE),
    _EVERY_ENTRY(quote=600, latest_report=_WHOLE),
    _EVERY_ENTRY(quote=300, latest_report=_WHOLE),
    _EVERY_ENTRY(quote=150, latest_report=_WHOLE),
    _EVERY_ENTRY(quote=150, latest_report=1200),
    _EVERY_ENTRY(quote=150, latest_report=500),
    _EVERY_ENTRY(quote=150),
    DetailLevel(RECENT_ATTEMPTS, 20, old=5, lanes=200, quote=150),
    DetailLevel(15, 15, old=5, lanes=100, quote=150),
]
COMPACT_DETAIL = [
    DetailLevel(6, 8, old=2, lanes=50, quote=120),
    DetailLevel(3, 3, old=1, lanes=8, quote=80),
    DetailLevel(0, 0, old=0, lanes=0, quote=40),
]


def by_assignment(latest_first: Sequence[FinishedTrial]) -> list[list[FinishedTrial]]:
    """Group consecutive trials by their assignment, earliest first."""
    return [list(group) for _, group in groupby(reversed(latest_first), lambda a: a.assignment)]
