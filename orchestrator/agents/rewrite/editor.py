"""This module applies a reply's changes as they were meant, or refuses all of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from evaluators.files.tree import File, Tree
from orchestrator.agents.rewrite import whole_files
from orchestrator.agents.rewrite.changes import (
    Change,
    Deletion,
    LooseBlock,
    SearchReplace,
    UnifiedDiff,
    UnusableReply,
    WholeFile,
)
from orchestrator.agents.rewrite.reader import ReplyReader
from orchestrator.agents.rewrite.search_replace import apply_search_replace
from orchestrator.agents.rewrite.unified_diff import apply_diff, is_applied
from orchestrator.search.replies.reasoning import without_reasoning
from orchestrator.text import clean


def apply_reply(
    reply: str,
    tree: Tree,
    only_file: str | None,
    truncated: bool = False,
    *,
    is_one_block: bool = False,
) -> tuple[Tree, str]:
    """Apply all of a reply's changes or none, and return the new tree and the reply's prose.

    `is_one_block` says that the prompt asked for the whole of `only_file` in one code block.
    """
    if truncated:
        raise UnusableReply("it was cut off at the output limit; change less, or use EDIT")
    answer = without_reasoning(clean(reply).replace("\r\n", "\n"))
    if reply.strip() and not answer.strip():
        raise UnusableReply("it held only reasoning, and no answer after it")
    reader = ReplyReader(tree, only_file, is_one_block)
    reader.read(answer.removesuffix("\n").split("\n"))
    editor = _Editor(tree, dict(tree), only_file, is_one_block)
    editor.apply(reader.changes)
    if unmet := reader.named - editor.changed:
        raise UnusableReply(f"it named {min(unmet)}, but no code block or SEARCH followed")
    editor.check()
    return Tree(editor.files), "\n".join(reader.prose).strip()


@dataclass
class _Editor:
    """Applies changes to a copy of the files."""

    original: Tree
    files: dict[str, File]
    only_file: str | None
    is_one_block: bool
    changed: set[str] = field(default_factory=set)
    edited: set[str] = field(default_factory=set)  # in part, so that the model never saw the whole

    def apply(self, changes: Sequence[Change]) -> None:
        """Apply the forms that the prompt asks for. The others may only illustrate those."""
        for change in changes:
            match change:
                case WholeFile(path):
                    self._write(path, change)
                case Deletion(path):
                    self._delete(path)
                case SearchReplace(path):
                    self._edit(path, apply_search_replace(change, self._text_to_edit(path)))
                    self._refuse_rivals(change)
        self._refuse_second_versions(changes)
        diffs = [change for change in changes if isinstance(change, UnifiedDiff)]
        blocks = [change for change in changes if isinstance(change, LooseBlock) and change.path]
        if not self.changed:
            self._write_loose_blocks(blocks, {diff.path for diff in diffs})
        elif apart := {b.path for b in blocks} - self.changed - {self.only_file}:
            self._write_loose_blocks([b for b in blocks if b.path in apart], set())
        written = set(self.changed)
        for diff in diffs:
            text = self._text_to_edit(diff.path)
            if diff.path not in written:
                self._edit(diff.path, apply_diff(diff, text))
            elif not is_applied(diff, text):
                raise UnusableReply(f"it gave {diff.path} a diff and another change, which differ")

    def check(self) -> None:
        """Refuse a result that no model can have meant."""
        if not self.changed:
            raise UnusableReply("it held no FILE, EDIT or DELETE section")
        for path in sorted(self.files):
            for folder in map(str, PurePosixPath(path).parents):
                if folder in self.files:
                    raise UnusableReply(f"{folder} cannot be both a file and a folder")
        for path in sorted(self.changed & self.files.keys()):
            before, after = _text_in(self.original, path), _text_in(self.files, path)
            whole_files.refuse_omissions(path, before, after)
            whole_files.refuse_edit_marks(path, before, after)
            error = whole_files.python_error(path, after) if path in self.edited else None
            is_misplaced = isinstance(error, IndentationError) or "' outside " in str(error)
            if error and is_misplaced and not whole_files.python_error(path, before):
                raise UnusableReply(f"the edits leave {path} wrongly indented: {error.msg}")

    def _refuse_rivals(self, edit: SearchReplace) -> None:
        """Refuse an edit that also fits another file, which the prose just before it names."""
        fitting = []
        for path in edit.rivals:
            with suppress(UnusableReply):
                apply_search_replace(replace(edit, path=path), self._text_to_edit(path))
                fitting.append(path)
        if fitting:
            raise UnusableReply(
                f"an edit could be for {edit.path} or {fitting[0]}; put `EDIT: path` before each"
            )

    def _refuse_second_versions(self, changes: Sequence[Change]) -> None:
        """Refuse a code block after the last section, if it is a second thought or a lost part."""
        for block in reversed(changes):
            if not isinstance(block, LooseBlock):
                return
            for path in sorted(self.changed & ({block.path} if block.path else self.changed)):
                before, after = _text_in(self.original, path), _text_in(self.files, path)
                if whole_files.is_another_version(block, before, after):
                    raise UnusableReply(f"a later code block held another version of {path}")
                if path in self.files:
                    whole_files.refuse_part_apart(path, block, before, after)

    def _write_loose_blocks(self, blocks: Sequence[LooseBlock], with_diff: set[str]) -> None:
        """Replace files by code blocks that have no `FILE:` line, if those are whole files."""
        for path in sorted({block.path for block in blocks if block.path}):
            if path not in self.files and path != self.only_file:
                raise UnusableReply(f"a code block was named {path}; put `FILE: {path}` above it")
            before = _text_in(self.files, path)
            try:
                block = whole_files.choose_block(
                    path, [b for b in blocks if b.path == path], before
                )
                text = whole_files.text_of(block.lines)
                if not self.is_one_block:
                    whole_files.refuse_fragment(path, before, text)
            except UnusableReply:
                if path not in with_diff:
                    raise
            else:
                if path not in with_diff or whole_files.is_another_version(block, before):
                    self._write(path, block)

    def _write(self, path: str, block: WholeFile | LooseBlock) -> None:
        text = whole_files.text_of(block.lines)
        # The local server's stop sequence takes the closing fence of a one-block reply.
        if not (block.is_closed or self.is_one_block) and whole_files.python_error(path, text):
            raise UnusableReply(f"the code block of {path} was not closed")
        self._store(path, text)

    def _delete(self, path: str) -> None:
        if self.files.pop(path, None) is None:
            raise UnusableReply(f"there is no {path} to delete")
        self.changed.add(path)

    def _text_to_edit(self, path: str) -> str:
        if path not in self.files or self.files[path].text is None:
            raise UnusableReply(f"there is no text file {path} to edit")
        return _text_in(self.files, path)

    def _edit(self, path: str, text: str) -> None:
        self._store(path, text)
        self.edited.add(path)

    def _store(self, path: str, text: str) -> None:
        """Set a file's text, keeping its executable bit and its line endings."""
        before = self.files.get(path, File(b""))
        if b"\r\n" in before.content:
            text = text.replace("\n", "\r\n")
        self.files[path] = File(text.encode(), "file" if before.mode == "link" else before.mode)
        self.changed.add(path)


def _text_in(files: Mapping[str, File], path: str) -> str:
    return (files.get(path, File(b"")).text or "").replace("\r\n", "\n")
