"""Readers of the folders whose evaluator loads the candidate itself. The first to fit is used."""

from pathlib import Path
from typing import Protocol

from evaluators.formats.convert import Imported
from evaluators.formats.source_folder import SourceFolder
from evaluators.formats.tools import coral, frontier, openevolve, shinka, skydiscover


class ToolFormat(Protocol):
    def recognises(self, folder: Path) -> bool: ...

    def describe(self, checkout: SourceFolder) -> Imported: ...


TOOLS: list[ToolFormat] = [coral, frontier, skydiscover, openevolve, shinka]
