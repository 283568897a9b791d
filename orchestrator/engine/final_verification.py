"""Verifies a noisy or counted run's result as the run ends."""

from functools import partial

import anyio
import structlog

from orchestrator.concurrency import background_tasks
from orchestrator.config.verify import needs_verifying
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.leaders import leaders_of
from orchestrator.engine.reconcile import paused_if_estimated
from orchestrator.engine.run import Run
from orchestrator.engine.verification import Verifier
from orchestrator.errors import first_of
from orchestrator.search.lanes import SEED
from orchestrator.search.verification import CannotVerify
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run.verifications import add_verification, current_verification

_LEAST_SECONDS = 300.0
_SHARE_OF_RUN = 0.1
log = structlog.get_logger()


async def verify_if_ending(run: Run) -> None:
    """Verify the result, unless the run is only pausing or a person does not want to wait."""
    if not (run.config.verify.auto and needs_verifying(run.task.spec)):
        return
    if run.control.hurry.is_set() or not await run.store.read(partial(_is_ending, run)):
        return
    with anyio.CancelScope() as skipping:

        async def skip_in_a_hurry() -> None:
            await run.control.hurry.wait()
            log.warning("the verification is skipped; `sla verify` does it later")
            skipping.cancel()

        async with background_tasks() as tasks:
            tasks.start_soon(skip_in_a_hurry)
            async with run.verification_lock:  # a person's may be under way
                if await run.store.read(partial(_is_due, run)):
                    await _verify(run)


def _is_ending(run: Run, history: History) -> bool:
    stop = run.control.stop
    return stop is not None and paused_if_estimated(history, stop, "").status == "finished"


def _is_due(run: Run, history: History) -> bool:
    best = history.best().id
    if leaders_of(run.task.spec, history):
        return True
    return best != SEED and current_verification(history, best) is None


async def _verify(run: Run) -> None:
    settings = run.config.verify
    seconds = settings.time or max(_LEAST_SECONDS, _SHARE_OF_RUN * run.progress.seconds)
    log.info(f"verifying against the seed, for at most {seconds:,.0f} s; Ctrl-C skips it")
    run.progress.doing = "verifying"
    try:
        with run.progress.jobs.track("verifying against the seed") as job:
            show = partial(setattr, job, "stage")
            verifier = Verifier(run.scorer, run.acceptance_lock, settings.rounds, show, seconds)
            verification, as_of = await verifier.verify()

        def record(tx: Transaction) -> None:
            add_verification(tx, verification, as_of)
            tx.add_event("verify", verification.describe())

        await run.store.write(record)
    except* (CannotVerify, JudgeBroken) as group:  # the search has ended all the same
        why = f"the result is not verified: {first_of(group)}"
        log.warning(why)
        await run.store.write(lambda tx: tx.add_event("verify-refused", why))
