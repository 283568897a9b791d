"""This module enforces a hard budget: what is spent plus what is reserved never passes it."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import anyio

from orchestrator.config.model import Prices
from orchestrator.gateway.errors import Halt, Halted
from orchestrator.gateway.prices import highest_cost
from orchestrator.usage import Charge, Usage

# A smaller cap would pay for the whole prompt and get an answer too short to use.
SMALLEST_USEFUL_OUTPUT = 512
# A tolerance for float rounding, since the database adds the same costs in another order.
ROUNDING_USD = 1e-9


class Budget:
    """The spend and reservations under a run's limits, or under one grant's token cap."""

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
        self._refusal: str | None = None
        self._halted = anyio.Event()
        self._changed = anyio.Event()
        # First come, first served, so that small calls cannot starve a large one.
        self._queue = anyio.Lock(fast_acquire=True)

    @property
    def closed(self) -> bool:
        return self._refusal is not None

    async def reserve(
        self, wanted: Usage, prices: Prices | None = None, floor: int = SMALLEST_USEFUL_OUTPUT
    ) -> Charge:
        """Reserve `wanted` and return the reservation, which the caller must `settle`.

        If it does not fit, this waits for the calls in flight. Once none is left, it reserves the
        largest output that fits. If that is below `floor`, the budget halts and this raises Halted.
        """

        def bound(output: int) -> Charge:
            usage = replace(wanted, output=output)
            return Charge(usage, highest_cost(prices, usage) if prices else None, estimated=True)

        async with self._queue:
            held = bound(wanted.output)
            while (over_limit := self._excess(held)) and self._held and not self.closed:
                self._changed = anyio.Event()
                await self._changed.wait()
            if over_limit:
                caps = range(min(wanted.output, floor), wanted.output + 1)
                if halt := self._excess(bound(caps[0])):
                    self.halt(halt)
                fitting = bisect_left(caps, True, key=lambda cap: bool(self._excess(bound(cap))))
                held = bound(caps[fitting - 1])
            self.refuse_if_halted()
            self._held.append(held)
            return held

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

    def _excess(self, call: Charge) -> Halt | None:
        """Return the limit that this call and those in flight could pass together, if any."""
        calls = [*self._held, call]
        tokens = self.spent + sum(held.usage.tokens for held in calls)
        if self._tokens is not None and tokens > self._tokens:
            return Halt(
                "tokens",
                f"the {self._name} is used up: {self.spent:,} of {self._tokens:,} are spent, "
                f"and the next call could take {call.usage.tokens:,}",
            )
        usd = self.spent_usd + sum(held.usd or 0 for held in calls)
        if self.usd is not None and call.usd and usd + ROUNDING_USD > self.usd:
            return Halt(
                "usd",
                f"the dollar budget is used up: ${self.spent_usd:,.4f} of ${self.usd:,.4f} are "
                f"spent, and the next call could cost ${call.usd:,.4f}",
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
