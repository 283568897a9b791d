"""Tests exporting a run's lineage onto the repository that its task came from."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from evaluators.files.snapshot import write_tree
from evaluators.files.tree import File, Tree
from evaluators.settings import InputError
from orchestrator.api.records import Records
from orchestrator.store.database import Database
from tests.api.test_export import git
from tests.store.histories import TASK_FILES, Recorder
from tests.support.projects import TASK, solution

SEED = Tree({"a.py": File(b"0\n"), "gone": File(b"x\n")})
SOMEONE = ("-c", "user.name=Test", "-c", "user.email=test@example.org")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    folder = tmp_path / "repository"
    folder.mkdir()
    git(folder, "init", "--quiet", "--initial-branch=main")
    return folder


def commit(repository, files):
    write_tree(Tree(files), repository)
    git(repository, "add", "--ignore-removal", ".")
    git(repository, *SOMEONE, "commit", "--quiet", "--message", "Work")
    return git(repository, "rev-parse", "HEAD").strip()


def recorded(tmp_path, *trees):
    with closing(Database(tmp_path / "sla.db", create=True)) as database:
        recorder = Recorder(database, seed=SEED)
        with recorder.step() as step:
            files = Tree({**TASK_FILES, **{f"seed/{path}": file for path, file in SEED.items()}})
            step.set_settings(replace(step.settings(), task=files))
        recorder.plan("sieve")
        for score, tree in enumerate(trees, 1):
            recorder.trial(1, score, Tree(tree))
    return Records(tmp_path / "sla.db")


def test_a_run_ends_as_a_branch_on_which_the_repositorys_tests_pass(project, repository):
    check = "from lib.solution import value\nassert value() == 2\n"
    git(repository, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib/vendor")
    files = {"lib/solution.py": solution(0), "lib/notes": "committed", "check.py": check}
    source = commit(repository, {path: File(text.encode()) for path, text in files.items()})
    project.write("task/task.yaml", f"{TASK}source: {{commit: {source}, subfolder: lib}}\n")
    project.write("task/seed/notes", "edited before the task was made")
    worker = project.agent("worker", "submit(current() + 1)", count=1, trials=2)
    project.run(workers=worker, budget={"epochs": 1})

    head = commit(repository, {"later": File(b"")})
    (repository / "later").write_text("unsaved")
    git(repository, "config", "user.name", "Test")
    git(repository, "config", "user.email", "test@example.org")
    hook = File(b"#!/bin/sh\nexit 1\n", "executable")
    write_tree(Tree({"reference-transaction": hook}), repository / ".git/hooks")
    index = (repository / ".git/index").read_bytes()
    done = project.sla("export", "r", "--onto", repository, "--branch", "sla/faster", "--patch")
    (repository / ".git/hooks/reference-transaction").unlink()

    assert (repository / ".git/index").read_bytes() == index
    assert (repository / "later").read_text() == "unsaved"
    assert (repository / "lib/solution.py").read_text() == solution(0)
    assert git(repository, "rev-parse", "HEAD", "sla/faster~3").split() == [head, source]
    assert len(git(repository, "for-each-ref").splitlines()) == 2
    log = git(repository, "log", "--format=%s by %an", f"{source}..sla/faster").splitlines()
    assert [line.partition(": ")[2] for line in log[:2]] == ["value 2 by Test", "value 1 by Test"]
    assert log[2:] == ["Add the files that the search started from by Test"]
    changed = git(repository, "diff", "--name-only", source, "sla/faster")
    assert changed.split() == ["lib/notes", "lib/solution.py"]
    git(repository, "fsck", "--strict")

    def tests_pass(folder):
        return subprocess.run([sys.executable, "-B", "check.py"], cwd=folder).returncode == 0

    git(repository, "worktree", "add", "../branch", "sla/faster")
    assert tests_pass(repository.parent / "branch")
    assert not tests_pass(repository)
    git(repository, "apply", stdin=done.stdout.encode())
    assert tests_pass(repository)


def test_without_a_source_the_base_is_head_if_the_seed_matches_there(tmp_path, repository):
    head = commit(repository, {f"sub/{path}": file for path, file in SEED.items()})
    with recorded(tmp_path, {"a.py": File(b"1\n", "executable")}) as records:
        with pytest.raises(InputError, match=r"'a\.py', are not the same at HEAD"):
            records.export_onto("r", repository, "new")
        records.export_onto("r", repository / "sub", "new")
    assert git(repository, "log", "-1", "--format=%P %an %s", "new") == (
        f"{head} sla sieve: value 1\n"
    )
    assert git(repository, "diff", "--name-status", "main", "new").split() == [
        *("M", "sub/a.py", "D", "sub/gone")
    ]


def test_a_refused_export_changes_no_branch(tmp_path, repository):
    commit(repository, {**SEED, "kept/file": File(b"not in the seed")})
    git(repository, "branch", "taken")
    before = git(repository, "for-each-ref")
    with recorded(tmp_path, {"a.py": File(b"1\n")}, {"kept": File(b"")}) as records:
        for name in ("", "a b", "a..b", "-f", "HEAD", "@", "@{-1}", "x\ny", "x\0", "x.lock"):
            with pytest.raises(InputError, match="not a name that git allows"):
                records.export_onto("r", repository, name)
        with pytest.raises(InputError, match="already has a branch"):
            records.export_onto("r", repository, "taken")
        with pytest.raises(InputError, match="refs/heads/taken"):
            records.export_onto("r", repository, "taken/below", "seed")
        with pytest.raises(InputError, match="changes 'kept'"):
            records.export_onto("r", repository, "new")
        with pytest.raises(InputError, match="nowhere"):
            records.export_onto("r", tmp_path / "nowhere", "new")
    assert git(repository, "for-each-ref") == before
