"""These tests check how a database is created, migrated or refused."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from evaluators.settings import InputError
from orchestrator.package_data import shipped_folder
from orchestrator.store import migrate
from orchestrator.store.database import Database
from orchestrator.store.schema import metadata

pytestmark = pytest.mark.usefixtures("real_migrations")


def execute(db, statement):
    with closing(psycopg.connect(db) if "://" in db else sqlite3.connect(db)) as connection:
        cursor = connection.execute(statement)
        rows = cursor.description and cursor.fetchall()
        connection.commit()
        return rows


def state_of(db, table):
    if "://" not in db:
        return {file.name: file.read_bytes() for file in Path(db).parent.glob("sla.db*")}
    catalogue = "SELECT relname, xmin::text FROM pg_class ORDER BY oid"
    return execute(db, catalogue), execute(db, f"SELECT xmin::text, * FROM {table}")


def test_the_migrations_build_the_declared_tables(database):
    with database.reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": migrate.VERSION_TABLE}
        )
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == migrate.REVISION
    assert ScriptDirectory(str(shipped_folder("migrations"))).get_heads() == [migrate.REVISION]


def test_a_newer_database_is_refused_untouched(db):
    Database(db, create=True).close()
    execute(db, "UPDATE sla_version SET version_num = '9999'")
    before = state_of(db, "sla_version")
    with pytest.raises(InputError, match="newer release"):
        Database(db, create=True)
    assert state_of(db, "sla_version") == before


@pytest.mark.parametrize("table", ["runs", "customers"])
def test_another_programs_database_is_refused_untouched(db, table):
    execute(db, f"CREATE TABLE {table} AS SELECT 1 AS n")
    before = state_of(db, table)
    with pytest.raises(InputError, match=f"another program.*{table}"):
        Database(db, create=True)
    assert state_of(db, table) == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("notes\n" * 100)
    with pytest.raises(InputError, match="not a SQLite database"):
        Database(file, create=True)
    assert file.read_text() == "notes\n" * 100


def test_reading_creates_no_file_and_a_new_one_is_private(tmp_path):
    file = tmp_path / "odd ?#% name.db"
    with pytest.raises(InputError, match="there is no database"):
        Database(file)
    assert not file.exists()
    Database(file, create=True).close()
    assert file.stat().st_mode & 0o777 == 0o600


def test_concurrent_first_opens_all_succeed(db):
    together = threading.Barrier(6)

    def open_it(_):
        together.wait()
        Database(db, create=True).close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(open_it, range(6)))
    assert execute(db, "SELECT * FROM sla_version") == [(migrate.REVISION,)]
