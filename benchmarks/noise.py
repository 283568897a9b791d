"""Measure how often duels promote, and at what cost, on simulated machines.

Timings have 1% of Gaussian noise. Each simulated run repeats its seed and then has 15 duels.
"""

import itertools
import math
import random
from dataclasses import dataclass

from evaluators.evaluator_spec import EvaluatorSpec
from orchestrator.engine.scorer import SEED_REPEATS
from orchestrator.search.change import without_stalls
from orchestrator.search.duel import Duel, Verdict
from orchestrator.search.objective import Objective
from orchestrator.search.scores import SAMPLES_POOLED, Sample, pooled_spread

SECONDS = Objective("seconds", minimize=True)
DUELS_IN_A_RUN = 15
ROUNDS = EvaluatorSpec().most_rounds(seconds=1)


def steady(rng):
    return lambda: rng.gauss(1, 0.01)


def stalling(rng):
    """One timing in ten takes 25 to 75% longer."""
    return lambda: rng.gauss(1, 0.01) * (1 + rng.uniform(0.25, 0.75) * (rng.random() < 0.1))


def drifting(rng):
    """The machine slows by 30% over 50 timings, and recovers over the next 50."""
    clock = itertools.count()
    return lambda: rng.gauss(1, 0.01) * (1.15 - 0.15 * math.cos(next(clock) * math.pi / 50))


MACHINES = (steady, stalling, drifting)


@dataclass(frozen=True)
class Rates:
    """The shares of challengers that won and lost, and the mean measurements for a decision."""

    promoted: float
    lost: float
    measurements: float  # of both sides, the challenger's first included


def decide(duel, challenger, incumbent, with_idle_time=False):
    """Run a duel as the engine does. The two sides are functions that measure."""
    while not duel.is_over or (with_idle_time and duel.is_worth_idle_time):
        if duel.challenger_goes_first:
            duel = duel.after((challenger(), incumbent()))
        else:
            duel = duel.after((incumbent(), challenger())[::-1])
    return duel


def simulate(machine, gain, decisions, with_idle_time=False):
    """Simulate decisions on challengers that take the share `gain` less time."""
    timing, duels = machine(random.Random(0)), []
    for number in range(decisions):
        if number % DUELS_IN_A_RUN == 0:
            samples = [Sample.of(without_stalls([timing() for _ in range(SEED_REPEATS)]))]
        timing()  # the challenger's first measurement
        duel = Duel(SECONDS, ROUNDS, pooled_spread(samples[-SAMPLES_POOLED:]))
        duels.append(decide(duel, lambda: timing() * (1 - gain), timing, with_idle_time))
        samples += duels[-1].samples
    verdicts = [duel.verdict for duel in duels]
    return Rates(
        verdicts.count(Verdict.WON) / decisions,
        verdicts.count(Verdict.LOST) / decisions,
        sum(1 + 2 * len(duel.pairs) for duel in duels) / decisions,
    )


if __name__ == "__main__":
    print("machine   gain  promoted    lost  measurements  promoted with idle time  measurements")
    for machine, gain in itertools.product(MACHINES, (0, 0.05)):
        rates, idle = (simulate(machine, gain, 2_000, idle) for idle in (False, True))
        print(
            f"{machine.__name__:8}  {gain:4.0%}  {rates.promoted:8.2%}  {rates.lost:6.2%}  "
            f"{rates.measurements:12.1f}  {idle.promoted:23.2%}  {idle.measurements:12.1f}"
        )
