"""These tests check the views, users' read-only SQL, and backups."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from evaluators.settings import InputError
from orchestrator.store.database import Database
from orchestrator.store.schema import search as t
from orchestrator.store.user_sql import back_up, read_only_query
from tests.store.histories import Recorder

MANUAL = Path(__file__).parents[2] / "docs/reference/sql.md"
PROMISED = {
    "v_runs": "status stop_reason best_candidate best_score tokens usd parent_run fork_tokens "
    "variant config sandbox",
    "v_candidates": "candidate parent score epoch worker direction disqualified",
    "v_parents": "candidate parent position",
    "v_changes": "candidate path added removed patch",
    "v_steps": "",
    "v_lineage": "candidate ancestor depth",
    "v_measurements": "candidate judge_version split score metrics feedback seconds measured_at",
    "v_assignments": "epoch worker direction proposal",
    "v_trials": "trial epoch worker direction outcome parent candidate score tokens detail "
    "started_at ended_at inherited duel disqualified",
    "v_calls": "role trial model uncached_tokens cached_tokens cache_write_tokens output_tokens "
    "tokens usd estimated",
    "v_contexts": "role epoch worker trial text",
    "v_progress": "tokens best_score",
    "v_events": "",
}


@pytest.fixture
def short_run(database):
    recorder = Recorder(database, "demo")
    recorder.plan("a", "b")
    for worker, score in [(1, 1), (1, 2), (1, 3), (2, -1), (2, None)]:
        recorder.trial(worker, score)
    return recorder


def test_views_have_the_promised_columns_and_the_manual_lists_all(database):
    for view, promised in PROMISED.items():
        columns = read_only_query(database, f"SELECT * FROM {view}").columns
        assert {"run", *promised.split()} <= set(columns)
        [entry] = re.findall(rf"^\| `{view}` .*", MANUAL.read_text(), re.MULTILINE)
        assert set(columns) - {"run"} <= set(re.findall(r"`(\w+)`", entry))


def test_views_tell_the_run(short_run, rows):
    assert rows("SELECT best_candidate, best_score, tokens, usd FROM v_runs") == [(3, 3, 500, None)]
    assert rows(
        "SELECT outcome, parent, candidate, score, tokens FROM v_trials ORDER BY trial"
    ) == [
        ("kept", 0, 1, 1, 100),
        ("kept", 1, 2, 2, 100),
        ("kept", 2, 3, 3, 100),
        ("kept", 0, 4, -1, 100),
        ("invalid", 4, 5, None, 100),
    ]
    assert rows("SELECT parent, score FROM v_candidates WHERE candidate = 0") == [(None, 0)]
    assert rows("SELECT tokens, best_score FROM v_progress ORDER BY 1") == [
        (0, 0),
        (100, 1),
        (200, 2),
        (300, 3),
    ]


def test_lineage_through_a_merge_has_the_shortest_depth(short_run, database, rows):
    Recorder(database, "other").fill(10)
    with short_run.step() as tx:
        edge = {"run_id": tx.run_id, "seq": tx.seq, "candidate": 5, "position": 1, "parent": 3}
        tx.connection.execute(t.parents.insert(), edge)
    query = "SELECT ancestor, depth FROM v_lineage WHERE run = 'demo' AND candidate = {} ORDER BY 1"
    assert rows(query.format(5)) == [(0, 2), (1, 3), (2, 2), (3, 1), (4, 1)]
    assert rows(query.format(0)) == []
    assert rows("SELECT parent FROM v_candidates WHERE run = 'demo' AND candidate = 5") == [(4,)]


def test_sql_cannot_write(recorder, rows, tmp_path):
    for query in [
        "DELETE FROM runs",
        "UPDATE runs SET name = 'x' RETURNING name",
        "WITH gone AS (DELETE FROM runs RETURNING id) SELECT * FROM gone",
        "SELECT 1; DELETE FROM runs",
        "COMMIT; DELETE FROM runs; COMMIT; SELECT 1",
        "SET TRANSACTION READ WRITE; DELETE FROM runs; COMMIT",
        "DROP VIEW v_runs",
        f"ATTACH '{tmp_path}/made.db' AS other",
        f"VACUUM INTO '{tmp_path}/made.db'",
        "SELECT 1\0; DELETE FROM runs",
        "SELECT '\ud800'",
        " ",
    ]:
        with pytest.raises(InputError):
            rows(query)
        assert rows("SELECT run FROM v_runs") == [("r",)], query
    assert not (tmp_path / "made.db").exists()
    recorder.plan("the-owner-can-still-write")


def test_placeholders_stay_text_and_repeated_columns_survive(database):
    found = read_only_query(database, "SELECT '100% :a %s ?' AS x, '%(b)s' AS x;")
    assert found.as_dicts() == [{"x": "100% :a %s ?", "x_2": "%(b)s"}]


def test_a_backup_of_a_live_database_has_what_was_committed(database, recorder, tmp_path):
    target = tmp_path / "copy.db"
    if not database.file:
        with pytest.raises(InputError, match="pg_dump"):
            back_up(database, target)
        return
    recorder.plan("committed")
    with recorder.step() as tx:
        tx.add_event("uncommitted", "")
        back_up(database, target)
    with closing(Database(target)) as copy:
        assert read_only_query(copy, "SELECT direction FROM v_assignments").rows == [("committed",)]
        assert read_only_query(copy, "SELECT * FROM v_events").rows == []
    assert target.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError, match="exists"):
        back_up(database, target)
