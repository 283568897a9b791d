"""Decides and records a trial's outcome. No other module gives a trial an `Outcome`.

`decide_outcome` is for a trial with files that the judge has scored, and `decide_without_judge`
for one with none. Both end in `record_outcome`, which applies the rules of `search/lanes.py`.
"""

import json
from dataclasses import dataclass, replace

import anyio

from evaluators.judge.result import Evaluation
from orchestrator.agents.base import AgentResult, EndReason
from orchestrator.engine.duel import DuelResult, run_duels
from orchestrator.engine.scorer import Scorer, hold
from orchestrator.search.early_finish import finished
from orchestrator.search.evidence import Diagnostics, DirectionStats
from orchestrator.search.lanes import Outcome, advance, displaces, retains
from orchestrator.search.objective import Objective
from orchestrator.search.stop_rules import differs_from_parent, differs_in_exact_metrics
from orchestrator.store.run.history import Trial
from orchestrator.store.run.transaction import Transaction


@dataclass(frozen=True)
class TrialResult:
    """A trial's outcome, with what the next contexts and the log say of it."""

    outcome: Outcome
    detail: str
    score: float | None = None
    metrics: str = "{}"
    is_best: bool = False
    idle: bool = False  # it moved neither the score nor a metric
    by_outage: bool = False  # an outage interrupted it
    duel: str = ""  # the sentence on its duel
    ends_assignment: bool = False  # its Worker said that it was done
    is_undecided: bool = False


STOPPED_EARLY = "the run stopped before the Worker had finished"
ABANDONED = TrialResult(Outcome.INTERRUPTED, "it could not go on")


async def decide_outcome(
    scorer: Scorer, acceptance_lock: anyio.Lock, trial: Trial, evaluation: Evaluation
) -> TrialResult:
    """Decide and record the outcome of a trial whose candidate got this evaluation."""
    candidate = trial.candidate
    assert candidate is not None
    async with acceptance_lock:
        noisy = scorer.task.spec.evaluator.noisy
        duel = await run_duels(scorer, candidate, trial.rank.worker) if noisy else None

        def record(tx: Transaction) -> TrialResult:
            facts = (tx, scorer.objective, candidate, evaluation, duel)
            result = classify(*facts)
            if result.outcome.counts and result.outcome != Outcome.HELD and not result.idle:
                result = replace(result, idle=_is_idle(*facts))
            return record_outcome(tx, scorer.objective, trial, result, duel)

        return await scorer.store.write(record)


def decide_without_judge(
    tx: Transaction, objective: Objective, trial: Trial, violation: str | None
) -> TrialResult:
    """Decide and record the outcome of a trial that changed nothing or broke an edit rule."""
    if violation:
        result = TrialResult(Outcome.INVALID, violation)
    else:
        outcome = Outcome.INTERRUPTED if _end_reason(trial).is_interruption else Outcome.UNCHANGED
        result = TrialResult(outcome, "", idle=True)
    return record_outcome(tx, objective, trial, result)


def suspended(work: AgentResult) -> TrialResult:
    """Return the result for a runbook trial that stays open. It is not stored."""
    by_outage, detail = work.reason == EndReason.OUTAGE, "it will go on from its runbook's phase"
    detail = f"{work.fault}; {detail}" if by_outage else detail
    return TrialResult(Outcome.INTERRUPTED, detail, by_outage=by_outage)


def record_interruption(tx: Transaction, trial: Trial) -> None:
    """End a trial that a stop or a crash left open with nothing to score."""
    stopped = Diagnostics(STOPPED_EARLY)
    tx.end_trial(trial, Outcome.INTERRUPTED, None, stopped)


def classify(
    tx: Transaction,
    objective: Objective,
    judged: int,
    evaluation: Evaluation,
    duel: DuelResult | None,
) -> TrialResult:
    """Turn a candidate's evaluation into a result.

    A valid candidate is `discarded` here, and the caller may go on to keep it.
    """
    candidate, estimate = tx.candidate(judged), tx.estimate(judged)
    assert estimate is not None
    if candidate.disqualified:
        if tx.is_banned(candidate.tree):
            return TrialResult(
                Outcome.INVALID, "it is the same as a disqualified candidate", idle=True
            )
        return TrialResult(Outcome.INTERRUPTED, "it was built on a candidate since disqualified")

    final = estimate
    if duel and duel.failure:
        evaluation = duel.failure
        if evaluation.status == "error":  # says nothing of the files, which may come again
            return TrialResult(Outcome.ERROR, evaluation.feedback)
        tx.set_estimate(candidate.id, final := replace(estimate, score=None))
    elif estimate.review is None and objective.is_past_bound(estimate.score):  # by its repeats
        hold(tx, candidate.id, estimate)
        return TrialResult(Outcome.HELD, "")
    if final.review == "held":
        return TrialResult(Outcome.HELD, "")
    if evaluation.status == "valid" and final.score is None:
        return TrialResult(Outcome.INVALID, "the same files were not valid in an earlier repeat")
    outcome = Outcome.DISCARDED if evaluation.status == "valid" else Outcome(evaluation.status)
    return TrialResult(outcome, evaluation.feedback, final.score, json.dumps(evaluation.metrics))


def _is_idle(
    tx: Transaction,
    objective: Objective,
    judged: int,
    evaluation: Evaluation,
    duel: DuelResult | None,
) -> bool:
    """Return whether a candidate moved nothing, or only repeated an earlier one."""
    candidate = tx.candidate(judged)
    lane = tx.lane(candidate.rank.worker)
    assert lane is not None
    before = tx.evaluation(lane.candidate.id)
    if duel and not duel.failure and candidate.score is not None:
        # Only a duel compares noisy scores. One that is undecided is no stall.
        improved = duel.is_gain
        has_moved = not duel.is_tie or differs_in_exact_metrics(evaluation, before)
    else:
        improved = objective.beats(candidate, lane.candidate, tx.metrics_of)
        after = replace((duel and duel.failure) or evaluation, score=candidate.score)
        has_moved = differs_from_parent(after, before, tx.noise_at(lane.candidate.score))
    if not has_moved and not (improved and objective.tie_breaks):
        return True
    twin = tx.earliest_twin(candidate)
    # A twin that another Worker found in this epoch may or may not exist yet, so it cannot count.
    if twin and (twin.epoch < candidate.rank.epoch or twin.worker == candidate.rank.worker):
        return not improved
    return False


def record_outcome(
    tx: Transaction,
    objective: Objective,
    trial: Trial,
    result: TrialResult,
    duel: DuelResult | None = None,
) -> TrialResult:
    """Apply the lane rules, and store all that follows from the trial in one transaction.

    On a noisy task `duel` says who won; otherwise the scores do.
    """
    lane = tx.lane(trial.rank.worker)
    assert lane is not None
    improved = is_ahead = False
    if result.score is not None and trial.candidate is not None:
        if duel:
            improved, is_ahead = duel.is_gain, duel.is_gain or duel.is_ahead
            record = tx.duel_record(trial.candidate)
            result = replace(result, duel=record.describe() if record else "")
        else:
            scored = replace(tx.candidate(trial.candidate), score=result.score)
            improved = is_ahead = objective.beats(scored, lane.candidate, tx.metrics_of)
    result = replace(result, detail="; ".join(filter(None, [result.detail, trial.notes])))
    # Work that trouble cut short can be a gain, but is never evidence against its idea.
    if not improved and result.outcome != Outcome.HELD:
        if _end_reason(trial).runs_again:
            by_outage = _end_reason(trial) == EndReason.OUTAGE
            result = TrialResult(Outcome.INTERRUPTED, trial.notes, by_outage=by_outage)
        elif trial.fault:
            result = TrialResult(Outcome.ERROR, trial.fault)

    kept = None
    if result.score is not None and trial.candidate is not None and retains(lane, is_ahead):
        kept = tx.candidate(trial.candidate)
        is_best = duel.beat_best if duel else displaces(objective, kept, tx.best(), tx.metrics_of)
        result = replace(result, outcome=Outcome.KEPT, is_best=is_best)
        if is_best:
            tx.set_best(kept)
        if improved and lane.candidate.score is not None:
            tx.add_gain(
                kept, tx.before_undecided_steps(lane.candidate.id) if duel else lane.candidate.id
            )
    if result.outcome.counts:
        undecided = bool(duel and duel.is_undecided and result.score is not None)
        direction, epoch = lane.assignment.direction, trial.rank.epoch
        stats = tx.tally(direction) or DirectionStats(direction, epoch, epoch)
        tx.set_direction_stats(
            stats.with_trial(objective, epoch, result.score, improved, undecided)
        )
        advanced = advance(lane, trial.id, kept, improved, result.idle, undecided)
        tx.set_lane(lane := finished(advanced, result.outcome, trial.freed))
        result = replace(result, ends_assignment=lane.is_done, is_undecided=undecided)
    diagnostics = Diagnostics(result.detail, result.metrics)
    tx.end_trial(trial, result.outcome, result.score, diagnostics, result.idle)
    return result


def _end_reason(trial: Trial) -> EndReason:
    return EndReason(trial.end_reason or EndReason.INTERRUPTED)
