"""This module enforces a hard budget: what is spent plus what is reserved never passes it."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Literal, Protocol

import anyio

from orchestrator.config.model import Prices
from orchestrator.gateway.errors import Halt, Halted
from orchestrator.gateway.prices import highest_cost
from orchestrator.usage import Charge, Usage

# A smaller cap would pay for the whole prompt and get an answer too short to use.
SMALLEST_USEFUL_OUTPUT = 512
# A tolerance for float rounding, since the database adds the same costs in another order.
ROUNDING_USD = 1e-9
_MOST_KEPT = 0.5  # of a limit, for scoring


class Budget:
    """The spend and reservations under a run's limits, or under one grant's token cap.

    A part of the limits can be kept for scoring. When only that is left, agents' calls are refused
    and the judge's go on.
    """

    def __init__(
        self,
        tokens: int | None,
        spent: int,
        on_halt: Callable[[Halt], None],
        *,
        usd: float | None = None,
        spent_usd: float = 0,
        name: str = "token budget",
    ) -> None:
        self.spent = spent
        self.spent_usd = spent_usd
        self.usd = usd
        self._tokens = tokens
        self._name = name
        self._held: list[Charge] = []
        self._on_halt = on_halt
        self.last_halt: Halt | None = None  # the one that closed it
        self._kept_tokens, self._kept_usd = 0, 0.0
        self._agents_refusal: str | None = None
        self._refusal: str | None = None
        self._halted = anyio.Event()
        self._changed = anyio.Event()
        # First come, first served, so that small calls cannot starve a large one.
        self._queue = anyio.Lock(fast_acquire=True)

    @property
    def closed(self) -> bool:
        return self._refusal is not None

    @property
    def is_only_for_scoring(self) -> bool:
        return self._agents_refusal is not None

    async def reserve(
        self,
        wanted: Usage,
        prices: Prices | None = None,
        floor: int = SMALLEST_USEFUL_OUTPUT,
        *,
        is_judge: bool = False,
    ) -> Charge:
        """Reserve `wanted` and return the reservation, which the caller must `settle`.

        If it does not fit, this waits for the calls in flight. Once none is left, it reserves the
        largest output that fits. If that is below `floor`, the budget halts and this raises Halted.
        """

        def bound(output: int) -> Charge:
            usage = replace(wanted, output=output)
            return Charge(usage, highest_cost(prices, usage) if prices else None, estimated=True)

        def excess(output: int) -> Halt | None:
            return self._excess(bound(output), is_judge=is_judge)

        def refusal() -> str | None:
            return self._refusal or (None if is_judge else self._agents_refusal)

        # An agent that waits for room must not hold up an evaluation, for which there is some.
        async with nullcontext() if is_judge else self._queue:
            output = wanted.output
            while (over_limit := excess(output)) and self._held and not refusal():
                if self._changed.is_set():
                    self._changed = anyio.Event()
                await self._changed.wait()
            if over_limit:
                caps = range(min(output, floor), output + 1)
                if halt := excess(caps[0]):
                    (self.halt if is_judge or not self._kept_tokens else self._halt_agents)(halt)
                output = caps[bisect_left(caps, True, key=lambda cap: bool(excess(cap))) - 1]
            if why := refusal():
                raise Halted(why)
            self._held.append(held := bound(output))
            return held

    def keep_for_scoring(self, tokens: int, usd: float) -> None:
        """Keep so much from agents, and halt them if no more than that is left."""
        self._kept_tokens, self._kept_usd = tokens, usd
        self._changed.set()
        if tokens and (halt := self._excess(None, is_judge=False)):
            self._halt_agents(halt)

    def _halt_agents(self, halt: Halt) -> None:
        if self._agents_refusal is None:
            self._agents_refusal = halt.message
            self._changed.set()
            self._on_halt(halt)

    def shortfall(self, held: Charge, wanted: Usage) -> Halt:
        """Name the limit for which a call that is in flight got less output than it `wanted`."""
        more = wanted.tokens - held.usage.tokens
        halt = self._excess(Charge(Usage(output=more)), is_judge=True)
        kind: Literal["tokens", "usd"] = "tokens" if halt or self.usd is None else "usd"
        return Halt(kind, f"what is left of budget.{kind} was too little for a whole reply")

    def set_limits(self, tokens: int | None, usd: float | None) -> None:
        self._tokens, self.usd = tokens, usd
        self._changed.set()

    def settle(self, held: Charge, used: Charge) -> None:
        """Replace the reservation `held` with what the call `used`."""
        self._held.remove(held)
        self.spent += used.usage.tokens
        self.spent_usd += used.usd or 0
        self._changed.set()

    def refund(self, tokens: int, usd: float) -> None:
        """Take back spend that was settled at more than it turned out to be."""
        self.spent -= tokens
        self.spent_usd = max(self.spent_usd - usd, 0.0)
        self._changed.set()

    def halt(self, halt: Halt) -> None:
        """Close the budget and report why, unless it is closed already."""
        if self._refusal is None:
            self.last_halt = halt
            self.close(halt.message)
            self._on_halt(halt)

    def close(self, refusal: str) -> None:
        """Refuse every call from now on, including those that are waiting."""
        self._refusal = refusal
        self._halted.set()
        self._changed.set()

    def refuse_if_halted(self) -> None:
        if self._refusal is not None:
            raise Halted(self._refusal)

    async def sleep_unless_halted(self, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            await self._halted.wait()

    def _excess(self, call: Charge | None, *, is_judge: bool) -> Halt | None:
        """Return the limit that this call and those in flight could pass together, if any.

        Without a call, only what has been spent counts.
        """
        calls = [*self._held, call] if call else []
        if self._tokens is not None:
            kept = 0 if is_judge else min(self._kept_tokens, int(_MOST_KEPT * self._tokens))
            if self.spent + kept + sum(each.usage.tokens for each in calls) > self._tokens:
                return Halt(
                    "tokens",
                    f"the {self._name} is used up: {self.spent:,} of {self._tokens:,} are spent"
                    + (f", {kept:,} are kept for scoring" if kept else "")
                    + (f", and the next call could take {call.usage.tokens:,}" if call else ""),
                )
        if self.usd is not None and (call is None or call.usd):
            kept_usd = 0 if is_judge else min(self._kept_usd, _MOST_KEPT * self.usd)
            usd = self.spent_usd + kept_usd + sum(each.usd or 0 for each in calls)
            if usd + ROUNDING_USD > self.usd:
                return Halt(
                    "usd",
                    f"the dollar budget is used up: ${self.spent_usd:,.4f} of ${self.usd:,.4f} "
                    "are spent"
                    + (f", ${kept_usd:,.4f} are kept for scoring" if kept_usd else "")
                    + (f", and the next call could cost ${call.usd:,.4f}" if call else ""),
                )
        return None


class SpendRecorder(Protocol):
    """Stores each call's reservation and final charge, so that spend survives a crash."""

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        """Record a call at its upper bound, and return its id.

        The bound counts as spent if the call is never settled.
        """

    async def settle(self, call: int, charge: Charge) -> None:
        """Replace a call's upper bound with its final charge."""
