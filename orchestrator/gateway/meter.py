"""This module charges every attempt at a call: it reserves, forwards and settles."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace

import anyio

from orchestrator.config.model import Prices
from orchestrator.gateway.budget import ROUNDING_USD, Budget, SpendRecorder
from orchestrator.gateway.connections import HttpClients
from orchestrator.gateway.cut_replies import CutReplies
from orchestrator.gateway.dialects.base import Ending, ProviderRequest
from orchestrator.gateway.errors import CallFailed, ContentFiltered, ContextOverflow, Halt, Halted
from orchestrator.gateway.http_client import ProviderCall, Relay
from orchestrator.gateway.log import warn
from orchestrator.gateway.prices import cost, with_long_cache
from orchestrator.gateway.token_bound import MOST_BYTES_PER_TOKEN, PromptBounds
from orchestrator.gateway.truncation import truncation_in
from orchestrator.gateway.upstream import Upstream
from orchestrator.gateway.waits import WaitTracker
from orchestrator.usage import Charge, Usage


@dataclass
class Caller:
    """The state that the meter and the retrier keep for one grant."""

    invocation: int
    upstream: Upstream
    cap: Budget  # the grant's own, within the run's budget
    is_judge: bool = False  # the grant is an evaluation's
    failure: CallFailed | None = None  # of its latest attempt, if that failed
    silent_since: float | None = None  # while a call waits for more from the provider
    answers: int = 0
    answered_tokens: int = 0
    cut_by: Halt | None = None  # the run's limit for which a reply was cut short
    last_tokens: int = 0  # of its latest answered call
    prompts: PromptBounds = field(default_factory=PromptBounds)
    waits: WaitTracker = field(default_factory=WaitTracker)
    unexplained_failures: int = 0  # in a row, of kinds that the request itself may have caused
    was_charged_in_vain: bool = False  # for an attempt that broke off, since its last answer
    last_cause: str = ""  # of a failed attempt
    warning: str | None = None  # for the user, about a server that answered amiss
    last_turn: tuple[float, int] | None = None  # when a call with tools began, and its prompt


@dataclass
class _Reservation:
    """What an attempt holds of the budget, and what it is charged when it ends."""

    held: Charge
    is_capped: bool  # the grant's cap has lowered its output
    shortfall: Halt | None = None  # the run's limit that has lowered its output
    used: Charge = field(default_factory=lambda: Charge(Usage()))


class HeldBack(Exception):
    """An attempt was not sent, because the provider failed while it waited for its turn."""


class Meter:
    """Charges each attempt at a model call to its grant's cap and to the run's budget.

    A gateway has one meter, which all grants share. Every attempt is recorded at its upper bound
    before it is sent, so neither concurrent calls nor a crash can take spend past the budget.
    """

    def __init__(
        self,
        recorder: SpendRecorder,
        budget: Budget,
        clients: HttpClients,
        concurrency: int | None,
        on_recorder_error: Callable[[Exception], None],
        cut_replies: CutReplies | None = None,
    ) -> None:
        self._cut_replies = cut_replies
        self._recorder = recorder
        self._budget = budget
        self._clients = clients
        self._warnings: set[str] = set()
        self._on_recorder_error = on_recorder_error
        self._slots = anyio.Semaphore(concurrency) if concurrency else nullcontext()

    async def attempt(
        self,
        caller: Caller,
        request: ProviderRequest,
        relay: Relay | None,
        idle_seconds: float,
        may_send: Callable[[], bool] = lambda: True,
    ) -> str:
        """Reserve the call's upper bound, forward it once, and settle its charge.

        Return the reply's body, or pass its events to `relay`. `may_send` is asked once the call
        has waited for its turn and its reservation.
        """
        upstream, prompts = caller.upstream, caller.prompts
        model = upstream.config
        output_before = prompts.output
        request = replace(request, long_cache=upstream.cache_lifetime.is_long(request))

        def note_progress() -> None:
            caller.silent_since = anyio.current_time()

        client = self._clients.for_upstream(upstream)
        provider_call = ProviderCall(client, upstream, idle_seconds, note_progress)
        async with self._slots, self._reserving(caller, request) as reservation:
            if not may_send():
                raise HeldBack
            held = reservation.held
            if self._cut_replies and not caller.is_judge:  # which asks the same on purpose
                self._cut_replies.refuse_repeat(request, held.usage.output)
            with self._recording():
                call_id = await self._recorder.reserve(caller.invocation, model.name, held)
            reservation.used = held  # charged in full unless it is settled below
            began = caller.silent_since = anyio.current_time()
            try:
                self._budget.refuse_if_halted()
                return await provider_call.run(request, held.usage.output, relay)
            finally:
                usage = provider_call.usage
                charge = _charge(provider_call, request, held, model.prices)
                with self._recording():
                    await self._recorder.settle(call_id, charge)
                reservation.used = charge
                prompts.output += charge.usage.output
                if provider_call.answered:
                    caller.answers += 1
                    caller.answered_tokens += charge.usage.tokens
                    if provider_call.ending.is_cut:
                        caller.cut_by = caller.cut_by or reservation.shortfall
                        if caller.is_judge and reservation.is_capped:  # half a reply is no answer
                            caller.cap.close("the evaluation's token cap has cut a reply short")
                    caller.last_tokens = charge.usage.tokens
                    caller.silent_since = None
                    if usage:
                        counts = usage.prompt, prompts.counted(request.segments)
                        self._note(caller, truncation_in(upstream, request, *counts))
                        prompts.learn(request.segments, usage.prompt, output_before)
                        _note_turn(caller, request, began, usage)
                    self._note_ending(caller, request, held.usage.output, provider_call.ending)
                self._check_usage(upstream, request, held, charge)

    def _note_ending(
        self, caller: Caller, request: ProviderRequest, cap: int, ending: Ending
    ) -> None:
        """Note a refusal as the call's failure, and pause the run if replies are cut in vain."""
        refusal = ending.refusal and caller.upstream.redact_error(ending.refusal)
        caller.failure = None if refusal is None else ContentFiltered(refusal)
        caller.upstream.output_cap.note_answer(cap)
        cuts = None if caller.is_judge else self._cut_replies
        if cuts and (halted := cuts.note(caller.upstream, request, cap, ending)):
            self.pause(halted)

    @asynccontextmanager
    async def _reserving(
        self, caller: Caller, request: ProviderRequest
    ) -> AsyncIterator[_Reservation]:
        """Hold a reservation under both the grant's cap and the run's budget.

        It is released only after the recorder has settled the call, so that the recorded spend
        stays within the limits too.
        """
        cap, prices = caller.upstream.output_cap, caller.upstream.config.prices
        if prices and request.long_cache:
            prices = with_long_cache(prices)
        output = min(cap.current, request.output_cap or cap.current)
        wanted = Usage(uncached=caller.prompts.bound(request.segments), output=output)
        under_cap = await caller.cap.reserve(wanted, floor=cap.floor)
        reservation = _Reservation(under_cap, under_cap.usage.output < wanted.output)
        try:
            reservation.held = await self._budget.reserve(
                under_cap.usage, prices, cap.floor, is_judge=caller.is_judge
            )
            if reservation.held.usage.output < under_cap.usage.output:
                reservation.shortfall = self._budget.shortfall(reservation.held, under_cap.usage)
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
        over_in_usd = (
            self._budget.usd is not None and (charge.usd or 0) > (held.usd or 0) + ROUNDING_USD
        )
        if used.tokens > held.usage.tokens or over_in_usd:
            cause = (
                f"{upstream} reported {used.tokens:,} tokens ({used.output:,} of output) for a "
                f"call that was reserved at {held.usage.tokens:,} ({held.usage.output:,}), so the "
                "budget cannot be kept. Check that the server honours the output cap and adds no "
                "long prompt of its own, then resume"
            )
            self.pause(Halted(cause))
        elif charge.estimated:
            warn("no usage reported; charged an upper bound", tokens=used.tokens)

    def _note(self, caller: Caller, warning: str | None) -> None:
        """Keep a warning for the caller's owner to record, and show it the first time."""
        caller.warning = warning or caller.warning
        if warning and warning not in self._warnings:
            self._warnings.add(warning)
            warn(warning)

    def pause(self, refusal: Halted) -> Halted:
        """Halt the budget with a fault, and return the refusal for the caller to raise."""
        self._budget.halt(Halt("fault", str(refusal)))
        return refusal


def _charge(
    call: ProviderCall, request: ProviderRequest, held: Charge, prices: Prices | None
) -> Charge:
    """Return the usage that the provider reported, or else the most that it may bill.

    A broken stream's output stays at the cap: the model may have reasoned unseen, or have gone on
    after the connection broke.
    """

    def priced(usage: Usage) -> Charge:
        long_writes = call.ending.long_cache_writes
        if long_writes is None:
            long_writes = usage.cache_write if request.long_cache else 0
        return Charge(usage, cost(prices, usage, long_writes) if prices else None)

    if call.usage is not None:
        return priced(call.usage)
    counted = call.usage_so_far
    if counted is None or counted.prompt < request.text_bytes // MOST_BYTES_PER_TOKEN:
        return held
    bound = replace(counted, output=max(counted.output, held.usage.output))
    return replace(priced(bound), estimated=True)


def _note_turn(caller: Caller, request: ProviderRequest, began: float, usage: Usage) -> None:
    """Tell the choice of a cache lifetime how a conversation has grown."""
    if request.has_tools:
        growth = usage.prompt - caller.last_turn[1] if caller.last_turn else usage.cache_write
        caller.upstream.cache_lifetime.note_growth(max(growth, 0))
        caller.last_turn = began, usage.prompt


def refuse_if_oversized(request: ProviderRequest, upstream: Upstream) -> None:
    """Refuse a prompt that cannot possibly fit the model's context.

    Otherwise one absurd request would end the run by failing to fit the budget.
    """
    context = upstream.context_tokens
    if context and request.text_bytes > context * MOST_BYTES_PER_TOKEN:
        raise ContextOverflow(
            f"{request.text_bytes:,} bytes do not fit the model's context of {context:,} tokens"
        )
