"""Measures failed and invalid candidates again with the same judge: `sla rescore --failed`."""

from collections.abc import Mapping, Sequence

import anyio

from evaluators.task import Task
from orchestrator.engine.judge_check import BROKEN_EVENT
from orchestrator.engine.revision import (
    breaks_edit_rules,
    challenge_with_leaders,
    revise_bests,
    revise_lanes,
)
from orchestrator.engine.scorer import Scorer, hold
from orchestrator.search.lanes import Candidate, Outcome
from orchestrator.search.objective import Objective
from orchestrator.search.revision import ScoredCandidate
from orchestrator.search.scores import ScoreEstimate
from orchestrator.store.run import revision
from orchestrator.store.run.history import History
from orchestrator.store.run.requests import ControlReply, ControlRequest, set_reply
from orchestrator.store.run.transaction import Transaction

REQUEST = "rescore-failed"
NOTHING_TO_DO = (
    "the run has no failed or invalid candidate to measure again; those that broke an edit rule "
    "or are disqualified stay as they are"
)


def find(history: History) -> list[Candidate]:
    """Return the candidates that the run's judge was given and did not score."""
    ancestry = revision.ancestry(history)
    unscored = [
        ancestry[number].candidate
        for number, estimate in revision.estimates(history).items()
        if estimate.score is None
    ]
    return [each for each in unscored if not each.disqualified and history.evaluation(each.id)]


async def rescore_failed(scorer: Scorer, requests: Sequence[ControlRequest]) -> ControlReply:
    """Measure the failed candidates again, and revise the run in one transaction.

    Several requests are one that was interrupted and asked for again, and get the same reply.
    """
    failed = await scorer.store.read(find)
    await scorer.judge_check.check()
    estimates = await _measure_again(scorer, failed, since=requests[0].arguments["since"])

    def record(tx: Transaction) -> ControlReply:
        reply = ControlReply(_apply(tx, scorer.task, failed, estimates))
        for request in requests:
            set_reply(tx, request, reply)
        return reply

    return await scorer.store.write(record)


def find_withdrawn(history: History) -> list[Candidate]:
    """Return the candidates whose failure was withdrawn when the judge was found broken."""
    if not history.has_event(BROKEN_EVENT):
        return []
    results = {each: history.evaluation(each.id) for each in find(history)}
    return [each for each, result in results.items() if result and result.status == "error"]


async def rescore_withdrawn(scorer: Scorer) -> None:
    """Measure the candidates whose failure was withdrawn, and correct their trials."""
    if withdrawn := await scorer.store.read(find_withdrawn):
        estimates = await _measure_again(scorer, withdrawn, since=scorer.store.lease.seq)
        await scorer.store.write(
            lambda tx: tx.add_event(REQUEST, _apply(tx, scorer.task, withdrawn, estimates))
        )


async def _measure_again(
    scorer: Scorer, candidates: Sequence[Candidate], since: int
) -> dict[str, ScoreEstimate]:
    """Return each tree's new estimate. What was measured after transaction `since` is reused."""
    store, task = scorer.store, scorer.task
    distinct = list({each.tree: each for each in reversed(candidates)}.values())
    estimates: dict[str, ScoreEstimate] = {}
    waiting = reversed(distinct)

    async def estimate(candidate: Candidate) -> ScoreEstimate:
        known = await store.read(lambda history: history.evaluation_since(candidate.tree, since))
        if known is None or known.status == "error":
            if await breaks_edit_rules(scorer, candidate):
                return ScoreEstimate(None)
            known = await scorer.measure(candidate, "first")
        return ScoreEstimate(known.score)

    async def work() -> None:
        for candidate in waiting:
            estimates[candidate.tree] = await estimate(candidate)

    async with anyio.create_task_group() as tasks:
        for _ in range(task.spec.evaluator.concurrency):
            tasks.start_soon(work)
    await scorer.judge_check.check_remaining()
    if task.spec.evaluator.noisy:
        best = await store.read(History.best)
        holder = None if best.score is None else best
        estimates |= await challenge_with_leaders(scorer, distinct, estimates, holder)
    return estimates


def _apply(
    tx: Transaction, task: Task, failed: Sequence[Candidate], estimates: Mapping[str, ScoreEstimate]
) -> str:
    """Give the candidates that now score their places in the run, and say what came of it."""
    objective = Objective.of(task.spec)
    scored = [each for each in failed if estimates[each.tree].score is not None]
    done = f"measured {len(failed):,} failed or invalid candidates again"
    if not scored:
        return f"{done}, and none of them scores"
    for candidate in scored:
        estimate = estimates[candidate.tree]
        if objective.is_past_bound(estimate.score):
            hold(tx, candidate.id, estimate)
        else:
            tx.set_estimate(candidate.id, estimate)
    revise_bests(tx, task, revision.ancestry(tx))
    ancestry = revision.ancestry(tx)
    gains = [
        entry.candidate
        for entry in (ancestry[candidate.id] for candidate in scored)
        if _correct_outcome(tx, task, entry)
    ]
    return f"{done}, of which {len(scored):,} now score; {revise_lanes(tx, task, ancestry, gains)}"


def _correct_outcome(tx: Transaction, task: Task, entry: ScoredCandidate) -> bool:
    """Correct the trial or offer that gave a candidate, and return whether it is a trial's gain."""
    candidate, objective = entry.candidate, Objective.of(task.spec)
    if not entry.parents:
        return False
    parent = tx.candidate(entry.parents[0])
    improved = objective.beats(candidate, parent, tx.metrics_of)
    if task.spec.evaluator.noisy:  # only a best has won a duel
        improved = entry.was_best
    outcome = Outcome.HELD if candidate.held else Outcome.DISCARDED
    revision.correct_offer(tx, candidate, Outcome.KEPT if entry.was_best else outcome)
    if not revision.correct_trial(tx, candidate, Outcome.KEPT if improved else outcome):
        return False
    if improved and parent.score is not None:
        tx.add_gain(candidate, parent.id)
    return improved
