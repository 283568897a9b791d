"""Pauses a run whose judge is broken, and takes it up again once the judge works."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from orchestrator.engine.control import Stop
from orchestrator.engine.failed_candidates import rescore_withdrawn
from orchestrator.engine.judge_check import REASON, JudgeBroken
from orchestrator.engine.run import Run

# A running trial may be told why the run stops, so this leaves out the judge's own words.
_PAUSING = Stop("paused", REASON, "the judge cannot score")


@asynccontextmanager
async def pause_if_judge_breaks(run: Run) -> AsyncIterator[None]:
    """Start no trial in the block once the judge is broken, and then pause the run.

    That pause outranks an end, since candidates are left unscored.
    """
    judge = run.scorer.judge_check
    judge.on_fault = partial(run.control.drain, _PAUSING)
    try:
        yield
        await judge.check_remaining()
    except* JudgeBroken:
        pass
    if judge.fault:
        run.control.stop = judge.fault.stop


async def recover_from_broken_judge(run: Run) -> None:
    """Check a judge that paused the run, and score the candidates that a broken one failed."""
    if run.store.lease.stop_reason == REASON:
        await run.scorer.judge_check.check()
    async with run.acceptance_lock:  # whatever the reason of the last pause has become
        await rescore_withdrawn(run.scorer)
