"""Which of an experiment's runs its total budget can pay for.

Each run has a hard limit of its own, so the total holds if their limits fit in it. That needs no
state beside the runs' ledgers, and gives the same answer after a crash.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from orchestrator.store.experiments import ExperimentSpend

_ROUNDING = 1e-9  # equal shares of a dollar total may add up to a hair more


@dataclass(frozen=True)
class Shortfall:
    repeat: int
    unit: str  # tokens or usd
    total: float  # that would pay for it; infinite if a run has no limit of its own


def exceeds(amount: float, total: float) -> bool:
    return amount > total + _ROUNDING


def funded(
    accounts: Sequence[ExperimentSpend], totals: Mapping[str, float]
) -> tuple[list[ExperimentSpend], Shortfall | None]:
    """The unfinished runs of the repeats that fit whole, so that no variant is favoured."""
    committed = {unit: sum(account.spent[unit] for account in accounts) for unit in totals}
    unfinished = [account for account in accounts if account.status != "finished"]
    paid: list[ExperimentSpend] = []
    for repeat, members in groupby(unfinished, lambda account: account.repeat):
        runs = list(members)
        for unit, total in totals.items():
            committed[unit] += sum(run.room.get(unit, math.inf) for run in runs)
            if exceeds(committed[unit], total):
                return paid, Shortfall(repeat, unit, committed[unit])
        paid += runs
    return paid, None
