"""Tests the queries for how trials stand, and for what a run is waiting for."""

from contextlib import closing
from types import SimpleNamespace

import anyio
import pytest

from orchestrator.engine import pause_display
from orchestrator.engine.control import Control, Stop
from orchestrator.search.duel import Duel
from orchestrator.search.scores import ScoreEstimate
from orchestrator.store.database import Database
from orchestrator.store.lease import release_lease
from orchestrator.store.queue import claim, enqueue
from orchestrator.store.read import lineage, progress, trials
from orchestrator.store.read.waiting import QueuePlace, Stopping, queue_place, stopping
from orchestrator.store.run import revision
from tests.store.histories import OBJECTIVE, Recorder
from tests.store.test_browsing import database, reading

__all__ = ["database"]


def test_a_trial_stands_as_later_duels_reviews_and_rescores_have_left_it(database):
    recorder = Recorder(database)
    recorder.plan("a", "b")
    for score in (4, 6, 1, 2, 3, 5, None, 3.5, 4.5, None):
        recorder.trial(1, score)
    with reading(recorder) as browser:
        assert lineage.gains_of(browser, [0, 1, 2]) == {
            1: lineage.Gain(4, None),
            2: lineage.Gain(2, 0.5),
        }
    with recorder.step() as tx:
        revision.disqualify(tx, tx.candidate(3).tree, [3])
        revision.replace_bests(tx, [])
        tx.set_estimate(4, ScoreEstimate(200, review="held"))
        tx.set_estimate(5, ScoreEstimate(300, review="approved"))
        tx.set_estimate(6, ScoreEstimate(None))
        tx.set_estimate(7, ScoreEstimate(0.5))
        for candidate, pairs in [(8, [(6, 6.1)]), (9, [(9, 6), (9.1, 6)] * 4)]:
            duel = Duel(OBJECTIVE, 8, pairs=tuple(pairs))
            tx.add_rounds(tx.candidate(candidate), tx.candidate(2), "v1", duel, pairs)
    expected = [
        *(("kept", 4), ("kept", 6), ("disqualified", 1), ("held", 200), ("approved", 300)),
        *(("invalid", None), ("rescored", 0.5), ("undecided", 3.5), ("promoted", 4.5)),
        ("invalid", None),
    ]
    with reading(recorder) as browser:
        assert [(t.standing, t.score) for t in progress.progress(browser).trials] == expected
        counts = {standing: 1 for standing, _ in expected} | {"kept": 2, "invalid": 2}
        assert browser.report.status().standings == counts
        invalid = trials.trial_page(browser, 9, None, "invalid").trials
        assert [each.reason for each in invalid] == ["text", "it was not valid when measured again"]


@pytest.fixture
def sqlite(tmp_path):
    with closing(Database(tmp_path / "sla.db", create=True)) as database:
        yield database


def test_a_waiting_run_knows_what_runs_and_what_is_ahead(sqlite):
    for name in "abc":
        lease = Recorder(sqlite, name).lease
        release_lease(sqlite, lease)
        with sqlite.writing() as connection:
            enqueue(connection, name)
    claim(sqlite, "a", lease.owner)
    with sqlite.reading() as connection:
        assert [queue_place(connection, name) for name in "acd"] == [
            QueuePlace(True, [], [], 0),
            QueuePlace(False, ["a"], ["b"], 0),
            None,
        ]


@pytest.mark.anyio
async def test_a_pause_that_nobody_requested_is_shown_until_the_next_start(sqlite, monkeypatch):
    async def write(change):
        with recorder.step() as tx:
            change(tx)

    def shown():
        with sqlite.reading() as connection:
            return stopping(connection, recorder.lease.run_id)

    monkeypatch.setattr(pause_display, "_SHOWN_AFTER", 0)
    recorder = Recorder(sqlite)
    run = SimpleNamespace(control=Control(), store=SimpleNamespace(write=write))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pause_display.show_pausing, run)
        await anyio.wait_all_tasks_blocked()
        assert shown() is None
        run.control.drain(Stop("paused", "signal", "it got SIGINT"))
    assert shown() == Stopping("pausing", "it got SIGINT")
    await write(lambda tx: tx.add_event("running", ""))
    assert shown() is None
