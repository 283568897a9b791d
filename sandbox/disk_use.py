"""Measure the disk space that one sandbox takes, from outside and while it runs.

Its folders are untrusted and may be changing, so nothing here follows a link in them.
"""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sandbox.file_groups import FileGroups
from sandbox.supervisor import overlayfs, processes

BLOCK = 4096  # the least that a file counts for, since even an empty one takes an inode
_MAX_DEPTH = 100  # each level holds two descriptors
_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass(frozen=True)
class SandboxStorage:
    """The places where a sandbox can keep data."""

    workspace: Path
    home: Path
    temporary: Path
    first_mark: int  # of its processes: see `processes.RLIMIT_LOCKS`
    in_memory: Callable[[], int]  # the bytes in its own /tmp and /dev/shm, if it has them
    layers: Mapping[Path, Sequence[Path]]  # beneath its folders; they take none of its space

    def measure(self, *, open_files: bool) -> FileGroups:
        """Add up the blocks of its folders, and of the deleted files that it holds open."""
        groups, linked = FileGroups(), set[int]()
        places = {"": self.workspace, "$HOME/": self.home, "$TMPDIR/": self.temporary}
        for prefix, folder in places.items():
            for path, status, _ in _entries(str(folder), None, prefix):
                if status.st_nlink > 1 and stat.S_ISREG(status.st_mode):
                    if status.st_ino in linked:
                        continue
                    linked.add(status.st_ino)
                groups.add(path, _size(status))
        if open_files and processes.LINUX:
            for name, size in self._deleted_files().values():
                groups.add(f"(deleted)/{name}", size)
        return groups

    def remove(self, is_unwanted: Callable[[str, int], bool]) -> list[str]:
        """Delete the workspace's files that are unwanted by path and size, and return the paths."""
        removed = []
        for path, status, parent in _entries(str(self.workspace), None, ""):
            if is_unwanted(path, _size(status)):
                with suppress(OSError):  # a folder stays
                    os.unlink(path.rpartition("/")[2], dir_fd=parent)
                    removed.append(path)
        return removed

    def _deleted_files(self) -> dict[int, tuple[str, int]]:
        """Return the name and size, by inode, of each deleted file that its processes hold."""
        marks = range(self.first_mark, self.first_mark + processes.MARKS_PER_SANDBOX)
        found = {}
        with suppress(OSError):
            devices = {self.temporary.stat().st_dev}
            pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
            for pid in (pid for pid in pids if processes.mark_of(pid) in marks):
                if self.layers and len(devices) == 1:
                    devices.update(_overlay_devices(pid))
                for link, status in _open_files(pid):
                    if status.st_nlink == 0 and status.st_dev in devices:
                        name = os.path.basename(link).removesuffix(" (deleted)")
                        found[status.st_ino] = name, _size(status)
        return found


def _size(status: os.stat_result) -> int:
    return max(status.st_blocks * 512, BLOCK)


def _overlay_devices(pid: int) -> Iterator[int]:
    """Yield the device numbers that a process sees on the files of its folders with layers."""
    with suppress(OSError), open(f"/proc/{pid}/mountinfo", "rb") as mounts:
        for line in mounts:
            if f" - overlay {overlayfs.SOURCE} ".encode() in line:
                yield os.makedev(*map(int, line.split()[2].split(b":")))


def _open_files(pid: int) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
        for entry in entries:
            with suppress(OSError):  # it was closed meanwhile
                yield os.readlink(entry.path), entry.stat()


def _entries(
    name: str, within: int | None, prefix: str, depth: int = 0
) -> Iterator[tuple[str, os.stat_result, int]]:
    """Yield the path, status and parent's descriptor of all that can be reached in a folder."""
    try:
        folder = os.open(name, _OPEN_FOLDER, dir_fd=within)
    except OSError:
        return
    try:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                yield prefix + entry.name, status, folder
                if stat.S_ISDIR(status.st_mode) and depth < _MAX_DEPTH:
                    yield from _entries(entry.name, folder, f"{prefix}{entry.name}/", depth + 1)
    finally:
        os.close(folder)
