"""This module computes the figures of a run, and of a group of runs, at given token counts."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Self

from pydantic import TypeAdapter, ValidationError

from evaluators.settings import Count, InputError
from orchestrator.search.objective import Objective
from orchestrator.search.verification import Verification
from orchestrator.store.read.summary import RunRecord

Missing = Literal["not reached", "no valid score"]
_SHARE = re.compile(r"(\d{1,6}(?:\.\d{1,9})?) ?%", re.ASCII)
_COUNT = TypeAdapter(Count)


@dataclass(frozen=True)
class Reading:
    """A value read from a curve, or the reason why there is none."""

    value: float | None = None
    missing: Missing | None = None


@dataclass(frozen=True)
class Curve:
    """A run's best score as a function of the tokens spent."""

    objective: Objective
    steps: Sequence[tuple[int, float]]  # the tokens spent at each new best, and its score
    reach: int  # the curve is known up to this many tokens

    @classmethod
    def of(cls, run: RunRecord) -> Self:
        # A hard budget ends a run a little short of its limit, when the next call would not fit.
        used_up = (run.status, run.stop_reason) == ("finished", "tokens")
        reach = max(run.tokens, run.budget_tokens or 0) if used_up else run.tokens
        return cls(Objective(run.metric, run.direction == "minimize"), run.bests, reach)

    @property
    def best(self) -> Reading:
        return self._last_of([score for _, score in self.steps])

    def best_at(self, tokens: int) -> Reading:
        if tokens > self.reach:
            return Reading(missing="not reached")
        return self._last_of([score for spent, score in self.steps if spent <= tokens])

    def tokens_to(self, target: float) -> Reading:
        """Return the tokens spent when the best first reached `target`."""
        for spent, score in self.steps:
            if not self.objective.better(target, score):
                return Reading(spent)
        return Reading(missing="not reached" if self.steps else "no valid score")

    @staticmethod
    def _last_of(scores: Sequence[float]) -> Reading:
        """Return the last score.

        It need not be the best of them: under noise, a later estimate corrects an earlier one.
        """
        return Reading(scores[-1]) if scores else Reading(missing="no valid score")


@dataclass(frozen=True)
class Point:
    """A token count at which runs are compared."""

    label: str
    tokens: int
    is_shown: bool = True  # tables leave out a default point that no run has reached


@dataclass(frozen=True)
class RunFigures:
    """One run's row in a comparison."""

    run: str
    group: str
    status: str
    at: dict[str, Reading]  # the best so far, by the point's label
    best: Reading
    tokens_to_target: Reading | None  # None without a target
    tokens: int
    fork_tokens: int | None  # the part of `tokens` that it inherited
    usd: float | None  # None if some model has no price
    advisor_share: float | None  # of the tokens; None if there are none
    verification: Verification | None = None  # of the best's change from the seed

    @classmethod
    def of(cls, run: RunRecord, group: str, points: Sequence[Point], target: float | None) -> Self:
        curve = Curve.of(run)
        return cls(
            run.run,
            group,
            run.status,
            at={point.label: curve.best_at(point.tokens) for point in points},
            best=curve.best if run.best_score is None else Reading(run.best_score),
            tokens_to_target=None if target is None else curve.tokens_to(target),
            tokens=run.tokens,
            fork_tokens=run.fork_tokens,
            usd=run.usd,
            advisor_share=run.advisor_tokens / run.tokens if run.tokens else None,
            verification=run.verification,
        )


@dataclass(frozen=True)
class Summary:
    """The mean and spread of one figure over a group's runs.

    There is a mean only if every run has the figure, since one over the lucky runs would flatter.
    """

    mean: float | None
    spread: float | None  # the sample's standard deviation; None for one run
    missing: dict[str, int]  # how many runs lack the figure, by cause

    @classmethod
    def of(cls, figures: Sequence[Reading | float | None]) -> Self:
        readings = [f if isinstance(f, Reading) else Reading(f) for f in figures]
        causes: list[str] = [r.missing or "unknown" for r in readings if r.value is None]
        if causes:
            return cls(None, None, dict(Counter(causes)))
        values = [reading.value for reading in readings if reading.value is not None]
        return cls(statistics.mean(values), statistics.stdev(values) if values[1:] else None, {})


@dataclass(frozen=True)
class GroupFigures:
    """One group's row in a comparison."""

    group: str
    runs: list[str]
    at: dict[str, Summary]
    best: Summary
    tokens_to_target: Summary | None
    tokens: Summary
    usd: Summary
    advisor_share: Summary

    @classmethod
    def of(cls, runs: Sequence[RunFigures]) -> Self:
        to_target = [run.tokens_to_target for run in runs]
        return cls(
            runs[0].group,
            [run.run for run in runs],
            at={label: Summary.of([run.at[label] for run in runs]) for label in runs[0].at},
            best=Summary.of([run.best for run in runs]),
            tokens_to_target=Summary.of(to_target) if any(to_target) else None,
            tokens=Summary.of([run.tokens for run in runs]),
            usd=Summary.of([run.usd for run in runs]),
            advisor_share=Summary.of([run.advisor_share for run in runs]),
        )


def points_for(runs: Sequence[RunRecord], at: Sequence[str | int]) -> tuple[list[Point], list[str]]:
    """Return the points to compare at, in rising order, and notes on them for the reader.

    A point is the same for all runs. Each of `at` is a count, or a share of the budget; with `+`,
    it is measured from the fork point, and a share is of the budget left there.
    """
    budget, basis = _common_budget(runs)
    forks = {run.fork_tokens for run in runs}
    fork = next(iter(forks)) if len(forks) == 1 else None
    labels = dict.fromkeys(str(point).strip() for point in at)
    if not (labels or budget):
        return [], ["no tokens were spent, so there are no points to compare at"]
    points = [Point(label, _tokens(label, budget, fork)) for label in labels]
    points = points or _default_points(runs, budget, fork)
    points.sort(key=lambda point: point.tokens)
    notes = [basis] if basis and any("%" in p.label and p.is_shown for p in points) else []
    last_fork = max(run.fork_tokens or -1 for run in runs)
    if inherited := [point.label for point in points if point.tokens <= last_fork]:
        where = "up to" if inherited[1:] else "at"
        notes.append(f"{where} {inherited[-1]}, forks show only what they inherited")
    return points, notes


def _default_points(runs: Sequence[RunRecord], budget: int, fork: int | None) -> list[Point]:
    """Return shares of the budget and, if the runs fell short of it, counts within their spend."""
    reaches = sorted(reach for run in runs if (reach := Curve.of(run).reach)) or [0]
    labels = ["25%", "100%", *(["+25%"] if fork and fork < budget else [])]
    shares = {label: _tokens(label, budget, fork) for label in labels}
    points = [Point(label, tokens, tokens <= reaches[-1]) for label, tokens in shares.items()]
    least, shared = reaches[0], reaches[-2:][0]  # a comparison takes two runs, if there are two
    if not 0 < shared < budget:
        return points
    start = fork if fork and fork < least else 0
    counts = {start + math.ceil((least - start) * part) for part in (0.25, 0.5, 1)} | {shared}
    return points + [Point(f"{count:,}", count) for count in counts - set(shares.values())]


def _common_budget(runs: Sequence[RunRecord]) -> tuple[int, str | None]:
    """Return the tokens that 100% stands for, and a note if that needs explaining."""
    budgets = {run.budget_tokens for run in runs}
    if known := {budget for budget in budgets if budget}:
        least = min(known)
        differ = f"the token budgets differ; 100% is the smallest, {least:,}"
        return least, differ if len(budgets) > 1 else None
    least = min((run.tokens for run in runs if run.tokens), default=0)
    return least, f"no run has a token budget; 100% is the least that one has spent, {least:,}"


def _tokens(label: str, budget: int, fork: int | None) -> int:
    start, amount = 0, label.removeprefix("+")
    if amount != label:
        if fork is None:
            raise InputError(f"--at {label}: `+` is for runs that were all forked at one point")
        start = fork
    if share := _SHARE.fullmatch(amount):
        return start + int(Fraction(share[1]) * max(budget - start, 0) / 100)
    try:
        return start + (0 if amount == "0" else _COUNT.validate_python(amount))
    except ValidationError:
        raise InputError(
            f"--at {label}: expected a share of the budget, such as 25%, or tokens, such as 5M"
        ) from None
