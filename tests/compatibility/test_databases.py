"""A database that a release wrote shows all that it showed then, and each of its runs resumes."""

import pytest

import orchestrator
from tests.compatibility import databases, stored
from tests.formats.folders import openevolve, program
from tests.store.dumps.write import database_kind
from tests.support.provider import ScriptedProvider

pytestmark = pytest.mark.parametrize("release", stored.RELEASES)

# Each run's best score, and how many of its trials are kept, once it has finished.
ENDINGS = {
    "parent": (3, 6),
    "fork": (3, 6),
    "killed": (3, 3),
    "runbook": (2, 1),
    "imported": (3, 3),
    "noisy": (3, 3),
}


def as_far_as(old, new):
    """Return `new` without the keys that `old` lacks, since later releases may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def test_a_stored_database_opens_whole(release, db):
    shown = stored.read(release, f"{database_kind(db)}.json")
    databases.load(release, db)
    runs = databases.read_runs(db)  # which upgrades the database
    assert set(runs) == set(ENDINGS)
    assert as_far_as(shown["runs"], runs) == shown["runs"]

    columns = {view: found["columns"] for view, found in shown["views"].items()}
    for view, found in databases.read_views(db, columns).items():
        assert found == shown["views"][view], view
    databases.read_views(db)  # later views and columns can be read too


@pytest.mark.parametrize("run", ENDINGS)
def test_a_stored_run_resumes_to_its_end(release, run, project_on_each_db):
    project = project_on_each_db
    databases.load(release, project.db)
    scored = f"SELECT trial, candidate, outcome FROM v_trials WHERE run = '{run}' AND score > 0"
    before = project.rows(scored)
    with project.records() as records:
        earlier = records.status(run)
    assert earlier.status != "finished"

    with ScriptedProvider(databases.script) as provider:
        status = databases.resume(run, project.db, provider)

    best, kept = ENDINGS[run]
    assert (status.status, status.outcomes["kept"]) == ("finished", kept)
    assert status.best_score == pytest.approx(best, abs=0.01)
    assert set(before) <= set(project.rows(scored))
    assert status.tokens >= earlier.tokens + provider.tokens_served > earlier.tokens
    judges = f"SELECT DISTINCT judge_version FROM v_measurements WHERE run = '{run}'"
    assert len(project.rows(judges)) == 1


def test_an_imported_run_keeps_its_judge_until_its_evaluator_changes(release, project):
    def judges():
        return set(project.column("SELECT judge_version FROM v_measurements WHERE run = 'again'"))

    databases.load(release, project.db)
    [judge] = set(project.column("SELECT judge_version FROM v_measurements WHERE run = 'imported'"))
    orchestrator.fork("imported", name="again", db=project.db)
    with ScriptedProvider(databases.script) as provider:
        assert databases.resume("again", project.db, provider).best_score == 3

    folder = openevolve(project.folder / "imported", databases.EVALUATOR, seed=program(0))
    with pytest.raises(orchestrator.InputError, match="the one that the run has already"):
        orchestrator.rescore("again", task=folder, db=project.db)
    assert judges() == {judge}

    openevolve(folder, databases.EVALUATOR.replace("load(", "2 * load("), seed=program(0))
    orchestrator.rescore("again", task=folder, db=project.db)
    with project.records() as records:
        assert (records.status("again").best_score, len(judges())) == (6, 2)
