"""Trees are written to folders and read back safely."""

import os

import pytest

from evaluators.files import snapshot
from evaluators.files.snapshot import TreeTooLarge, check_path, read_file, read_tree, write_tree
from evaluators.files.tree import File, Tree


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secret").write_text("canary")
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


def test_files_run_bits_and_inside_links_survive(folder):
    tree = Tree(
        {
            "a b/素数.txt": File(b"\xff\0"),
            "bin/run": File(b"#!/bin/sh\n", "executable"),
            "bin/link": File(b"../a b", "link"),
            "not built yet": File(b"build/out", "link"),
        }
    )
    write_tree(tree, folder)
    found = read_tree(folder, base=tree)
    assert (found.tree, found.dropped) == (tree, {})
    assert all(found.tree[path] is tree[path] for path in tree)


def test_what_is_unsafe_is_dropped_and_reported(folder):
    (folder / "kept").write_text("x")
    (folder / "here").symlink_to(".")
    links = {"up": "../secret", "absolute": folder.parent, "sly": "here/../secret", "loop": "loop"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    odd = ["new\nline", "\x1b[31m", os.fsdecode(b"\xff")]
    for name in odd:
        (folder / name).touch()
    deep = "/".join(["d"] * 65)
    (folder / deep / "d").mkdir(parents=True)
    found = read_tree(folder)
    assert set(found.tree) == {"kept", "here"}
    assert set(found.dropped) == {*links, *odd, "pipe", deep}


def test_a_file_without_permissions_is_read_or_reported(folder):
    (folder / "locked").touch(mode=0)
    found = read_tree(folder)
    assert "locked" in (found.tree if os.geteuid() == 0 else found.dropped)


def test_limits_are_checked_before_reading(folder, monkeypatch):
    with open(folder / "sparse", "wb") as file:
        file.truncate(snapshot.MAX_BYTES + 1)
    with pytest.raises(TreeTooLarge, match="512 MiB"):
        read_tree(folder)
    assert not read_tree(folder, ignore=lambda path: path == "sparse").tree
    monkeypatch.setattr(snapshot, "MAX_FILES", 3)
    (folder / "a/b/c/d").mkdir(parents=True)
    assert not read_tree(folder, ignore=lambda path: path == "sparse").tree
    (folder / "a/b/c/file").touch()
    with pytest.raises(TreeTooLarge, match="3 files"):
        read_tree(folder, ignore=lambda path: path == "sparse")


def test_writing_never_goes_through_a_link(folder):
    (folder / "file").symlink_to("../secret")
    write_tree(Tree({"file": File(b"new")}), folder)
    with pytest.raises(NotADirectoryError):
        write_tree(Tree({"up": File(b"..", "link"), "up/secret": File(b"new")}), folder)
    with pytest.raises(ValueError, match="relative"):
        write_tree(Tree({"../secret": File(b"new")}), folder)
    assert (folder / "file").read_text() == "new"
    assert (folder.parent / "secret").read_text() == "canary"


@pytest.mark.parametrize("path", ["", "/a", "a/../b", "a//b", "./a", "a\0", ".GIT/x", "x" * 256])
def test_unsafe_paths_are_refused(path):
    with pytest.raises(ValueError, match=r"name|path"):
        check_path(path)


def test_one_file_is_read_only_from_inside(folder):
    (folder / "out").write_text("data")
    (folder / "inside").symlink_to(folder / "out")
    (folder / "up").symlink_to("..")
    os.mkfifo(folder / "pipe")
    assert read_file(folder, "inside", limit=4) == b"data"
    for path in ["up/secret", "../secret", str(folder.parent / "secret")]:
        with pytest.raises(ValueError, match="inside the folder"):
            read_file(folder, path, limit=100)
    for path in ["pipe", ".", "out"]:
        with pytest.raises(ValueError, match="regular file of at most 3"):
            read_file(folder, path, limit=3)
