"""A backup may lie in a read-only folder, and a home folder may be read-only."""

import os
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from orchestrator.store.database import Database
from orchestrator.store.user_sql import back_up
from tests.store.dumps.write import FOLDER, load_dump
from tests.store.histories import Recorder
from tests.support.outside import missing

READ_EACH = """
import sys, orchestrator
from pathlib import Path
from orchestrator.store.database import Database
from orchestrator.store.user_sql import back_up
for file in sys.argv[2:]:
    with orchestrator.Records(file) as records:
        [(run, trials)] = records.sql("SELECT run, trials FROM v_runs").rows
        assert records.status(run).trials == trials > 0, file
    try:
        orchestrator.resume(run, db=file)
    except orchestrator.InputError as error:
        print(error)
back_up(Database(file), Path(sys.argv[1]))
"""
BUILD_ENVIRONMENT = """
import sys, anyio
from pathlib import Path
from evaluators.environment.virtualenv import cached_virtualenv
print(anyio.run(cached_virtualenv, Path(sys.executable), [], Path(sys.argv[1])))
"""

pytestmark = pytest.mark.slow


def python_with_read_only(folder, code, *arguments, **variables):
    """Run Python with `folder` mounted read-only, which binds root too."""
    if not shutil.which("bwrap"):
        missing("bubblewrap is not installed")
    mounts = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", folder, folder]
    env = {k: v for k, v in os.environ.items() if k not in ("XDG_CACHE_HOME", "UV_CACHE_DIR")}
    argv = [*mounts, sys.executable, "-c", code, *arguments]
    done = subprocess.run(argv, env=env | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_databases_in_a_read_only_folder_are_read_and_never_written(tmp_path, scratch):
    folder, temporary = tmp_path / "backups", tmp_path / "tmp"
    temporary.mkdir()
    with closing(Database(folder / "live.db", create=True)) as live:
        recorder = Recorder(live)
        recorder.plan("a")
        recorder.trial(1, 5)
        back_up(live, folder / "backup.db")
        for end in ("", "-wal"):  # as a copy of the files leaves it, with its rows in the log
            subprocess.run(["cp", folder / f"live.db{end}", folder / f"copied.db{end}"], check=True)
        load_dump(FOLDER / "0001.sqlite.sql", str(folder / "old.db"))
        files = [folder / f"{name}.db" for name in ("live", "copied", "old", "backup")]
        refusals = python_with_read_only(
            folder, READ_EACH, tmp_path / "again.db", *files, TMPDIR=temporary, SLA_SCRATCH=scratch
        )
    assert [line.partition(" or its folder is read-only")[0] for line in refusals] == [
        str(file) for file in files
    ]
    assert list(temporary.iterdir()) == []
    with closing(Database(tmp_path / "again.db")) as again, again.writing() as connection:
        assert connection.exec_driver_sql("SELECT best_score FROM v_runs").scalar() == 5


def test_an_environment_is_built_with_a_read_only_home(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    [built] = python_with_read_only(home, BUILD_ENVIRONMENT, tmp_path, HOME=home)
    assert os.path.exists(f"{built}/bin/python")
