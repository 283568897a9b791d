"""Finds what is stored of each release: a folder in `releases/`, named after its commit."""

import hashlib
import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDER = Path(__file__).parent / "releases"
RELEASES = sorted(folder.name for folder in FOLDER.iterdir() if folder.is_dir())
_WIDTH = 120


def read(release, name):
    return json.loads((FOLDER / release / name).read_text(encoding="utf-8"))


def write(release, name, value):
    (FOLDER / release / name).write_text(_formatted(value) + "\n", encoding="utf-8")


def migration_hashes():
    files = sorted(ROOT.glob("migrations/versions/0*.py"))
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def _formatted(value, indent=""):
    """Format JSON with each small value on one line, which keeps diffs short."""
    line, inner = json.dumps(value), indent + " "
    if isinstance(value, dict) and len(line) > _WIDTH:
        items = (f"{inner}{json.dumps(key)}: {_formatted(v, inner)}" for key, v in value.items())
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and len(line) > _WIDTH and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(inner + json.dumps(item) for item in value) + f"\n{indent}]"
    return line
