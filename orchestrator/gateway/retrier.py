"""This module retries calls, and waits for a provider that is failing.

A failure that cost nothing is retried after a back-off. After one of unknown cost, all calls to
that model are held while cheap probes find out when it is back (`availability.py`).
"""

from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import anyio

from orchestrator.errors import OUTAGE_MESSAGE
from orchestrator.gateway.availability import Availability
from orchestrator.gateway.budget import Budget
from orchestrator.gateway.dialects.base import Prompt, ProviderRequest
from orchestrator.gateway.errors import (
    BrokeOff,
    CallFailed,
    Halted,
    KeepsFailing,
    Misconfigured,
    NotAnAnswer,
    RateLimited,
    ServerError,
    Unavailable,
)
from orchestrator.gateway.http_client import Relay, RetryAdjusted
from orchestrator.gateway.log import warn
from orchestrator.gateway.meter import Caller, HeldBack, Meter, refuse_if_oversized
from orchestrator.gateway.retries import Outage, RateLimits, RetryPolicy
from orchestrator.gateway.upstream import Upstream

_PROBE = Prompt("", "Say OK.")
PROBE_OUTPUT_TOKENS = 16  # the least that OpenAI's Responses API takes
_PROBE_BACK_OFF_STEPS = 6  # all callers wait for a probe, so its back-off stops doubling early
_USUAL_CURE = "Check model.base_url and the provider's status"
_LOCAL_IDLE_SECONDS = 1800  # a model on this machine's processors can be this slow


@dataclass(eq=False)
class _Call:
    """One call of an agent, over all its attempts."""

    caller: Caller
    model: Availability
    streamed: bool
    failures: int = 0
    has_turn: bool = False
    relayed: bool = False  # the agent has had a part of the answer, so no retry can be hidden
    outage: Outage | None = None  # from its first failure or wait until an answer begins


class Retrier:
    """Makes a call's attempts through the `Meter`, until one is answered or the run must pause.

    A gateway has one retrier, which all grants share.
    """

    def __init__(
        self, meter: Meter, budget: Budget, policy: RetryPolicy, answered: Collection[Upstream]
    ) -> None:
        self._meter = meter
        self._budget = budget
        self._policy = policy
        self._models = {_key(each): Availability(has_answered=True) for each in answered}
        self._rate_limits = RateLimits()
        self._calls: set[_Call] = set()

    def outage(self, caller: Caller | None = None) -> Outage | None:
        """Return the oldest outage that any call, or one of this caller's, is waiting out."""
        calls = [call for call in self._calls if caller is None or call.caller is caller]
        outages = [call.outage for call in calls if call.outage]
        return min(outages, key=lambda outage: outage.since, default=None)

    def waits_for(self, upstream: Upstream) -> bool:
        """Return whether this model's outages are waited out, rather than tried a few times.

        A local model's server does not come back by itself.
        """
        may_return = upstream.config.api != "local" and self._model(upstream).has_answered
        return may_return and self._policy.outage_timeout is not None

    async def call(self, caller: Caller, request: ProviderRequest, relay: Relay | None) -> str:
        """Make a call, with retries. Return the reply's body, or pass its events to `relay`."""
        self._budget.refuse_if_halted()
        caller.cap.refuse_if_halted()
        refuse_if_oversized(request, caller.upstream)
        if request.output_cap == caller.upstream.output_cap.initial:
            request = replace(request, output_cap=None)  # the agent only repeats what it was told
        if request.has_tools and caller.last_turn:
            began, prompt_tokens = caller.last_turn
            caller.upstream.cache_lifetime.note_pause(anyio.current_time() - began, prompt_tokens)
        with self._tracking(caller, request.streamed) as call:
            while True:
                self._refuse_if_it_keeps_failing(caller)
                try:
                    async with self._permission(call):
                        return await self._send(call, request, relay)
                except RetryAdjusted as adjusted:
                    request = replace(request, **adjusted.changes)
                except HeldBack:
                    continue
                except Misconfigured as failure:
                    raise self._meter.pause(Halted(f"{caller.upstream}: {failure}")) from None
                except Unavailable as failure:
                    if call.relayed:
                        raise
                    await self._back_off(call, failure)

    async def wait_until_back(self, caller: Caller) -> None:
        """If calls to the caller's model are held, wait until it answers a probe."""
        with self._tracking(caller, streamed=False) as call:
            async with self._permission(call):
                caller.failure = None

    def note_abandoned(self, caller: Caller) -> None:
        """Hold a model's calls after an agent has given up on it, so that probes take over."""
        model = self._model(caller.upstream)
        if model.failing_since and not model.held_by and isinstance(caller.failure, Unavailable):
            model.note_failure(caller.failure, hold=True)

    def _model(self, upstream: Upstream) -> Availability:
        return self._models.setdefault(_key(upstream), Availability(has_answered=False))

    @contextmanager
    def _tracking(self, caller: Caller, streamed: bool) -> Iterator[_Call]:
        call = _Call(caller, self._model(caller.upstream), streamed)
        self._calls.add(call)
        try:
            with call.model.in_use():
                yield call
        finally:
            self._calls.remove(call)

    @asynccontextmanager
    async def _permission(self, call: _Call) -> AsyncIterator[None]:
        """Wait until the call may be sent. While calls are held, the block has the turn."""
        model = call.model
        await self._wait_out_rate_limit(call)
        async with AsyncExitStack() as turn:
            if model.held_by:
                with self._waiting(call, model.held_by):
                    await turn.enter_async_context(model.turn)
                    while model.held_by and model.needs_probe:
                        await self._probe(call, model.held_by)
            call.has_turn = model.held_by is not None
            if not call.has_turn:
                await turn.aclose()
            yield

    async def _send(self, call: _Call, request: ProviderRequest, relay: Relay | None) -> str:
        """Make one attempt at the call, and note what it shows of the provider."""
        caller, model, began = call.caller, call.model, anyio.current_time()

        def may_send() -> bool:
            is_held = model.needs_probe if call.has_turn else model.held_by
            return not (is_held or self._rate_limits.in_force(caller.upstream.base_url))

        async def relay_and_note(event: bytes) -> None:
            call.relayed, call.outage, model.has_answered = True, None, True
            if relay:
                await relay(event)

        try:
            reply = await self._meter.attempt(
                caller, request, relay and relay_and_note, self._idle_seconds(call), may_send
            )
        except HeldBack:
            caller.waits.waste(began)
            raise
        except (Unavailable, NotAnAnswer) as error:
            caller.last_cause = str(error)
            if isinstance(error, NotAnAnswer) and not model.has_answered:
                caller.unexplained_failures += 1
                raise  # more likely a wrong address than an outage
            failure = error if isinstance(error, Unavailable) else BrokeOff(str(error))
            caller.waits.waste(began)
            self._note_failure(call, failure)
            raise failure from None
        model.note_answer(had_turn=call.has_turn)
        caller.unexplained_failures, caller.was_charged_in_vain = 0, False
        return reply

    def _note_failure(self, call: _Call, failure: Unavailable) -> None:
        """Count a failed attempt, and hold all calls if probes should take over.

        Probes also show whether lasting server errors are the provider's or this request's.
        """
        call.failures += 1
        lasting = isinstance(failure, ServerError) and call.failures >= self._policy.attempts
        hold = lasting or isinstance(failure, BrokeOff)
        call.caller.unexplained_failures += hold
        call.caller.was_charged_in_vain |= isinstance(failure, BrokeOff)
        call.model.relapses += hold and call.has_turn
        call.model.note_failure(failure, hold=hold)

    def _refuse_if_it_keeps_failing(self, caller: Caller) -> None:
        """Refuse an invocation whose requests fail even though the provider answers probes."""
        if caller.unexplained_failures >= self._policy.unexplained_failures:
            raise KeepsFailing(
                f"{caller.unexplained_failures} calls in a row have failed, and no outage "
                f"explains it. The last: {caller.last_cause}"
            )

    async def _back_off(self, call: _Call, failure: Unavailable) -> None:
        """Sleep before the call's next attempt, or pause the run if it may wait no longer."""
        self._refuse_if_it_keeps_failing(call.caller)
        with self._waiting(call, failure):
            least = self._policy.delay_after_relapses(call.caller.unexplained_failures - 1)
            await self._sleep(call, failure, call.failures, least)

    async def _probe(self, call: _Call, failure: Unavailable) -> None:
        """Back off, and then ask the model a tiny question, which is metered as any call is."""
        caller, model, policy = call.caller, call.model, self._policy
        attempt = 1 + model.failed_probes
        if self.waits_for(caller.upstream):
            attempt = min(attempt, _PROBE_BACK_OFF_STEPS)
        if model.failed_probes:
            least = policy.delay_after_probe(failure, _seconds_since(model.failing_since))
        else:
            least = policy.delay_after_relapses(model.relapses)
        self._show(call, failure)
        await self._sleep(call, failure, attempt, least)
        await self._wait_out_rate_limit(call)
        if failed := await self._send_probe(caller, call.streamed):
            model.failed_probes += 1
            model.note_failure(failed, hold=True)
            for waiting in self._calls:
                if waiting.model is model:  # so their requests were not to blame
                    waiting.caller.unexplained_failures = 0
        else:
            model.note_probe_answered()

    async def _send_probe(self, caller: Caller, streamed: bool) -> Unavailable | None:
        """Send one probe, and return its failure if the provider is still unavailable."""
        dialect, seconds = caller.upstream.dialect, self._policy.idle_timeout
        body = dialect.build_request(_PROBE) | ({"stream": True} if streamed else {})
        request = replace(dialect.validate(body), output_cap=PROBE_OUTPUT_TOKENS)
        # A probe is no call of the agent's, so it counts only against the run's budget.
        prober = Caller(
            caller.invocation, caller.upstream, Budget(None, 0, lambda halt: None), caller.is_judge
        )
        try:
            with anyio.fail_after(2 * seconds):  # for a stream of nothing but pings
                await self._meter.attempt(prober, request, _discard if streamed else None, seconds)
        except TimeoutError:
            return BrokeOff("the provider did not finish its answer to a probe")
        except Unavailable as failure:
            return failure
        except NotAnAnswer as failure:
            return BrokeOff(str(failure))
        except Halted:
            raise
        except (CallFailed, RetryAdjusted):
            pass  # it is there to refuse; the agent's call will show whether that matters
        return None

    async def _sleep(self, call: _Call, failure: Unavailable, attempt: int, least: float) -> None:
        """Sleep for the back-off after this attempt, and at least for `least` seconds."""
        upstream = call.caller.upstream
        if self.waits_for(upstream):
            delay = self._delay_in_outage(call, failure, attempt, least)
        else:
            delay = self._delay_of_few_attempts(call, failure, attempt)
        warn("retrying a model call", cause=str(failure), seconds=round(delay, 1))
        if isinstance(failure, RateLimited):
            self._rate_limits.impose(upstream.base_url, failure, delay)
        await self._budget.sleep_unless_halted(delay)
        self._budget.refuse_if_halted()

    def _delay_in_outage(
        self, call: _Call, failure: Unavailable, attempt: int, least: float
    ) -> float:
        """Return the next delay, or pause the run if it would pass `gateway.outage_timeout`."""
        assert call.outage
        assert self._policy.outage_timeout is not None
        waited, asked = _seconds_since(call.outage.since), failure.retry_after or 0
        left = self._policy.outage_timeout - waited
        if left <= asked:
            cure = failure.cure or "Check the provider's status"
            raise self._meter.pause(
                Halted(
                    f"{OUTAGE_MESSAGE} for {waited:,.0f} s. {call.caller.upstream}: {failure}."
                    f"{_what_it_asks(failure)} {cure}, then resume; "
                    "gateway.outage_timeout sets how long a run waits"
                )
            )
        return max(self._policy.back_off(attempt), asked, min(least, left))

    def _delay_of_few_attempts(self, call: _Call, failure: Unavailable, attempt: int) -> float:
        """Return the next delay, or pause the run if no attempts are left."""
        upstream = call.caller.upstream
        delay = self._policy.delay(failure, attempt, ever_reached=call.model.has_answered)
        if delay is None:
            advice = (
                "Its server may have run out of memory; resuming starts it again"
                if upstream.config.api == "local"
                else f"{failure.cure or _USUAL_CURE}, then resume"
            )
            said = f"{upstream}: {failure}, on attempt {attempt}.{_what_it_asks(failure)} {advice}"
            raise self._meter.pause(Halted(said))
        return delay

    async def _wait_out_rate_limit(self, call: _Call) -> None:
        """Wait while the provider is rate limiting, whichever caller hit the limit."""
        while limit := self._rate_limits.in_force(call.caller.upstream.base_url):
            failure, seconds = limit
            with self._waiting(call, failure):
                await self._budget.sleep_unless_halted(seconds)
            self._budget.refuse_if_halted()

    @contextmanager
    def _waiting(self, call: _Call, failure: Unavailable) -> Iterator[None]:
        self._show(call, failure)
        with call.caller.waits.waiting():
            yield

    def _show(self, call: _Call, failure: Unavailable) -> None:
        """Note why the call is waiting, for its grant and for `outage`."""
        since = call.outage.since if call.outage else call.model.failing_since
        call.outage = Outage(str(failure), since or datetime.now(UTC))
        call.caller.failure = failure

    def _idle_seconds(self, call: _Call) -> float:
        """Return how long the provider may stay silent in the call's next attempt.

        Some servers send nothing while the model reasons, and some cannot stream. An agent that
        waits for a whole reply may have such a server, so each of its retries is allowed more.
        """
        seconds = self._policy.idle_timeout
        if call.caller.upstream.config.api == "local":
            seconds = max(seconds, _LOCAL_IDLE_SECONDS)
        return seconds if call.streamed else seconds * 2.0**call.caller.unexplained_failures


def _key(upstream: Upstream) -> tuple[str, str]:
    return upstream.base_url, upstream.config.name


def _seconds_since(moment: datetime | None) -> float:
    return (datetime.now(UTC) - moment).total_seconds() if moment else 0.0


def _what_it_asks(failure: Unavailable) -> str:
    return f" It asks for {failure.retry_after:,.0f} s." if failure.retry_after else ""


async def _discard(event: bytes) -> None:
    pass
