"""Prepare and clean up a sandbox's own folders, and pick the uid that owns them."""

import os
import pwd
import secrets
import stat
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from sandbox.base import SandboxError, SandboxSpec, SandboxUnavailable

_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Above what distributions give to people and containers, and so wide that processes need not
# agree on who takes which. The second range is for a container that maps only 65,536 uids.
_UID_RANGES = (range(0x7000_0000, 0x7FFE_0000), range(40_000, 60_000))
_NEVER_SHARED = (Path("/"), Path("/proc"), Path("/dev"))  # they would cover a sandbox's own

_uids_in_use: set[int] = set()


@dataclass(frozen=True)
class SandboxDirs:
    """One sandbox's workspace, home and temporary folder."""

    workspace: Path
    private: Path
    uid: int | None  # the sandbox's own, when the host runs as root
    links: Mapping[str, Path]  # in its home
    home: Path
    aliases: Mapping[Path, Path]
    layers: Mapping[Path, Sequence[Path]]

    @property
    def starting_folder(self) -> Path:
        """The workspace, at the path where commands see it."""
        return self.aliases.get(self.workspace, self.workspace)

    @property
    def temporary(self) -> Path:
        return self.private / "tmp"

    @property
    def variables(self) -> dict[str, str]:
        return {
            "HOME": str(self.aliases.get(self.home, self.home)),
            "TMPDIR": str(self.temporary),
            "LANG": "C.UTF-8",
            "USER": "sandbox",  # its uid may have no name
        }

    def overlay_work(self, folder: Path) -> Path:
        """Return the empty folder that overlayfs needs in order to mount `folder` over layers."""
        return self.private / f"overlay-{list(self.layers).index(folder)}"

    def hand_over_home(self) -> None:
        """Make the home's links, and give the home to the sandbox's uid.

        This comes last, so that the host can fill the home first and never writes through a link.
        """
        for name, target in sorted(self.links.items()):
            _make_home_link(self.home, Path(name), target)
        if self.uid is not None:
            hand_over(self.home, self.uid)

    def prepare(self) -> None:
        try:
            self.private.chmod(0o711)
            for folder in (self.home, self.temporary, *map(self.overlay_work, self.layers)):
                folder.mkdir(0o700, exist_ok=True)
            if self.uid is not None:
                for folder in (self.workspace, self.temporary):
                    hand_over(folder, self.uid)
                if self.home in self.layers:  # a mount would not notice a later change of owner
                    os.chown(self.home, self.uid, self.uid)
        except OSError as error:
            raise SandboxError(f"cannot prepare a sandbox: {error}") from error

    def clean_up(self) -> None:
        try:
            take_back(self.workspace)
            remove_folder(self.private)
            take_back(self.home)  # if the spec named one
        except OSError as error:
            raise SandboxError(f"cannot clear up after a sandbox: {error}") from error


@asynccontextmanager
async def sandbox_dirs(
    spec: SandboxSpec, scratch: Path, uids: range | None, *, new_root: bool
) -> AsyncIterator[SandboxDirs]:
    """Prepare a sandbox's folders, and clean them up afterwards.

    Under a `new_root` the folders above a path are made afresh, so any uid can pass them.
    """
    with borrow_uid(uids) as uid:
        try:
            _check_paths(spec)
            if uid is not None:
                _check_permissions(spec.read, [spec.workspace, scratch / "home"], new_root)
            private = Path(tempfile.mkdtemp(prefix="sandbox-", dir=scratch))
        except OSError as error:
            raise SandboxError(f"cannot prepare a sandbox: {error}") from error
        home = spec.home.resolve() if spec.home else private / "home"
        aliases = {path.resolve(): alias for path, alias in spec.aliases.items() if new_root}
        layers = {path.resolve(): lower for path, lower in spec.layers.items() if lower}
        directories = SandboxDirs(
            spec.workspace.resolve(), private, uid, spec.in_home, home, aliases, layers
        )
        try:
            await anyio.to_thread.run_sync(directories.prepare)
            yield directories
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(directories.clean_up)


def _make_home_link(home: Path, name: Path, target: Path) -> None:
    """Link `home / name` to `target`, unless something is in the way, such as a link above it."""
    for folder in (home / parent for parent in reversed(name.parents)):
        if not os.path.lexists(folder):
            folder.mkdir()
        elif folder.is_symlink() or not folder.is_dir():
            return
    if not os.path.lexists(home / name):
        (home / name).symlink_to(target)


def _check_paths(spec: SandboxSpec) -> None:
    for path in (spec.workspace, *spec.read):
        if not path.exists():
            raise SandboxError(f"a sandbox cannot be given {path}, which does not exist")
    for path in map(Path.resolve, spec.read):
        if path in _NEVER_SHARED:
            raise SandboxError(f"a sandbox cannot be given all of {path}: name what it needs")


def _check_permissions(read: Sequence[Path], own: Sequence[Path], new_root: bool) -> None:
    """Raise SandboxError, with a remedy, if a sandbox's uid could not reach one of the paths."""
    obstacles = {
        path: closed_to_others(path, ancestors=not new_root) for path in map(Path.resolve, read)
    }
    if not new_root:
        obstacles |= {path: closed_ancestor(path) for path in map(Path.resolve, own)}
    for path, obstacle in obstacles.items():
        if obstacle:
            remedy = (
                f"run `chmod -R o+rX {path}`"
                if obstacle == path
                else f"use the bubblewrap sandbox, or run `chmod o+x {obstacle}`"
            )
            raise SandboxError(
                f"sandboxes run as unprivileged users, who cannot reach {path} because of the "
                f"permissions of {obstacle}: move it to where any user can read it, or {remedy}"
            )


def spare_uids() -> range | None:
    """Return the uids that sandboxes may be given, or None unless this is root and has some."""
    if os.geteuid() != 0:
        return None
    try:
        lines = Path("/proc/self/uid_map").read_text().splitlines()
    except FileNotFoundError:
        return _UID_RANGES[0]
    mapped = [(int(first), int(count)) for first, _, count in map(str.split, lines)]
    for uids in _UID_RANGES:
        if any(first <= uids.start and uids.stop <= first + count for first, count in mapped):
            return uids
    return None


def unprivileged_uids() -> range | None:
    """Return `spare_uids()`, but refuse to let sandboxes run as root."""
    uids = spare_uids()
    if uids is None and os.geteuid() == 0:
        raise SandboxUnavailable("root has no other uid to give here; run as an ordinary user")
    return uids


@contextmanager
def borrow_uid(uids: range | None) -> Iterator[int | None]:
    """Reserve a random one of `uids` that none of this process's other sandboxes has."""
    if uids is None:
        yield None
        return
    uid = secrets.choice(uids)
    while uid in _uids_in_use or (uids is not _UID_RANGES[0] and _has_account(uid)):
        uid = secrets.choice(uids)
    _uids_in_use.add(uid)
    try:
        yield uid
    finally:
        _uids_in_use.remove(uid)


def _has_account(uid: int) -> bool:
    with suppress(KeyError):
        return bool(pwd.getpwuid(uid))
    return False


def remove_folder(path: Path) -> None:
    """Delete a folder whatever its permissions or depth, following no link. It may be absent."""
    if not os.path.lexists(path):
        return
    for parent, name, status in _walk(path):
        remove = os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink
        remove(name, dir_fd=parent)


def hand_over(path: Path, uid: int) -> None:
    """Make `uid` the owner of a folder and of everything in it."""
    for parent, name, _ in _walk(path):
        os.chown(name, uid, uid, dir_fd=parent, follow_symlinks=False)


def take_back(path: Path) -> None:
    """Make everything in a folder the host's again, and readable by it."""
    if not os.path.lexists(path):
        return
    uid, gid = os.geteuid(), os.getegid()
    for parent, name, status in _walk(path):
        mode = stat.S_IMODE(status.st_mode)
        safe = mode & 0o777 | stat.S_IRUSR
        if stat.S_ISREG(status.st_mode) and mode != safe:
            os.chmod(name, safe, dir_fd=parent)
        if uid == 0 and status.st_uid != uid:
            os.chown(name, uid, gid, dir_fd=parent, follow_symlinks=False)


def closed_to_others(path: Path, *, ancestors: bool) -> Path | None:
    """Return what keeps a uid that owns nothing from reading `path`: itself, or a folder above."""
    needed = stat.S_IROTH | stat.S_IXOTH if path.is_dir() else stat.S_IROTH
    if path.stat().st_mode & needed != needed:
        return path
    return closed_ancestor(path) if ancestors else None


def closed_ancestor(path: Path) -> Path | None:
    """Return the nearest folder above `path` that other users cannot pass through."""
    return next((each for each in path.parents if not each.stat().st_mode & stat.S_IXOTH), None)


def _walk(root: Path) -> Iterator[tuple[int | None, str, os.stat_result]]:
    """Yield each entry as (parent descriptor, name, status), a folder after what it holds.

    Folders are opened up to their owner on the way. The walk uses one descriptor and no recursion,
    because a tree can be deeper than any limit on either; so nothing else may be moving its
    folders.
    """
    here: int | None = None
    levels: list[tuple[str, os.stat_result, list[str]]] = []
    names = [os.fspath(root)]
    try:
        while names or levels:
            if not names:
                name, status, names = levels.pop()
                above = os.open("..", _OPEN_FOLDER, dir_fd=here) if levels else None
                here = _swap_fd(here, above)
                yield here, name, status
                continue
            name = names.pop()
            status = os.lstat(name, dir_fd=here)
            if not stat.S_ISDIR(status.st_mode):
                yield here, name, status
                continue
            if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(name, stat.S_IMODE(status.st_mode) | stat.S_IRWXU, dir_fd=here)
            levels.append((name, status, names))
            here = _swap_fd(here, os.open(name, _OPEN_FOLDER, dir_fd=here))
            names = os.listdir(here)
    finally:
        _swap_fd(here, None)


def _swap_fd(old: int | None, new: int | None) -> int | None:
    """Close `old` and return `new`."""
    if old is not None:
        os.close(old)
    return new
