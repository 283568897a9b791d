"""The method: epochs of one plan and many trials, until a rule stops the run."""

import math
from collections.abc import Set
from functools import partial

import anyio
from anyio.abc import TaskGroup

from evaluators.machine.slots import slot
from orchestrator.engine.control import Stop
from orchestrator.engine.epoch import plan_epoch, plan_is_outdated
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.judge_pause import pause_if_judge_breaks, recover_from_broken_judge
from orchestrator.engine.leaders import use_idle_time
from orchestrator.engine.merges import merge_lost_gains, score_unassigned
from orchestrator.engine.outages import OUTAGES_BEFORE_ERROR
from orchestrator.engine.profiles import profile_bests
from orchestrator.engine.recovery import (
    finish_open_trials,
    finish_suspended_trials_if_ending,
    finish_unresumable_trial,
)
from orchestrator.engine.run import Run
from orchestrator.engine.stop_rules import has_stalled, may_start_trial, should_stop
from orchestrator.engine.trial import run_trial
from orchestrator.engine.tuner import tune_constants
from orchestrator.search.lanes import Outcome
from orchestrator.search.stop_rules import RULES_ON_AGENTS
from orchestrator.store.run.history import History

ERRORS_BEFORE_PAUSE = 4


async def search(run: Run) -> None:
    """Run epochs until the run pauses or ends."""
    async with pause_if_judge_breaks(run):
        await _finish_what_was_left(run)
        async with use_idle_time(run):
            if run.config.search.schedule == "rolling":
                await _rolling_epochs(run)
            else:
                await _epochs(run)
        await finish_suspended_trials_if_ending(run)
        await score_unassigned(run)
        await merge_lost_gains(run, despite=RULES_ON_AGENTS)
        await tune_constants(run)


async def _epochs(run: Run) -> None:
    """Have the Advisor give each Worker an assignment, and the Workers do their trials in parallel.

    A trial starts from its lane's candidate, and the judge's score decides what the lane retains.
    """
    while not await should_stop(run, between_epochs=False):
        if trials_left := await run.store.read(lambda history: _trials_left(run, history)):
            run.progress.doing = "working"
            run.resize_workers()
            async with anyio.create_task_group() as workers:
                for worker, trials in trials_left.items():
                    workers.start_soon(run_worker, run, worker, trials)
        else:
            await _next_epoch(run)


async def _next_epoch(run: Run, beside: TaskGroup | None = None) -> None:
    """Merge, tune and plan. With `beside`, the tuner works in that group, and no plan waits."""
    await merge_lost_gains(run)
    if beside is None:
        await tune_constants(run)
    elif not run.tuning_lock.locked():
        await beside.start(tune_constants, run)
    await profile_bests(run)
    if not await should_stop(run, between_epochs=True) and not await has_stalled(run):
        await plan_epoch(run)


async def run_worker(run: Run, worker: int, trials: float = math.inf) -> None:
    """Run one Worker's trials until that many have counted, or the run has no more use for it."""
    errors = outages = 0
    while trials > 0:
        async with slot("workers", wanted=lambda: may_start_trial(run, worker)):
            if not may_start_trial(run, worker):
                break
            run.trials_running += 1
            await run.require_disk_space()
            try:
                result = await finish_unresumable_trial(run, worker) or await run_trial(run, worker)
            except JudgeBroken:
                break  # the trial stays open, and the other Workers finish theirs
            finally:
                run.trials_running -= 1
            if result.is_best:
                await run.scorer.score_holdouts()
                await profile_bests(run)
        if result.outcome.counts:
            trials, errors, outages = trials - 1, 0, 0
            await should_stop(run, between_epochs=False)
            run.control.notify()
            if result.ends_assignment and await run.store.read(partial(_is_done, run, worker)):
                break
        elif result.by_outage and (outages := outages + 1) <= OUTAGES_BEFORE_ERROR:
            continue  # the next invocation starts when the provider is back
        elif result.outcome == Outcome.INTERRUPTED and not result.by_outage:
            continue  # its node was lost, or its parent disqualified
        elif (errors := errors + 1) < ERRORS_BEFORE_PAUSE:
            await run.control.back_off(errors)
        else:
            cause = f"Worker {worker} had {errors} faults in a row. The last: {result.detail}"
            run.control.drain(Stop("paused", "errors", cause))
    run.progress.workers[worker].doing = "resting"


def _trials_left(run: Run, history: History) -> dict[int, int]:
    """Return the number of trials left in the latest epoch, for each Worker that has any."""
    workers, done = run.config.workers, history.trials_done(history.last_epoch())
    left = {w: workers.trials - n for w, n in done.items() if w <= workers.count}
    return {w: n for w, n in left.items() if n > 0 and not _is_done(run, w, history)}


def _is_done(run: Run, worker: int, history: History) -> bool:
    """Return whether a Worker has said that its assignment is done, and no other awaits it."""
    return run.config.may_finish_early and history.has_finished(worker)


def _ready_to_work(run: Run, busy: Set[int], history: History) -> tuple[set[int], int]:
    """Return the assigned Workers that can start, and how many others have said they are done."""
    free = history.last_plan().keys() - busy
    done = {worker for worker in free if _is_done(run, worker, history)}
    return free - done, len(done)


async def _finish_what_was_left(run: Run) -> None:
    """Finish the trials and merges left open by a pause, crash or fork. A new run has none."""
    run.resize_workers()
    await recover_from_broken_judge(run)
    await finish_open_trials(run)
    await score_unassigned(run)
    await profile_bests(run)
    if await run.store.read(lambda history: plan_is_outdated(run, history)):
        await _next_epoch(run)


async def _rolling_epochs(run: Run) -> None:
    """Run epochs without a barrier between them.

    Workers go on with what they have, and a new plan comes after half an epoch's trials.
    """
    busy: set[int] = set()

    async def keep_working(worker: int) -> None:
        await run_worker(run, worker)
        busy.remove(worker)
        run.control.notify()

    async with anyio.create_task_group() as workers:
        while not await should_stop(run, between_epochs=False):
            changed = run.control.changed
            ready, done = await run.store.read(partial(_ready_to_work, run, frozenset(busy)))
            run.resize_workers()
            for worker in ready:
                if may_start_trial(run, worker):
                    busy.add(worker)
                    workers.start_soon(keep_working, worker)
            if await _plan_is_due(run, done, anyone_is_busy=bool(busy)):
                await _next_epoch(run, beside=workers)
            elif not run.control.stop:
                run.progress.doing = "working"
                await changed.wait()


async def _plan_is_due(run: Run, done: int, anyone_is_busy: bool) -> bool:
    """Return whether to plan again. Workers that are `done` need not give their share first."""
    before, workers = await run.store.read(History.trials_before_last_plan), run.config.workers
    if before is None or not anyone_is_busy:
        return True
    since = run.progress.trials - before
    return may_start_trial(run) and since >= (workers.count - done) * workers.trials / 2
