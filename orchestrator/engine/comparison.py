"""Answers a Worker's `~/compare`: how its files differ from those that its trial started from.

The answer only informs the Worker. Whether a candidate is kept is decided after the trial.
"""

from functools import partial

from evaluators.judge.result import Evaluation
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.scorer import Scorer
from orchestrator.search.change import Difference, Pair, measure_change, typical
from orchestrator.search.lanes import Candidate
from orchestrator.store.run.history import History

_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 6
_TAIL = 0.025


class _NoComparison(Exception):
    """A repeat gave no score. The message is for the Worker."""


async def compare_with_start(scorer: Scorer, submitted: int, start: int) -> dict[str, object]:
    """Return the fields that a comparison adds to the answer to a valid submission."""
    found = await scorer.store.read(lambda history: history.candidates([submitted, start]))
    ours, theirs = found[submitted].score, found[start].score
    if ours is None or theirs is None:
        return {"start_score": None, "verdict": "better: your starting files have no score"}
    ties = await scorer.store.read(partial(_on_tie_breaks, scorer, found[submitted], found[start]))
    if scorer.task.spec.evaluator.noisy:
        try:
            pairs = await _measure_pairs(scorer, found[submitted], found[start])
            return _from_pairs(scorer, pairs) | ({"tie_breaks": ties} if ties else {})
        except _NoComparison as failure:
            return {"start_score": theirs, "verdict": f"unknown: {failure}"}
    verdict = "better" if scorer.objective.better(ours, theirs) else "worse"
    on_equal_scores = f"{ties}, by the tie-breaks" if ties else "equal"
    return {
        "start_score": theirs,
        "change": f"{100 * (ours - theirs) / abs(theirs):+.3g}%" if theirs else None,
        "verdict": on_equal_scores if ours == theirs else verdict,
    }


def _on_tie_breaks(scorer: Scorer, submitted: Candidate, start: Candidate, history: History) -> str:
    """Return `better` or `worse`, or nothing if the tie-breaks do not tell the two apart."""
    ours, theirs = history.metrics_of(submitted.tree), history.metrics_of(start.tree)
    if scorer.objective.wins_tie(ours, theirs):
        return "better"
    return "worse" if scorer.objective.wins_tie(theirs, ours) else ""


async def _measure_pairs(scorer: Scorer, submitted: Candidate, start: Candidate) -> list[Pair]:
    """Measure both side by side, as a duel does, with each going first in turn."""
    pairs = []
    rounds = min(max(scorer.task.spec.evaluator.max_repeats, _FEWEST_ROUNDS), _MOST_ROUNDS)
    for number in range(rounds):
        order = -1 if number % 2 else 1
        try:
            ours, theirs = (await scorer.repeat_together([submitted, start][::order]))[::order]
        except JudgeBroken:
            raise _NoComparison("the judge is out of order") from None
        pairs.append((_score(scorer, ours, "files"), _score(scorer, theirs, "starting files")))
    return pairs


def _score(scorer: Scorer, repeat: Evaluation, files: str) -> float:
    if repeat.score is None:
        raise _NoComparison(f"a repeat of your {files} ended as {repeat.status}: {repeat.feedback}")
    if scorer.objective.is_past_bound(repeat.score):
        raise _NoComparison("a repeat scored past the task's bound")
    return repeat.score


def _from_pairs(scorer: Scorer, pairs: list[Pair]) -> dict[str, object]:
    difference, change = Difference.of(pairs), measure_change(pairs)
    ours, theirs = typical([score for score, _ in pairs]), difference.baseline
    least = scorer.task.spec.min_improvement
    if abs(difference.mean) <= difference.half_width(_TAIL):
        verdict = "undecided: the difference is within the noise"
    elif not scorer.objective.better(difference.mean, 0.0):
        verdict = "worse"
    elif least and abs(difference.in_score_units(difference.mean)) < least.of(theirs):
        verdict = "better, but by less than the task's smallest gain"
    else:
        verdict = "better"
    described = change.describe() if change else None
    return {"score": ours, "start_score": theirs, "change": described, "verdict": verdict}
