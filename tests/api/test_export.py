"""Tests patches between trees, and exporting a candidate to a folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evaluators.files.snapshot import write_tree
from evaluators.files.tree import File, Tree
from evaluators.settings import InputError
from orchestrator.api.records import Records
from orchestrator.search.patch import patch
from orchestrator.store.database import Database
from tests.store.histories import Recorder
from tests.support.outside import missing

BEFORE = Tree(
    {
        "no newline": File(b"a\nb"),
        "binary": File(bytes(range(256))),
        "mode": File(b"same\n"),
        "link": File(b"mode", "link"),
        "becomes-link": File(b"x\n"),
        "becomes-folder": File(b"x\n"),
        "folder/becomes-file": File(b"x\n"),
        "empty gone": File(b""),
        'é "q" \\': File(b"a\r\n\x0cb\r"),
    }
)
AFTER = Tree(
    {
        "no newline": File(b"a\nc"),
        "binary": File(bytes(range(255, -1, -1)) * 3),
        "mode": File(b"same\n", "executable"),
        "link": File(b"binary", "link"),
        "becomes-link": File(b"mode", "link"),
        "becomes-folder/x": File(b"x\n"),
        "folder": File(b"y"),
        "empty new": File(b""),
        'é "q" \\': File(b"-- a\r\n\x0cb\n"),
        ".gitignore": File(b"*\n"),
    }
)
NAMES = st.sampled_from(["a", "a b", " edges ", "-x", "d/e f", "筛", '"q', "b\\n", "b/c"])
CONTENT = st.lists(st.sampled_from([b"a", b"\n", b"\r", b"-- ", b"\\", b"\0", b"\xff"]), max_size=8)
FILES = st.builds(File, CONTENT.map(b"".join), st.sampled_from(["file", "executable"]))
LINKS = st.builds(File, st.sampled_from([b"a", b"x y"]), st.just("link"))
TREES = st.dictionaries(NAMES, FILES | LINKS, max_size=6).map(Tree)


def git(folder, *arguments, stdin=b""):
    if not shutil.which("git"):
        missing("git is not installed")
    env = {"PATH": os.environ["PATH"], "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=env, input=stdin, capture_output=True
    )
    assert done.returncode == 0, (done.stderr, stdin)
    return done.stdout.decode()


def tree_in(folder):
    files = {}
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder))
        if path.is_symlink():
            files[name] = File(os.fsencode(os.readlink(path)), "link")
        elif path.is_file() and not name.startswith(".git/"):
            files[name] = File(
                path.read_bytes(), "executable" if path.stat().st_mode & 0o100 else "file"
            )
    return Tree(files)


@settings(max_examples=100)
@given(TREES, TREES)
@example(BEFORE, AFTER)
@example(AFTER, BEFORE)
def test_git_applies_the_patch_between_any_two_trees(before, after):
    with tempfile.TemporaryDirectory() as name:
        write_tree(before, Path(name))
        if text := patch(before, after):
            git(Path(name), "apply", stdin=text.encode())
        assert dict(tree_in(Path(name))) == dict(after)


@pytest.fixture
def records(tmp_path):
    with closing(Database(tmp_path / "sla.db", create=True)) as database:
        recorder = Recorder(database, seed=BEFORE)
        recorder.plan("sieve")
        for score, tree in [(1, AFTER), (0, None), (2, Tree({**AFTER, " last ": File(b"")}))]:
            recorder.trial(1, score, tree)
    with Records(tmp_path / "sla.db") as records:
        yield records


def test_a_git_export_has_one_commit_for_each_ancestor(records, tmp_path):
    folder = tmp_path / "out"
    git(tmp_path, "--version")
    records.export("r", folder, git=True)
    assert git(folder, "log", "--format=%s").splitlines() == [
        "sieve: value 2",
        "sieve: value 1",
        "seed: value 0",
    ]
    assert git(folder, "status", "--porcelain", "--ignored") == ""
    git(folder, "fsck", "--strict")
    for commit, tree in [("main~1", AFTER), ("main~2", BEFORE)]:
        git(folder, "checkout", commit)
        assert dict(tree_in(folder)) == dict(tree)


def test_an_export_writes_the_files_and_overwrites_nothing(records, tmp_path):
    folder = tmp_path / "out"
    records.export("r", folder, "seed")
    with pytest.raises(InputError, match="not empty"):
        records.export("r", folder)
    assert tree_in(folder) == BEFORE
    with pytest.raises(InputError, match="no candidate"):
        records.export("r", tmp_path / "other", 99)
    assert not (tmp_path / "other").exists()
