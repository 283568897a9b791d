"""This module writes trees to folders and reads them back.

A folder is untrusted: nothing here follows a link in one.
"""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from evaluators.files.tree import File, Mode, Tree
from sandbox import descriptors
from sandbox.file_groups import FileGroups, name_largest
from sandbox.layers import is_whiteout, locate

MAX_BYTES = 512 << 20
MAX_FILES = 100_000
MAX_DEPTH = 64
MAX_PATH_BYTES = 1024
_MAX_LISTED = 250_000  # dropped paths that are held in memory
_MAX_LINK_HOPS = 40
_BAD_LINK = "a link that does not lead to a place inside the folder"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_UNTRUSTED = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # opening a pipe must not wait

# Takes a file's path and a function that gives its size. Returns why to drop the file, or None.
Refuse = Callable[[str, Callable[[], int]], str | None]


class TreeTooLarge(Exception):
    """A tree has too many files or bytes. The message names the limit."""


@dataclass(frozen=True)
class Snapshot:
    """A tree, and the paths that had to be left out of it."""

    tree: Tree
    dropped: Mapping[str, str]  # path: why it is not in the tree
    unlisted: int = 0  # further dropped paths, too many to hold


def check_path(path: str) -> None:
    """Raise ValueError unless this is a relative path that is safe to write and to show."""
    parts = path.split("/")
    if not {"", ".", ".."}.isdisjoint(parts):
        raise ValueError("not a plain relative path")
    # Undecodable bytes, which Python holds as surrogates, are caught here too.
    if not path.isprintable() and not "".join(map(_space_as_plain, path)).isprintable():
        raise ValueError("its name is not printable text")
    if "/.git/" in f"/{path.lower()}/":
        raise ValueError("the name .git is reserved")
    if len(parts) > MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} folders deep")
    encoded = path.encode()
    if len(encoded) > MAX_PATH_BYTES or max(map(len, encoded.split(b"/"))) > 255:
        raise ValueError("its name is too long")


def _space_as_plain(character: str) -> str:
    """Replace a wide or no-break space, or a joiner, with a plain space.

    These are ordinary in the names of some scripts.
    """
    return " " if character in "\u00a0\u202f\u3000\u200c\u200d" else character


def check_size(files: int, size: int) -> None:
    """Raise TreeTooLarge if this many files or bytes are over the limits."""
    if files > MAX_FILES:
        raise TreeTooLarge(f"more than {MAX_FILES:,} files and folders (the limit)")
    if size > MAX_BYTES:
        raise TreeTooLarge(f"more than {MAX_BYTES >> 20} MiB of files (the limit)")


def check_files(sizes: Mapping[str, int], folders: int = 0) -> None:
    """Raise TreeTooLarge, naming the files that weigh most, if these are over the limits."""
    try:
        check_size(len(sizes) + folders, sum(sizes.values()))
    except TreeTooLarge as error:
        groups = FileGroups()
        for path, size in sizes.items():
            groups.add(path, size)
        names = name_largest(groups.values(), by_count=len(sizes) + folders > MAX_FILES)
        raise TreeTooLarge(f"{error}, mostly {names}") from None


def safe_files(files: Mapping[str, File]) -> Snapshot:
    """Drop what could not be written to a folder, or would lead out of it."""
    kept, dropped = {}, {}
    for path, file in files.items():
        try:
            check_path(path)
            if any(folder in files for folder in folders_above(path)):
                raise ValueError("a file has the name of its folder")
            if file.mode == "link" and not _stays_inside(path, files):
                raise ValueError(_BAD_LINK)
            kept[path] = file
        except ValueError as error:
            dropped[path] = str(error)
    return Snapshot(Tree(kept), dropped)


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def paths_and_folders(tree: Tree) -> set[str]:
    """Return the tree's paths and their folders, as `read_tree` names them to its `ignore`."""
    return {*tree, *(f"{above}/" for path in tree for above in folders_above(path))}


def overlap(one: Path, other: Path) -> bool:
    """Return whether either path is, or lies in, the other. Both must be resolved."""
    return one.is_relative_to(other) or other.is_relative_to(one)


def is_run_database(content: bytes) -> bool:
    """Return whether this is the content of one of sla's own SQLite databases."""
    return content.startswith(b"SQLite format 3\0") and b"CREATE TABLE sla_version" in content


def _stays_inside(link: str, files: Mapping[str, File]) -> bool:
    """Resolve a link as the kernel would: `a/..` is not `.` when `a` is itself a link."""
    reached: list[str] = []
    ahead = link.split("/")[::-1]
    hops = 0
    while ahead:
        part = ahead.pop()
        if part == "..":
            if not reached:
                return False
            reached.pop()
        elif part not in ("", "."):
            file = files.get("/".join([*reached, part]))
            if file is None or file.mode != "link":
                reached.append(part)
            else:
                hops += 1
                target = file.content
                if hops > _MAX_LINK_HOPS or not 0 < len(target) <= MAX_PATH_BYTES:
                    return False
                if target.startswith(b"/") or b"\0" in target:
                    return False
                ahead += os.fsdecode(target).split("/")[::-1]
        if len(reached) > MAX_DEPTH:
            return False
    return True


@contextmanager
def _opened(name: str | Path, flags: int, within: int | None = None) -> Iterator[int]:
    descriptor = os.open(name, flags, dir_fd=within)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def write_tree(tree: Tree, folder: Path) -> None:
    """Write the files, replacing any of the same name. A link in a folder's place is an OSError."""
    by_folder: dict[str, dict[str, File]] = {}
    for path, file in tree.items():
        check_path(path)
        parent, _, name = path.rpartition("/")
        by_folder.setdefault(parent, {})[name] = file
    folder.mkdir(parents=True, exist_ok=True)
    with _opened(folder, os.O_RDONLY | os.O_DIRECTORY) as root:
        for parent, files in by_folder.items():
            with _made_folder(parent, root) as descriptor:
                for name, file in files.items():
                    _write_file(name, file, descriptor)


@contextmanager
def _made_folder(path: str, within: int) -> Iterator[int]:
    if not path:
        yield within
        return
    name, _, rest = path.partition("/")
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=within)
        with _opened(name, _FOLDER, within) as made:
            os.fchmod(made, 0o755)
    with _opened(name, _FOLDER, within) as child, _made_folder(rest, child) as descriptor:
        yield descriptor


def _write_file(name: str, file: File, within: int) -> None:
    try:
        _create_file(name, file, within)
    except FileExistsError:
        os.unlink(name, dir_fd=within)
        _create_file(name, file, within)


def _create_file(name: str, file: File, within: int) -> None:
    if file.mode == "link":
        os.symlink(file.content, name, dir_fd=within)
        return
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=within)
    with open(descriptor, "wb") as stream:
        # Whatever the umask: a sandbox may run as another user.
        os.fchmod(descriptor, 0o755 if file.mode == "executable" else 0o644)
        stream.write(file.content)


def read_file(folder: Path, path: str, limit: int, layers: Sequence[Path] = ()) -> bytes:
    """Read one regular file, following links only if they end inside the folder or its layers."""
    if layers:
        folder, path = locate([folder, *layers], path)
    root = Path(os.path.realpath(folder))
    try:
        parts = Path(os.path.realpath(root / path)).relative_to(root).parts
    except (ValueError, RecursionError):
        raise ValueError("it does not lead to a place inside the folder") from None
    with ExitStack() as stack:
        # Step by step, in case a link has been swapped in since the path was resolved.
        descriptor = stack.enter_context(_opened(root, _FOLDER))
        for part in parts:
            descriptor = stack.enter_context(_opened(part, _UNTRUSTED, descriptor))
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
            raise ValueError(f"not a regular file of at most {limit:,} bytes")
        with open(descriptor, "rb", closefd=False) as stream:
            return stream.read(status.st_size)


def read_tree(
    folder: Path,
    *,
    ignore: Callable[[str], bool] = lambda _path: False,
    refuse: Refuse = lambda _path, _size: None,
    base: Tree | None = None,
) -> Snapshot:
    """Read a folder, sharing unchanged files with `base`. Raises TreeTooLarge past the limits.

    `ignore` is asked about each path; that of a folder ends in a slash. `refuse` is then asked
    about each file, and may give a reason to drop it. What is ignored or dropped is never read, and
    counts toward no limit.
    """
    reader = _FolderReader(ignore, refuse, base or Tree())
    try:
        reader.read_folder(folder, None, prefix="")
    except OSError as error:
        if descriptors.ran_out(error):
            raise
        return Snapshot(Tree(), {".": f"cannot be read: {error.strerror}"})
    sound = safe_files(reader.files)
    parents = {path.rpartition("/")[0] + "/" for path in sound.tree}
    folders = {above for parent in parents for above in folders_above(parent)}
    check_files({path: reader.sizes[path] for path in sound.tree}, len(folders))
    dropped = dict(sorted({**reader.dropped, **sound.dropped}.items()))
    return Snapshot(sound.tree, dropped, reader.unlisted)


class _FolderReader:
    def __init__(self, ignore: Callable[[str], bool], refuse: Refuse, base: Tree) -> None:
        self.files: dict[str, File] = {}
        self.sizes: dict[str, int] = {}
        self.dropped: dict[str, str] = {}
        self.unlisted = 0
        self._ignore = ignore
        self._refuse = refuse
        self._base = base
        self._regular_files = self._size = 0

    def read_folder(self, name: str | Path, within: int | None, prefix: str) -> None:
        with _opened(name, _FOLDER, within) as descriptor, os.scandir(descriptor) as entries:
            for entry in entries:
                path = prefix + entry.name
                try:
                    self._read_entry(entry, descriptor, path)
                except ValueError as error:
                    self._drop(path, str(error))
                except OSError as error:
                    if descriptors.ran_out(error):  # which says nothing about the file
                        raise
                    self._drop(path, f"cannot be read: {error.strerror}")

    def _drop(self, path: str, why: str) -> None:
        if len(self.dropped) < _MAX_LISTED or path in self._base:
            self.dropped[path] = why
        else:
            self.unlisted += 1

    def _read_entry(self, entry: os.DirEntry[str], within: int, path: str) -> None:
        is_folder = entry.is_dir(follow_symlinks=False)
        if self._ignore(f"{path}/" if is_folder else path):
            return
        check_path(path)
        if is_folder:
            self.read_folder(entry.name, within, f"{path}/")
            return
        is_file = entry.is_file(follow_symlinks=False)
        if not is_file and is_whiteout(entry.stat(follow_symlinks=False)):
            return
        if why := self._refuse(path, lambda: entry.stat(follow_symlinks=False).st_size):
            raise ValueError(why)
        if entry.is_symlink():
            file = File(os.fsencode(os.readlink(entry.name, dir_fd=within)), "link")
            if file.content.startswith(b"/") or len(file.content) > MAX_PATH_BYTES:
                raise ValueError(_BAD_LINK)  # other links can be judged only among all the files
            self.sizes[path] = len(file.content)
        elif is_file:
            file = self._read_file(entry.name, within, path)
        else:
            raise ValueError("not a regular file")
        known = self._base.get(path)
        self.files[path] = known if known is not None and known == file else file
        if len(self.files) > MAX_FILES + _MAX_LISTED:
            check_files(self.sizes)

    def _read_file(self, name: str, within: int, path: str) -> File:
        """Read a file. Past the limits only its size is taken, for the message that will follow."""
        with _opened(name, _UNTRUSTED, within) as descriptor:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise ValueError("not a regular file")
            size = self._size + status.st_size
            file = File(b"")
            if size <= MAX_BYTES and self._regular_files < MAX_FILES:
                mode: Mode = "executable" if status.st_mode & stat.S_IXUSR else "file"
                with open(descriptor, "rb", closefd=False) as stream:
                    file = File(stream.read(status.st_size), mode)
        self.sizes[path], self._size = status.st_size, size
        self._regular_files += 1
        return file
