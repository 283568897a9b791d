"""Runs the task's `profile` command on each new best, and stores what it prints."""

from functools import partial

import structlog

from evaluators.judge.profile import ProfileResult
from orchestrator.engine.run import Run
from orchestrator.search.lanes import Candidate
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction

log = structlog.get_logger()


async def profile_bests(run: Run) -> None:
    """Profile the bests that have no profile yet. A run that is stopping leaves them."""
    if not (run.task.spec.profile and run.config.search.profile):
        return
    async with run.profile_lock:
        for best in await run.store.read(History.bests_without_profile):
            if run.control.stop:
                return
            result = await run.scorer.profile(best)
            if result.failure:
                log.warning("the task's profile failed", candidate=best.id, cause=result.failure)
            await run.store.write(partial(_record, best, result))


def _record(best: Candidate, result: ProfileResult, tx: Transaction) -> None:
    if result.failure:
        tx.add_event("profile-failed", f"candidate {best.id}: {result.failure}")
    if not result.is_fault:
        tx.add_profile(best, result)
