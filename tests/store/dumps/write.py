"""Saves a small run in this release's schema: python -m tests.store.dumps.write

Two Workers have two trials an epoch, each of which adds 1 to its lane's value. The run is paused
in its second epoch, while the judge has the snapshot of a trial.
"""

import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from orchestrator.store.database import Database
from orchestrator.store.migrate import REVISION
from tests.support.databases import postgres_programs, running_postgres
from tests.support.projects import JUDGE, Project, fenced, is_advisor, plan, wait_until
from tests.support.provider import ScriptedProvider

FOLDER = Path(__file__).parent
PENDING = "SELECT trial FROM v_trials WHERE epoch = 2 AND candidate IS NOT NULL AND outcome IS NULL"
_SLOW_ON_3 = JUDGE.replace("    if not", "    __import__('time').sleep(value == 3)\n    if not")


def script(request):
    if is_advisor(request):
        return plan("climb", "climb" if "return 0" in request.text else None)
    return fenced(max(map(int, re.findall(r"return (\d+)", request.text))) + 1)


def paused_run(folder, db, dump):
    project = Project(folder, db, folder / "scratch")
    project.write("task/private/judge.py", _SLOW_ON_3)
    with ScriptedProvider(script) as provider, closing(project):
        config = project.configure(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 2, "trials": 2},
            provider=provider,
            budget={"tokens": "1M", "epochs": 2},
        )
        daemon = project.start("run", config, "--name", "r")
        wait_until(lambda: project.has_rows(PENDING) or daemon.poll() is not None)
        daemon.terminate()
        output = daemon.communicate()
    assert daemon.returncode == 3, output
    assert project.column(PENDING) == [5]
    with closing(Database(db)) as database, database.writing() as connection:
        connection.exec_driver_sql("UPDATE measurements SET node = 'node'")
    text = dump(db).replace(str(folder), "/project")
    return text.replace(provider.base_url, "http://provider.invalid/v1")


def dump_sqlite(db):
    with closing(sqlite3.connect(db)) as connection:
        return "\n".join(["PRAGMA journal_mode = WAL;", *connection.iterdump(), ""])


def dump_postgres(db):
    """Plain statements only: no psql commands, and no settings that other versions lack."""
    argv = [postgres_programs() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", db]
    text = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    text = text[text.index("\nCREATE ") : text.index("\n--\n-- PostgreSQL database dump complete")]
    return re.sub(r"\n+--\n-- (Data for )?Name: .*\n--\n\n", "\n", text).strip() + "\n"


DUMPERS = {"sqlite": dump_sqlite, "postgres": dump_postgres}


def database_kind(db):
    return "postgres" if "://" in db else "sqlite"


def connected(db):
    return closing(psycopg.connect(db, autocommit=True) if "://" in db else sqlite3.connect(db))


def load_dump(file, db):
    with connected(db) as connection:
        run = connection.execute if "://" in db else connection.executescript
        run(file.read_text(encoding="utf-8"))


def views_of(connection, db):
    if "://" in db:
        query = "SELECT viewname FROM pg_views WHERE schemaname = 'public'"
    else:
        query = "SELECT name FROM sqlite_master WHERE type = 'view'"
    return [name for (name,) in connection.execute(query)]


@contextmanager
def empty_project(kind, server):
    """Yield a temporary folder and the location of a new database."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name).resolve()).chmod(0o711)
        yield folder, str(folder / "sla.db") if kind == "sqlite" else server.new_database()


def main():
    with running_postgres() as server:
        for kind, dump in DUMPERS.items():
            with empty_project(kind, server) as (folder, db):
                file = FOLDER / f"{REVISION}.{kind}.sql"
                file.write_text(paused_run(folder, db, dump), encoding="utf-8")
                print(file)


if __name__ == "__main__":
    main()
