"""Whether a practice still helps, from pairs of runs that differ in nothing else."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from math import comb

FEWEST_PAIRS = 3
LATEST_PAIRS = 10  # so that old successes cannot cover for a practice that has stopped helping
_SIGNIFICANT = 0.05


@dataclass(frozen=True)
class PairedRun:
    """A finished run whose settings never changed."""

    run: str
    conditions: Hashable  # its starting point, task and settings, apart from the practices
    in_force: frozenset[str]  # this and the next: labels
    held: frozenset[str]  # by at least one of its own contexts
    merit: float  # its best score, signed so that more is better
    trials: int  # this and the next: its own
    failures: int

    @property
    def standing(self) -> tuple[float, float]:
        return self.merit, -self.failures / self.trials


@dataclass(frozen=True)
class PracticeReview:
    practice: str
    verdict: str  # untested, helps, unclear or no help
    wins: int
    losses: int
    ties: int
    failure_rate_with: float | None
    failure_rate_without: float | None
    pairs: list[tuple[str, str]]  # runs: with it, and without


def review(practice: str, labels: Collection[str], arms: Sequence[PairedRun]) -> PracticeReview:
    """`labels` are all that runs have known it by, and `arms` come oldest first."""
    pairs = _pairs(frozenset(labels), arms)[-LATEST_PAIRS:]
    wins = sum(a.standing > b.standing for a, b in pairs)
    losses = sum(a.standing < b.standing for a, b in pairs)
    if len(pairs) < FEWEST_PAIRS:
        verdict = "untested"
    elif wins <= losses:
        verdict = "no help"
    else:
        verdict = "helps" if _sign_test(wins, losses) <= _SIGNIFICANT else "unclear"
    rates = _failure_rate([a for a, _ in pairs]), _failure_rate([b for _, b in pairs])
    runs = [(a.run, b.run) for a, b in pairs]
    return PracticeReview(practice, verdict, wins, losses, len(pairs) - wins - losses, *rates, runs)


def _pairs(labels: frozenset[str], arms: Sequence[PairedRun]) -> list[tuple[PairedRun, PairedRun]]:
    """In the order in which they became complete. No run is in two."""
    waiting: dict[Hashable, list[PairedRun]] = defaultdict(list)
    pairs = []
    for arm in arms:
        has_it = bool(arm.held & labels)
        if arm.in_force & labels and not has_it:
            continue
        alike = arm.conditions, arm.in_force - labels
        if partners := waiting[alike, not has_it]:
            pairs.append((arm, partners.pop()) if has_it else (partners.pop(), arm))
        else:
            waiting[alike, has_it].append(arm)
    return pairs


def _sign_test(wins: int, losses: int) -> float:
    """The chance of so many wins or more from a fair coin."""
    tosses = wins + losses
    return sum(comb(tosses, heads) for heads in range(wins, tosses + 1)) / (1 << tosses)


def _failure_rate(arms: Sequence[PairedRun]) -> float | None:
    return sum(arm.failures for arm in arms) / sum(arm.trials for arm in arms) if arms else None
