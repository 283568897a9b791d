"""`rewrite` Workers: one reply with whole files or edits, for models without tool calls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import anyio

from evaluators.files.snapshot import check_path
from evaluators.files.tree import File, Tree
from orchestrator.agents.base import AgentResult
from orchestrator.agents.session import AgentSession
from orchestrator.config.run import WorkersConfig
from orchestrator.gateway import Prompt
from orchestrator.search.contexts.builder import only_editable_file
from orchestrator.search.contexts.excerpt import language_of
from orchestrator.search.early_finish import says_done
from orchestrator.text import clean

_HEADING = re.compile(r"[#*\s]*(FILE|EDIT|DELETE):[*\s]*(.+)")
_FENCE = re.compile(r" {0,3}(`{3,})[^`]*")
_SEARCH = re.compile(r"<{5,} ?SEARCH\s*")
_DIVIDER = re.compile(r"={7}\s*")
_REPLACE = re.compile(r">{5,} ?REPLACE\s*")
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class UnusableReply(Exception):
    """A reply could not be applied. The message tells the next trial what was wrong."""


class RewriteWorker:
    """Asks the model once, and applies the changes in its reply."""

    has_tools = False
    read = ()

    def __init__(self, config: WorkersConfig) -> None:
        pass

    async def run(self, session: AgentSession) -> AgentResult:
        shown = session.request.initial_files
        only_file = only_editable_file(session.task, shown)
        # A small model that starts inside a code block cannot wander off into prose.
        opened = only_file and session.context.compact
        answer = await session.engine.ask(
            Prompt(
                session.context.stable,
                session.context.rest,
                prefill=f"```{language_of(only_file)}\n" if only_file and opened else None,
                stop=("\n```",) if opened else (),
            )
        )
        session.record("model", answer.text)
        try:
            tree, report = apply_reply(answer.text, shown, only_file, answer.truncated)
        except UnusableReply as problem:
            if says_done(answer.text) and "```" not in answer.text and "=======" not in answer.text:
                return AgentResult(reply=answer.text)  # it found nothing left to change
            return AgentResult(notes=(f"the reply could not be applied: {problem}",))
        with anyio.CancelScope(shield=True):  # the answer is paid for
            files = await anyio.to_thread.run_sync(
                session.task.apply_edit_rules, tree, session.tree
            )
            session.save(reply=report, files=files)
        return session.saved


def apply_reply(
    reply: str, tree: Tree, only_file: str | None, truncated: bool = False
) -> tuple[Tree, str]:
    """Apply all of a reply's changes or none, and return the new tree and the reply's prose."""
    if truncated:
        raise UnusableReply("it was cut off at the output limit; change less, or use EDIT")
    editor = _Editor(dict(tree), only_file)
    text = _THOUGHTS.sub("", clean(reply)).replace("\r\n", "\n").removesuffix("\n")
    editor.read(iter(text.split("\n")), only_file)
    editor.finish()
    return Tree(editor.files), "\n".join(editor.prose).strip()


@dataclass
class _Editor:
    """Reads a reply line by line, and applies its changes to a copy of the files."""

    files: dict[str, File]
    only_file: str | None
    prose: list[str] = field(default_factory=list)
    named: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    unnamed_blocks: list[list[str]] = field(default_factory=list)

    def read(self, lines: Iterator[str], path: str | None) -> None:
        verb = ""
        for line in lines:
            if heading := _HEADING.fullmatch(line):
                verb, path = heading[1], _path_of(heading[2])
                self.named.add(path)
                if verb == "DELETE":
                    self._delete(path)
            elif _SEARCH.fullmatch(line):
                self._replace(path, lines)
            elif fence := _FENCE.fullmatch(line):
                if verb == "EDIT":
                    continue  # models often wrap their edits in a fence
                block = _until_closed(fence[1], lines)
                if block and _starts_a_change(block[0], after_file_heading=verb == "FILE"):
                    self.read(iter(block), path)
                    verb = ""
                elif verb == "FILE" and path:
                    self._write(path, block)
                    verb = ""
                else:
                    self.unnamed_blocks.append(block)
            else:
                self.prose.append(line)

    def finish(self) -> None:
        if not self.changed and self.only_file and self.unnamed_blocks:
            # Shorter blocks beside the program are examples of its use.
            self._write(self.only_file, max(self.unnamed_blocks, key=lambda b: sum(map(len, b))))
        if unmet := self.named - self.changed:
            raise UnusableReply(f"it named {min(unmet)}, but no code block or SEARCH followed")
        if not self.changed:
            raise UnusableReply("it held no FILE, EDIT or DELETE section")
        for path in sorted(self.files):
            for folder in map(str, PurePosixPath(path).parents):
                if folder in self.files:
                    raise UnusableReply(f"{folder} cannot be both a file and a folder")

    def _write(self, path: str, lines: list[str]) -> None:
        self._store(path, "".join(f"{line}\n" for line in lines))

    def _delete(self, path: str) -> None:
        if self.files.pop(path, None) is None:
            raise UnusableReply(f"there is no {path} to delete")
        self.changed.add(path)

    def _replace(self, path: str | None, lines: Iterator[str]) -> None:
        old, new = _until(_DIVIDER, lines), _until(_REPLACE, lines)
        if path is None:
            raise UnusableReply("an edit had no `EDIT: path` line before it")
        text = self.files[path].text if path in self.files else None
        if text is None:
            raise UnusableReply(f"there is no text file {path} to edit")
        if text and not old:
            raise UnusableReply(f"an edit of {path} had no SEARCH text")
        text = text.replace("\r\n", "\n")
        # Whole lines first, so that `x = 1` is not made ambiguous by `max = 10`.
        line_end = "$" if new else "$\n?"  # lines replaced by nothing leave no blank one
        whole_lines = re.finditer(f"^{re.escape(old)}{line_end}", text, re.MULTILINE)
        found = list(whole_lines) or list(re.finditer(re.escape(old), text))
        if len(found) != 1:
            raise UnusableReply(f"the SEARCH text occurs {len(found)} times in {path}, not once")
        self._store(path, text[: found[0].start()] + new + text[found[0].end() :])

    def _store(self, path: str, text: str) -> None:
        """Set a file's text, keeping its executable bit and its line endings."""
        before = self.files.get(path, File(b""))
        if b"\r\n" in before.content:
            text = text.replace("\n", "\r\n")
        self.files[path] = File(text.encode(), "file" if before.mode == "link" else before.mode)
        self.changed.add(path)


def _path_of(written: str) -> str:
    path = written.strip().strip("`*\"'").removeprefix("./")
    try:
        check_path(path)
    except ValueError:
        raise UnusableReply(f"{path[:200]!r} is not a path inside the workspace") from None
    return path


def _until_closed(ticks: str, lines: Iterator[str]) -> list[str]:
    """Read a code block up to its closing fence.

    It may also end with the reply, where a stop sequence swallowed that fence.
    """
    closing = re.compile(f" {{0,3}}{ticks}`*\\s*")
    opening = re.compile(f" {{0,3}}{ticks}\\w+\\s*")  # an example in a README or a docstring
    block, depth = [], 1
    for line in lines:
        depth += bool(opening.fullmatch(line)) - bool(closing.fullmatch(line))
        if not depth:
            break
        block.append(line)
    return block


def _until(marker: re.Pattern[str], lines: Iterator[str]) -> str:
    taken: list[str] = []
    for line in lines:
        if marker.fullmatch(line):
            return "\n".join(taken)
        taken.append(line)
    raise UnusableReply("an edit lacked its `=======` or `>>>>>>> REPLACE` line")


def _starts_a_change(line: str, after_file_heading: bool) -> bool:
    is_heading = line.startswith(("FILE:", "EDIT:", "DELETE:")) and not after_file_heading
    return is_heading or bool(_SEARCH.fullmatch(line))
