"""A fork has its parent's history up to a point, and nothing from after it."""

import json

import pytest

import orchestrator
from orchestrator.api.run import fork
from orchestrator.store.database import Database
from orchestrator.store.schema import metadata
from tests.support.projects import fenced, is_advisor, plan
from tests.support.provider import ScriptedProvider


def rising():
    """Each Worker's answer is new and better, and tells when it was given."""
    calls = iter(range(1001, 2000))
    return lambda request: plan("a", "b") if is_advisor(request) else fenced(next(calls))


def rows_of(db, run):
    database = Database(db)
    with database.reading() as connection:
        runs = metadata.tables["runs"]
        row = connection.execute(runs.select().where(runs.c.name == run)).one()
        found = {
            name: sorted(map(repr, connection.execute(t.select().where(t.c.run_id == row.id))))
            for name, t in metadata.tables.items()
            if "run_id" in t.c
        }
    database.close()
    return row, found


def test_forks_continue_from_an_epoch_or_a_token_count(project_on_each_db):
    project = project_on_each_db
    with ScriptedProvider(rising()) as provider:
        parent = project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 2, "trials": 1},
            provider=provider,
            budget={"epochs": 3, "tokens": "1M"},
        )
        before = rows_of(project.db, "r")

        same = fork("r", name="same", at_epoch=2, db=project.db)
        assert (same.status, same.epochs, same.trials, same.best_score) == ("paused", 2, 4, 1004)
        assert project.rows("SELECT * FROM v_calls WHERE run = 'same'") == []
        [inherited] = project.column("SELECT sum(tokens) FROM v_calls WHERE epoch <= 2")
        origin = "SELECT parent_run, fork_tokens, tokens FROM v_runs WHERE run = 'same'"
        assert project.rows(origin) == [("r", inherited, inherited)]
        assert not {"1005", "1006"} & set(" ".join(texts_of(project, "same")).split())

        assert orchestrator.resume("same", db=project.db).trials == 6
        third = "SELECT text FROM v_contexts WHERE run = '{}' AND epoch = 3 ORDER BY role, worker"
        assert project.column(third.format("same")) == project.column(third.format("r"))
        flags = project.column("SELECT inherited FROM v_trials WHERE run = 'same' ORDER BY trial")
        assert [bool(flag) for flag in flags] == [True] * 4 + [False] * 2

        # In mid-epoch: after the second plan, and before either Worker's answer.
        [point] = project.column(
            """SELECT sum(tokens) FROM v_calls
            WHERE run = 'r' AND (epoch = 1 OR epoch = 2 AND role = 'advisor')"""
        )
        arguments = ["--name", "early", "--at-tokens", point + 1, "--set", "budget.epochs=2"]
        early = json.loads(project.sla("fork", "r", *arguments, "--json").stdout)
        assert (early["tokens"], early["trials"], early["best_score"]) == (point, 2, 1002)
        with orchestrator.Records(project.db) as records:
            assert records.status("early").outcomes == {"kept": 2, "interrupted": 2}
        later = "SELECT candidate, score, report FROM v_trials WHERE run = 'early' AND epoch = 2"
        assert project.rows(later) == [(None, None, "")] * 2
        assert orchestrator.resume("early", db=project.db).trials == 4

    assert parent.best_score == 1006
    assert rows_of(project.db, "r") == before


def texts_of(project, run):
    contexts = project.column(f"SELECT text FROM v_contexts WHERE run = '{run}'")
    scores = project.column(f"SELECT score FROM v_measurements WHERE run = '{run}'")
    return [*contexts, *(f"{score:g}" for score in scores)]


def test_a_fork_that_cannot_be_made_leaves_nothing(project):
    project.run(workers=project.agent("w", "submit(1)", count=1, trials=1), budget={"epochs": 1})
    for arguments, cause in [
        ({"at_epoch": 2}, "has no epoch 2; fork it at epoch 0 to 1"),
        ({"at_tokens": 1}, "has spent only 0"),
        ({"at_epoch": 1, "at_tokens": 0}, "not both"),
        ({"overrides": ["workers.cuont=2"]}, "count"),
        ({"name": "r"}, "exists"),
    ]:
        with pytest.raises(orchestrator.InputError, match=cause):
            fork("r", db=project.db, **{"name": "f", **arguments})
    assert project.column("SELECT run FROM v_runs") == ["r"]
    assert fork("r", name="f", at_epoch=0, db=project.db).best_score == 0
