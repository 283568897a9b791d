"""These rules end a run that has used its budget or stalled, and redirect a stalled lane."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaluators.judge.result import Evaluation
from orchestrator.config.run import BudgetConfig
from orchestrator.search.lanes import Assignment, Candidate, Lane, Outcome
from orchestrator.search.objective import Objective

RULES_ON_SCORES = ("target", "patience")
RULES_ON_AGENTS = ("tokens", "usd", "trials", "epochs")  # merging and tuning spend none of these
IDLE_EPOCHS_BEFORE_REDIRECT = 2
_BEYOND_NOISE = 5  # standard deviations of one measurement; two are compared
_REDIRECTION = (
    "Recent trials changed nothing that moved the score. Choose a different approach from the one "
    "in your files, such as another algorithm or representation, and put it in place."
)


@dataclass(frozen=True)
class BudgetUsed:
    """What a run has used so far, and its best candidate."""

    tokens: int
    seconds: float
    trials: int
    epochs: int
    best: Candidate


def rule_reached(
    budget: BudgetConfig, objective: Objective, spent: BudgetUsed, *, between_epochs: bool
) -> str | None:
    """Return the first stop rule that applies, by its key in `budget`, or None."""
    best = spent.best
    if budget.target is not None and not objective.better(budget.target, best.score):
        return "target"
    used = {"tokens": spent.tokens, "time": spent.seconds, "trials": spent.trials}
    if between_epochs:
        used |= {"epochs": spent.epochs, "patience": spent.epochs - best.rank.epoch}
    for rule, amount in used.items():
        limit = getattr(budget, rule)
        if limit is not None and amount >= limit:
            return rule
    return None


def differs_from_parent(
    evaluation: Evaluation, parent: Evaluation | None, noise: float | None = None
) -> bool:
    """Return whether the judge could tell a candidate from its parent."""
    if parent is None or evaluation.status != parent.status:
        return True
    if evaluation.score is None or parent.score is None:
        return (evaluation.feedback, evaluation.metrics) != (parent.feedback, parent.metrics)
    if not noise:
        return (evaluation.score, evaluation.metrics) != (parent.score, parent.metrics)
    beyond_noise = abs(evaluation.score - parent.score) > _BEYOND_NOISE * noise
    return beyond_noise or differs_in_exact_metrics(evaluation, parent)


def differs_in_exact_metrics(evaluation: Evaluation, parent: Evaluation | None) -> bool:
    """Return whether the metrics that noise leaves alone tell a candidate from its parent."""
    return parent is None or _exact_metrics(evaluation) != _exact_metrics(parent)


def has_stalled(trials: Sequence[tuple[Outcome, bool]], has_unmarked_noise: bool) -> bool:
    """Return whether the recent trials have stopped moving the score.

    `trials` has each one's outcome, and whether it was idle.
    """
    busy = [outcome for outcome, idle in trials if not idle]
    if not has_unmarked_noise:
        return bool(trials) and not busy
    # Timings have outliers, which look like changes for the worse.
    return set(busy) <= {Outcome.DISCARDED} and len(busy) < len(trials) / 3


def redirect_if_stalled(assignment: Assignment, lane: Lane | None, trials: int) -> Assignment:
    """Return an open assignment in place of one that would continue a long-idle lane."""
    if lane is None or lane.assignment.direction != assignment.direction:
        return assignment
    if assignment.start not in (None, lane.candidate.id):
        return assignment
    if lane.idle_trials < IDLE_EPOCHS_BEFORE_REDIRECT * trials:
        return assignment
    direction = f"open-{assignment.worker}-{assignment.epoch}"
    return Assignment(assignment.epoch, assignment.worker, direction, _REDIRECTION)


def is_redirection(assignment: Assignment) -> bool:
    """Return whether the harness gave this assignment to a lane that had stalled."""
    return assignment.proposal == _REDIRECTION


def _exact_metrics(evaluation: Evaluation) -> dict[str, object]:
    """Return the metrics that are not floats, which noise leaves alone."""
    return {name: v for name, v in evaluation.metrics.items() if not isinstance(v, float)}
