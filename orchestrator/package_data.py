"""Locates the data that ships with the package."""

from pathlib import Path

PROMPTS = Path(__file__).parent / "search" / "prompts"


def shipped_folder(name: str) -> Path:
    """Return a data folder, which is inside the wheel or at the top of a checkout."""
    package = Path(__file__).parent
    installed = package / "data" / name
    return installed if installed.is_dir() else package.parent / name
