"""This module writes the difference between two trees as a patch that `git apply` accepts."""

import base64
import difflib
import hashlib
import re
import string
import zlib
from collections.abc import Iterator

from evaluators.files.tree import GIT_MODES, File, Tree

_LINE_LENGTHS = string.ascii_uppercase + string.ascii_lowercase


def patch(before: Tree, after: Tree) -> str:
    """Return the patch that turns `before` into `after`."""
    parts: list[str] = []
    for path in after.changes_from(before):
        old, new = before.get(path), after.get(path)
        if old and new and (old.mode == "link") != (new.mode == "link"):
            parts += [*_file_patch(path, old, None), *_file_patch(path, None, new)]
        else:
            parts += _file_patch(path, old, new)
    return "".join(parts)


def git_quoted(path: str) -> str:
    """Quote a path as git does, if it has quotes, backslashes or control characters."""
    if not re.search(r'["\\\x00-\x1f\x7f]', path):
        return path
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda c: f"\\{ord(c[0]):03o}", path) + '"'


def _file_patch(path: str, old: File | None, new: File | None) -> Iterator[str]:
    a, b = git_quoted(f"a/{path}"), git_quoted(f"b/{path}")
    yield f"diff --git {a} {b}\n"
    if old and new and old.mode != new.mode:
        yield f"old mode {GIT_MODES[old.mode]}\nnew mode {GIT_MODES[new.mode]}\n"
    elif new and not old:
        yield f"new file mode {GIT_MODES[new.mode]}\n"
    elif old and not new:
        yield f"deleted file mode {GIT_MODES[old.mode]}\n"

    old_content, new_content = (file.content if file else b"" for file in (old, new))
    if old_content == new_content:
        return
    old_text, new_text = File(old_content).text, File(new_content).text
    if old_text is None or new_text is None:
        yield f"index {_object_id(old)}..{_object_id(new)}\n"
        yield from _binary_patch(new_content)
        return
    end = "\t" if " " in path else ""
    names = (a + end if old else "/dev/null", b + end if new else "/dev/null")
    for line in difflib.unified_diff(_lines(old_text), _lines(new_text), *names):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _lines(text: str) -> list[str]:
    """Split text at line feeds only, unlike `str.splitlines`, and keep them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _object_id(file: File | None) -> str:
    if file is None:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0" % len(file.content) + file.content).hexdigest()


def _binary_patch(content: bytes) -> Iterator[str]:
    yield f"GIT binary patch\nliteral {len(content)}\n"
    packed = zlib.compress(content)
    for start in range(0, len(packed), len(_LINE_LENGTHS)):
        piece = packed[start : start + len(_LINE_LENGTHS)]
        yield f"{_LINE_LENGTHS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n"
    yield "\n"
