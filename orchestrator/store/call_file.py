"""Records model calls in a file, for work that belongs to no run, such as a Harbor trial."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path

from orchestrator.usage import Charge, Usage


@dataclass
class CallFile:
    """The gateway's `SpendRecorder`. A call stands at its reservation until it is settled."""

    file: Path  # JSON lines, of which the last for each call counts
    charges: list[Charge] = field(default_factory=list)
    _report: Callable[[Charge], None] | None = None
    _reported_from: int = 0

    @property
    def total(self) -> Charge:
        return _sum(self.charges)

    def report_to(self, report: Callable[[Charge], None]) -> None:
        """After each change, give `report` the sum of the calls that were made from now on."""
        self._report, self._reported_from = report, len(self.charges)

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        self.charges.append(bound)
        await self.settle(call := len(self.charges), bound)
        return call

    async def settle(self, call: int, charge: Charge) -> None:
        self.charges[call - 1] = charge
        line = {"call": call, **asdict(charge.usage), "tokens": charge.usage.tokens}
        with self.file.open("a") as file:
            print(json.dumps(line | {"usd": charge.usd, "estimated": charge.estimated}), file=file)
        if self._report:
            self._report(_sum(self.charges[self._reported_from :]))


def _sum(charges: Sequence[Charge]) -> Charge:
    counts = zip(*(astuple(charge.usage) for charge in charges), strict=True)
    costs = [charge.usd for charge in charges if charge.usd is not None]
    estimated = any(charge.estimated for charge in charges)
    return Charge(Usage(*map(sum, counts)), sum(costs) if costs else None, estimated)
