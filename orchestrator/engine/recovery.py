"""Handles the trials that are open when a run stops, and when it starts again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import anyio
import structlog

from evaluators.task import Task
from orchestrator.agents.base import AgentResult, EndReason
from orchestrator.engine.active_trial import OpenTrial
from orchestrator.engine.checkpoints import score_checkpoints
from orchestrator.engine.outcome import (
    ABANDONED,
    STOPPED_EARLY,
    TrialResult,
    decide_outcome,
    record_interruption,
)
from orchestrator.engine.run import Run
from orchestrator.engine.runbook_trial import (
    abandon_trial,
    adopt_last_checkpoint,
    is_resumable,
    submit_saved_workspace,
    suspended_trials,
)
from orchestrator.engine.scorer import Scorer
from orchestrator.engine.stop_rules import should_stop
from orchestrator.engine.trial import log_outcome, save_snapshot
from orchestrator.store import runbooks
from orchestrator.store.run.history import History, Trial
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.runbooks import RunbookCheckpoint

_Condition = Callable[[Trial, RunbookCheckpoint, History], bool]
log = structlog.get_logger()


async def finish_open_trials(run: Run) -> None:
    """Score the snapshots and checkpoints that a stop or a crash left unscored.

    A trial with a runbook waits for its Worker, unless it cannot go on.
    """
    if left := await run.store.read(History.open_trials):
        ids = [trial.id for trial in left]
        log.info("recovering what unfinished trials had saved, if anything", trials=ids)
    await _score_open_trials(run, partial(is_resumable, run))
    if await run.store.read(suspended_trials):
        await should_stop(run, between_epochs=False)
        await finish_suspended_trials_if_ending(run)
    await run.scorer.score_holdouts()


async def finish_suspended_trials_if_ending(run: Run) -> None:
    """If the run is finishing, score what its suspended runbook trials have saved."""
    if not run.control.stop or run.control.stop.status != "finished":
        return
    if await run.store.read(suspended_trials):
        await _score_open_trials(run, lambda *_: False)
        await run.scorer.score_holdouts()


async def _score_open_trials(run: Run, can_go_on: _Condition) -> None:
    async def finish(trial: Trial) -> None:
        log_outcome(run, trial, await _finish(run.scorer, run.acceptance_lock, trial))

    async with anyio.create_task_group() as tasks:
        for trial in await run.store.write(partial(_trials_to_score, run.task, can_go_on)):
            tasks.start_soon(finish, trial)


async def finish_trials_of_stopped_run(scorer: Scorer) -> None:
    """Score what the open trials of a run that is not live have saved, and end them all."""
    lock = anyio.Lock()
    for trial in await scorer.store.write(partial(_trials_to_score, scorer.task, lambda *_: False)):
        await _finish(scorer, lock, trial)


async def finish_unresumable_trial(run: Run, worker: int) -> TrialResult | None:
    """End the Worker's suspended trial if it has one that cannot go on, and score its files."""
    for trial, checkpoint in await run.store.read(partial(suspended_trials, worker=worker)):
        if not await run.store.read(partial(is_resumable, run, trial, checkpoint)):
            submitted = await run.store.write(
                partial(submit_saved_workspace, run.task, trial, checkpoint)
            )
            result = (
                await _finish(run.scorer, run.acceptance_lock, submitted)
                if submitted
                else ABANDONED
            )
            log_outcome(run, trial, result)
            return result
    return None


def _trials_to_score(task: Task, can_go_on: _Condition, tx: Transaction) -> list[Trial]:
    """Return the open trials that have files for the judge, and end or suspend the others."""
    for trial, checkpoint in suspended_trials(tx):
        adopt_last_checkpoint(tx, trial, checkpoint)
    for trial, checkpoint in suspended_trials(tx):
        if not can_go_on(trial, checkpoint, tx):
            submit_saved_workspace(task, trial, checkpoint, tx)
    return interrupt_open_trials(tx, resumable=True)


async def _finish(scorer: Scorer, acceptance_lock: anyio.Lock, trial: Trial) -> TrialResult:
    """Take an open trial through the steps of `run_trial` that it has not been through."""
    if trial.end_reason is None:
        opened = await scorer.store.read(partial(_reopened, scorer.task, trial))
        work = AgentResult(reason=EndReason.INTERRUPTED, notes=(STOPPED_EARLY,))
        work = await score_checkpoints(scorer, opened, work)
        save = partial(save_snapshot, objective=scorer.objective, active=opened, work=work)
        trial, result = await scorer.store.write(save)
        if result:
            return result
    elif trial.end_reason == EndReason.FAULT:  # as for a runbook trial that could not go on
        opened = await scorer.store.read(partial(_reopened, scorer.task, trial))
        await score_checkpoints(scorer, opened, AgentResult())
    return await decide_outcome(scorer, acceptance_lock, *await scorer.score_trial(trial))


def _reopened(task: Task, trial: Trial, history: History) -> OpenTrial:
    lane, parent = history.lane(trial.rank.worker), history.start_of(trial)
    assert lane is not None
    tree = history.with_carried_outputs(parent.tree, task.spec.carry)
    return OpenTrial(replace(lane, candidate=parent), trial, tree)  # a revision may have moved it


def interrupt_open_trials(tx: Transaction, *, resumable: bool = False) -> list[Trial]:
    """End the open trials, except those with files that await their score, and return those.

    If the run is `resumable`, trials that can go on from a runbook's phase stay open too.
    """
    snapshots = []
    for trial in tx.open_trials():
        checkpoint = runbooks.checkpoint_of(tx, trial)
        if checkpoint and resumable:
            continue
        if trial.candidate is not None or (not checkpoint and tx.has_checkpoints(trial.id)):
            snapshots.append(trial)
        elif checkpoint:
            abandon_trial(tx, trial, checkpoint)
        else:
            record_interruption(tx, trial)
    return snapshots
