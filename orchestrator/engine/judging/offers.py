"""Candidates that no Worker made: merges of lost gains, and people's own."""

from collections.abc import Collection
from functools import partial

import anyio
import structlog

from evaluators.outputs import with_carried
from evaluators.task import Task
from evaluators.tree import Tree
from orchestrator.engine.judging.contest import contest
from orchestrator.engine.judging.scoring import Scorer
from orchestrator.engine.judging.verdict import verdict_on
from orchestrator.engine.run import Run
from orchestrator.search.evidence import Offer
from orchestrator.search.gains import LostGain
from orchestrator.search.lanes import NO_WORKER, Candidate, Outcome
from orchestrator.search.merging import Conflict, merged
from orchestrator.search.text import number
from orchestrator.store.history import History
from orchestrator.store.step import Step

# Outcomes of a merge that are nothing against its gain. One that was kept may be lost again.
_WORTH_A_TRY = (None, "kept", "overtaken", "error", "interrupted")
log = structlog.get_logger()


async def merge_lost_gains(run: Run, despite: Collection[str] = ()) -> None:
    """Largest first, each onto the best as it then stands. A stop ends it, but for those rules."""
    while run.config.search.is_merging and not (
        run.control.stop and run.control.stop.reason not in despite
    ):
        if not (next_up := await run.journal.read(partial(_next_merge, run))):
            return
        run.require_room()
        run.progress.doing = "merging"
        best, gain, trees = next_up
        result = await anyio.to_thread.run_sync(partial(_merge, run.task, *trees))
        await run.journal.write(partial(_add_merge, best=best, gain=gain, result=result))
        if isinstance(result, Tree):
            await judge_offers(run)


async def judge_offers(run: Run) -> None:
    async with run.judging_offers:
        await judge_open_offers(run.scorer, run.deciding)
    run.progress.best_score = (await run.journal.read(History.best)).score


async def judge_open_offers(scorer: Scorer, deciding: anyio.Lock) -> None:
    for offer in await scorer.journal.read(History.open_offers):
        if await _judge(scorer, deciding, offer) == Outcome.KEPT:
            await scorer.score_holdouts()


def _next_merge(run: Run, history: History) -> tuple[Candidate, LostGain, list[Tree]] | None:
    most = run.config.search.max_merges or run.config.workers.count
    if history.merges_scored(history.last_epoch()) >= most:
        return None
    best = history.best()
    for gain in history.lost_gains(run.objective):
        if gain.merge in _WORTH_A_TRY:
            ours = history.handed_on(best.tree, run.task.spec.carry)
            return best, gain, [history.tree(gain.base.tree), ours, history.tree(gain.tip.tree)]
    return None


def _merge(task: Task, base: Tree, ours: Tree, theirs: Tree) -> Tree | str:
    """The files to score, or why there are none. Carried files are always the best's own."""
    base, theirs = (with_carried(tree, Tree(), task.spec.carry) for tree in (base, theirs))
    try:
        submission = task.admit(merged(base, ours, theirs), ours)
    except Conflict:
        return "conflict"
    if submission.violation or submission.notes:
        return "conflict"
    return "contained" if submission.tree.digest == ours.digest else submission.tree


def _add_merge(step: Step, best: Candidate, gain: LostGain, result: Tree | str) -> None:
    if isinstance(result, Tree):
        step.add_offer(result, best.id, gain.tip.id)
    else:
        step.end_offer(step.add_offer(None, best.id, gain.tip.id), result)


async def _judge(scorer: Scorer, deciding: anyio.Lock, offer: Offer) -> str:
    """It is kept only if it is strictly better than the best. No lane changes."""
    assert offer.candidate is not None
    judged, objective = offer.candidate.id, scorer.objective
    evaluation = await scorer.score(offer.candidate)
    async with deciding:
        noisy = scorer.task.spec.evaluator.noisy
        result = await contest(scorer, judged, NO_WORKER) if noisy else None

        def record(step: Step) -> tuple[str, float | None]:
            verdict, best = verdict_on(step, objective, judged, evaluation, result), step.best()
            outcome = verdict.outcome.value
            improved = objective.better(verdict.score, step.candidate(offer.onto.id).score)
            wins = result.beat_best if result else objective.better(verdict.score, best.score)
            if wins and verdict.score is not None:
                outcome = Outcome.KEPT.value
                step.set_best(step.candidate(judged))
                if improved and offer.onto.score is not None:
                    step.add_gain(step.candidate(judged), offer.onto.id)
            elif improved and offer.gain and best.id != offer.onto.id:
                outcome = "overtaken"
            step.end_offer(offer.rank, outcome)
            return outcome, verdict.score

        outcome, score = await scorer.journal.write(record)
    kind = "merge" if offer.gain else "a person's candidate"
    log.info(kind, candidate=judged, outcome=outcome, score=number(score))
    return outcome
