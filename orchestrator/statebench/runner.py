"""`run_sweep` runs a new or resumed sweep, from taking its lease until a pause or the end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import count

import anyio
import structlog

from evaluators.statebench.case import Case, Recipe, State, estimated_tokens
from evaluators.statebench.metrics import CaseOutcome
from orchestrator.concurrency import background_tasks
from orchestrator.config.sdk_address import require_same_address
from orchestrator.errors import InputError, RunSuspended, StorageError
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
from orchestrator.signals import pause_on_signals
from orchestrator.statebench.conditions import NoAnswer, final_state
from orchestrator.statebench.config import SweepConfig, continuing, stored_sweep_config
from orchestrator.store.database import Database
from orchestrator.store.leased_store import heartbeat
from orchestrator.store.statebench import SweepStore, open_sweep_store

_FAILURES_IN_A_ROW = 5
log = structlog.get_logger()


@dataclass
class StopFlag:
    """The reason, if any, why a sweep is stopping. Once it is set, no new call starts."""

    cause: str | None = None

    def set(self, cause: str) -> None:
        """Set the cause, unless there is an earlier one."""
        self.cause = self.cause or cause


async def run_sweep(database: Database, name: str, wanted: Callable[[str], SweepConfig]) -> None:
    """Run a sweep until it ends or pauses.

    `wanted` is passed the stored config, as JSON, and returns the config to go on with.
    """
    with open_sweep_store(database, name) as store:
        before = stored_sweep_config(store.config)
        config = continuing(before, wanted(store.config), has_results=store.has_results)
        if config.budget.usd is not None and not store.all_priced:
            raise InputError("budget.usd cannot be kept: this sweep has calls of unknown cost")
        try:
            async with background_tasks() as tasks:
                tasks.start_soon(heartbeat, store.renew)
                await _run_until_stopped(store, config)
        except StorageError as error:
            raise RunSuspended(
                f"the sweep has paused: {error}. What was stored is safe; fix that, and resume"
            ) from None


async def _run_until_stopped(store: SweepStore, config: SweepConfig) -> None:
    """Run the unfinished cases, and record whether the sweep has finished or paused."""

    def unfinished() -> list[tuple[Recipe, str]]:
        left = ((r, c) for r, c in config.work() if (r.id, c) not in store.finished)
        # Cases that failed go last, or a few that always fail would stop every resume.
        return sorted(left, key=lambda job: (job[0].id, job[1]) in store.failed)

    stop_flag, cause = StopFlag(), None
    if work := await anyio.to_thread.run_sync(unfinished):
        async with background_tasks() as tasks:
            tasks.start_soon(_handle_signals, store, stop_flag, tasks.cancel_scope)
            cause = await _run_with_gateway(store, config, work, stop_flag)
            stop_flag.cause = None  # a signal during the last call leaves nothing to resume
    await store.set_stopped(cause or stop_flag.cause)


async def _run_with_gateway(
    store: SweepStore,
    config: SweepConfig,
    work: Sequence[tuple[Recipe, str]],
    stop_flag: StopFlag,
) -> str | None:
    """Start the model and the gateway, run the cases, and return why any are left unfinished."""
    model = config.priced_model()
    async with AsyncExitStack() as stack:
        if model.api == "local":
            serving = serve_local(model, parallel=config.concurrency)
            upstream = await stack.enter_async_context(serving)
        else:
            require_same_address(model)
            upstream = Upstream.from_config(model)
        await store.set_running(model.name, config.stored_form())
        gateway = await stack.enter_async_context(
            open_gateway(
                store,
                tokens=config.budget.tokens,
                spent_tokens=store.tokens,
                usd=config.budget.usd,
                spent_usd=store.usd,
                on_halt=lambda halt: stop_flag.set(halt.message),
            )
        )
        runner = CaseRunner(store, gateway, upstream, config.stretch, stop_flag, len(work))
        queue = iter(work)
        async with anyio.create_task_group() as tasks:
            for _ in range(config.concurrency):
                tasks.start_soon(runner.run_cases, queue)
    if not runner.left:
        return None
    return stop_flag.cause or f"calls failed in {runner.left} of the cases: {runner.last_failure}"


async def _handle_signals(store: SweepStore, stop_flag: StopFlag, scope: anyio.CancelScope) -> None:
    def drain(cause: str) -> None:
        stop_flag.set(cause)
        log.warning("pausing once the calls in flight end; Ctrl-C again cuts them")

    def interrupt(cause: str) -> None:
        stop_flag.set(cause)
        store.shorten_retries()
        scope.cancel()

    await pause_on_signals(drain, interrupt)


@dataclass
class CaseRunner:
    """Puts cases to the model, and stores each reply and outcome."""

    store: SweepStore
    gateway: Gateway
    upstream: Upstream
    stretch: int
    stop_flag: StopFlag
    left: int  # cases without an outcome
    last_failure: str | None = None
    _failures: int = 0

    async def run_cases(self, work: Iterator[tuple[Recipe, str]]) -> None:
        """Run cases from `work`, which several tasks share, until it ends or the sweep stops.

        A case whose call fails is left for a resume.
        """
        for recipe, condition in work:
            if self.stop_flag.cause:
                return
            try:
                await self._run_case(await anyio.to_thread.run_sync(Case, recipe), condition)
            except Halted as refusal:
                self.stop_flag.set(str(refusal))
            except CallFailed as failure:
                log.warning("a call failed", case=recipe.id, cause=str(failure))
                self.last_failure = str(failure)
                self._failures += 1
                if self._failures >= _FAILURES_IN_A_ROW:
                    self.stop_flag.set(f"{self._failures} calls failed in a row: {failure}")

    async def _run_case(self, case: Case, condition: str) -> None:
        """Run one case, reusing the replies that were paid for before a pause."""
        case_id, paid_for = await self.store.open_case(case, condition)
        steps = count(1)

        async def ask(prompt: Prompt) -> str:
            step = next(steps)
            if step <= len(paid_for):
                answer = Completion(*paid_for[step - 1])
            else:
                answer = await self._call(case_id, prompt)
                await self.store.add_reply(case_id, step, answer.text, answer.truncated)
            if answer.truncated:
                raise NoAnswer("cut_off", "the reply reached the output cap or the context's end")
            return answer.text

        outcome: CaseOutcome
        state: State
        try:
            state = await final_state(case, condition, self.stretch, ask)
            outcome, detail = "correct" if state == case.answer else "wrong", None
        except NoAnswer as no_answer:
            state, outcome, detail = {}, no_answer.outcome, str(no_answer)
        await self.store.finish_case(case_id, outcome, detail, case.answer, state)
        self.left -= 1
        log.info(
            outcome,
            case=case.recipe.id,
            condition=condition,
            left=self.left,
            tokens=self.gateway.spent_tokens,
        )

    async def _call(self, case_id: int, prompt: Prompt) -> Completion:
        if self.stop_flag.cause:
            raise Halted(self.stop_flag.cause)
        context = self.upstream.context_tokens
        # Some servers would cut the prompt in silence, and the answer would count as wrong.
        if context and (tokens := estimated_tokens(prompt.user)) >= context:
            raise NoAnswer("too_long", f"about {tokens:,} tokens, for a context of {context:,}")
        try:
            async with self.gateway.grant(case_id, self.upstream) as grant:
                answer = await grant.ask(prompt)
        except ContextOverflow as overflow:
            raise NoAnswer("too_long", str(overflow)) from None
        except ContentFiltered as filtered:
            raise NoAnswer("unreadable", str(filtered)) from None
        except CallFailed as failure:
            if not isinstance(failure, Halted):
                await self.store.note_failure(case_id, str(failure))
            raise
        self._failures = 0
        if answer.truncated and self.store.output_cap(case_id) < self.upstream.max_output_tokens:
            raise Halted("the budget is used up: what was left of it cut a reply short")
        return answer
