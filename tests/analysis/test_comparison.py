"""Figures from known curves. The expected ones are worked out in the comments."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluators.settings import InputError
from orchestrator.analysis.comparison import Reversal, compare_records
from orchestrator.analysis.statistics import Curve, Reading, Summary
from orchestrator.cli.compare import print_comparison
from orchestrator.store.read.summary import RunRecord

NOT_REACHED, NO_SCORE = Reading(missing="not reached"), Reading(missing="no valid score")


@pytest.fixture(params=[1, -1], ids=["maximize", "minimize"])
def sign(request):
    return request.param


def record(run, bests, sign=1, **fields):
    usual = {"status": "finished", "stop_reason": "tokens", "tokens": 980, "budget_tokens": 1000}
    usual |= {"task": "t", "task_digest": "d", "judge_version": "j", "metric": "m"}
    usual |= {"advisor_tokens": 98, "usd": 2.0}
    direction = "maximize" if sign > 0 else "minimize"
    curve = [(tokens, sign * score) for tokens, score in bests]
    return RunRecord(run, direction=direction, bests=curve, **usual | fields)


def only_table(runs, **options):
    (table,) = compare_records(runs, **options).tables
    return table


def test_means_spreads_and_a_change_of_ranking(sign, capsys):
    runs = [
        record("h1", [(0, 0), (100, 4), (900, 6)], sign, variant="hare"),
        record("h2", [(0, 0), (250, 6), (251, 7)], sign, variant="hare", usd=3.0),
        record("h3", [(0, 0), (200, 8)], sign, variant="hare", usd=7.0, advisor_tokens=392),
        record("t1", [(0, 0), (300, 5), (700, 10)], sign, variant="tortoise"),
        record("t2", [(0, 0), (10, 2), (980, 14)], sign, variant="tortoise"),
    ]
    comparison = compare_records(runs, target=sign * 7)
    (table,) = comparison.tables
    hare, tortoise = table.groups
    assert [(p.label, p.tokens) for p in table.points] == [("25%", 250), ("100%", 1000)]
    # 4, 6, 8: squares 4 + 0 + 4, over 2. Then 6, 7, 8.
    assert hare.at == {"25%": Summary(sign * 6, 2, {}), "100%": Summary(sign * 7, 1, {})}
    # 0, 2: squares 1 + 1, over 1. Then 10, 14: 4 + 4.
    assert tortoise.at["25%"] == Summary(sign * 1, pytest.approx(2**0.5), {})
    assert tortoise.at["100%"] == Summary(sign * 12, pytest.approx(8**0.5), {})
    assert [run.tokens_to_target.value for run in table.runs] == [None, 251, 200, 700, 980]
    assert hare.tokens_to_target == Summary(None, None, {"not reached": 1})
    assert tortoise.tokens_to_target == Summary(840, pytest.approx(140 * 2**0.5), {})
    assert hare.usd == Summary(4, pytest.approx(7**0.5), {})  # 2, 3, 7: 4 + 1 + 9, over 2
    assert hare.advisor_share.mean == pytest.approx(0.2)  # 0.1, 0.1, 0.4
    assert table.ranking == {"25%": [["hare"], ["tortoise"]], "100%": [["tortoise"], ["hare"]]}
    assert table.reversals == [Reversal("hare", "tortoise", "25%", "100%")]

    print_comparison(comparison)
    text = capsys.readouterr().out
    assert f"{sign * 12} ± 2.83" in text
    assert "not reached in 1 of 3" in text
    assert "hare is ahead of tortoise at 25%, and behind it at 100%" in text


def test_what_a_run_lacks_is_never_a_number(sign):
    runs = [
        record("paused", [(0, 1)], sign, status="paused", stop_reason="signal", tokens=999),
        record("early", [(0, 1), (90, 9)], sign, stop_reason="target", tokens=100),
        record("late", [(600, 0)], sign),
        record("never", [], sign, usd=None),
    ]
    table = only_table(runs, target=sign * 9)
    assert [[*run.at.values(), run.tokens_to_target] for run in table.runs] == [
        [Reading(sign), NOT_REACHED, NOT_REACHED],
        [NOT_REACHED, NOT_REACHED, Reading(90)],
        [NO_SCORE, Reading(0), NOT_REACHED],
        [NO_SCORE, NO_SCORE, NO_SCORE],
    ]
    assert table.groups[3].usd == Summary(None, None, {"unknown": 1})
    assert table.ranking == {"25%": [["paused"]], "100%": [["late"]]}
    assert not table.reversals
    assert only_table(runs, at=["1001"]).runs[2].at == {"1001": NOT_REACHED}


def test_a_tie_reverses_nothing():
    table = only_table([record("a", [(0, 1), (500, 2)]), record("b", [(0, 1), (500, 3)])])
    assert table.ranking == {"25%": [["a", "b"]], "100%": [["b"], ["a"]]}
    assert not table.reversals


def test_points_are_the_same_tokens_for_every_run():
    short, long = record("a", []), record("b", [], budget_tokens=4000)
    table = only_table([short, long], at=["2k", "12.5%", 0])
    assert [point.tokens for point in table.points] == [0, 125, 2000]
    assert "100% is the smallest, 1,000" in table.notes[0]
    unlimited = only_table([replace(short, budget_tokens=None)])
    assert [point.tokens for point in unlimited.points] == [245, 980]
    assert not only_table([replace(short, budget_tokens=None, tokens=0)]).points


def test_forks_are_also_read_past_their_fork_point():
    table = only_table([record(name, [(0, 1)], fork_tokens=600) for name in "ab"])
    assert {p.label: p.tokens for p in table.points} == {"25%": 250, "+25%": 700, "100%": 1000}
    assert table.notes == ["at 25%, forks show only what they inherited"]


@pytest.mark.parametrize("point", ["", "half", "-5", "-5%", "0.25", "nan%", "+5%", "1e99"])
def test_a_bad_point_is_refused(point):
    with pytest.raises(InputError, match="--at"):
        compare_records([record("a", [])], at=[point])


def test_judges_are_mixed_only_when_asked():
    runs = [record("a", [(0, 1)], variant="v"), record("b", [], variant="v", judge_version="k")]
    apart, mixed = compare_records(runs), compare_records(runs, mix=True)
    assert [[group.runs for group in table.groups] for table in apart.tables] == [[["a"]], [["b"]]]
    assert [group.runs for group in mixed.tables[0].groups] == [["a", "b"]]
    assert all("2 different judges" in each.notes[0] for each in (apart, mixed))
    with pytest.raises(InputError, match="minimize"):
        compare_records([runs[0], record("c", [], -1)], mix=True)
    reworded = only_table([runs[0], record("c", [], task_digest="e")])
    assert "files differ" in reworded.notes[0]


def test_namesakes_are_not_pooled():
    runs = [record(f"r{e}", [], variant="full", experiment=e) for e in "xy"] + [record("full", [])]
    assert [g.group for g in only_table(runs).groups] == ["x.full", "y.full", "full (run)"]


@given(st.lists(st.tuples(st.integers(0, 980), st.integers(-9, 9))), st.integers(-9, 9))
def test_the_target_is_met_at_the_tokens_given_and_not_before(found, target):
    bests = [(n, max(score for m, score in found if m <= n)) for n, _ in sorted(found)]
    for sign in (1, -1):
        curve = Curve.of(record("a", bests, sign))
        first = min((n for n, score in found if score >= target), default=None)
        assert curve.tokens_to(sign * target).value == first
        assert first is None or sign * curve.best_at(first).value >= target


def test_runs_that_fell_short_of_the_budget_are_compared_within_their_spend(capsys):
    def points(*spends, **fields):
        runs = [record(f"r{n}", [(0, 1)], stop_reason="trials", tokens=n, **fields) for n in spends]
        table = only_table(runs)
        assert {"25%", "100%"} < set(table.runs[0].at)  # scripts read these
        return {point.label: point.tokens for point in table.points if point.is_shown}

    assert points(200, 240) == points(200) == {"50": 50, "100": 100, "200": 200}
    assert points(0, 8, 200, 240) == {"2": 2, "4": 4, "8": 8, "200": 200}
    assert points(600, 1000) == {"150": 150, "25%": 250, "300": 300, "600": 600, "100%": 1000}
    assert points(200, 240, fork_tokens=100) == {"125": 125, "150": 150, "200": 200}
    short = record("a", [(0, 1)], stop_reason="time", tokens=8000, budget_tokens=10**6, held=1)
    print_comparison(compare_records([short]))
    text = capsys.readouterr().out
    assert "at 2,000  " in text
    assert "leave out candidates: 1 held for review" in text
    assert "not reached" not in text
