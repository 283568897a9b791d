"""This module compares runs at equal spend, and finds rankings that depend on the budget."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import TypeVar

from orchestrator.analysis.statistics import Curve, GroupFigures, Point, RunFigures, points_for
from orchestrator.errors import InputError
from orchestrator.search.objective import Objective
from orchestrator.store.read.summary import RunRecord

T = TypeVar("T")


@dataclass(frozen=True)
class Reversal:
    """A change of order between two groups.

    `leader` is ahead of `overtaker` at the `early` point, and behind it at the `late` one.
    """

    leader: str
    overtaker: str
    early: str
    late: str


@dataclass(frozen=True)
class Table:
    """The figures and rankings of runs whose scores mean the same thing."""

    task: str
    metric: str
    direction: str
    points: list[Point]
    runs: list[RunFigures]
    groups: list[GroupFigures]
    ranking: dict[str, list[list[str]]]  # at each point, groups with a mean; the best ties first
    reversals: list[Reversal]
    notes: list[str]


@dataclass(frozen=True)
class Comparison:
    """The result of comparing runs."""

    target: float | None
    tables: list[Table]  # one for each judge
    notes: list[str]


def compare_records(
    runs: Sequence[RunRecord],
    *,
    at: Sequence[str | int] = (),
    target: float | None = None,
    by_variant: bool = True,
    mix: bool = False,
) -> Comparison:
    """Compare runs at the token counts in `at`, in one table for each judge.

    With `mix`, the caller vouches that different judges' scores are comparable.
    """
    if target is not None and not math.isfinite(target):
        raise InputError(f"--target: expected a finite score, not {target}")
    if mix and len({run.direction for run in runs}) > 1:
        raise InputError("--mix: some of these runs maximize and others minimize")
    judged = _partition(runs, lambda run: (run.judge_version, run.metric, run.direction))
    notes = []
    if len(judged) > 1:
        how = "are mixed, as asked" if mix else "stand in separate tables; --mix joins them"
        notes.append(f"the runs have {len(judged)} different judges, whose scores {how}")
    parts = [list(runs)] if mix and runs else judged
    return Comparison(target, [_table(part, at, target, by_variant) for part in parts], notes)


def _table(
    runs: Sequence[RunRecord], at: Sequence[str | int], target: float | None, by_variant: bool
) -> Table:
    points, notes = points_for(runs, at)
    names = _group_names(runs) if by_variant else [run.run for run in runs]
    figures = [RunFigures.of(r, name, points, target) for r, name in zip(runs, names, strict=True)]
    groups = [GroupFigures.of(part) for part in _partition(figures, lambda run: run.group)]
    objective = Curve.of(runs[0]).objective
    if len(tasks := _partition(runs, lambda run: run.task_digest)) > 1:
        examples = ", ".join(part[0].run for part in tasks)
        notes.append(f"the tasks' files differ between these runs: {examples}")
    for run in runs:
        left_out = {"disqualified": run.disqualified, "held for review": run.held}
        if kinds := [f"{count:,} {kind}" for kind, count in left_out.items() if count]:
            notes.append(f"the scores of {run.run} leave out candidates: {' and '.join(kinds)}")
    return Table(
        ", ".join(dict.fromkeys(run.task for run in runs)),
        ", ".join(dict.fromkeys(run.metric for run in runs)),
        runs[0].direction,
        points,
        figures,
        groups,
        {point.label: _ranking(groups, point, objective) for point in points},
        _reversals(groups, points, objective),
        notes,
    )


def _group_names(runs: Sequence[RunRecord]) -> list[str]:
    """Return an unambiguous name for each run's group.

    Two experiments may give one name to different variants, and a lone run may have it too.
    """
    kinds = {(run.experiment, run.variant) for run in runs if run.variant}
    variants = [variant for _, variant in kinds]

    def name(run: RunRecord) -> str:
        if not run.variant:
            return f"{run.run} (run)" if run.run in variants else run.run
        is_shared = run.experiment and variants.count(run.variant) > 1
        return f"{run.experiment}.{run.variant}" if is_shared else run.variant

    return [name(run) for run in runs]


def _ranking(groups: Sequence[GroupFigures], point: Point, objective: Objective) -> list[list[str]]:
    means = {g.group: mean for g in groups if (mean := g.at[point.label].mean) is not None}
    order = sorted(means, key=lambda group: -objective.gain(means[group], 0))
    return _partition(order, means.get)


def _reversals(
    groups: Sequence[GroupFigures], points: Sequence[Point], objective: Objective
) -> list[Reversal]:
    """Return the first reversal for each ordered pair of groups.

    A tie or a missing mean reverses nothing.
    """

    def leads(one: GroupFigures, other: GroupFigures, point: Point) -> bool:
        mine, theirs = one.at[point.label].mean, other.at[point.label].mean
        return theirs is not None and objective.better(mine, theirs)

    found = []
    for one, other in permutations(groups, 2):
        for early, late in combinations(points, 2):
            if leads(one, other, early) and leads(other, one, late):
                found.append(Reversal(one.group, other.group, early.label, late.label))
                break
    return found


def _partition(items: Sequence[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    parts: dict[Hashable, list[T]] = {}
    for item in items:
        parts.setdefault(key(item), []).append(item)
    return list(parts.values())
