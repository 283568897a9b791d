"""Measure how often duels promote, and at what cost, in seeded simulations with Gaussian noise."""

import random
from dataclasses import dataclass

from orchestrator.engine.scorer import SEED_REPEATS
from orchestrator.search.objective import Objective
from orchestrator.search.scores import Duel, Sample, looks_better


@dataclass(frozen=True)
class Rates:
    """The share of challengers promoted, and the mean measurements for each decision."""

    promoted: float
    measurements: float  # of both sides, the challenger's first included


def decide(objective, pool, incumbent_score, challenger, incumbent, margin=0.0):
    """Make one decision as the engine does. The two sides are functions that measure."""
    duel = Duel(objective, pool, most_rounds=8, margin=margin)
    if not looks_better(objective, challenger(), incumbent_score, margin):
        return False, duel
    while duel.won is None:
        sides = [(duel.incumbent, incumbent), (duel.challenger, challenger)]
        for scores, measure in reversed(sides) if duel.challenger_goes_first else sides:
            scores.append(measure())
    return duel.won, duel


def simulate(gain, earlier_duels, decisions):
    """Simulate decisions on a challenger that is `gain` standard deviations better.

    Each decision has a run of its own: the seed's repeats, and some duels of two rounds.
    """
    rng, objective = random.Random(0), Objective("score", minimize=False)
    promoted = measurements = 0
    for _ in range(decisions):
        sizes = [SEED_REPEATS] + [2] * 2 * earlier_duels
        pool = [Sample.of(rng.gauss() for _ in range(size)) for size in sizes]
        won, duel = decide(objective, pool, pool[0].mean, lambda: rng.gauss(gain), rng.gauss)
        promoted += won
        measurements += 1 + 2 * len(duel.challenger)
    return Rates(promoted / decisions, measurements / decisions)


if __name__ == "__main__":
    print("earlier duels  gain  promoted  measurements")
    for earlier_duels in (0, 10):
        for gain in (0, 1, 2, 3):
            rates = simulate(gain, earlier_duels, decisions=10_000)
            print(
                f"{earlier_duels:13}  {gain:4}  {rates.promoted:8.2%}  {rates.measurements:12.2f}"
            )
