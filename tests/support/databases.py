"""These fixtures give tests a real Postgres server of their own, and both kinds of database."""

import os
import pwd
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.outside import missing


def postgres_programs():
    """Return the folder of the Postgres server's programs, or None if they are not installed."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian[-1] if debian else None)
    return initdb and Path(initdb).resolve().parent


class Postgres:
    """A Postgres server that listens only on a socket in its own folder."""

    def __init__(self, folder, fsync):
        self.folder = folder
        self._fsync = fsync  # without it, only a crash of the whole machine would lose data
        self._user = {}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        self._run("initdb", "-A", "trust", "-E", "UTF8", "--no-locale", "-U", "sla", "--no-sync")

    def start(self):
        options = f"-c listen_addresses='' -c fsync={self._fsync} -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "-l", self.folder / "log", "-o", options)

    def stop(self):
        """Stop the server as a crash would, with no checkpoint and no notice to clients."""
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def url(self, name):
        return f"postgresql://sla@/{name}?host={self.folder}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        argv = [postgres_programs() / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True, **self._user)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def running_postgres(fsync=True):
    with tempfile.TemporaryDirectory(prefix="sla-postgres-") as folder:
        server = Postgres(Path(folder), fsync)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        missing("the Postgres server is not installed")
    with running_postgres(fsync=False) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """Return the location of a new, empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "sla.db")
    return request.getfixturevalue("postgres").new_database()
