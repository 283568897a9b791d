"""The database restarts, is busy, or runs out of room, and the owner changes."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest
from sqlalchemy import event, text, update
from sqlalchemy.exc import OperationalError

from orchestrator import InputError, run
from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, database_clock
from orchestrator.store.schema.search import runs
from tests.engine.test_resume import OUTCOMES, REWRITE, holding, start_run, wait_for_line
from tests.support.databases import postgres_programs, running_postgres
from tests.support.outside import missing
from tests.support.projects import fenced, wait_until
from tests.support.provider import ScriptedProvider


@pytest.fixture
def own_postgres(project):
    if not postgres_programs():
        missing("the Postgres server is not installed")
    with running_postgres() as server:
        project.db = server.new_database()
        yield server


def test_a_postgres_restart_in_mid_trial_loses_nothing(project, own_postgres):
    release = threading.Event()
    with ScriptedProvider(holding(2, release)) as provider:
        daemon = start_run(project, provider, trials=3)
        wait_until(lambda: len(provider.requests) == 2)
        own_postgres.stop()
        release.set()
        wait_for_line(daemon, "waiting for the database")
        own_postgres.start()
        daemon.communicate()
    assert (daemon.returncode, project.column(OUTCOMES)) == (0, ["kept"] * 3)
    assert project.column("SELECT tokens FROM v_runs") == [provider.tokens_served]


def test_sigterm_while_postgres_is_down_exits_3(project, own_postgres):
    with ScriptedProvider(holding(2, threading.Event())) as provider:
        daemon = start_run(project, provider, trials=3)
        wait_until(lambda: len(provider.requests) == 2)
        own_postgres.stop()
        daemon.terminate()
        stderr = daemon.communicate()[1]
        own_postgres.start()
        assert (daemon.returncode, "Traceback" in stderr) == (3, False)
        assert project.resume().outcomes == {"kept": 3, "interrupted": 1}


def test_a_commit_whose_answer_is_lost_is_stored_once(project, own_postgres, monkeypatch):
    opened = Database.__init__

    def with_lossy_commits(database, *arguments, **options):
        opened(database, *arguments, **options)
        commit, steps = database.engine.dialect.do_commit, []

        @event.listens_for(database.engine, "before_cursor_execute")
        def watch(connection, cursor, statement, *rest):
            if statement.startswith(("INSERT INTO calls", "INSERT INTO lanes", "UPDATE calls")):
                steps.append(statement)

        def lossy(connection):
            commit(connection)
            if steps:
                steps.clear()
                raise OperationalError("COMMIT", None, ConnectionError("lost"))

        database.engine.dialect.do_commit = lossy

    monkeypatch.setattr(Database, "__init__", with_lossy_commits)
    with ScriptedProvider(holding(0, None)) as provider:
        status = project.run(
            workers=REWRITE, provider=provider, budget={"tokens": "1M", "trials": 3}
        )
    assert (status.outcomes, status.tokens) == ({"kept": 3}, provider.tokens_served)
    assert project.column("SELECT count(*) FROM v_calls") == [3]


def test_a_stale_owner_can_neither_write_nor_spend(project_on_each_db):
    project, release = project_on_each_db, threading.Event()
    views = ("runs", "trials", "calls", "candidates", "events")
    with (
        ScriptedProvider(holding(2, release)) as provider,
        closing(Database(project.db, create=True)) as db,
    ):
        stale = start_run(project, provider, trials=3)
        wait_until(lambda: len(provider.requests) == 2)
        with db.writing() as connection:  # its lock keeps the owner from sleeping inside a write
            connection.execute(text("UPDATE runs SET heartbeat = heartbeat - 60"))
            stale.send_signal(signal.SIGSTOP)
        project.resume()
        before = [project.rows(f"SELECT * FROM v_{view}") for view in views]
        calls = len(provider.requests)

        release.set()
        stale.send_signal(signal.SIGCONT)
        assert "taken over" in stale.communicate()[1]
    assert [project.rows(f"SELECT * FROM v_{view}") for view in views] == before
    assert len(provider.requests) == calls


def test_thirty_two_workers_beside_a_long_reader(project):
    Database(project.db, create=True).close()
    with closing(sqlite3.connect(project.db, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM v_trials").fetchall()
        with ScriptedProvider(lambda request: fenced(1)) as provider:
            status = project.run(
                workers={"agent": "rewrite", "count": 32, "trials": 1},
                provider=provider,
                budget={"tokens": "5M", "epochs": 1},
            )
    assert status.outcomes == {"kept": 32}


def test_sqlite_on_a_network_file_system_is_refused(tmp_path, monkeypatch):
    mounts = tmp_path / "mounts"
    mounts.write_text(
        f"/dev/a / ext4 rw 0 0\nhost:/x {tmp_path}/my\\040home nfs4 rw 0 0\n"
        f"/dev/b {tmp_path}/my\\040home/local xfs rw 0 0\n"
    )
    monkeypatch.setattr("orchestrator.store.sqlite.MOUNTS", mounts)
    with pytest.raises(InputError, match=r"nfs4.*local disk, or a Postgres"):
        Database(tmp_path / "my home/sla.db", create=True)
    assert not (tmp_path / "my home").exists()
    Database(tmp_path / "my home/local/sla.db", create=True).close()


@pytest.mark.parametrize("full", ["SLA_DB", "SLA_SCRATCH"])
def test_a_full_disk_is_a_clean_pause(project, small_disk, full):
    prefix, point, from_outside = small_disk
    places = {"SLA_DB": project.db, "SLA_SCRATCH": str(project.scratch), full: f"{point}/here"}
    filler, improve = from_outside / "filler", holding(0, None)

    def sla(*arguments):
        argv = [*prefix, sys.executable, "-m", "orchestrator", *arguments]
        return subprocess.run(argv, env=os.environ | places, capture_output=True, text=True)

    def script(request):
        if len(provider.requests) == 2:
            with suppress(OSError), open(filler, "wb", buffering=0) as file:
                while True:
                    file.write(bytes(4096))
        return improve(request)

    with ScriptedProvider(script) as provider:
        budget = {"tokens": "1M", "trials": 5}
        config = project.configure(workers=REWRITE, provider=provider, budget=budget)
        paused = sla("run", config, "--name", "r")
        assert (paused.returncode, "Traceback" in paused.stderr) == (3, False), paused.stderr
        assert "full" in paused.stdout or "No space" in paused.stdout
        filler.unlink()
        assert sla("resume", "r").returncode == 0
    # The answer that was paid for as the disk filled was kept, so no call was repeated.
    assert len(provider.requests) == 5
    assert sla("sql", OUTCOMES).stdout.split() == ["outcome", *["kept"] * 5]


def test_a_resume_outwaits_an_owner_that_died_on_another_machine(project):
    project.run(workers=project.agent("worker", "submit(1)"), budget={"trials": 1})
    distant = Owner("elsewhere", 1, "another boot", "", "/nowhere").to_json()
    with closing(Database(project.db)) as db, db.writing() as connection:
        held = {"lease": "theirs", "owner": distant, "heartbeat": database_clock(connection) - 28}
        connection.execute(update(runs).values(held))
    assert project.resume("budget.trials=2").trials == 2


def test_postgres_ends_a_write_whose_process_has_gone_quiet(postgres):
    with closing(Database(postgres.new_database())) as db:
        with db.writing() as connection:
            assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "30s"
        with db.reading() as connection:
            assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "0"


def test_resuming_without_a_name_never_takes_another_configurations_run(project):
    first = project.configure(workers=project.agent("worker", "submit(1)"), budget={"trials": 1})
    other = project.write("other.yaml", first.read_text().replace('"trials": 1', '"trials": 2'))
    assert run(first, db=project.db, resume=True).run == "task"
    with pytest.raises(InputError, match="other settings"):
        run(other, db=project.db, resume=True)
    assert run(other, db=project.db).run == "task-2"
    assert run(first, db=project.db, resume=True).run == "task"
