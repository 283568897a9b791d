"""From a trial's snapshot to its outcome, and all that follows from it."""

import json
from dataclasses import dataclass, replace

from evaluators.judge.result import Evaluation
from orchestrator.engine.duel import DuelResult, run_duels
from orchestrator.engine.run import Run
from orchestrator.engine.scorer import hold
from orchestrator.search.evidence import Diagnostics, DirectionStats
from orchestrator.search.lanes import Candidate, Outcome, advance, displaces, retains
from orchestrator.search.objective import Objective
from orchestrator.search.stop_rules import moved
from orchestrator.store.run.history import Trial
from orchestrator.store.run.transaction import Transaction


@dataclass(frozen=True)
class TrialResult:
    outcome: Outcome
    detail: str
    score: float | None = None
    metrics: str = "{}"
    is_best: bool = False
    idle: bool = False


async def judge_trial(run: Run, trial: Trial) -> TrialResult:
    candidate, evaluation = await _best_submission(run, trial)
    trial = replace(trial, candidate=candidate.id)
    async with run.acceptance_lock:
        result = None
        if run.task.spec.evaluator.noisy:
            result = await run_duels(run.scorer, candidate.id, trial.rank.worker)

        def record(tx: Transaction) -> TrialResult:
            facts = (tx, run.objective, candidate.id, evaluation, result)
            verdict = classify(*facts)
            if verdict.outcome.counts and verdict.outcome != Outcome.HELD and not verdict.idle:
                verdict = replace(verdict, idle=_is_idle(*facts))
            return record_outcome(tx, run.objective, trial, verdict, result)

        return await run.store.write(record)


async def _best_submission(run: Run, trial: Trial) -> tuple[Candidate, Evaluation]:
    """The trial's best valid candidate, or else its last."""
    submitted = await run.store.read(lambda history: history.submissions(trial))
    evaluations = {candidate.id: await run.scorer.score(candidate) for candidate in submitted}
    if len(submitted) > 1:
        submitted = await run.store.read(lambda history: history.submissions(trial))
    chosen = submitted[0]
    for candidate in submitted[1:]:
        if chosen.score is None or run.objective.better(candidate.score, chosen.score):
            chosen = candidate
    return chosen, evaluations[chosen.id]


def classify(
    tx: Transaction,
    objective: Objective,
    judged: int,
    evaluation: Evaluation,
    result: DuelResult | None,
) -> TrialResult:
    """A valid candidate is discarded unless something goes on to retain it."""
    candidate, estimate = tx.candidate(judged), tx.estimate(judged)
    assert estimate is not None
    if candidate.disqualified:
        if tx.is_banned(candidate.tree):
            return TrialResult(
                Outcome.INVALID, "it is the same as a disqualified candidate", idle=True
            )
        return TrialResult(Outcome.INTERRUPTED, "it was built on a candidate since disqualified")

    final = estimate
    if result and result.failure:
        evaluation = result.failure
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
    result: DuelResult | None,
) -> bool:
    candidate = tx.candidate(judged)
    lane = tx.lane(candidate.rank.worker)
    assert lane is not None
    # By the estimates: on a noisy task, a parent's first measurement was probably a lucky one.
    before = tx.evaluation(lane.candidate.id)
    before = before and replace(before, score=lane.candidate.score)
    after = replace((result and result.failure) or evaluation, score=candidate.score)
    confirmed = result and result.beat_lane
    if not (confirmed or moved(after, before, tx.noise_at(lane.candidate.score))):
        return True
    twin = tx.earliest_twin(candidate)
    # A twin that another Worker found in this epoch may or may not exist yet, so it cannot count.
    if twin and (twin.epoch < candidate.rank.epoch or twin.worker == candidate.rank.worker):
        return not objective.better(candidate.score, lane.candidate.score)
    return False


def record_outcome(
    tx: Transaction,
    objective: Objective,
    trial: Trial,
    verdict: TrialResult,
    result: DuelResult | None = None,
) -> TrialResult:
    """Applies the lane rules, and records all that follows from the trial in one step.

    On a noisy task `result` says who won; otherwise the scores do.
    """
    lane = tx.lane(trial.rank.worker)
    assert lane is not None
    improved = objective.better(verdict.score, lane.candidate.score)
    if result:
        improved = verdict.score is not None and result.beat_lane
    verdict = replace(verdict, detail="; ".join(filter(None, [verdict.detail, trial.notes])))
    if trial.fault and not improved and verdict.outcome != Outcome.HELD:
        # Work that a fault cut short can be a gain, but is never evidence against its idea.
        verdict = TrialResult(Outcome.ERROR, trial.fault)

    kept = None
    if verdict.score is not None and trial.candidate is not None and retains(lane, improved):
        kept = tx.candidate(trial.candidate)
        is_best = result.beat_best if result else displaces(objective, kept, tx.best())
        verdict = replace(verdict, outcome=Outcome.KEPT, is_best=is_best)
        if is_best:
            tx.set_best(kept)
        if improved and lane.candidate.score is not None:
            tx.add_gain(kept, lane.candidate.id)
    if verdict.outcome.counts:
        direction, epoch = lane.assignment.direction, trial.rank.epoch
        tally = tx.tally(direction) or DirectionStats(direction, epoch, epoch)
        tx.set_tally(tally.with_trial(objective, epoch, verdict.score, improved))
        tx.set_lane(advance(lane, trial.id, kept, improved, verdict.idle))
    diagnostics = Diagnostics(verdict.detail, verdict.metrics)
    tx.end_trial(trial, verdict.outcome, verdict.score, diagnostics, verdict.idle)
    return verdict
