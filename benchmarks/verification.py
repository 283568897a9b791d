"""Measure how often a verification's interval holds the true change, in seeded simulations."""

import math
import random
from dataclasses import dataclass
from statistics import median

from evaluators.judge.result import Evaluation
from orchestrator.config.verify import ROUNDS
from orchestrator.search.verification import BASELINE, Rounds

NOISE = 0.01
CONDITIONS = {
    "steady": {},
    "10% stalls": {"stalls": 0.1},
    "30% drift": {"drift": 0.3},
    "stalls and drift": {"stalls": 0.1, "drift": 0.3},
}


class Machine:
    """Times work with 1% noise, stalls of +25 to 75%, and a drift that takes 200 measurements."""

    def __init__(self, rng, stalls=0.0, drift=0.0):
        self.rng, self.stalls, self.drift = rng, stalls, drift
        self.clock = rng.uniform(0, 200)

    def time(self, work):
        self.clock += 1
        slowness = 1 + self.drift * (1 - math.cos(2 * math.pi * self.clock / 200)) / 2
        stall = self.rng.uniform(1.25, 1.75) if self.rng.random() < self.stalls else 1
        return work * slowness * stall * self.rng.gauss(1, NOISE)


@dataclass(frozen=True)
class Coverage:
    """The shares of intervals that held the true change, and their median width."""

    quoted: float
    width: float
    flattered: float  # of intervals from the very rounds that chose the leader


def take_rounds(machine, works, candidates, count):
    rounds = Rounds(candidates, machine.rng)
    for _ in range(count):
        rounds.add({n: Evaluation("valid", machine.time(works[n])) for n in rounds.next_order()})
    return rounds.changes_from_seed()


def simulate(cases, leaders=1, rounds=ROUNDS, **condition):
    """Verify one of some equal leaders, chosen for looking best in earlier rounds."""
    rng, held, flattered, widths = random.Random(0), 0, 0, []
    for _ in range(cases):
        machine, true = Machine(rng, **condition), rng.uniform(-0.3, 0)
        candidates = list(range(1, leaders + 1))
        works = {BASELINE: 1.0} | dict.fromkeys(candidates, 1 + true)
        earlier = take_rounds(machine, works, candidates, rounds)
        earlier.sort(key=lambda each: each.change)
        quoted, *_ = take_rounds(machine, works, [each.candidate for each in earlier[:3]], rounds)
        held += quoted.low <= true <= quoted.high
        flattered += earlier[0].low <= true <= earlier[0].high
        widths.append(quoted.high - quoted.low)
    return Coverage(held / cases, median(widths), flattered / cases)


if __name__ == "__main__":
    print("machine           leaders  rounds   holds   width  holds, from the choosing rounds")
    for name, condition in CONDITIONS.items():
        for leaders, rounds in [(1, ROUNDS), (5, ROUNDS), (1, 6)]:
            found = simulate(2000, leaders, rounds, **condition)
            print(
                f"{name:17} {leaders:7} {rounds:7} {found.quoted:7.1%} {found.width:7.1%} "
                f"{found.flattered:6.1%}"
            )
