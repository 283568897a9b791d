"""The rounds of a verification, and how often their interval holds the true change."""

import random

import pytest

from benchmarks.verification import CONDITIONS, simulate
from evaluators.judge.result import Evaluation
from orchestrator.search.verification import BASELINE, CannotVerify, Rounds, Verification

WRONG = Evaluation("invalid", feedback="wrong\nanswer.")


def valid(score):
    return Evaluation("valid", score)


def filled(seeds, gain):
    rounds = Rounds([1], random.Random(0))
    for seed in seeds:
        rounds.add({BASELINE: valid(seed), 1: valid(seed + gain)})
    return rounds


@pytest.mark.slow
@pytest.mark.parametrize("condition", list(CONDITIONS)[:3])
def test_the_interval_holds_the_true_change_of_a_leader_chosen_for_its_luck(condition):
    found = simulate(700, leaders=3, **CONDITIONS[condition])
    assert found.quoted >= 0.93
    assert found.width < 0.04


def test_the_order_is_balanced_and_has_no_period():
    rounds = Rounds([7, 8, 9], random.Random(0))
    orders = [rounds.next_order() for _ in range(40)]
    assert orders[1::2] == [order[::-1] for order in orders[::2]]
    assert {abs(order.index(7) - order.index(BASELINE)) for order in orders} == {1}
    assert {order[0] for order in orders[::4]} == {7, 9}


@pytest.mark.parametrize(("seed", "gain", "change"), [(10, -2, -0.2), (10, 5, 0.5), (-10, 2, 0.2)])
def test_the_change_has_the_sign_of_the_scores_own(seed, gain, change):
    [found] = filled([seed] * 6, gain).changes_from_seed()
    assert [found.low, found.change, found.high] == pytest.approx([change] * 3)
    assert (found.rounds, found.seed_score, found.score) == (6, seed, pytest.approx(seed + gain))
    assert "may be noise" not in found.figures()


@pytest.mark.parametrize(
    ("seeds", "gain", "verdict", "figures"),
    [
        ([10] * 6, -4, "verified", "-40.0% (no spread, 6 rounds), 10 to 6"),
        ([10, 10 + 1e-9] * 3, -4, "verified", "-40.0% (no spread, 6 rounds), 10 to 6"),
        ([10_000] * 6, -2, "verified", "-0.020% (no spread, 6 rounds), 10000 to 9998"),
        ([10] * 6, 0, "no change verified", "+0.0% (no spread, 6 rounds), 10 to 10"),
    ],
)
def test_scores_that_do_not_vary_get_no_interval(seeds, gain, verdict, figures):
    [found] = filled(seeds, gain).changes_from_seed()
    words = Verification(**vars(found)).describe()
    assert words == f"{verdict}, from the seed to candidate 1: {figures}"


def test_the_scores_agree_with_the_change_and_a_doubt_is_said():
    rounds = Rounds([1], random.Random(0))
    for own, seed in [(10, 10), (10.1, 10), (9.9, 10), (10, 10.1), (10, 15), (10, 15), (10, 15)]:
        rounds.add({BASELINE: valid(seed), 1: valid(own)})
    [found] = rounds.changes_from_seed()
    assert found.score / found.seed_score - 1 == pytest.approx(found.change)
    assert found.figures().endswith("may be noise")
    assert Verification(**vars(found)).describe().startswith("no change verified at 95%")


def test_a_seed_that_cannot_be_told_from_zero_has_no_fractions():
    with pytest.raises(CannotVerify, match="too near 0"):
        filled([0.1, -0.2, 0.3, 0.1, 0.2, 0.1], 5).changes_from_seed()


def test_a_round_in_which_the_seed_or_the_machine_fails_blames_no_one():
    rounds = filled([10] * 6, 1)
    rounds.add({BASELINE: WRONG, 1: WRONG})
    rounds.add({BASELINE: valid(10), 1: Evaluation("error")})
    assert (len(rounds), rounds.has_failed) == (6, False)
    with pytest.raises(CannotVerify, match=r"the seed had no score in 3 rounds.*wrong answer"):
        rounds.add({BASELINE: WRONG, 1: valid(11)})


def test_a_leader_that_fails_drops_out_and_the_others_go_on():
    rounds = Rounds([1, 2], random.Random(0))
    for _ in range(6):
        results = {BASELINE: valid(10), 1: valid(11), 2: WRONG}
        rounds.add({n: results[n] for n in rounds.next_order()})
    first, second = rounds.changes_from_seed()
    assert (first.rounds, first.change) == (6, pytest.approx(0.1))
    assert (second.change, second.failure) == (None, "was invalid in round 1: wrong answer")
