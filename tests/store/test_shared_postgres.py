"""A company's Postgres has roles with few rights, and a pooler in front of it."""

import os
import shutil
import subprocess
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url

from evaluators.settings import InputError
from orchestrator.errors import StorageError
from orchestrator.store.database import Database
from orchestrator.store.user_sql import read_only_query
from tests.store.histories import Recorder
from tests.store.test_opening import execute
from tests.support.outside import missing
from tests.support.projects import wait_until

pytestmark = pytest.mark.usefixtures("real_migrations")
PGBOUNCER = """\
[databases]
* = host={folder} user=sla
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = any
pool_mode = transaction
default_pool_size = 1
"""
SESSION = """SELECT (SELECT array_agg(name) FROM pg_settings WHERE source = 'session'
        AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')),
    (SELECT count(*) FROM pg_prepared_statements),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""


def as_new_role(url):
    role = f"role_{make_url(url).database}"
    execute(url, f"CREATE ROLE {role} LOGIN")
    return role, url.replace("sla@", f"{role}@")


@pytest.mark.parametrize("revoked", ["CREATE", "ALL"])
def test_a_role_that_may_not_create_tables_is_told_the_grant(postgres, revoked):
    owner = postgres.new_database()
    execute(owner, f"REVOKE {revoked} ON SCHEMA public FROM PUBLIC")
    role, url = as_new_role(owner)
    with pytest.raises(InputError, match=f"{role} may not create tables") as refusal:
        Database(url, create=True)
    execute(owner, str(refusal.value).rpartition(": ")[2])
    with closing(Database(url, create=True)) as database:
        assert read_only_query(database, "SELECT * FROM v_runs").rows == []


def test_a_role_without_rights_to_the_tables_is_told_so(postgres):
    owner = postgres.new_database()
    Database(owner, create=True).close()
    _, url = as_new_role(owner)
    with pytest.raises(StorageError, match=r"permission denied.*the role that owns"):
        Database(url)


@pytest.fixture
def pooled(postgres):
    """The URL of a new database behind pgbouncer, whose clients all share one session."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        missing("pgbouncer is not installed")
    settings = postgres.folder / "pgbouncer.ini"
    settings.write_text(PGBOUNCER.format(folder=postgres.folder))
    settings.chmod(0o644)
    user = [] if os.geteuid() else ["--user", "nobody"]
    with subprocess.Popen([program, "--quiet", *user, settings]) as process:
        try:
            wait_until((postgres.folder / ".s.PGSQL.6432").exists)
            yield f"{postgres.new_database()}&port=6432"
        finally:
            process.terminate()


def test_nothing_stays_in_a_session_that_pgbouncer_shares(pooled):
    with closing(Database(pooled, create=True)) as first, closing(Database(pooled)) as second:
        for name, database in [("a", first), ("b", second)]:
            recorder = Recorder(database, name)
            recorder.plan("x")
            for score in range(1, 8):  # psycopg prepares a statement at its sixth use
                recorder.trial(1, score)
        assert read_only_query(first, "SELECT best_score FROM v_runs").rows == [(7,), (7,)]
        with pytest.raises(InputError, match="multiple commands"):
            read_only_query(first, "COMMIT; DELETE FROM runs; COMMIT; SELECT 1")
        for transaction in (first.reading, first.writing):
            with transaction() as connection:
                assert connection.exec_driver_sql("SHOW enable_seqscan").scalar() == "off"
        with psycopg.connect(pooled) as other_client:
            assert other_client.execute(SESSION).fetchone() == (None, 0, 0)
