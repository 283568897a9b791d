"""This module finds the ready configurations, which ship in configs/ and are given by name."""

import os
from pathlib import Path

from orchestrator.package_data import shipped_folder


def file_or_ready(source: str | Path, subfolder: str = "") -> Path:
    """Return the ready configuration called `source`, unless a file has that name.

    If neither exists, the result is `source` as a path.
    """
    ready = shipped_folder("configs") / subfolder / f"{source}.yaml"
    return ready if not os.path.isfile(source) and os.path.isfile(ready) else Path(source)
