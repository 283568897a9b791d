"""This module splits a reply into its prose and the changes that it asks for."""

import re
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice, takewhile

from evaluators.files.snapshot import check_path
from orchestrator.agents.rewrite.changes import (
    Change,
    Deletion,
    LooseBlock,
    SearchReplace,
    UnifiedDiff,
    UnusableReply,
    WholeFile,
)
from orchestrator.agents.rewrite.fences import Fence, split_off_fence, without_indent
from orchestrator.agents.rewrite.unified_diff import added_file

_HEADING = re.compile(r"[-#*`\s]*+(?:\d+[.)] [*`]*)?(FILE|EDIT|DELETE)\**:[*\s]*+(.+)")
_NAME_ALONE = re.compile(r"[-#*`\s]*+(?:(?i:file|edit)\**:[*`\s]*+)?([\w./-]+\.\w+|\w+)[*`:\s]*")
_SEARCH = re.compile(r"([ \t]*+)<{4,}+ ?SEARCH\s*", re.IGNORECASE)
_REPLACE = re.compile(r"[ \t]*+>{4,}+ ?REPLACE\s*", re.IGNORECASE)
_ANY_MARKER = re.compile(r"\s*+(<{5,}|>{5,}) ?[A-Za-z]+\s*")
_OLD_NAME, _NEW_NAME = re.compile(r"--- (\S[^\t]*).*"), re.compile(r"\+\+\+ (\S[^\t]*).*")
_PATCH_NAME = re.compile(r"\*\*\* (Update|Add|Delete) File: (.+)")
_DIFF_PREAMBLE = re.compile(r"diff --git |index \w+\.\.|\w+ file mode |\*\*\* (Begin|End) ")
_CHANGED_LINE = re.compile(r"[-+](?! \S|-*\s*$)")  # and not a list's item or a rule
_NO_FILE = "/dev/null"


@dataclass
class ReplyReader:
    """Reads a reply line by line."""

    paths: Collection[str]  # of the files that exist
    only_file: str | None
    is_one_block: bool = False  # the prompt asked for nothing but the file, in one code block
    prose: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    named: set[str] = field(default_factory=set)
    _path: str | None = None  # that an edit is for
    _verb: str = ""  # of the heading that waits for its content
    _label: str | None = None  # the file's name on the line just before
    _sentence: str = ""  # the last line of prose, if no heading or edit has come since

    def read(self, text: list[str]) -> None:
        lines = deque(text)
        in_fenced_edits = False
        while lines:
            line, *fence_after = split_off_fence(lines.popleft())
            lines.extendleft(fence_after)
            if heading := _HEADING.fullmatch(line):
                self._read_heading(heading[1], path_in(heading[2]))
            elif search := _SEARCH.fullmatch(line):
                self._read_edit(len(search[1]), lines)
            elif _ANY_MARKER.fullmatch(line):
                raise UnusableReply(f"it had a line `{line.strip()[:40]}` that belongs to no edit")
            elif _starts_a_diff([line, *islice(lines, 1)]):
                self._read_diff([line, *_take_diff(lines)])
            elif not (fence := Fence.opened_by(line)):
                self._read_prose(line)
            elif in_fenced_edits and not fence.info:
                in_fenced_edits = False
            elif _SEARCH.fullmatch(_first_text(lines)):
                in_fenced_edits = True  # its end is found by the markers, since edits hold fences
                self._label = self._named_in(fence) or self._label
            else:
                self._read_block(fence, lines)

    def _read_heading(self, verb: str, path: str) -> None:
        self._verb, self._path, self._label, self._sentence = verb, path, None, ""
        self.named.add(path)
        if verb == "DELETE":
            self.changes.append(Deletion(path))

    def _read_prose(self, line: str) -> None:
        self.prose.append(line)
        if line.strip():
            self._label, self._sentence = _file_named_by(line, self.paths), line

    def _read_edit(self, indent: int, lines: deque[str]) -> None:
        taken: list[str] = []
        while lines and not _REPLACE.fullmatch(lines[0]) and not _SEARCH.fullmatch(lines[0]):
            taken.append(lines.popleft())
        if not lines or _SEARCH.fullmatch(lines.popleft()):
            raise UnusableReply("an edit lacked its `>>>>>>> REPLACE` line")
        path, words = self._edited_path(), re.findall(r"[\w./-]*\w", self._sentence)
        named = [] if self._verb or path in words else [w for w in words if w in self.paths]
        self.changes.append(SearchReplace(path, without_indent(taken, indent), tuple(named)))
        self._verb = self._sentence = ""

    def _edited_path(self) -> str:
        if self._label in self.paths:
            self._path, self._label = self._label, None
        if (path := self._path or self.only_file) is None:
            raise UnusableReply("an edit had no `EDIT: path` line before it")
        return path

    def _read_block(self, fence: Fence, lines: deque[str]) -> None:
        block, is_closed = fence.take_block(lines, may_end_on_code=not self.is_one_block)
        if not (is_closed or block):
            return  # a stray fence at the end
        if not is_closed and any(map(_HEADING.fullmatch, block[1:])):
            raise UnusableReply("a code block was not closed before the next section")
        file = self._path if self._verb == "FILE" else None
        is_diff = fence.language in ("diff", "patch", "udiff") or _starts_a_diff(block)
        if is_diff and not (file or "").endswith((".diff", ".patch")):
            self._read_diff(block)
        elif file:
            if not fence.may_hold(file) and any(map(Fence.opened_by, lines)):
                return
            self.changes.append(WholeFile(file, block, is_closed))
            self._verb = ""
        elif _first_text(block).startswith(("FILE:", "EDIT:", "DELETE:")) or (
            any(map(_SEARCH.fullmatch, block)) and not self.is_one_block
        ):
            self.read(block)
        elif self._verb != "EDIT":
            self._read_loose_block(fence, block, is_closed)
        self._label = None

    def _read_loose_block(self, fence: Fence, block: list[str], is_closed: bool) -> None:
        match self.changes:
            case [*_, WholeFile(last)] if last.endswith(".md") and not fence.info:
                raise UnusableReply(f"the end of {last} is unclear; fence it with four backticks")
        path = self._named_in(fence) or self._label or self.only_file
        if path is None or fence.may_hold(path):
            self.changes.append(LooseBlock(path, block, is_closed))

    def _named_in(self, fence: Fence) -> str | None:
        names = (_file_named_by(word, self.paths) for word in re.split("[ :=\"']", fence.info))
        return next(filter(None, names), None)

    def _read_diff(self, lines: list[str]) -> None:
        """Split a diff into its files. One that names no file is for the file in hand."""
        parts: list[tuple[str | None, str | None, list[str]]] = [(None, None, [])]
        queue = deque(lines)
        while queue:
            line = queue.popleft()
            if (old := _OLD_NAME.fullmatch(line)) and queue and _NEW_NAME.fullmatch(queue[0]):
                new = queue.popleft()[4:].partition("\t")[0]
                parts.append((self._in_diff(old[1], "a/"), self._in_diff(new, "b/"), []))
            elif named := _PATCH_NAME.fullmatch(line):
                verb, path = named[1], path_in(named[2])
                sides = {"Add": (_NO_FILE, path), "Delete": (path, _NO_FILE)}
                parts.append((*sides.get(verb, (path, path)), []))
            elif not _DIFF_PREAMBLE.match(line):
                parts[-1][2].append(line)
        for old_path, new_path, hunks in parts:
            if old_path and new_path == _NO_FILE:
                self.changes.append(Deletion(old_path))
            elif new_path and old_path == _NO_FILE:
                self.changes.append(WholeFile(new_path, added_file(UnifiedDiff(new_path, hunks))))
            elif old_path != new_path and new_path not in self.paths:
                raise UnusableReply("a diff renamed a file; use FILE and DELETE for that")
            elif any(line.strip() for line in hunks):
                self.changes.append(UnifiedDiff(new_path or self._edited_path(), hunks))
        self._verb = ""

    def _in_diff(self, name: str, prefix: str) -> str:
        name = name.strip()
        return (
            name if name == _NO_FILE or name in self.paths else path_in(name.removeprefix(prefix))
        )


def path_in(written: str) -> str:
    """Return the path in a heading, without its Markdown or a remark in brackets after it."""
    path = written.strip().rstrip("*").partition(" (")[0] if ")" in written[-4:] else written
    path = path.strip().rstrip(":").strip("`*\"'").removeprefix("./")
    try:
        check_path(path)
    except ValueError:
        raise UnusableReply(f"{path[:200]!r} is not a path inside the workspace") from None
    return path


def _file_named_by(line: str, paths: Collection[str]) -> str | None:
    """Return the name that is all that a line says, if it is a file's or looks like one."""
    found = _NAME_ALONE.fullmatch(line[:300])
    name = found[1].removeprefix("./") if found else ""
    return name if name in paths or re.search(r"\w\.[a-z]{1,4}$", name) else None


def _first_text(lines: Collection[str]) -> str:
    return next((line for line in lines if line.strip()), "")


def _starts_a_diff(lines: list[str]) -> bool:
    first, second = [*lines[:2], "", ""][:2]
    has_names = _OLD_NAME.fullmatch(first) and _NEW_NAME.fullmatch(second)
    return bool(has_names) or first.startswith(("diff --git ", "@@ -", "*** Begin Patch"))


def _take_diff(lines: deque[str]) -> list[str]:
    """Take the rest of a diff that has no fence around it."""
    taken = []
    while lines and (
        lines[0][:1] in " +-@\\" or lines[0].startswith("***") or _DIFF_PREAMBLE.match(lines[0])
    ):
        taken.append(lines.popleft())
    if any(map(_CHANGED_LINE.match, takewhile(_is_prose, lines))):
        raise UnusableReply("a line inside a diff began with no space, + or -")
    return taken


def _is_prose(line: str) -> bool:
    """Return False for a line that opens a section, an edit, a code block or a diff."""
    opens = _HEADING.fullmatch(line) or _SEARCH.fullmatch(line) or "```" in line
    return not (opens or Fence.opened_by(line) or line.startswith(("--- ", "@@ -", "*** ")))
