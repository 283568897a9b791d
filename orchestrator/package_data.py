"""Where the data that ships with the package lies."""

from pathlib import Path

PROMPTS = Path(__file__).parent / "search" / "prompts"


def shipped_folder(name: str) -> Path:
    """A folder that is data inside the wheel, and lies at the top of a checkout."""
    package = Path(__file__).parent
    installed = package / "data" / name
    return installed if installed.is_dir() else package.parent / name
