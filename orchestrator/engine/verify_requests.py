"""Serves `sla verify`: beside the search if the run is live, and on its own if not."""

from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

import anyio
import structlog

from orchestrator.concurrency import background_tasks
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.run import Run
from orchestrator.engine.scorer import Scorer
from orchestrator.engine.startup import open_scorer
from orchestrator.engine.stored_settings import stored_run_spec
from orchestrator.engine.verification import Verifier
from orchestrator.errors import InputError, first_of
from orchestrator.search.verification import CannotVerify
from orchestrator.store.run.requests import (
    ControlReply,
    ControlRequest,
    pending_requests,
    set_reply,
)
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run.verifications import add_verification
from orchestrator.store.run_store import RunStore
from sandbox import SandboxError

REQUEST = "verify"
_POLL_SECONDS = 1.0
log = structlog.get_logger()


async def serve_idle(store: RunStore, request: ControlRequest, scratch: Path) -> ControlReply:
    """Verify a run that is not searching."""
    scorer = open_scorer(await store.read(stored_run_spec), store, scratch)
    return await _serve(store, request, scorer, anyio.Lock())


async def serve_live(run: Run, request: ControlRequest) -> None:
    """Verify a live run, whose Workers go on meanwhile."""
    async with run.verification_lock:
        if request in await run.store.read(pending_requests):
            reply = await _serve(run.store, request, nullcontext(run.scorer), run.acceptance_lock)
            log.warning(reply.text)


async def _serve(
    store: RunStore,
    request: ControlRequest,
    opening: AbstractAsyncContextManager[Scorer],
    acceptance_lock: anyio.Lock,
) -> ControlReply:
    settings = (await store.read(stored_run_spec)).config.verify
    rounds = request.arguments["rounds"] or settings.rounds
    try:
        async with opening as scorer, background_tasks() as tasks:
            tasks.start_soon(_raise_if_withdrawn, store, request)
            verifier = Verifier(scorer, acceptance_lock, rounds, log.info)
            verification, as_of = await verifier.verify(request.arguments["candidate"])
        reply = ControlReply(verification.describe())
    except* (CannotVerify, InputError, SandboxError, JudgeBroken) as group:
        reply = ControlReply(f"not verified: {first_of(group)}", refused=True)

    def record(tx: Transaction) -> None:
        if not reply.refused:
            add_verification(tx, verification, as_of)
        set_reply(tx, request, reply)

    await store.write(record)
    return reply


async def _raise_if_withdrawn(store: RunStore, request: ControlRequest) -> None:
    while request in await store.read(pending_requests):
        await anyio.sleep(_POLL_SECONDS)
    raise CannotVerify("`sla verify` was interrupted")
