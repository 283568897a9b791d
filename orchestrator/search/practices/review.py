"""A review says whether a practice still helps, from pairs of runs that differ in nothing else."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from math import comb

FEWEST_PAIRS = 3
LATEST_PAIRS = 10  # so that old successes cannot cover for a practice that has stopped helping
_SIGNIFICANT = 0.05


@dataclass(frozen=True)
class PairedRun:
    """A finished run whose settings never changed, so that it can be paired with another."""

    run: str
    conditions: Hashable  # its starting point, task and settings, apart from the practices
    in_force: frozenset[str]  # the labels of its practices
    held: frozenset[str]  # the labels of those shown in at least one of its own contexts
    merit: float  # its best score, signed so that more is better
    trials: int  # its own, not those that a fork inherits
    failures: int  # among those trials

    @property
    def sort_key(self) -> tuple[float, float]:
        """Return what runs are compared by: the best score, then the lower failure rate."""
        return self.merit, -self.failures / self.trials


@dataclass(frozen=True)
class PracticeReview:
    """How runs with a practice compared with runs without it."""

    practice: str
    verdict: str  # untested, helps, unclear or no help
    wins: int
    losses: int
    ties: int
    failure_rate_with: float | None
    failure_rate_without: float | None
    pairs: list[tuple[str, str]]  # runs: with it, and without


def review(practice: str, labels: Collection[str], runs: Sequence[PairedRun]) -> PracticeReview:
    """Compare the latest pairs of runs with and without a practice.

    `labels` are all that runs have known it by, and `runs` come oldest first.
    """
    pairs = _pairs(frozenset(labels), runs)[-LATEST_PAIRS:]
    wins = sum(a.sort_key > b.sort_key for a, b in pairs)
    losses = sum(a.sort_key < b.sort_key for a, b in pairs)
    if len(pairs) < FEWEST_PAIRS:
        verdict = "untested"
    elif wins <= losses:
        verdict = "no help"
    else:
        verdict = "helps" if _sign_test(wins, losses) <= _SIGNIFICANT else "unclear"
    rates = _failure_rate([a for a, _ in pairs]), _failure_rate([b for _, b in pairs])
    names = [(a.run, b.run) for a, b in pairs]
    ties = len(pairs) - wins - losses
    return PracticeReview(practice, verdict, wins, losses, ties, *rates, names)


def _pairs(labels: frozenset[str], runs: Sequence[PairedRun]) -> list[tuple[PairedRun, PairedRun]]:
    """Pair each run that had the practice with a like run that did not.

    Pairs come in the order in which they became complete. No run is in two.
    """
    waiting: dict[Hashable, list[PairedRun]] = defaultdict(list)
    pairs = []
    for run in runs:
        has_it = bool(run.held & labels)
        if run.in_force & labels and not has_it:
            continue
        alike = run.conditions, run.in_force - labels
        if partners := waiting[alike, not has_it]:
            pairs.append((run, partners.pop()) if has_it else (partners.pop(), run))
        else:
            waiting[alike, has_it].append(run)
    return pairs


def _sign_test(wins: int, losses: int) -> float:
    """Return the chance of so many wins or more from a fair coin."""
    tosses = wins + losses
    return sum(comb(tosses, heads) for heads in range(wins, tosses + 1)) / (1 << tosses)


def _failure_rate(runs: Sequence[PairedRun]) -> float | None:
    return sum(run.failures for run in runs) / sum(run.trials for run in runs) if runs else None
