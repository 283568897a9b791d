"""A sweep's report gives accuracy against depth, for each form, tier and condition."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evaluators.statebench.metrics import Accuracy, CaseResult, Limit
from evaluators.statebench.trace import DISTRACTORS, TIERS
from orchestrator.statebench.config import CONDITIONS
from orchestrator.store.statebench import FinishedCase, SweepStatus


@dataclass(frozen=True)
class DepthPoint:
    """The accuracy at one depth."""

    depth: int
    score: Accuracy


@dataclass(frozen=True)
class AccuracyCurve:
    """Accuracy against depth for one kind of case under one condition."""

    form: str
    variables: int
    distractors: str
    distractor_share: float
    tier: str
    condition: str
    points: list[DepthPoint]
    limit: Limit


@dataclass(frozen=True)
class SweepReport:
    """A sweep's status, its accuracy under each condition, and its curves."""

    status: SweepStatus
    depth: str  # what it counts: assignments, or the tokens of the whole history
    threshold: float
    conditions: dict[str, Accuracy]
    curves: list[AccuracyCurve]


def build_report(
    status: SweepStatus, cases: Sequence[FinishedCase], depth: str, threshold: float
) -> SweepReport:
    curves: dict[tuple[str, int, str, float, str, str], dict[int, list[CaseResult]]] = {}
    for case in sorted(cases, key=_sort_key):
        key = (
            case.form,
            case.variables,
            case.distractors,
            case.distractor_share,
            case.tier,
            case.condition,
        )
        at = case.token_bucket if depth == "tokens" else case.assignments
        curves.setdefault(key, defaultdict(list))[at].append(case.result)
    totals = {
        condition: Accuracy.of(results)
        for condition in CONDITIONS
        if (results := [case.result for case in cases if case.condition == condition])
    }
    report = SweepReport(status, depth, threshold, totals, [])
    for key, by_depth in curves.items():
        scores = {at: Accuracy.of(by_depth[at]) for at in sorted(by_depth)}
        points = [DepthPoint(at, score) for at, score in scores.items()]
        report.curves.append(AccuracyCurve(*key, points, Limit.of(scores, threshold)))
    return report


def _sort_key(case: FinishedCase) -> tuple[str | float, ...]:
    noise = DISTRACTORS.index(case.distractors), case.distractor_share
    within = TIERS.index(case.tier), CONDITIONS.index(case.condition)
    return case.form, case.variables, *noise, *within
