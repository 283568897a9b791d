"""Other tools' tasks and public benchmarks. Each format is one module, and one line below."""

from pathlib import Path
from typing import Protocol

from evaluators.files.tree import Tree
from evaluators.formats import harbor, vliw


class Format(Protocol):
    def recognises(self, folder: Path) -> bool: ...

    def read(self, folder: Path) -> Tree:
        """The files of an equal task of our own: task.yaml, seed/, public/ and private/."""


FORMATS: dict[str, Format] = {
    "vliw": vliw,
    "harbor": harbor,
}
