"""Add up files in groups of like ones, so that a few words can say what takes the space."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

_NUMBER = re.compile(r"\d+")
_GROUPS_NAMED = 3
_LARGE = 1 << 20  # bytes

GroupKey = tuple[str, str, bool]


@dataclass
class FileGroup:
    """Files with the same top folder and suffix, which are all large or all small."""

    largest: str  # the path of one of them
    largest_size: int
    size: int = 0
    files: int = 0

    def __str__(self) -> str:
        others = f" and {self.files - 1:,} more like it" if self.files > 1 else ""
        return f"{quoted(self.largest)}{others} ({size_text(self.size)})"


class FileGroups(dict[GroupKey, FileGroup]):
    """The groups of a set of files."""

    def add(self, path: str, size: int) -> None:
        key = group_key(path, size)
        if (group := self.get(key)) is None:
            group = self[key] = FileGroup(path, size)
        elif size > group.largest_size:
            group.largest, group.largest_size = path, size
        group.size += size
        group.files += 1

    @property
    def size(self) -> int:
        return sum(group.size for group in self.values())

    @property
    def files(self) -> int:
        return sum(group.files for group in self.values())

    def since(self, earlier: "FileGroups") -> "FileGroups":
        """Return how much each group has grown, which is negative for one that has shrunk."""
        grown, nothing = FileGroups(), FileGroup("", 0)
        for key in self.keys() | earlier.keys():
            new, old = self.get(key, nothing), earlier.get(key, nothing)
            size, files = new.size - old.size, new.files - old.files
            grown[key] = FileGroup(new.largest, new.largest_size, size, files)
        return grown


def group_key(path: str, size: int) -> GroupKey:
    top, slash, _ = path.partition("/")
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return _without_numbers(top) if slash else "", dot and _without_numbers(suffix), size >= _LARGE


@lru_cache(maxsize=1024)
def _without_numbers(name: str) -> str:
    return _NUMBER.sub("0", name)


def name_largest(groups: Iterable[FileGroup], *, by_count: bool = False) -> str:
    """Name the few groups with most bytes, or most files, leaving out those that hardly matter."""

    def weight(group: FileGroup) -> int:
        return group.files if by_count else group.size

    first = sorted(groups, key=lambda group: (-weight(group), group.largest))[:_GROUPS_NAMED]
    return ", ".join(str(group) for group in first if weight(group) * 100 > weight(first[0]))


def quoted(path: str) -> str:
    """Return an untrusted path as short, printable text."""
    return repr(path if len(path) <= 120 else f"{path[:58]}...{path[-58:]}")


def size_text(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >> shift > 0:
            return f"{size / (1 << shift):,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} bytes"
