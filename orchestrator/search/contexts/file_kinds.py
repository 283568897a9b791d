"""This module tells code from data by path, and gives the text of a file that is worth reading."""

import json
import re
from pathlib import PurePosixPath
from typing import Any

from evaluators.files.tree import File
from orchestrator.text import clean

PUBLIC = "../public/"  # where a workspace finds the task's public files

_LANGUAGES = {".py": "python", ".rs": "rust", ".js": "javascript", ".sh": "bash", ".h": "c"}
_ASIDE = re.compile(
    r"(^|/)(\.\w[^/]*|tests?|testdata|docs?|examples?|fixtures|vendor|third_party|node_modules)(/|$)"
    r"|(^|/)test_[^/]*$|[_.](test|spec|min)\.\w+$"
)
_DATA = re.compile(
    r"\.(csv|tsv|jsonl?|ndjson|txt|log|lock|sum|xml|svg|html?|dat|in|out|bin|map|snap|typed)$"
)
_PROSE = re.compile(r"\.(md|rst|adoc|tex)$|(^|/)[A-Z_-]+$")
_SETTINGS = re.compile(r"\.(toml|ya?ml|cfg|ini|properties)$")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}={0,2}")


def is_source(path: str) -> bool:
    """Return whether a path looks like a program's own code, and not its tests, docs or data."""
    return not any(kind.search(path) for kind in (_ASIDE, _DATA, _PROSE, _SETTINGS))


def is_data(path: str) -> bool:
    return bool(_DATA.search(path))


def language_of(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return _LANGUAGES.get(suffix, suffix[1:] if suffix[1:].isalnum() else "")


def shown_path(path: str) -> str:
    """Return a path that stays on one line, whatever characters it holds."""
    return path if path.isprintable() else ascii(path)


def readable(path: str, file: File, to_edit: bool) -> tuple[str | None, str]:
    """Return a file's text without notebook outputs and encoded data, and a note if it had any.

    The text is None for a binary file. A notebook that is `to_edit` stays JSON.
    """
    text, note = file.text, ""
    if text is None:
        return None, ""
    if path.endswith(".ipynb") and (cells := _without_outputs(text, to_edit)) is not None:
        text, note = clean(cells), "a notebook, without its outputs"
    if (shorter := _BASE64.sub(_without_encoded, text)) != text:
        text, note = shorter, note or "without its encoded data, so never to be written whole"
    return text, note


def _without_encoded(run: re.Match[str]) -> str:
    is_mixed = all(re.search(kind, run[0]) for kind in ("[A-Z]", "[a-z]", "[0-9]"))
    is_declared = run.string.endswith("base64,", 0, run.start())
    return f"[{len(run[0])} encoded bytes]" if is_mixed or is_declared else run[0]


def _without_outputs(notebook: str, as_json: bool) -> str | None:
    try:
        document: dict[str, Any] = json.loads(notebook)
        cells: list[dict[str, Any]] = [
            {key: [] if key == "outputs" else value for key, value in cell.items()}
            for cell in document["cells"]
        ]
        if not as_json:
            return "\n\n".join(f"# %% {c['cell_type']}\n{''.join(c['source'])}" for c in cells)
        for holder, key in [(document.get("metadata", {}), "widgets")] + [
            (cell, "attachments") for cell in cells
        ]:
            holder.pop(key, None)
        # This is how Jupyter writes it, so that lines can be found in the real file.
        return json.dumps(document | {"cells": cells}, indent=1, ensure_ascii=False)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
