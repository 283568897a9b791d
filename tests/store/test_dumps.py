"""A saved database of each schema version is upgraded, is whole, and resumes."""

from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from orchestrator.package_data import shipped_folder
from orchestrator.store.database import Database
from orchestrator.store.migrate import VERSION_TABLE
from orchestrator.store.schema import metadata
from orchestrator.store.schema.views import VIEWS
from tests.store.dumps.write import (
    FOLDER,
    PENDING,
    connected,
    database_kind,
    load_dump,
    script,
    views_of,
)
from tests.support.projects import solution
from tests.support.provider import ScriptedProvider

REVISIONS = sorted(file.name[:4] for file in shipped_folder("migrations").glob("versions/0*.py"))


def load(revision, db):
    file = FOLDER / f"{revision}.{database_kind(db)}.sql"
    assert file.exists(), f"there is no {file.name}; run python -m tests.store.dumps.write"
    load_dump(file, db)
    with connected(db) as connection:
        assert connection.execute(f"SELECT * FROM {VERSION_TABLE}").fetchall() == [(revision,)]


def what_users_see(db, columns=None):
    """Each view's columns and rows. Later revisions may append columns."""
    with connected(db) as connection:
        seen = {}
        for view, names in (columns or dict.fromkeys(views_of(connection, db), "*")).items():
            cursor = connection.execute(f"SELECT {names} FROM {view}")
            seen[view] = ", ".join(c[0] for c in cursor.description), sorted(map(repr, cursor))
        return seen


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_saved_database_is_upgraded_whole_and_resumes(project_on_each_db, revision):
    project = project_on_each_db
    load(revision, project.db)
    before = what_users_see(project.db)
    assert all(rows for _, rows in (before[view] for view in ("v_trials", "v_calls", "v_lineage")))

    with closing(Database(project.db)) as database, database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        saved = connection.exec_driver_sql("SELECT tree FROM v_candidates").scalars().all()
        files = {database.content.get(connection, tree)["solution.py"].text for tree in saved}
    assert files == {solution(value) for value in range(4)}
    assert set(what_users_see(project.db)) >= set(VIEWS)
    assert (
        what_users_see(project.db, {view: names for view, (names, _) in before.items()}) == before
    )

    derived = project.column("SELECT candidate FROM v_parents WHERE position = 1 ORDER BY 1")
    assert project.rows("SELECT candidate, path, added, removed FROM v_changes ORDER BY 1") == [
        (candidate, "solution.py", 1, 1) for candidate in derived
    ]

    assert project.column(PENDING) == [5]
    [spent] = project.column("SELECT tokens FROM v_runs")
    with ScriptedProvider(script) as provider:
        status = project.resume(f"model.base_url={provider.base_url}")
    assert (status.status, status.best_score, status.outcomes) == ("finished", 4, {"kept": 6})
    assert (len(provider.requests), status.tokens) == (1, spent + provider.tokens_served)
    assert project.column("SELECT count(DISTINCT judge_version) FROM v_measurements") == [1]
