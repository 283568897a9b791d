"""The rules that end a run. Each is named after its key in `budget`."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaluators.judge.result import Evaluation
from orchestrator.config.run import BudgetConfig
from orchestrator.search.lanes import Assignment, Candidate, Lane, Outcome
from orchestrator.search.objective import Objective

RULES_ON_SCORES = ("target", "patience")
IDLE_EPOCHS_BEFORE_REDIRECT = 2
_BEYOND_NOISE = 5  # standard deviations of one measurement; two are compared
_REDIRECTION = (
    "Recent trials changed nothing that moved the score. Choose a different approach from the one "
    "in your files, such as another algorithm or representation, and put it in place."
)


@dataclass(frozen=True)
class BudgetUsed:
    tokens: int
    seconds: float
    trials: int
    epochs: int
    best: Candidate


def rule_reached(
    budget: BudgetConfig, objective: Objective, standing: BudgetUsed, *, between_epochs: bool
) -> str | None:
    best = standing.best
    if budget.target is not None and not objective.better(budget.target, best.score):
        return "target"
    used = {"tokens": standing.tokens, "time": standing.seconds, "trials": standing.trials}
    if between_epochs:
        used |= {"epochs": standing.epochs, "patience": standing.epochs - best.rank.epoch}
    for rule, amount in used.items():
        limit = getattr(budget, rule)
        if limit is not None and amount >= limit:
            return rule
    return None


def moved(evaluation: Evaluation, parent: Evaluation | None, noise: float | None = None) -> bool:
    """Whether the judge could tell a candidate from its parent."""
    if parent is None or evaluation.status != parent.status:
        return True
    if evaluation.score is None or parent.score is None:
        return (evaluation.feedback, evaluation.metrics) != (parent.feedback, parent.metrics)
    if not noise:
        return (evaluation.score, evaluation.metrics) != (parent.score, parent.metrics)
    beyond_noise = abs(evaluation.score - parent.score) > _BEYOND_NOISE * noise
    return beyond_noise or _counts(evaluation) != _counts(parent)


def _counts(evaluation: Evaluation) -> dict[str, object]:
    """The metrics that noise leaves alone."""
    return {name: v for name, v in evaluation.metrics.items() if not isinstance(v, float)}


def has_stalled(trials: Sequence[tuple[Outcome, bool]], noisy: bool) -> bool:
    """From each recent trial's outcome, and whether it was idle."""
    busy = [outcome for outcome, idle in trials if not idle]
    if not noisy:
        return bool(trials) and not busy
    # Timings have outliers, which look like changes for the worse.
    return set(busy) <= {Outcome.DISCARDED} and len(busy) < len(trials) / 3


def redirect_if_stalled(assignment: Assignment, lane: Lane | None, trials: int) -> Assignment:
    """A lane that has long been idle may not go on in the same direction."""
    if lane is None or lane.assignment.direction != assignment.direction:
        return assignment
    if assignment.start not in (None, lane.candidate.id):
        return assignment
    if lane.idle_trials < IDLE_EPOCHS_BEFORE_REDIRECT * trials:
        return assignment
    direction = f"open-{assignment.worker}-{assignment.epoch}"
    return Assignment(assignment.epoch, assignment.worker, direction, _REDIRECTION)
