"""Serves control requests, such as pause, steer or rescore, whether or not the run is live."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio
import structlog

from orchestrator.config.load import RunSpec, changed_run_spec
from orchestrator.config.run import BudgetConfig
from orchestrator.engine import failed_candidates, revision, verify_requests
from orchestrator.engine.control import REVISING, Stop
from orchestrator.engine.extension import change_settings, describe_binding, with_limits_of
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.merges import score_open_unassigned, score_unassigned
from orchestrator.engine.reconcile import RULES_ON_SPEND, reconcile, reconcile_idle_run
from orchestrator.engine.recovery import finish_trials_of_stopped_run, interrupt_open_trials
from orchestrator.engine.revision import rescore
from orchestrator.engine.run import Run
from orchestrator.engine.startup import open_scorer
from orchestrator.engine.stop_rules import should_stop
from orchestrator.engine.stored_settings import stored_form, stored_run_spec, with_frozen_prices
from orchestrator.errors import InputError, first_of
from orchestrator.search.stop_rules import RULES_ON_SCORES
from orchestrator.store.run.estimated import Amount
from orchestrator.store.run.history import History
from orchestrator.store.run.requests import (
    ControlReply,
    ControlRequest,
    pending_requests,
    set_reply,
)
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from orchestrator.text import size_of
from sandbox import SandboxError

RESUME = "resume"  # the request that stores new settings for a run that is still pausing
GUIDANCE_SIZE = 8000  # bytes, of all that is in force
_POLL_SECONDS = 1.0
_CORRECTIONS = ("disqualify", "approve")
_MAY_NEED_THE_JUDGE = (*_CORRECTIONS, "rescore", failed_candidates.REQUEST, "candidate", "stop")
_STOPS = {
    "pause": Stop("paused", "user", "a person paused it"),
    "stop": Stop("finished", "user", "a person stopped it"),
}
log = structlog.get_logger()


async def serve_pending(store: RunStore, scratch: Path) -> tuple[list[ControlReply], bool]:
    """Serve the waiting requests while no trial runs.

    Returns the replies, and whether a request was to pause or stop the run.
    """
    served: list[tuple[str, ControlReply]] = []
    while requests := await store.read(pending_requests):
        rescores = [request for request in requests if request.kind == "rescore"]
        of_failed = [request for request in requests if request.kind == failed_candidates.REQUEST]
        verifies = [request for request in requests if request.kind == verify_requests.REQUEST]
        for request in requests:
            if request in of_failed or request in verifies:
                continue
            if request.kind in _STOPS:
                serve: Callable[..., ControlReply] = partial(
                    _stop_idle_run, stop=_STOPS[request.kind]
                )
            elif request not in rescores:
                serve = _CHANGES[request.kind]
            elif request != rescores[-1]:
                serve = partial(_refuse, why="a later rescore took its place")
            else:
                continue
            served.append((request.kind, await _answer(store, request, serve)))
        if rescores:
            served.append(("rescore", await _rescore(store, rescores[-1], scratch)))
        if of_failed:
            served.append((of_failed[0].kind, await _rescore_failed(store, of_failed, scratch)))
        for request in verifies[:1]:  # it takes long, so others that come meanwhile go next
            served.append((request.kind, await verify_requests.serve_idle(store, request, scratch)))
    if any(kind in _MAY_NEED_THE_JUDGE and not answer.refused for kind, answer in served):
        await _score_what_waits(store, scratch)
    return [answer for _, answer in served], any(kind in _STOPS for kind, _ in served)


async def serve_while_running(run: Run) -> None:
    """Serve requests as they come. A new judge waits for the running trials to finish."""
    async with anyio.create_task_group() as scoring:  # which must not hold up a pause
        while True:
            await anyio.sleep(_POLL_SECONDS)
            for request in await run.store.read(pending_requests):
                if request.kind != verify_requests.REQUEST:
                    await _serve_live(run, request)
                elif not run.verification_lock.locked():
                    scoring.start_soon(verify_requests.serve_live, run, request)
                if request.kind in _CORRECTIONS:
                    scoring.start_soon(run.scorer.score_holdouts)
                elif request.kind == "candidate":
                    scoring.start_soon(_score_and_check_stop, run)


async def _serve_live(run: Run, request: ControlRequest) -> None:
    control, kind = run.control, request.kind
    if kind == "rescore":
        if not control.stop:
            log.warning("a fixed judge will be applied once the running trials finish")
            control.drain(Stop("paused", REVISING, "a fixed judge is due"))
        return
    if kind == failed_candidates.REQUEST:
        if not control.stop:
            log.warning("failed candidates will be measured again once the running trials finish")
            control.drain(Stop("paused", REVISING, "failed candidates are due to be measured"))
        return
    if kind in _STOPS:
        (control.halt if kind == "stop" else control.drain)(_STOPS[kind])
        how = "what Workers have saved is scored" if kind == "stop" else "running trials finish"
        answer = await _answer(
            run.store, request, lambda _: ControlReply(f"it will {kind} once {how}")
        )
    elif kind in _CORRECTIONS:
        async with run.acceptance_lock:
            answer = await _answer(run.store, request, _CHANGES[kind])
            control.reconsider(RULES_ON_SCORES)
        await _show_revision(run)
    elif kind == "reconcile":
        answer = await _reconcile_live(run, request)
    else:
        answer = await _answer(run.store, request, _CHANGES[kind])
    if kind in ("set", RESUME) and not answer.refused:
        await _apply_limits(run)
    log.warning(answer.text)


async def _show_revision(run: Run) -> None:
    """Take scores that may have ceased to count off the live panel."""
    run.progress.best_score = (await run.store.read(History.best)).score
    for activity in run.progress.workers.values():
        activity.last = ""


async def _reconcile_live(run: Run, request: ControlRequest) -> ControlReply:
    def record(tx: Transaction) -> tuple[ControlReply, Amount]:
        answer, refund = reconcile(tx, **request.arguments)
        set_reply(tx, request, answer)
        return answer, refund

    answer, refund = await run.store.write(record)
    if refund.tokens:
        run.gateway.refund(refund.tokens, refund.usd)
        run.control.reconsider(RULES_ON_SPEND)
    return answer


async def _apply_limits(run: Run) -> None:
    run.config = with_limits_of(run.config, (await run.store.read(stored_run_spec)).config)
    budget = run.progress.budget = run.config.budget
    run.gateway.set_limits(budget.tokens, budget.usd)
    run.control.reconsider(BudgetConfig.model_fields)
    await should_stop(run, between_epochs=False)
    run.control.notify()


async def _score_and_check_stop(run: Run) -> None:
    await score_unassigned(run)
    await should_stop(run, between_epochs=False)


async def _answer(
    store: RunStore, request: ControlRequest, serve: Callable[..., ControlReply]
) -> ControlReply:
    def record(tx: Transaction) -> ControlReply:
        answer = serve(tx, **request.arguments)
        set_reply(tx, request, answer)
        return answer

    return await store.write(record)


def _refuse(tx: Transaction, why: str, **arguments: object) -> ControlReply:
    return ControlReply(why, refused=True)


def _stop_idle_run(tx: Transaction, stop: Stop) -> ControlReply:
    if tx.status() == "finished":
        return ControlReply("the run has finished already")
    interrupt_open_trials(tx, resumable=True)  # after a stop, `_score_what_waits` ends the rest
    tx.set_stopped(stop.status, stop.reason, stop.detail)
    return ControlReply(f"the run is {stop.status}")


async def _rescore(store: RunStore, request: ControlRequest, scratch: Path) -> ControlReply:
    try:
        return await rescore(store, request, scratch)
    except* (InputError, SandboxError, JudgeBroken) as group:
        why = f"the fixed judge was not applied: {first_of(group)}"
    return await _answer(store, request, partial(_refuse, why=why))


async def _rescore_failed(
    store: RunStore, requests: Sequence[ControlRequest], scratch: Path
) -> ControlReply:
    try:
        async with open_scorer(await store.read(stored_run_spec), store, scratch) as scorer:
            return await failed_candidates.rescore_failed(scorer, requests)
    except* (InputError, SandboxError, JudgeBroken) as group:
        why = f"the failed candidates stay as they are: {first_of(group)}"
    return [await _answer(store, request, partial(_refuse, why=why)) for request in requests][-1]


async def _score_what_waits(store: RunStore, scratch: Path) -> None:
    """Score the unassigned candidates, holdouts, withdrawn failures and a finished run's trials."""
    run_spec = await store.read(stored_run_spec)
    offers = await store.read(History.open_offers)
    holdout = run_spec.task.spec.evaluator.holdout
    bests = await store.read(History.bests_without_holdout) if holdout else []
    trials = await store.read(
        lambda history: history.status() == "finished" and history.open_trials()
    )
    withdrawn = await store.read(failed_candidates.find_withdrawn)
    if offers or bests or trials or withdrawn:
        async with open_scorer(run_spec, store, scratch) as scorer:
            with suppress(JudgeBroken):
                await failed_candidates.rescore_withdrawn(scorer)
                if trials:
                    await finish_trials_of_stopped_run(scorer)
            await score_open_unassigned(scorer, anyio.Lock())
            await scorer.score_holdouts()
        if fault := scorer.judge_check.fault:  # so that a resume scores what is left
            stop = fault.stop
            await store.write(lambda tx: tx.set_stopped(stop.status, stop.reason, stop.detail))


def add_guidance(tx: Transaction, text: str) -> ControlReply:
    run_spec = stored_run_spec(tx)
    if run_spec.config.advisor.agent == "none":
        return ControlReply("guidance is for the Advisor, and this run has none", refused=True)
    for name, template in run_spec.prompts.items():
        if name.startswith("advisor") and b"guidance" not in template.content:
            return ControlReply(f"the run's own {name} does not show `guidance`", refused=True)
    if sum(size_of(each) for each in [text, *tx.guidance().values()]) > GUIDANCE_SIZE:
        why = f"guidance may take {GUIDANCE_SIZE:,} bytes in all; shorten it, or withdraw some"
        return ControlReply(why, refused=True)
    return ControlReply(f"added guidance {tx.add_guidance(text)}; every later Advisor sees it")


def withdraw_guidance(tx: Transaction, number: int) -> ControlReply:
    if number not in (in_force := tx.guidance()):
        known = ", ".join(map(str, in_force)) or "none"
        return ControlReply(f"there is no guidance {number}; in force: {known}", refused=True)
    tx.withdraw_guidance(number)
    return ControlReply(f"withdrew guidance {number}")


def add_candidate(tx: Transaction, tree: str, parent: int) -> ControlReply:
    tx.add_offer(tx.tree(tree), parent)
    stored = tx.offer_made_in(tx.seq).candidate
    assert stored is not None
    return ControlReply(f"stored your files as candidate {stored.id}")


def change_limits(tx: Transaction, overrides: Sequence[str]) -> ControlReply:
    before = stored_run_spec(tx)
    try:
        after = with_limits(before, overrides)
    except InputError as error:
        return ControlReply(str(error), refused=True)
    done = f"set {', '.join(overrides)}"
    if after.config.budget == before.config.budget:  # more Workers reopen no run
        tx.set_settings(stored_form(after))
    elif binding := change_settings(tx, after):
        done += f", but {describe_binding(binding)}"
    return ControlReply(done)


def change_for_next_start(tx: Transaction, overrides: Sequence[str]) -> ControlReply:
    """Store any settings. A live run takes up only its limits, and the rest when it next starts."""
    try:
        change_settings(tx, with_frozen_prices(changed_run_spec(stored_run_spec(tx), overrides)))
    except InputError as error:
        return ControlReply(str(error), refused=True)
    keys = dict.fromkeys(override.partition("=")[0].strip() for override in overrides)
    return ControlReply(f"changed {', '.join(keys)}")


def with_limits(run_spec: RunSpec, overrides: Sequence[str]) -> RunSpec:
    """Apply overrides of the budget and `workers.count`, which a live run can change."""
    for key in (override.partition("=")[0].strip() for override in overrides):
        if key != "workers.count" and key.partition(".")[0] != "budget":
            raise InputError(
                f"--set {key}: only the budget and workers.count can be steered; for the rest, "
                "pause the run and use `sla resume --set`"
            )
    return with_frozen_prices(changed_run_spec(run_spec, overrides))


_CHANGES: dict[str, Callable[..., ControlReply]] = {
    "disqualify": revision.disqualify,
    "approve": revision.approve,
    "steer": add_guidance,
    "withdraw": withdraw_guidance,
    "candidate": add_candidate,
    "set": change_limits,
    RESUME: change_for_next_start,
    "reconcile": reconcile_idle_run,
}
