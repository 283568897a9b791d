"""The statistics of duels, on simulated timings."""

import random
from statistics import NormalDist, stdev

import pytest

from benchmarks.noise import MACHINES, SECONDS, decide, simulate, steady
from evaluators.evaluator_spec import EvaluatorSpec, Margin
from orchestrator.search.change import ScoreChange, measure_change, typical
from orchestrator.search.duel import Duel, Verdict
from orchestrator.search.objective import Objective
from orchestrator.search.scores import Sample, pooled_spread, samples_near

POINTS = Objective("points", minimize=False)


def scripted(*scores):
    return iter(scores).__next__


@pytest.mark.slow
@pytest.mark.parametrize("machine", MACHINES)
def test_equals_stay_and_clear_winners_pass_cheaply(machine):
    equal, better = simulate(machine, 0, decisions=1500), simulate(machine, 0.05, decisions=500)
    assert equal.promoted <= 0.01
    assert equal.lost <= 0.01
    assert better.promoted >= 0.95
    assert max(equal.measurements, better.measurements) <= 12


@pytest.mark.slow
def test_idle_time_confirms_small_gains_and_holds_the_error_rate():
    assert simulate(steady, 0, 1000, with_idle_time=True).promoted <= 0.01
    assert simulate(steady, 0.01, 100, with_idle_time=True).promoted >= 0.8


@pytest.mark.parametrize("drift", [0.9, 0.99, 1.01, 1.1])
@pytest.mark.parametrize("jitter", [0, 0.002])
def test_a_steady_drift_promotes_no_equivalent_code(drift, jitter):
    rng, clock = random.Random(1), 1.0

    def measure():
        nonlocal clock
        clock *= drift
        return clock * rng.gauss(1, jitter)

    for _ in range(20):
        duel = decide(Duel(SECONDS, 30, noise=jitter * clock), measure, measure)
        assert duel.verdict == Verdict.UNDECIDED


def test_an_advantage_of_going_second_is_no_gain():
    timings = scripted(*[1.2, 1.0] * 30)
    assert decide(Duel(SECONDS, 30, noise=0.001), timings, timings).verdict == Verdict.UNDECIDED


@pytest.mark.parametrize("stalled_round", range(4))
@pytest.mark.parametrize("side", [0, 1])
def test_a_stall_moves_neither_the_verdict_nor_the_change_nor_the_noise(side, stalled_round):
    sides = [[0.41, 0.412, 0.408, 0.41, 0.41], [0.82, 0.816, 0.824, 0.82, 0.82]]
    sides[side][stalled_round] += 20
    duel = decide(Duel(SECONDS, 30, noise=0.004), *(scripted(*each) for each in sides))
    assert duel.verdict == Verdict.WON
    assert duel.change.change == pytest.approx(-0.5, abs=0.003)
    assert pooled_spread(duel.samples) < 0.005


def test_on_a_busy_machine_a_win_takes_eight_rounds():
    duel = decide(Duel(SECONDS, 30, noise=0.2), lambda: 0.3, lambda: 1.0)
    assert (duel.verdict, len(duel.pairs)) == (Verdict.WON, 8)


def test_two_stalls_of_the_incumbent_promote_no_equal():
    incumbent = scripted(1.5, 1.5, *[1.0, 1.001] * 20)
    duel = decide(Duel(SECONDS, 30, noise=0.01), lambda: 1.0005, incumbent)
    assert duel.verdict == Verdict.UNDECIDED


def test_a_real_gain_below_the_margin_is_ahead_but_not_promoted():
    rng = random.Random(2)

    def duel(gain):
        better, same = (lambda: rng.gauss(gain, 0.01)), (lambda: rng.gauss(0, 0.01))
        return decide(Duel(POINTS, 30, 0.01, Margin(amount=1)), better, same, with_idle_time=True)

    assert (duel(0.5).verdict, duel(0.5).is_ahead) == (Verdict.UNDECIDED, True)
    assert len(duel(0.5).pairs) == 3
    assert duel(1.5).verdict == Verdict.WON


@pytest.mark.parametrize("most_rounds", [1, 2, 3])
def test_a_task_with_few_repeats_can_still_promote(most_rounds):
    duel = decide(Duel(SECONDS, most_rounds, noise=0.01), lambda: 0.8, lambda: 1.0)
    assert (duel.verdict, len(duel.pairs)) == (Verdict.WON, most_rounds)


def test_only_quick_evaluations_get_more_rounds_and_only_by_default():
    assert [EvaluatorSpec().most_rounds(seconds) for seconds in (0, 5, 20, 600)] == [100, 60, 15, 8]
    assert EvaluatorSpec(noisy=True, max_repeats=8).most_rounds(0) == 8


@pytest.mark.parametrize("level", [-100, 0, 1e-200, 1e200])
def test_scores_of_any_sign_and_size_are_compared(level):
    rng, step = random.Random(3), abs(level) / 10 or 1
    better, same = (lambda: rng.gauss(level + step, step / 50)), (lambda: level)
    assert decide(Duel(POINTS, 30), better, same).verdict == Verdict.WON
    assert decide(Duel(POINTS, 30), same, better).verdict == Verdict.LOST


def test_a_score_within_its_noise_of_zero_is_compared_by_differences():
    duel = decide(Duel(POINTS, 2, noise=0.01), lambda: 5, scripted(0.0001, 0.01))
    assert (duel.verdict, duel.change) == (Verdict.WON, None)


def test_the_very_same_scores_are_no_gain():
    duel = decide(Duel(SECONDS, 30, noise=0), lambda: 7, lambda: 7)
    assert (duel.verdict, duel.is_tie, len(duel.pairs)) == (Verdict.LOST, True, 2)


def test_a_typical_score_leaves_out_stalls_but_not_failures_to_score():
    assert typical([0.82, 0.81, 20.8, 0.83, 0.82]) == pytest.approx(0.82)
    assert typical([1, 1, 1, 0, 1]) == pytest.approx(0.8)


def test_a_change_needs_two_pairs_and_a_baseline():
    assert measure_change([]) is measure_change([(1, 2)]) is None
    assert measure_change([(1, 0), (2, 0)]) is None
    assert measure_change([(-5, -10), (-5, -10)]) == ScoreChange(0.5, 0.5, 0.5, 2)


def test_a_narrow_interval_is_given_with_enough_digits():
    assert ScoreChange(-0.049, -0.061, -0.037, 5).describe() == "-4.9% (-6.1% to -3.7%, 5 rounds)"
    assert ScoreChange(2e-4, 1e-4, 3e-4, 1).describe() == "+0.020% (+0.010% to +0.030%, 1 round)"


def test_the_noise_of_a_slow_seed_does_not_hide_gains_in_fast_code():
    slow, fast = Sample.of([1.0, 1.05, 0.95]), Sample.of([0.0100, 0.0101, 0.0099])
    assert pooled_spread(samples_near([slow, fast], 0.01)) == pytest.approx(0.0001)
    around_zero = [Sample.of([-1, 0, 1]), Sample.of([4, 5, 6])]
    assert samples_near(around_zero, 0.1) == around_zero


def test_a_sample_that_was_half_stalls_does_not_count_as_noise():
    usual, spoilt = Sample.of([1.0, 1.01, 0.99]), Sample.of([1.0, 1.5, 1.0, 1.5])
    assert pooled_spread([usual, spoilt, usual]) == pytest.approx(0.01)


def test_slow_drift_does_not_count_as_noise():
    scores = [1 + step / 100 for step in range(30)]
    assert Sample.without_drift(scores).spread < Sample.of(scores).spread / 10


def test_a_sample_keeps_mean_and_spread():
    scores = NormalDist(1e9, 1).samples(50, seed=3)
    assert Sample.of(scores).spread == pytest.approx(stdev(scores))
