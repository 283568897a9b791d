import random
from statistics import NormalDist, stdev

import pytest

from benchmarks.noise import decide, simulate
from orchestrator.search.lanes import Candidate, TrialKey
from orchestrator.search.objective import Objective
from orchestrator.search.revision import ScoredCandidate, proven_despite_noise
from orchestrator.search.scores import Sample, ScoreEstimate, pooled_spread, samples_near


@pytest.mark.parametrize("earlier_duels", [0, 10])
def test_equals_stay_and_clear_winners_pass_cheaply(earlier_duels):
    equal, better = (simulate(gain, earlier_duels, decisions=10_000) for gain in (0, 3))
    assert equal.promoted <= 0.01
    assert better.promoted >= 0.95
    assert max(equal.measurements, better.measurements) <= 8


@pytest.mark.parametrize("drift", [0.99, 1.01])
@pytest.mark.parametrize("jitter", [0, 0.002])
def test_a_steady_drift_promotes_no_equivalent_code(drift, jitter):
    rng, clock = random.Random(1), 1.0

    def measure():
        nonlocal clock
        clock *= drift
        return clock * rng.gauss(1, jitter)

    objective, pool = Objective("seconds", True), [Sample.of(measure() for _ in range(5))]
    for _ in range(200):
        won, duel = decide(objective, samples_near(pool, clock), 2 * clock, measure, measure)
        pool += duel.samples
        assert not won


def test_a_real_gain_below_the_margin_is_not_promoted():
    rng, objective = random.Random(2), Objective("score", False)
    pool = [Sample.of(rng.gauss(0, 0.01) for _ in range(20))]

    def wins(gain):
        better, same = (lambda: rng.gauss(gain, 0.01)), (lambda: rng.gauss(0, 0.01))
        return decide(objective, pool, -9, better, same, margin=1)[0]

    assert (wins(0.5), wins(1.5)) == (False, True)


def test_the_noise_of_a_slow_seed_does_not_hide_gains_in_fast_code():
    slow, fast = Sample.of([1.0, 1.05, 0.95]), Sample.of([0.0100, 0.0101, 0.0099])
    assert pooled_spread(samples_near([slow, fast], 0.01)) == pytest.approx(0.0001)
    around_zero = [Sample.of([-1, 0, 1]), Sample.of([4, 5, 6])]
    assert samples_near(around_zero, 0.1) == around_zero


def test_a_sample_keeps_mean_and_spread():
    scores = NormalDist(1e9, 1).samples(50, seed=3)
    assert Sample.of(scores).spread == pytest.approx(stdev(scores))


@pytest.mark.parametrize(
    ("score", "repeats", "proven"), [(9, 2, True), (9, 1, False), (2, 2, False)]
)
def test_after_a_revision_a_runner_up_needs_repeats_that_leave_no_doubt(score, repeats, proven):
    def entry(score, repeats):
        candidate = Candidate(1, "", score, TrialKey(1, 1, 1), None)
        return ScoredCandidate(
            candidate, (), 0, ScoreEstimate(score, Sample(repeats, score)), was_best=False
        )

    assert proven_despite_noise(entry(score, repeats), entry(0, 6), noise=1, margin=0) == proven
