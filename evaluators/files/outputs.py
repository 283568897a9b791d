"""A judge may return files, and a task may carry some of them to a candidate's descendants."""

import base64
from collections.abc import Iterable, Mapping, Sequence

from evaluators.files.snapshot import folders_above, safe_files
from evaluators.files.tree import File, Tree
from evaluators.judge.channel import BadMessage

MAX_OUTPUTS = 100
MAX_OUTPUT_BYTES = 32 << 20  # of one measurement's files together
OUTPUTS_FOLDER = "sla-outputs"  # in an export


def read_outputs(files: object) -> Tree:
    """Turn the `files` of a judge's result into a tree.

    A mistake raises BadMessage, which makes it the judge's fault.
    """
    if not isinstance(files, dict):
        raise BadMessage(f"`files` must map names to text or bytes, not be {files!r:.60}")
    if len(files) > MAX_OUTPUTS:
        raise BadMessage(f"`files` has {len(files):,} entries; the limit is {MAX_OUTPUTS}")
    sound = safe_files({name: File(_content(name, value)) for name, value in files.items()})
    for name, why in sound.dropped.items():
        raise BadMessage(f"`files` cannot hold {name!r:.200}: {why}")
    if sum(len(file.content) for file in sound.tree.values()) > MAX_OUTPUT_BYTES:
        raise BadMessage(f"`files` holds more than {MAX_OUTPUT_BYTES >> 20} MiB, the limit")
    return sound.tree


def _content(name: str, value: object) -> bytes:
    try:
        match value:
            case str(text):
                return text.encode()
            case {"$bytes": str(encoded)}:
                return base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError as error:
        raise BadMessage(f"the content of {name!r:.200} in `files` is malformed: {error}") from None
    raise BadMessage(f"the content of {name!r:.200} in `files` must be text or bytes")


def require_carried(outputs: Tree, carry: Sequence[str]) -> None:
    """Raise BadMessage unless the judge returned every carried file.

    Otherwise an older construction would be handed on under a score that it did not earn.
    """
    for name in carry:
        if name not in outputs:
            raise BadMessage(f"the task carries {name!r}, so a valid result needs it in `files`")


def with_carried(files: Mapping[str, File], source: Tree, carry: Sequence[str]) -> Tree:
    """Return `files` with what `source` has at the carried names, and nothing in their way."""
    kept = {path: files[path] for path in files.keys() - clashing_paths(files, carry) - set(carry)}
    return Tree(kept | {name: source[name] for name in carry if name in source})


def clashing_paths(paths: Iterable[str], carry: Sequence[str]) -> set[str]:
    """Return the paths that are in the way of a carried file.

    They are files where it needs a folder, or lie in a folder where it needs a file.
    """
    above = {folder for name in carry for folder in folders_above(name)}
    below = tuple(f"{name}/" for name in carry)
    return {path for path in paths if path in above or path.startswith(below)}


def carried_differ(first: Tree, second: Tree, carry: Sequence[str]) -> bool:
    """Return whether the trees differ in a carried file.

    If so, their scores belong to two constructions, and the difference is not noise.
    """
    return any(first.get(name) != second.get(name) for name in carry)
