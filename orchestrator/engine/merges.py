"""Makes and scores the candidates that no Worker made: merges, and people's own files."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial

import anyio
import structlog

from evaluators.files.outputs import with_carried
from evaluators.files.tree import Tree
from orchestrator.engine.duel import run_duels
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.outcome import classify
from orchestrator.engine.run import Run
from orchestrator.engine.scorer import Scorer
from orchestrator.search.evidence import UnassignedCandidate
from orchestrator.search.lanes import NO_WORKER, Candidate, Outcome
from orchestrator.search.merges import Conflict, LostGain
from orchestrator.search.records import MetricsOfSides, merged_with_records, united
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.text import number

# These outcomes of a merge are nothing against its gain. A kept gain may be lost again.
_WORTH_A_TRY = (None, "kept", "overtaken", "error", "interrupted")
log = structlog.get_logger()


async def merge_lost_gains(run: Run, despite: Collection[str] = ()) -> None:
    """Merge lost gains into the best, largest first, and score each merge.

    A task's lists of finds are united even without `search.merge`. A broken judge ends this, and
    so does a stop, unless its reason is in `despite`.
    """
    search = run.config.search
    is_uniting = bool(run.task.spec.unite) and not search.best_of_n
    while (search.is_merging or is_uniting) and not (
        run.scorer.judge_check.fault
        or run.gateway.is_only_for_scoring
        or (run.control.stop and run.control.stop.reason not in despite)
    ):
        if not (next_up := await run.store.read(partial(_next_merge, run))):
            return
        await run.require_disk_space()
        run.progress.doing = "merging"
        best, gain, trees, metrics = next_up
        result = await anyio.to_thread.run_sync(partial(_merge, run, *trees, metrics))
        await run.store.write(partial(_add_merge, best=best, gain=gain, result=result))
        if isinstance(result, Tree):
            await score_unassigned(run)


async def score_unassigned(run: Run) -> None:
    """Score the candidates that no Worker made, and that await the judge."""
    async with run.unassigned_lock:
        await score_open_unassigned(run.scorer, run.acceptance_lock)
    run.progress.best_score = (await run.store.read(History.best)).score


async def score_open_unassigned(scorer: Scorer, acceptance_lock: anyio.Lock) -> None:
    with suppress(JudgeBroken):  # the rest stay open
        for offer in await scorer.store.read(History.open_offers):
            if await _judge(scorer, acceptance_lock, offer) == Outcome.KEPT:
                await scorer.score_holdouts()


def _next_merge(
    run: Run, history: History
) -> tuple[Candidate, LostGain, tuple[Tree, Tree, Tree], MetricsOfSides] | None:
    most = run.config.search.max_merges or run.config.workers.count
    if history.merges_scored(history.last_epoch()) >= most:
        return None
    best = history.best()
    for gain in history.lost_gains(run.objective):
        if gain.merge in _WORTH_A_TRY:
            ours = history.with_carried_outputs(best.tree, run.task.spec.carry)
            trees = history.tree(gain.base.tree), ours, history.tree(gain.tip.tree)
            metrics = history.metrics_of(best.tree), history.metrics_of(gain.tip.tree)
            return best, gain, trees, metrics
    return None


def _merge(run: Run, base: Tree, ours: Tree, theirs: Tree, metrics: MetricsOfSides) -> Tree | str:
    """Return the merged files, or why there are none. Carried files are always the best's."""
    task, merge = run.task, merged_with_records if run.config.search.is_merging else united
    base, theirs = (with_carried(tree, Tree(), task.spec.carry) for tree in (base, theirs))
    try:
        files = task.apply_edit_rules(merge(base, ours, theirs, task.spec.unite, metrics), ours)
    except Conflict:
        return "conflict"
    if files.violation or files.notes:
        return "conflict"
    return "contained" if files.tree.digest == ours.digest else files.tree


def _add_merge(tx: Transaction, best: Candidate, gain: LostGain, result: Tree | str) -> None:
    if isinstance(result, Tree):
        tx.add_offer(result, best.id, gain.tip.id)
    else:
        tx.end_offer(tx.add_offer(None, best.id, gain.tip.id), result)


async def _judge(scorer: Scorer, acceptance_lock: anyio.Lock, offer: UnassignedCandidate) -> str:
    """Score a candidate, and keep it if it is strictly better than the best. No lane changes."""
    assert offer.candidate is not None
    judged, objective = offer.candidate.id, scorer.objective
    evaluation = await scorer.score(offer.candidate)
    async with acceptance_lock:
        noisy = scorer.task.spec.evaluator.noisy
        duel = await run_duels(scorer, judged, NO_WORKER) if noisy else None

        def record(tx: Transaction) -> tuple[str, float | None]:
            result, best = classify(tx, objective, judged, evaluation, duel), tx.best()
            outcome = result.outcome.value
            own = replace(tx.candidate(judged), score=result.score)
            improved = objective.beats(own, tx.candidate(offer.onto.id), tx.metrics_of)
            wins = objective.beats(own, best, tx.metrics_of)
            if duel:  # it met only the best, so whether it beats a former best is not known
                wins = duel.beat_best
                improved = result.score is not None and (wins or best.id != offer.onto.id)
            if wins and result.score is not None:
                outcome = Outcome.KEPT.value
                tx.set_best(tx.candidate(judged))
                if improved and offer.onto.score is not None:
                    tx.add_gain(tx.candidate(judged), offer.onto.id)
            elif improved and offer.gain and best.id != offer.onto.id:
                outcome = "overtaken"
            tx.end_offer(offer.rank, outcome)
            return outcome, result.score

        outcome, score = await scorer.store.write(record)
    kind = "merge" if offer.gain else "tuning" if offer.is_tuned else "a person's candidate"
    log.info(kind, candidate=judged, outcome=outcome, score=number(score))
    return outcome
