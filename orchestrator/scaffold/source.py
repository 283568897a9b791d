"""This module reads a project as a seed: the files that git tracks at HEAD, or a plain folder's."""

import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from evaluators.edit_rules import ignore_rules
from evaluators.files.snapshot import TreeTooLarge, check_size, read_tree, safe_files
from evaluators.files.tree import File, Mode, Tree
from orchestrator.errors import InputError
from orchestrator.git import GitFailed, git, git_bytes

_MODES: dict[str, Mode] = {"100755": "executable", "120000": "link"}
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MOST_NAMED = 5


@dataclass(frozen=True)
class ProjectSource:
    """A project's files, and where they came from."""

    folder: Path
    tree: Tree
    warnings: Sequence[str]
    commit: str | None = None  # None for a plain folder
    subfolder: str = ""  # of the repository
    submodules: Sequence[str] = ()
    uncommitted: Sequence[str] = ()  # the paths whose changes the tree lacks
    added: Sequence[str] = ()  # the tree's paths that git does not have


def read_source(folder: Path, data: Iterable[Path]) -> ProjectSource:
    """Read a project's files.

    `data` names paths that sandboxes will read in place, so that they need no copy.
    """
    if not folder.is_dir():
        raise InputError(f"--from: {folder} is not a folder")
    try:
        if any((above / ".git").exists() for above in (folder, *folder.parents)):
            return _from_repository(folder)
        return _from_plain_folder(folder, set(data))
    except GitFailed as error:
        raise InputError(f"--from: {error}") from None
    except TreeTooLarge as error:
        raise InputError(
            f"--from: {folder} holds {error}; "
            "start from a subfolder, or keep data outside it and give that with --read"
        ) from None


def named(paths: Collection[str]) -> str:
    """List the first few paths for a message, and count the rest."""
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(sorted(paths)[:_MOST_NAMED]) + more


def _from_plain_folder(folder: Path, data: set[Path]) -> ProjectSource:
    gitignore = folder / ".gitignore"
    ignored = ignore_rules(gitignore.read_bytes() if gitignore.is_file() else b"", ["/target/"])
    found = read_tree(folder, ignore=lambda path: ignored.match_file(path) or folder / path in data)
    warnings = [f"{folder} is not in a git repository, so there is no commit to deliver onto."]
    return ProjectSource(folder, found.tree, warnings + _left_out(dict(found.dropped)))


def _from_repository(folder: Path) -> ProjectSource:
    if not shutil.which("git"):
        raise InputError("--from needs git to read a repository; install it")
    subfolder = git(folder, "rev-parse", "--show-prefix").rstrip("/")
    if not git(folder, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"):
        raise InputError(f"--from: {folder} has no commit yet")
    commit = git(folder, "rev-parse", "HEAD")
    reader = _CommitReader()
    reader.read(folder, commit, prefix="")
    sound = safe_files(reader.files)
    if not sound.tree:
        raise InputError(f"--from: git tracks no file in {folder}; commit the project first")
    warnings = _left_out({**reader.dropped, **sound.dropped})
    status = git(folder, "status", "--porcelain", "-z", "--no-renames", "--", ".")
    changed = [line[3:].removeprefix(f"{subfolder}/") for line in status.split("\0") if line]
    if pointers := [p for p, file in sound.tree.items() if file.content.startswith(_LFS_POINTER)]:
        warnings.append(
            f"The seed has Git LFS pointers, not content, for {named(pointers)}. "
            "If the commands need that data, give its folder with --read and name it by that path."
        )
    return ProjectSource(
        folder, sound.tree, warnings, commit, subfolder, reader.submodules, changed
    )


def _left_out(dropped: dict[str, str]) -> list[str]:
    """Return one warning for each reason why files were dropped."""
    return [
        f"Left out {named([path for path in dropped if dropped[path] == reason])}: {reason}."
        for reason in sorted(set(dropped.values()))
    ]


class _CommitReader:
    """A reader of a commit's files, submodules included.

    It reads git's objects, so that no filter, hook or export attribute changes the content.
    """

    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self.dropped: dict[str, str] = {}
        self.submodules: list[str] = []
        self._size = 0

    def read(self, folder: Path, commit: str, prefix: str) -> None:
        blobs = []
        for entry in filter(None, git(folder, "ls-tree", "-r", "-l", "-z", commit).split("\0")):
            details, _, path = entry.partition("\t")
            mode, kind, name, size = details.split()
            if kind == "commit":
                self._read_submodule(folder / path, name, prefix + path)
            elif not size.isdigit():
                raise InputError(f"--from: git lacks the content of {folder / path}")
            else:
                blobs.append((prefix + path, _MODES.get(mode, "file"), name, int(size)))
                self._size += int(size)
        check_size(len(self.files) + len(blobs), self._size)
        names = "".join(f"{name}\n" for _, _, name, _ in blobs)
        contents, end = git_bytes(folder, "cat-file", "--batch", stdin=names.encode()), -1
        for path, file_mode, _, length in blobs:
            start = contents.index(b"\n", end + 1) + 1  # past the header
            end = start + length
            self.files[path] = File(contents[start:end], file_mode)

    def _read_submodule(self, folder: Path, commit: str, path: str) -> None:
        is_there = (folder / ".git").exists() and git(
            folder, "rev-list", "--max-count=1", "--ignore-missing", commit, "--"
        )
        if is_there:
            self.submodules.append(path)
            self.read(folder, commit, f"{path}/")
        else:
            self.dropped[path] = "a submodule that `git submodule update --init` has yet to fetch"
