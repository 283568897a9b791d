"""One process's time with a sweep. A new sweep and a resumed one both start here."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import count

import anyio
import structlog

from evaluators.settings import InputError
from evaluators.statebench.case import Case, Recipe, State, estimated_tokens
from evaluators.statebench.metrics import Outcome
from orchestrator.errors import RunSuspended, StorageError, first_of
from orchestrator.gateway import (
    CallFailed,
    Completion,
    ContextOverflow,
    Gateway,
    Prompt,
    Upstream,
    open_gateway,
)
from orchestrator.gateway.errors import ContentFiltered, Halted
from orchestrator.local_model import serve_local
from orchestrator.statebench.conditions import NoAnswer, final_state
from orchestrator.statebench.config import SweepConfig, continuing, stored_sweep_config
from orchestrator.store.database import Database
from orchestrator.store.lease import LEASE_SECONDS
from orchestrator.store.statebench import SweepStore, open_sweep_store

_FAILURES_IN_A_ROW = 5
log = structlog.get_logger()


@dataclass
class StopFlag:
    """Once it has a cause, no new call starts."""

    cause: str | None = None

    def pull(self, cause: str) -> None:
        self.cause = self.cause or cause


@dataclass
class CaseRunner:
    store: SweepStore
    gateway: Gateway
    upstream: Upstream
    stretch: int
    stop_flag: StopFlag
    left: int  # cases without an outcome
    last_failure: str | None = None
    _failures: int = 0

    async def work_through(self, work: Iterator[tuple[Recipe, str]]) -> None:
        """Several of these share `work`. A case whose call fails is left for a resume."""
        for recipe, condition in work:
            if self.stop_flag.cause:
                return
            try:
                await self._examine(await anyio.to_thread.run_sync(Case, recipe), condition)
            except Halted as refusal:
                self.stop_flag.pull(str(refusal))
            except CallFailed as failure:
                log.warning("a call failed", case=recipe.id, cause=str(failure))
                self.last_failure = str(failure)
                self._failures += 1
                if self._failures >= _FAILURES_IN_A_ROW:
                    self.stop_flag.pull(f"{self._failures} calls failed in a row: {failure}")

    async def _examine(self, case: Case, condition: str) -> None:
        number, paid_for = await self.store.open_case(case, condition)
        steps = count(1)

        async def ask(question: Prompt) -> str:
            step = next(steps)
            if step <= len(paid_for):
                answer = Completion(*paid_for[step - 1])
            else:
                answer = await self._call(number, question)
                await self.store.add_reply(number, step, answer.text, answer.truncated)
            if answer.truncated:
                raise NoAnswer("cut_off", "the reply reached the output cap or the context's end")
            return answer.text

        outcome: Outcome
        state: State
        try:
            state = await final_state(case, condition, self.stretch, ask)
            outcome, detail = "correct" if state == case.answer else "wrong", None
        except NoAnswer as ending:
            state, outcome, detail = {}, ending.outcome, str(ending)
        await self.store.finish_case(number, outcome, detail, case.answer, state)
        self.left -= 1
        log.info(
            outcome,
            case=case.recipe.id,
            condition=condition,
            left=self.left,
            tokens=self.gateway.spent_tokens,
        )

    async def _call(self, number: int, question: Prompt) -> Completion:
        if self.stop_flag.cause:
            raise Halted(self.stop_flag.cause)
        context = self.upstream.context_tokens
        # Some servers would cut the prompt in silence, and the answer would count as wrong.
        if context and (tokens := estimated_tokens(question.user)) >= context:
            raise NoAnswer("too_long", f"about {tokens:,} tokens, for a context of {context:,}")
        try:
            async with self.gateway.grant(number, self.upstream) as grant:
                answer = await grant.ask(question)
        except ContextOverflow as overflow:
            raise NoAnswer("too_long", str(overflow)) from None
        except ContentFiltered as withheld:
            raise NoAnswer("unreadable", str(withheld)) from None
        except CallFailed as failure:
            if not isinstance(failure, Halted):
                await self.store.note_failure(number, str(failure))
            raise
        self._failures = 0
        if answer.truncated and self.store.output_cap(number) < self.upstream.max_output_tokens:
            raise Halted("the budget is used up: what was left of it cut a reply short")
        return answer


async def run_sweep(database: Database, name: str, wanted: Callable[[str], SweepConfig]) -> None:
    """Work until the sweep ends or pauses. `wanted` gives its settings from the stored ones."""
    with open_sweep_store(database, name) as store:
        before = stored_sweep_config(store.config)
        experiment = continuing(before, wanted(store.config), has_results=store.has_results)
        if experiment.budget.usd is not None and not store.all_priced:
            raise InputError("budget.usd cannot be kept: this sweep has calls of unknown cost")
        try:
            async with anyio.create_task_group() as background:
                background.start_soon(_keep_lease, store)
                await _sit(store, experiment)
                background.cancel_scope.cancel()
        except ExceptionGroup as group:
            if isinstance(error := first_of(group), StorageError):
                raise RunSuspended(
                    f"the sweep has paused: {error}. What was stored is safe; fix that, and resume"
                ) from None
            raise


async def _sit(store: SweepStore, experiment: SweepConfig) -> None:
    def unfinished() -> list[tuple[Recipe, str]]:
        left = ((r, c) for r, c in experiment.work() if (r.id, c) not in store.finished)
        # Those that failed go last, or a few that always fail would stop every resume.
        return sorted(left, key=lambda job: (job[0].id, job[1]) in store.failed)

    stop_flag, cause = StopFlag(), None
    if work := await anyio.to_thread.run_sync(unfinished):
        async with anyio.create_task_group() as sitting:
            if threading.current_thread() is threading.main_thread():
                sitting.start_soon(_obey_signals, store, stop_flag, sitting.cancel_scope)
            cause = await _examine_all(store, experiment, work, stop_flag)
            stop_flag.cause = None  # a signal during the last call leaves nothing to resume
            sitting.cancel_scope.cancel()
    await store.set_stopped(cause or stop_flag.cause)


async def _examine_all(
    store: SweepStore,
    experiment: SweepConfig,
    work: Sequence[tuple[Recipe, str]],
    stop_flag: StopFlag,
) -> str | None:
    """Why cases are left, if any are."""
    model = experiment.priced_model()
    async with AsyncExitStack() as stack:
        if model.api == "local":
            serving = serve_local(model, parallel=experiment.concurrency)
            upstream = await stack.enter_async_context(serving)
        else:
            upstream = Upstream.from_config(model)
        await store.set_running(model.name, experiment.stored_form())
        gateway = await stack.enter_async_context(
            open_gateway(
                store,
                tokens=experiment.budget.tokens,
                spent_tokens=store.tokens,
                usd=experiment.budget.usd,
                spent_usd=store.usd,
                on_halt=lambda halt: stop_flag.pull(halt.message),
            )
        )
        runner = CaseRunner(store, gateway, upstream, experiment.stretch, stop_flag, len(work))
        queue = iter(work)
        async with anyio.create_task_group() as tasks:
            for _ in range(experiment.concurrency):
                tasks.start_soon(runner.work_through, queue)
    if not runner.left:
        return None
    return stop_flag.cause or f"calls failed in {runner.left} of the cases: {runner.last_failure}"


async def _keep_lease(store: SweepStore) -> None:
    while True:
        await anyio.sleep(LEASE_SECONDS / 10)
        await store.renew()


async def _obey_signals(store: SweepStore, stop_flag: StopFlag, sitting: anyio.CancelScope) -> None:
    warned = False
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async for received in signals:
            stop_flag.pull(f"it was sent {received.name}")
            if received == signal.SIGINT and not warned:
                warned = True
                log.warning("pausing once the calls in flight end; Ctrl-C again cuts them")
            else:
                store.shorten_retries()
                sitting.cancel()
