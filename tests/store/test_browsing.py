"""These tests check the dashboard's queries and the manual's SQL recipes on both databases."""

import re
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import ANY

import pytest

from evaluators.judge.result import Evaluation
from evaluators.settings import InputError
from orchestrator.search.contexts.builder import Context
from orchestrator.search.scores import ScoreEstimate
from orchestrator.store.database import Database
from orchestrator.store.lease import find_run
from orchestrator.store.read import lineage, progress, runbooks, trials
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.read.summary import read_record, run_summary
from orchestrator.store.run import spend
from orchestrator.store.run.create import copy_run
from orchestrator.store.schema import search as t
from orchestrator.store.user_sql import read_only_query
from orchestrator.usage import Charge, Usage
from tests.store.histories import Recorder, tree_of, work_of

DOCS = Path(__file__).parents[2] / "docs"
RECIPE = re.compile(r"^#+ (.+)\n(?:[^#\n].*\n|\n)*?```sql\n([^`]+)```", re.MULTILINE)


@pytest.fixture
def database(db):
    with closing(Database(db, create=True)) as database:
        yield database


@contextmanager
def reading(recorder):
    with recorder.database.reading() as connection:
        yield RunBrowser(connection, recorder.database.content, recorder.name)


@pytest.fixture
def small(database):
    """Record an Advisor's call of 1,000 tokens and $2, then five trials.

    The trials take 100 tokens each, and are a minute apart.
    """
    Recorder(database, "other").fill(10)
    recorder = Recorder(database, "demo")
    with recorder.step() as tx:
        invocation = tx.add_invocation(Context("stable", "rest"), 1)
    with recorder.step() as tx:
        call = tx.reserve_call(invocation, "large", Charge(Usage(5000), 9.0))
    with recorder.step() as tx:
        tx.settle_call(call, Charge(Usage(100, 600, 200, 100), 2.0))
    recorder.plan("a", "b")
    for number, (worker, score) in enumerate([(1, 3), (2, 1), (1, None), (1, 7), (2, 8)], 1):
        with recorder.step() as tx:
            tx.set_active_seconds(60.0 * number)
        recorder.trial(worker, score)
    with recorder.step() as tx:
        made = t.candidates.c  # as the engine does, note each one's trial
        tx.connection.execute(t.candidates.update().where(made.id > 0).values(trial=made.id))
        tx.add_measurement(tx.candidate(4), Evaluation("valid", 6.5), "v1", "holdout", 1)
    return recorder


def test_every_recipe_gives_the_right_answer(small):
    pages = [DOCS / "guides/query-with-sql.md", DOCS / "reference/sql.md"]
    sections = [section for page in pages for section in RECIPE.findall(page.read_text())]
    assert {title: read_only_query(small.database, sql).rows for title, sql in sections} == {
        "The steps to the best": [
            ("seed", "seed", 0, None, None),
            ("1.2.1", "worker", 1, 1, "try b"),
            ("1.2.2", "worker", 8, 7, "try b"),
        ],
        "The largest gain": [("1.2.2", "b", 7, "solution.py", ANY)],
        "The ancestors of a candidate": [(1, 1, "1.1.1", "a", 3), (2, 0, "seed", None, 0)],
        # Direction a held the best until the last trial, and is no part of the final one.
        "Credit by direction": [("b", 2, 200, 8, 40_000), ("a", 3, 300, 0, 0)],
        "Dead ends": [("a", 3, 300)],
        "Which files the gains came from": [("solution.py", 2, 8)],
        "Where the money went": [
            ("advisor", "large", 1, 100, 600, 200, 100, 0, 2),
            ("worker", "m", 5, 350, 0, 0, 150, 0, None),
        ],
        "What each outcome cost": [("kept", 4, 400, 80), ("invalid", 1, 100, 20)],
        "The commonest failures": [("invalid", "text", 1, 3)],
        "Whether the holdout follows": [(1400, 4, 7, 6.5, 0.5)],
        "Which runs have stalled": [("demo", 8, 0), ("other", 10, 0)],
    }


def test_a_short_run_is_shown_exactly(small):
    with reading(small) as browser:
        found = progress.progress(browser)
        assert (found.trial_stride, found.best_stride) == (1, 1)
        assert [(p.tokens, p.usd, p.seconds, p.direction, p.score) for p in found.trials] == [
            (1100, 2, 60, "a", 3),
            (1200, 2, 120, "b", 1),
            (1300, 2, 180, "a", None),
            (1400, 2, 240, "a", 7),
            (1500, 2, 300, "b", 8),
        ]
        assert [tuple(vars(best).values()) for best in found.bests] == [
            (0, 0, 0, 0, 0, None),
            (1100, 2, 60, 1, 3, None),
            (1400, 2, 240, 4, 7, 6.5),
            (1500, 2, 300, 5, 8, None),
        ]
        assert spend.by_role(browser.connection, browser.run.id, with_open=True) == [
            spend.Spend("advisor", "large", 1, 100, 600, 200, 100, 1000, 0, 2),
            spend.Spend("worker", "m", 5, 350, 0, 0, 150, 500, 0, None),
        ]
        page = trials.trial_page(browser, 2, 4, "kept")
        assert [(each.trial, each.tokens) for each in page.trials] == [(4, 100), (2, 100)]
        assert page.earlier == 1
        assert trials.trial_details(browser, 2).proposal == "try b"
        epoch = trials.epoch_details(browser, 1)
        assert epoch.advised
        assert [each.trial for each in epoch.trials] == [1, 3, 4, 2, 5]
        tallies = {each.direction: each.inconclusive for each in trials.recent_directions(browser)}
        assert tallies == {"a": 1, "b": 0}
        assert runbooks.runbook_page(browser.connection, "demo", 5, None).runbooks == []
        for missing in (trials.trial_details, trials.epoch_details):
            with pytest.raises(InputError, match="has no"):
                missing(browser, 2**62)
        with pytest.raises(InputError, match="there is no runbook run"):
            runbooks.runbook_details(browser.connection, 2**62)


def test_spend_follows_open_abandoned_and_inherited_calls(small):
    def of_advisor(run, with_open=False):
        with small.database.reading() as connection:
            (row, _) = spend.by_role(connection, find_run(connection, run).id, with_open=with_open)
        return row.calls, row.tokens, row.estimated, row.usd

    with small.step() as tx:
        invocation = tx.add_invocation(Context("stable", "rest"), 2)
    for _ in range(2):
        with small.step() as tx:
            tx.reserve_call(invocation, "large", Charge(Usage(5000), 9.0))
    with small.step() as tx:
        parent = find_run(tx.connection, "demo")
        copy_run(tx.connection, tx.content, parent, small.seq, "fork", None)
    assert of_advisor("demo") == of_advisor("fork", with_open=True) == (1, 1000, 0, 2)
    assert of_advisor("demo", with_open=True) == (3, 11_000, 10_000, 20)
    small.recover()
    assert of_advisor("demo") == of_advisor("demo", with_open=True) == (3, 11_000, 10_000, 20)


def test_no_page_reads_all_of_a_runs_calls(small):
    def pages(recorder):
        with recorder.history() as history:
            browser = RunBrowser(history.connection, history.content, recorder.name)
            progress.progress(browser)
            spend.by_role(browser.connection, browser.run.id, with_open=True)
            read_record(browser.connection, history.content, recorder.name)

    before = work_of(small, pages)
    with small.step() as tx:
        call = tx.connection.execute(t.calls.select().where(t.calls.c.run_id == tx.run_id))
        row = call.first()._asdict()
        more = [row | {"seq": n, "settled_seq": n} for n in range(1000, 3000)]
        tx.connection.execute(t.calls.insert(), more)
    assert work_of(small, pages) < before + 500


def test_statistics_from_before_a_run_do_not_slow_its_pages(postgres):
    def pages(recorder):
        with recorder.history() as history:
            browser = RunBrowser(history.connection, history.content, recorder.name)
            progress.progress(browser)
            trials.trial_page(browser, 50, None, None)
            lineage.lineage_graph(browser, 50, None)

    with closing(Database(postgres.new_database(), create=True)) as database:
        Recorder(database, "earlier").fill(500)
        with database.writing() as connection:
            connection.exec_driver_sql("ANALYZE")
        recorder = Recorder(database)
        recorder.fill(1000)
        assert work_of(recorder, pages) < 20 * 1000  # a scan for each point would be a million


def merge(recorder, candidate, parents, score):
    with recorder.step() as tx:
        key = {"run_id": tx.run_id, "seq": tx.seq}
        tree = tx.content.put(tx.connection, tree_of("merged"))
        merged = {"id": candidate, "tree": tree, "epoch": 1, "number": 1}
        tx.connection.execute(t.candidates.insert(), key | merged)
        for position, parent in enumerate(parents):
            edge = {"candidate": candidate, "position": position, "parent": parent}
            tx.connection.execute(t.parents.insert(), key | edge)
        tx.set_estimate(candidate, ScoreEstimate(score))
        tx.set_best(tx.candidate(candidate))


def test_both_parents_of_a_merge_lead_to_the_best(small):
    merge(small, 6, [5, 4], 15.0)
    with reading(small) as browser:
        whole, window = (
            lineage.lineage_graph(browser, 50, None),
            lineage.lineage_graph(browser, 2, 4),
        )
        assert [each.candidate for each in whole.candidates if not each.winning] == [3]
        assert whole.candidates[-1].parents == [5, 4]
        shown = [(each.candidate, each.parents, each.winning) for each in window.candidates]
        assert shown == [(1, [], True), (3, [1], False), (4, [1], True)]
        assert progress.progress(browser).bests[-1].seconds == 300
        assert [each.candidate for each in run_summary(browser).lineage] == [0, 1, 2, 4, 5, 6]


def test_a_long_run_is_thinned_fairly_and_says_so(database, monkeypatch):
    monkeypatch.setattr(progress, "MOST_TRIALS", 100)
    monkeypatch.setattr(progress, "MOST_BESTS", 30)
    recorder = Recorder(database)
    recorder.fill(1000)
    with reading(recorder) as browser:
        found, reported = progress.progress(browser), run_summary(browser)
    assert (found.trial_stride, len(found.trials)) == (10, 100)
    # An epoch has ten trials, so every tenth would have shown only one Worker.
    assert {trial.direction[-1] for trial in found.trials} == {"1", "2"}
    assert (found.best_stride, len(found.bests)) == (34, 31)
    assert (found.bests[0].candidate, found.bests[-1].candidate) == (0, 1000)
    assert all(best.tokens == 100 * best.score for best in found.bests)
    assert found.end.tokens == 100_000
    assert (len(reported.lineage), reported.ancestors_left_out) == (201, 300)
