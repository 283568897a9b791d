"""The settings that ship in configs/, which go by their names."""

import os
from pathlib import Path

from orchestrator.package_data import shipped_folder


def file_or_ready(source: str | Path, subfolder: str = "") -> Path:
    """A file of that name comes first."""
    ready = shipped_folder("configs") / subfolder / f"{source}.yaml"
    return ready if not os.path.isfile(source) and os.path.isfile(ready) else Path(source)
