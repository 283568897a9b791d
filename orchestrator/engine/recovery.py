"""Handles the trials that are open when a run stops, and when it starts again."""

from functools import partial

import anyio

from orchestrator.engine.outcome import ABANDONED, TrialResult, decide_outcome, record_interruption
from orchestrator.engine.run import Run
from orchestrator.engine.runbook_trial import (
    abandon_trial,
    is_resumable,
    submit_saved_workspace,
    suspended_trials,
)
from orchestrator.engine.stop_rules import should_stop
from orchestrator.engine.trial import log_outcome
from orchestrator.store import runbooks
from orchestrator.store.run.history import Trial
from orchestrator.store.run.transaction import Transaction


async def finish_open_trials(run: Run) -> None:
    """Score the snapshots that a stop or a crash left unscored.

    A trial with a runbook waits for its Worker, and any other trial will run again.
    """

    async def finish(trial: Trial) -> None:
        log_outcome(run, trial, await _score_and_decide(run, trial))

    async def settle(*, run_is_over: bool) -> None:
        def sort_out(tx: Transaction) -> list[Trial]:
            for trial, checkpoint in suspended_trials(tx):
                if run_is_over or not is_resumable(run, trial, checkpoint, tx):
                    submit_saved_workspace(run, trial, checkpoint, tx)
            return interrupt_open_trials(tx, resumable=True)

        snapshots = await run.store.write(sort_out)
        async with anyio.create_task_group() as tasks:
            for trial in snapshots:
                tasks.start_soon(finish, trial)

    await settle(run_is_over=False)
    if await run.store.read(suspended_trials):
        await should_stop(run, between_epochs=False)
        if run.control.stop and run.control.stop.status == "finished":
            await settle(run_is_over=True)
    await run.scorer.score_holdouts()


async def finish_unresumable_trial(run: Run, worker: int) -> TrialResult | None:
    """End the Worker's suspended trial if it has one that cannot go on, and score its files."""
    for trial, checkpoint in await run.store.read(partial(suspended_trials, worker=worker)):
        if not await run.store.read(partial(is_resumable, run, trial, checkpoint)):
            submitted = await run.store.write(
                partial(submit_saved_workspace, run, trial, checkpoint)
            )
            result = await _score_and_decide(run, submitted) if submitted else ABANDONED
            log_outcome(run, trial, result)
            return result
    return None


async def _score_and_decide(run: Run, trial: Trial) -> TrialResult:
    return await decide_outcome(run, *await run.scorer.score_trial(trial))


def interrupt_open_trials(tx: Transaction, *, resumable: bool = False) -> list[Trial]:
    """End the open trials, except those whose snapshot awaits its score, and return those.

    If the run is `resumable`, trials that can go on from a runbook's phase stay open too.
    """
    snapshots = []
    for trial in tx.open_trials():
        checkpoint = runbooks.checkpoint_of(tx, trial)
        if checkpoint and resumable:
            continue
        if trial.candidate is not None:
            snapshots.append(trial)
        elif checkpoint:
            abandon_trial(tx, trial, checkpoint)
        else:
            record_interruption(tx, trial)
    return snapshots
