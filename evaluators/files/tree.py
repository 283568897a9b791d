"""A tree is an immutable set of files. Related trees share their unchanged files."""

import hashlib
import json
from collections.abc import ItemsView, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Mode = Literal["file", "executable", "link"]
GIT_MODES = {"file": "100644", "executable": "100755", "link": "120000"}


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class File:
    """The content and mode of a file or a symbolic link."""

    content: bytes = field(repr=False)  # of a link, its target
    mode: Mode = "file"

    @cached_property
    def digest(self) -> str:
        return digest_of(self.content)

    @property
    def text(self) -> str | None:
        """The content, if this is a UTF-8 text file."""
        if self.mode == "link" or b"\0" in self.content:
            return None
        try:
            return self.content.decode()
        except UnicodeDecodeError:
            return None


class Tree(Mapping[str, File]):
    """Files by relative POSIX path, in order of path."""

    def __init__(self, files: Mapping[str, File] | None = None) -> None:
        self._files = dict(sorted((files or {}).items()))

    def __getitem__(self, path: str) -> File:
        return self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    # Mapping's own versions of these two are many times slower.
    def __contains__(self, path: object) -> bool:
        return path in self._files

    def items(self) -> ItemsView[str, File]:
        return self._files.items()

    @cached_property
    def manifest(self) -> bytes:
        """A JSON list of `[path, mode, digest]` for each file. Its hash identifies the tree."""
        entries = [(path, file.mode, file.digest) for path, file in self._files.items()]
        return json.dumps(entries, separators=(",", ":")).encode()

    @cached_property
    def digest(self) -> str:
        return digest_of(self.manifest)

    def under(self, folder: str) -> "Tree":
        """Return the files in a folder, by their paths within it."""
        prefix = f"{folder}/"
        return Tree({p.removeprefix(prefix): f for p, f in self.items() if p.startswith(prefix)})

    def changes_from(self, other: "Tree") -> list[str]:
        """Return the paths that were added, removed or changed."""
        ours, theirs = self._files, other._files
        unshared = (p for p in ours.keys() | theirs.keys() if ours.get(p) is not theirs.get(p))
        return sorted(p for p in unshared if ours.get(p) != theirs.get(p))
