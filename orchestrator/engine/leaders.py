"""Gives spare evaluation time to candidates that may be better than the best."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio
import structlog

from evaluators.task import Task
from evaluators.task_spec import TaskSpec
from orchestrator.concurrency import background_tasks
from orchestrator.engine.duel import RepeatFailed, describe_round, duel_so_far, measure_round
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.revision import revise_lanes
from orchestrator.engine.run import Run
from orchestrator.engine.scorer import Scorer, hold
from orchestrator.search.change import Pair
from orchestrator.search.duel import Duel, Verdict
from orchestrator.search.lanes import Candidate
from orchestrator.search.scores import ScoreEstimate
from orchestrator.store.run import revision
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction

_IDLE_SECONDS = 1.0  # without an evaluation, before a leader gets the evaluator
log = structlog.get_logger()


@asynccontextmanager
async def use_idle_time(run: Run) -> AsyncIterator[None]:
    """Measure a noisy run's leaders during the block, whenever nothing else needs the judge."""
    if not run.task.spec.evaluator.noisy:
        yield
        return
    async with background_tasks() as tasks:
        tasks.start_soon(_settle_when_idle, run)
        yield


def leaders_of(spec: TaskSpec, history: History) -> list[Candidate]:
    """Return the undecided leaders. Without noise there are none, since the scores decide."""
    return history.undecided_leaders() if spec.evaluator.noisy else []


async def settle_leaders(
    scorer: Scorer,
    acceptance_lock: anyio.Lock,
    should_stop: Callable[[], bool] = lambda: False,
    only: int | None = None,
) -> bool:
    """Give the leaders more rounds against the best, one at a time, and promote any that wins.

    Returns whether all were measured as far as is worthwhile, before `should_stop` said otherwise.
    With `only`, that leader alone is measured, for as long as its duel is undecided.
    """
    with scorer.jobs.track("undecided duel") as job:
        while next_up := await scorer.store.read(partial(_most_promising, scorer, only)):
            if should_stop():
                return False
            duel, leader, best = next_up
            job.stage = describe_round(duel, leader, best)
            try:
                pair = await measure_round(scorer, duel, leader, best)
            except RepeatFailed as failed:
                if failed.evaluation.status == "error":
                    return True  # the machine's fault, which says nothing of the leader
                async with acceptance_lock:
                    await scorer.store.write(partial(_withdraw_score, scorer.task, leader))
                continue
            if pair is None:
                return True
            async with acceptance_lock:
                promoted = await scorer.store.write(partial(_record, scorer, leader, best, pair))
            if promoted:
                await scorer.score_holdouts()
    return True


async def _settle_when_idle(run: Run) -> None:
    settings, scorer = run.task.spec.evaluator, run.scorer

    def is_needed_elsewhere() -> bool:
        # Such an evaluation would stop the Workers' commands, or take their GPUs.
        hinders_workers = (settings.exclusive or settings.gpus) and run.trials_running
        is_deciding = run.acceptance_lock.locked() or scorer.turns.is_in_use
        return bool(hinders_workers or is_deciding or run.control.stop)

    settled_at = None
    with suppress(JudgeBroken):  # which pauses the run by itself
        while True:
            before = scorer.turns.taken
            await anyio.sleep(_IDLE_SECONDS)
            was_idle = before == scorer.turns.taken
            if was_idle and before != settled_at and not is_needed_elsewhere():
                if await settle_leaders(scorer, run.acceptance_lock, is_needed_elsewhere):
                    settled_at = scorer.turns.taken
                run.progress.best_score = (await run.store.read(History.best)).score


def _most_promising(
    scorer: Scorer, only: int | None, history: History
) -> tuple[Duel, Candidate, Candidate] | None:
    """Return the leader's duel that should get the next round, with its two sides."""
    best = history.best()
    if best.score is None:
        return None
    leaders = leaders_of(scorer.task.spec, history)
    duels = [(duel_so_far(scorer, history, each, best), each, best) for each in leaders]
    if only is not None:
        still_open = (each for each in duels if each[0].verdict != Verdict.LOST)
        return next((each for each in still_open if each[1].id == only), None)
    # Old rounds can amount to a win: the best is new, or the noise is now known to be lower.
    worthwhile = [d for d in duels if d[0].is_worth_idle_time or d[0].verdict == Verdict.WON]
    return max(worthwhile, key=lambda each: each[0].lead, default=None)


def _record(
    scorer: Scorer, leader: Candidate, best: Candidate, pair: Pair, tx: Transaction
) -> bool:
    """Store one more round of a leader's duel, and return whether it has become the best."""
    duel = duel_so_far(scorer, tx, leader, best).after(pair)
    before = tx.duel_record(leader.id)
    tx.add_rounds(leader, best, scorer.task.judge_version, duel, [pair])
    after, stats = tx.duel_record(leader.id), leader.direction and tx.tally(leader.direction)
    if before and after and stats and before.verdict != after.verdict:
        tx.set_direction_stats(stats.with_verdict_changed(before.verdict, after.verdict))

    leader, estimate = tx.candidate(leader.id), tx.estimate(leader.id)
    if duel.verdict != Verdict.WON or tx.best().id != best.id or leader.score is None:
        return False
    if estimate and estimate.held_if_past_bound(scorer.objective).review == "held":
        hold(tx, leader.id, estimate)
        return False
    tx.set_best(leader)
    parent = tx.parent_of(leader.id)
    if parent is not None and not tx.is_recorded_gain(leader):
        tx.add_gain(leader, tx.before_undecided_steps(parent))
    log.info("new best", candidate=leader.id, duel=after and after.describe())
    return True


def _withdraw_score(task: Task, leader: Candidate, tx: Transaction) -> None:
    if tx.best().id != leader.id:
        tx.set_estimate(leader.id, ScoreEstimate(None))
        tx.add_event("not-repeatable", f"candidate {leader.id} was not valid when measured again")
        revise_lanes(tx, task, revision.ancestry(tx))
