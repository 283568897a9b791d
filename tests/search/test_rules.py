from functools import reduce
from itertools import permutations

import pytest

from orchestrator.config.run import BudgetConfig
from orchestrator.search.evidence import DirectionStats
from orchestrator.search.lanes import (
    Assignment,
    Candidate,
    Outcome,
    TrialKey,
    advance,
    assign,
    displaces,
    retains,
)
from orchestrator.search.objective import Objective
from orchestrator.search.stop_rules import BudgetUsed, rule_reached

HIGHER, LOWER = Objective("value", minimize=False), Objective("seconds", minimize=True)


def candidate(score, rank=(0, 0, 0)):
    return Candidate(0, "tree", score, TrialKey(*rank), None)


def lane_after(*scores, start=10):
    lane = assign(None, Assignment(1, 1, "sieve", "first"), candidate(start))
    for trial, score in enumerate(scores, 1):
        improved = HIGHER.better(score, lane.candidate.score)
        kept = candidate(score) if score is not None and retains(lane, improved) else None
        lane = advance(lane, trial, kept, improved)
    return lane


@pytest.mark.parametrize(
    ("start", "scores", "held"),
    [
        pytest.param(10, [4], 4, id="the first valid candidate is retained even if worse"),
        pytest.param(10, [None, None, 4], 4, id="broken trials do not use up that allowance"),
        pytest.param(10, [4, 3], 4, id="a worse second rolls back"),
        pytest.param(10, [4, None, 3], 4, id="a broken trial does not renew the allowance"),
        pytest.param(10, [4, 5], 5, id="a gain is retained although it trails the best"),
        pytest.param(10, [None], 10, id="a broken first rolls back"),
        pytest.param(None, [-5], -5, id="anything valid replaces an invalid seed"),
    ],
)
def test_what_a_lane_retains(start, scores, held):
    assert lane_after(*scores, start=start).candidate.score == held


def test_an_equal_score_is_no_gain():
    assert lane_after(11, 11, None).trials_without_gain == 2
    assert lane_after(11, 11, None, 12).trials_without_gain == 0


def test_the_same_direction_continues_from_its_own_candidate():
    lane = assign(lane_after(4), Assignment(5, 1, "sieve", "next"), candidate(99))
    assert (lane.candidate.score, lane.since_epoch, lane.last_trial) == (4, 1, 1)
    assert lane.assignment.proposal == "next"
    assert not retains(lane, is_ahead=False)


def test_a_new_direction_restarts_from_the_best_and_forgets_the_last_trial():
    lane = assign(lane_after(4), Assignment(5, 1, "wheel", "next"), candidate(99))
    assert (lane.candidate.score, lane.since_epoch, lane.last_trial) == (99, 5, None)
    assert retains(lane, is_ahead=False)


@pytest.mark.parametrize(("objective", "worse"), [(HIGHER, -1), (LOWER, 1)])
def test_ties_go_to_the_earlier_epoch_then_worker_then_trial_in_any_order(objective, worse):
    tied = [candidate(0, rank) for rank in [(2, 2, 2), (2, 2, 3), (2, 3, 1), (3, 1, 1)]]
    for order in permutations([*tied, candidate(worse, (1, 1, 1))]):
        best = reduce(
            lambda b, c: c if displaces(objective, c, b, {}.get) else b, order, candidate(None)
        )
        assert best == tied[0]


@pytest.mark.parametrize("objective", [HIGHER, LOWER])
def test_having_no_score_is_worse_than_any(objective):
    assert objective.better(0, None)
    assert not objective.better(None, 0)
    assert not objective.better(None, None)


def test_tallies_separate_evidence_against_from_inconclusive_trials():
    tally = DirectionStats("d", 1, 1)
    for epoch, score, improved in [
        (1, None, False),
        (1, 0.0, True),
        (3, 2.0, False),
        (2, None, False),
    ]:
        tally = tally.with_trial(LOWER, epoch, score, improved)
    assert tally == DirectionStats(
        "d", 1, 3, improved=1, not_better=1, inconclusive=2, best_score=0.0
    )
    assert {outcome for outcome in Outcome if not outcome.counts} == {"error", "interrupted"}


def reached(objective=HIGHER, score=5, between_epochs=True, **budget):
    standing = BudgetUsed(100, 60.0, 9, 7, candidate(score, (4, 1, 1)))
    return rule_reached(BudgetConfig(**budget), objective, standing, between_epochs=between_epochs)


@pytest.mark.parametrize(
    ("rule", "limit"),
    [("tokens", 100), ("time", 60), ("trials", 9), ("epochs", 7), ("patience", 3), ("target", 5)],
)
def test_each_stop_rule_fires_exactly_at_its_limit(rule, limit):
    assert reached(**{rule: limit}) == rule
    assert reached(**{rule: limit + 1}) is None
    waits_for_the_epoch = rule in ("epochs", "patience")
    assert reached(between_epochs=False, **{rule: limit}) == (None if waits_for_the_epoch else rule)


def test_a_target_follows_the_objective_and_needs_a_score():
    assert reached(LOWER, target=6) == reached(LOWER, score=0, target=0) == "target"
    assert reached(LOWER, target=4) is None
    assert reached(LOWER, score=None, target=4) is None
