"""This module makes room for a new task in a folder, and puts the folder back if that fails."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evaluators.settings import InputError
from sandbox import remove_folder

# Either file shows that `sla init` made the task, so a user may rewrite the other.
_FIRST_LINES = {
    "task.yaml": (
        b"# Written by `sla init`",
        b"# A small task to edit",
        b"# A search for a mathematical object",
    ),
    "run.yaml": (b"# How to search.",),
}


def require_room(folder: Path, force: bool) -> None:
    """Raise InputError unless the folder is new or empty, or `force` may write over its task."""
    if not os.path.lexists(folder) or (folder.is_dir() and not any(folder.iterdir())):
        return
    is_ours = any(
        (folder / name).is_file() and (folder / name).read_bytes().startswith(lines)
        for name, lines in _FIRST_LINES.items()
    )
    if not (is_ours and force):
        remedy = (
            "name a new one, or write over its task with --force" if is_ours else "name a new one"
        )
        why = ". --force writes only over a task that `sla init` made" if force else ""
        raise InputError(f"{folder} is not an empty folder; {remedy}{why}")


@contextmanager
def replacing(folder: Path, paths: Iterable[str]) -> Iterator[None]:
    """Set aside the files at these paths, and all of seed/, for the block to write anew.

    Other files stay. If the block fails, the folder is left as it was.
    """
    folder = folder.resolve()
    targets = [folder / "seed", *(folder / p for p in paths if not p.startswith("seed/"))]
    made = {above for path in targets for above in path.parents if not os.path.lexists(above)}
    if links := [path.parent for path in targets if path.parent.is_symlink()]:
        raise InputError(f"{links[0]} is a link, which `sla init` does not write through")
    old = [path for path in targets if os.path.lexists(path)]
    aside = Path(tempfile.mkdtemp(prefix=".replaced-", dir=folder)) if old else None
    moved: dict[Path, Path] = {}
    try:
        for number, path in enumerate(old):
            assert aside is not None
            moved[path] = path.rename(aside / str(number))
        yield
    except BaseException:
        for path in [*(each for each in targets if each in moved or each not in old), *made]:
            _remove(path)
        for path, kept in moved.items():
            kept.rename(path)
        if aside:
            aside.rmdir()
        raise
    if aside:
        remove_folder(aside)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_folder(path)
    elif os.path.lexists(path):
        path.unlink()
