"""This module charges every call: it reserves, forwards and settles, and retries if need be."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime

import anyio
import structlog

from orchestrator.config.model import Prices
from orchestrator.gateway.budget import ROUNDING_USD, Budget, SpendRecorder
from orchestrator.gateway.dialects.base import ProviderRequest
from orchestrator.gateway.errors import (
    CallFailed,
    ContextOverflow,
    Halt,
    Halted,
    Misconfigured,
    RateLimited,
    Unavailable,
)
from orchestrator.gateway.http_client import HttpClients, ProviderCall, Relay, RetryAdjusted
from orchestrator.gateway.prices import cost
from orchestrator.gateway.retries import Outage, RateLimits, RetryPolicy
from orchestrator.gateway.token_bound import MOST_BYTES_PER_TOKEN, PromptBounds
from orchestrator.gateway.upstream import Upstream
from orchestrator.usage import Charge, Usage

_SMALLEST_CONTEXT_TOKENS = 2048


@dataclass
class Caller:
    """The state that the meter keeps for one grant."""

    invocation: int
    upstream: Upstream
    cap: Budget  # the grant's own, within the run's budget
    failure: CallFailed | None = None  # of its latest attempt, if that failed
    silent_since: float | None = None  # while a call waits for more from the provider
    answers: int = 0
    prompts: PromptBounds = field(default_factory=PromptBounds)


@dataclass
class _Reservation:
    """What an attempt holds of the budget, and what it is charged when it ends."""

    held: Charge
    used: Charge = field(default_factory=lambda: Charge(Usage()))


class Meter:
    """Charges each model call to its grant's cap and to the run's budget.

    A gateway has one meter, which all grants share. `call` limits concurrency and retries, and
    `_attempt` does the charging. Every attempt is recorded at its upper bound before it is sent, so
    neither concurrent calls nor a crash can take spend past the budget. A failure that retries
    cannot fix halts the budget, which pauses the run.
    """

    def __init__(
        self,
        recorder: SpendRecorder,
        budget: Budget,
        clients: HttpClients,
        retries: RetryPolicy,
        concurrency: int | None,
        on_recorder_error: Callable[[Exception], None],
    ) -> None:
        self._recorder = recorder
        self.outage: Outage | None = None
        self._budget = budget
        self._clients = clients
        self._retries = retries
        self._on_recorder_error = on_recorder_error
        self._reached: set[Upstream] = set()
        self._rate_limits = RateLimits()
        self._slots = anyio.Semaphore(concurrency) if concurrency else nullcontext()

    async def call(self, caller: Caller, request: ProviderRequest, relay: Relay | None) -> str:
        """Make a call, with retries. Return the reply's body, or pass its events to `relay`."""
        upstream = caller.upstream
        self._budget.refuse_if_halted()
        caller.cap.refuse_if_halted()
        _refuse_if_oversized(request, upstream)
        attempt = 0
        async with self._slots:
            while True:
                attempt += 1
                await self._wait_out_rate_limit(caller)
                try:
                    return await self._attempt(caller, request, relay)
                except RetryAdjusted:
                    continue
                except Misconfigured as failure:
                    raise self._pause(f"{upstream}: {failure}") from None
                except Unavailable as failure:
                    caller.failure = failure
                    await self._back_off(upstream, failure, attempt)

    async def _attempt(self, caller: Caller, request: ProviderRequest, relay: Relay | None) -> str:
        """Reserve the call's upper bound, forward it once, and settle its charge.

        The charge is the usage that the provider reports. It is nothing if the provider refused the
        call or never got it, and the whole reservation if the usage is unknown.
        """
        upstream, prompts = caller.upstream, caller.prompts
        model = upstream.config
        provider_call = ProviderCall(self._clients.for_upstream(upstream), upstream)
        output_before = prompts.output

        async def relay_and_note(event: bytes) -> None:
            caller.silent_since = anyio.current_time()
            if relay:
                await relay(event)

        async with self._reserving(caller, request) as reservation:
            held = reservation.held
            with self._recording():
                call_id = await self._recorder.reserve(caller.invocation, model.name, held)
            reservation.used = held  # charged in full unless it is settled below
            caller.silent_since = anyio.current_time()
            try:
                self._budget.refuse_if_halted()
                return await provider_call.run(request, held.usage.output, relay and relay_and_note)
            finally:
                usage = provider_call.usage
                charge = held if usage is None else _priced(usage, model.prices)
                with self._recording():
                    await self._recorder.settle(call_id, charge)
                reservation.used = charge
                prompts.output += charge.usage.output
                if provider_call.answered:
                    caller.failure = None
                    caller.answers += 1
                    self.outage = None
                    caller.silent_since = None
                    self._reached.add(upstream)
                    if usage:
                        prompts.learn(request.segments, usage.prompt, output_before)
                self._check_usage(upstream, request, held, charge)

    @asynccontextmanager
    async def _reserving(
        self, caller: Caller, request: ProviderRequest
    ) -> AsyncIterator[_Reservation]:
        """Hold a reservation under both the grant's cap and the run's budget.

        It is released only after the recorder has settled the call, so that the recorded spend
        stays within the limits too.
        """
        upstream = caller.upstream
        output = min(upstream.max_output_tokens, request.output_cap or upstream.max_output_tokens)
        wanted = Usage(uncached=caller.prompts.bound(request.segments), output=output)
        under_cap = await caller.cap.reserve(wanted)
        reservation = _Reservation(under_cap)
        try:
            reservation.held = await self._budget.reserve(under_cap.usage, upstream.config.prices)
            try:
                yield reservation
            finally:
                self._budget.settle(reservation.held, reservation.used)
        finally:
            caller.cap.settle(under_cap, reservation.used)

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """Shield a write to the recorder from cancellation, and stop the gateway if it fails."""
        with anyio.CancelScope(shield=True):
            try:
                yield
            except Exception as error:  # raised again by `open_gateway`
                self._budget.close("the gateway cannot record spend")
                self._on_recorder_error(error)
                raise Halted("the gateway cannot record spend") from error

    def _check_usage(
        self, upstream: Upstream, request: ProviderRequest, held: Charge, charge: Charge
    ) -> None:
        """Pause the run if a call cost more than its reservation, and warn of doubtful usage."""
        used = charge.usage
        prompt = used.prompt
        over_in_usd = (
            self._budget.usd is not None and (charge.usd or 0) > (held.usd or 0) + ROUNDING_USD
        )
        if used.tokens > held.usage.tokens or over_in_usd:
            self._pause(
                f"{upstream} reported {used.tokens:,} tokens ({used.output:,} of output) for a "
                f"call that was reserved at {held.usage.tokens:,} ({held.usage.output:,}), so the "
                "budget cannot be kept. Check that the server honours the output cap and adds no "
                "long prompt of its own, then resume"
            )
        elif charge.estimated:
            _warn("no usage reported; charged the reservation", tokens=used.tokens)
        elif prompt and request.text_bytes > MOST_BYTES_PER_TOKEN * max(
            prompt, _SMALLEST_CONTEXT_TOKENS
        ):
            _warn(
                "the server seems to have truncated a prompt; set model.context_tokens",
                prompt_bytes=request.text_bytes,
                prompt_tokens=prompt,
            )

    async def _back_off(self, upstream: Upstream, failure: Unavailable, attempt: int) -> None:
        """Sleep before the next attempt, or pause the run if no attempts are left."""
        delay = self._retries.delay(failure, attempt, ever_reached=upstream in self._reached)
        if delay is None:
            asked = f" It asks for {failure.retry_after:,.0f} s." if failure.retry_after else ""
            advice = (
                "Its server may have run out of memory; resuming starts it again"
                if upstream.config.api == "local"
                else "Check model.base_url and the provider's status, then resume"
            )
            message = f"{upstream}: {failure}, on attempt {attempt}.{asked} {advice}"
            raise self._pause(message) from None
        self.outage = self.outage or Outage(str(failure), datetime.now(UTC))
        _warn("retrying a model call", cause=str(failure), seconds=round(delay, 1))
        if isinstance(failure, RateLimited):
            self._rate_limits.impose(upstream.base_url, failure, delay)
        await self._budget.sleep_unless_halted(delay)

    async def _wait_out_rate_limit(self, caller: Caller) -> None:
        """Wait while the provider is rate limiting, whichever caller hit the limit."""
        while limit := self._rate_limits.in_force(caller.upstream.base_url):
            caller.failure, seconds = limit
            await self._budget.sleep_unless_halted(seconds)
            self._budget.refuse_if_halted()

    def _pause(self, message: str) -> CallFailed:
        """Halt the budget with a fault, and return the error for the caller to raise."""
        self._budget.halt(Halt("fault", message))
        return Halted(message)


def _priced(usage: Usage, prices: Prices | None) -> Charge:
    return Charge(usage, cost(prices, usage) if prices else None)


def _refuse_if_oversized(request: ProviderRequest, upstream: Upstream) -> None:
    """Refuse a prompt that cannot possibly fit the model's context.

    Otherwise one absurd request would end the run by failing to fit the budget.
    """
    context = upstream.context_tokens
    if context and request.text_bytes > context * MOST_BYTES_PER_TOKEN:
        raise ContextOverflow(
            f"{request.text_bytes:,} bytes do not fit the model's context of {context:,} tokens"
        )


def _warn(event: str, **fields: object) -> None:
    # Unconfigured, structlog prints to stdout, which belongs to the program that embeds us.
    if structlog.is_configured():
        structlog.get_logger().warning(event, **fields)
