"""Works out which of an experiment's runs its total budget can pay for.

Each run has a hard limit of its own, so the total holds if their limits fit in it. That needs no
state beyond the runs' spend, and gives the same answer after a crash.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from orchestrator.store.experiments import ExperimentSpend

_ROUNDING = 1e-9  # equal shares of a dollar total may add up to a hair more


@dataclass(frozen=True)
class Shortfall:
    """The first repeat that the total budget cannot pay for."""

    repeat: int
    unit: str  # tokens or usd
    total: float  # the budget that would pay for it; infinite if a run has no limit of its own


def exceeds(amount: float, total: float) -> bool:
    """Return whether `amount` is above `total` by more than a rounding error."""
    return amount > total + _ROUNDING


def funded(
    members: Sequence[ExperimentSpend], totals: Mapping[str, float]
) -> tuple[list[ExperimentSpend], Shortfall | None]:
    """Return the unfinished runs that the totals pay for, and the shortfall if there is one.

    A repeat is funded whole or not at all, so that no variant is favoured.
    """
    committed = {unit: sum(member.spent[unit] for member in members) for unit in totals}
    unfinished = [member for member in members if member.status != "finished"]
    paid: list[ExperimentSpend] = []
    for repeat, group in groupby(unfinished, lambda member: member.repeat):
        runs = list(group)
        for unit, total in totals.items():
            committed[unit] += sum(run.room.get(unit, math.inf) for run in runs)
            if exceeds(committed[unit], total):
                return paid, Shortfall(repeat, unit, committed[unit])
        paid += runs
    return paid, None
