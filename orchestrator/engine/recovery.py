"""What becomes of the trials that are open when a run stops, and when it starts again."""

import anyio

from orchestrator.engine.outcome import judge_trial
from orchestrator.engine.run import Run
from orchestrator.engine.runbook_trial import (
    abandon_trial,
    end_unjudged,
    is_resumable,
    submit_saved_workspace,
    suspended_trials,
)
from orchestrator.engine.stop_rules import should_stop
from orchestrator.engine.trial import log_outcome
from orchestrator.store import runbooks as runbook_trials
from orchestrator.store.run.history import Trial
from orchestrator.store.run.transaction import Transaction


async def finish_open_trials(run: Run) -> None:
    """After a crash, committed snapshots are scored and count. A trial with a runbook waits for
    its Worker; others will run again."""

    async def finish(trial: Trial) -> None:
        log_outcome(run, trial, await judge_trial(run, trial))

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


def interrupt_open_trials(tx: Transaction, *, resumable: bool = False) -> list[Trial]:
    """Gives those that stay open because their snapshot awaits its score. If the run is
    `resumable`, those that can go on from a runbook's phase stay open too."""
    snapshots = []
    for trial in tx.open_trials():
        checkpoint = runbook_trials.checkpoint_of(tx, trial)
        if checkpoint and resumable:
            continue
        if trial.candidate is not None:
            snapshots.append(trial)
        elif checkpoint:
            abandon_trial(tx, trial, checkpoint)
        else:
            end_unjudged(tx, trial)
    return snapshots
