"""This module knows where a stored task keeps its files, and copies them to the candidate."""

from __future__ import annotations

import io
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

LIBRARY = Path(__file__).resolve().parent.parent
PRIVATE = LIBRARY.parent
SHIPPED = ".sla"  # in the candidate's workspace; no snapshot holds this folder
DRIVER = [sys.executable, "-B", "-m", "sla_runtime.driver"]
_UNPACK = "import sys, tarfile; tarfile.open(fileobj=sys.stdin.buffer, mode='r|').extractall()"


def ship(candidate: Any, paths: Iterable[Path]) -> None:
    """Copy private files into the folder `SHIPPED` of the candidate's workspace."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in paths:
            tar.add(path, f"{SHIPPED}/{path.relative_to(PRIVATE)}", recursive=False)
    unpack = [sys.executable, "-I", "-W", "ignore", "-c", _UNPACK]
    if candidate.run(unpack, archive.getvalue()).returncode:
        raise candidate.Error(f"The folder {SHIPPED} could not be made beside the candidate.")


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
