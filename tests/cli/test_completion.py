"""Tests what a shell is offered when a user presses Tab."""

import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

import orchestrator
from orchestrator.cli import app


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("empty"))
    monkeypatch.delenv("SLA_DB", raising=False)


def answer(shell, line):
    """Ask for completions as Typer's script for that shell does."""
    env = {
        "_SLA_COMPLETE": f"complete_{shell}",
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
        "_TYPER_COMPLETE_ARGS": line,
        "_TYPER_COMPLETE_FISH_ACTION": "get-args",
    }
    result = CliRunner().invoke(app, env=env, prog_name="sla")
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout


def offered(line):
    return answer("bash", line).split()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_is_offered_commands_and_options(shell):
    assert "lineage" in answer(shell, "sla lin")
    assert "--at-epoch" in answer(shell, "sla fork first --at")


def test_bundled_tasks_and_ready_configurations_are_offered_unless_they_would_hide_a_file():
    assert offered("sla check cou") == offered("sla run --task cou") == ["count-primes"]
    assert offered("sla run co") == ["codex"]
    with open("config.yaml", "w"):
        assert offered("sla run co") == []


def test_run_names_are_offered_unless_a_shell_would_misread_them(project, monkeypatch):
    config = project.configure(workers=project.agent("worker", ""), budget={"trials": 1})
    for name in ("first", "fast.2", "f$(date)", "f g", "other"):
        orchestrator.submit(config, name=name, db=project.db)
    assert sorted(offered(f"sla status --db {project.db} f")) == ["fast.2", "first"]
    monkeypatch.setenv("SLA_DB", project.db)
    assert offered("sla compare first o") == ["other"]


def test_completion_changes_no_database_and_reports_no_fault(tmp_path):
    old, text = tmp_path / "old.db", tmp_path / "text.db"
    with closing(sqlite3.connect(old)) as connection:
        connection.executescript("CREATE TABLE runs (name); INSERT INTO runs VALUES ('first')")
    text.write_text("This is no database, although it is long enough for a header." * 3)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert offered(f"sla status --db {old} ") == ["first"]
    for db in (text, tmp_path / "missing.db", "mysql://nowhere"):
        assert offered(f"sla status --db {db} ") == []
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
