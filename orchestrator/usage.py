"""This module defines a call's token counts, split the way providers bill them, and its charge."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    """The tokens of one call.

    The four parts do not overlap, and reasoning is part of the output.
    """

    uncached: int = 0
    cached: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.uncached + self.cached + self.cache_write

    @property
    def tokens(self) -> int:
        return self.prompt + self.output


@dataclass(frozen=True)
class Charge:
    """The tokens and dollars that one model call has reserved, or has cost."""

    usage: Usage
    usd: float | None = None  # None for a model without a price
    estimated: bool = False  # the provider reported no usage, so the reservation stands
