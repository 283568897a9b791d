"""Plan which files a sandbox sees, as bubblewrap's or Docker's mounts and as Landlock's rules."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from posixpath import dirname

from sandbox.supervisor import landlock

SYSTEM = tuple(
    Path(name)
    for name in (
        *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store"),
        "/sys/devices/system/cpu",
    )
)
_MEMORY_FOLDERS = ("/tmp", "/dev/shm")
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")


class PathAccess(Enum):
    """What a sandbox may do with a path."""

    HIDDEN = auto()
    READ = auto()
    WRITE = auto()


def resolved(paths: Iterable[Path]) -> dict[str, str]:
    """Map the absolute form of each path to its real path."""
    return {os.path.abspath(path): os.path.realpath(path) for path in paths}


class MountPlan:
    """The access that a sandbox has to each path.

    The deepest path that was named decides. If a path is named twice, hiding beats reading. The
    plan works on strings, since pathlib would take most of the host's time to open a sandbox.
    """

    def __init__(
        self,
        *,
        read: Mapping[str, str],
        write: Mapping[str, str],
        hide: Sequence[Path],
        aliases: Mapping[Path, Path] | None = None,
        gpu_nodes: Sequence[Path] = (),
    ):
        """Make the plan. `read` and `write` are as `resolved` returns them."""
        self._gpu_nodes = gpu_nodes
        self._aliases = {str(path): str(alias) for path, alias in (aliases or {}).items()}
        self._hide = [str(path) for path in hide]
        self._links = {**read, **write}
        named = dict.fromkeys(read.values(), PathAccess.READ)
        named |= dict.fromkeys(self._hide, PathAccess.HIDDEN)
        named |= dict.fromkeys(write.values(), PathAccess.WRITE)
        self._changes: dict[str, PathAccess] = {}
        for path in _parents_first(named):
            if named[path] is not self._access(path):
                self._changes[path] = named[path]

    def _access(self, path: str) -> PathAccess:
        while path and path not in self._changes:
            path = path.rpartition("/")[0]
        return self._changes.get(path or "/", PathAccess.HIDDEN)

    @property
    def memory_folders(self) -> list[str]:
        """The folders that get a new tmpfs, as the machine's own were not asked for."""
        return [name for name in _MEMORY_FOLDERS if self._access(name) is PathAccess.HIDDEN]

    def mounts(self) -> list[tuple[str, ...]]:
        """Return bubblewrap's options, each with its arguments."""
        steps: list[tuple[str, ...]] = [("--proc", "/proc"), ("--dev", "/dev")]
        steps += [("--dev-bind", str(node), f"/dev/{node.name}") for node in self._gpu_nodes]
        steps += [("--tmpfs", folder) for folder in self.memory_folders]
        sealed = ["/dev"]
        for path, access in self._changes.items():
            if access is not PathAccess.HIDDEN:
                if self._access(parent := dirname(path)) is PathAccess.HIDDEN:
                    steps.append(("--dir", parent))  # left to itself it may use 0700
                steps.append(("--bind" if access is PathAccess.WRITE else "--ro-bind", path, path))
            elif os.path.isdir(path):
                steps.append(("--tmpfs", path))
                sealed.append(path)
            elif os.path.exists(path):
                steps.append(("--ro-bind", "/dev/null", path))
        for path, alias in self._aliases.items():
            bind = "--bind" if self._access(path) is PathAccess.WRITE else "--ro-bind"
            steps += [("--dir", dirname(alias)), (bind, path, alias)]
        for link, target in self._needed_links().items():
            steps += [("--dir", dirname(link)), ("--symlink", target, link)]
        return steps + [("--remount-ro", name) for name in (*sealed, "/")]

    def places(self) -> dict[Path, tuple[Path, PathAccess]]:
        """Map each path in a container to the host's path that is mounted there, and its access.

        No symbolic link can be made there, so a link's target is mounted a second time.
        """
        places = {Path(path): (Path(path), access) for path, access in self._changes.items()}
        for link, target in self._needed_links().items():
            places[Path(link)] = (Path(target), self._access(target))
            for path, access in self._changes.items():
                if _is_within(path, target):
                    places[link / Path(path).relative_to(target)] = (Path(path), access)
        for path, alias in self._aliases.items():
            places[Path(alias)] = (Path(path), self._access(path))
        return places

    def _needed_links(self) -> dict[str, str]:
        """Return the named symbolic links that no mount shows, each with its target."""
        links: dict[str, str] = {}
        for link in _parents_first(self._links):
            target = self._links[link]
            needed = link != target and self._access(link) is PathAccess.HIDDEN
            if needed and not any(_is_within(link, other) for other in links):
                links[link] = target
        return links

    def rules(self, *, namespaces: bool) -> list[tuple[str, int]]:
        """Return Landlock's rules, each a path and the rights under it."""
        rules = [("/proc", landlock.READ)]
        if self._gpu_nodes:
            rules += [(str(node), landlock.DEVICE) for node in self._gpu_nodes]
            # CUDA fails unless it can name its threads in /proc/PID/task, and a rule has no PID.
            rules.append(("/proc", landlock.OVERWRITE))
        if namespaces:
            rules += [("/", landlock.LIST), ("/dev", landlock.DEVICE)]
            rules += [(folder, landlock.WRITE) for folder in self.memory_folders]
        else:
            rules += [(f"/dev/{name}", landlock.DEVICE) for name in _DEVICES]
            if not any(_is_within(path, "/dev/shm") for path in self._hide):
                rules.append(("/dev/shm", landlock.FILES_BY_NAME))  # multiprocessing's locks
        hidden = [path for path, access in self._changes.items() if access is PathAccess.HIDDEN]
        for path, access in self._changes.items():
            if access is not PathAccess.HIDDEN:
                rights = landlock.WRITE if access is PathAccess.WRITE else landlock.READ
                rules += _grant_except(hidden, path, rights)
        return rules


def _parents_first(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: path.split("/"))


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _grant_except(hidden: Sequence[str], path: str, rights: int) -> Iterator[tuple[str, int]]:
    """Yield rules that grant `rights` under `path`, except to the `hidden` paths.

    Landlock only grants, so to leave out a path is to grant everything beside it.
    """
    hidden = [each for each in hidden if _is_within(each, path)]
    if not hidden:
        yield path, rights
    elif path not in hidden:
        yield path, landlock.LIST  # Python lists the folder that holds its site-packages
        try:
            with os.scandir(path) as entries:
                inside = [entry.path for entry in entries if not entry.is_symlink()]
        except OSError:
            return
        for each in inside:
            yield from _grant_except(hidden, each, rights)
