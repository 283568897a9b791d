"""This module renders what a Worker is told of its lane's past, and of its starting files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pathspec import GitIgnoreSpec

from evaluators.files.tree import Tree
from orchestrator.search.contexts.outline import outline
from orchestrator.search.contexts.places import Places
from orchestrator.search.contexts.renderer import Renderer
from orchestrator.search.contexts.selection import Selection
from orchestrator.search.evidence import Diagnostics, FinishedTrial, Profile
from orchestrator.text import clip, quote, size_of

# A Worker with tools pays for its context again with every call, so spare room is left unused.
_DIFF_SIZE = 6000
_OUTLINE_SIZE = 5000
_CODE_SIZE = 10_000
_QUOTE_SIZE = 2500  # more than a stored report, for its escapes
_TOOL_LIST_SIZE = 2000
_HEADINGS_SIZE = 1200
_SMALLEST_PIECE = 100
# These diffs are to be read, never applied, so each file is named once.
_REPEATED_NAMES = re.compile(
    r"^(diff --git .*\n(?:.* mode \d+\n)*)--- .*\n\+\+\+ .*\n", re.MULTILINE
)


@dataclass(frozen=True)
class Facilities:
    """What a Worker's trial offers it, as far as the run's settings decide."""

    submissions: int = 0
    git: bool = False
    may_finish: bool = False  # it can say that its assignment is done


@dataclass(frozen=True)
class LaneChange:
    """The files before and after a change."""

    before: Tree
    after: Tree


@dataclass(frozen=True)
class LaneRecord:
    """What a lane remembers. All of it comes from the lane's own trials, or its first toolbox."""

    reports: Sequence[FinishedTrial] = ()  # earliest first
    failure: tuple[FinishedTrial, LaneChange] | None = None  # the last trial that was rolled back
    carried_out: LaneChange | None = None  # what the trials of this assignment have kept
    toolbox: Tree | None = None
    has_moved: bool = False  # onto another candidate, since its last trial


@dataclass(frozen=True)
class Briefing:
    """A trial's allowance, and what is known of the files that it starts from."""

    seconds: float
    tokens: int | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    profile: Profile | None = None


@dataclass(frozen=True)
class LaneNotes(Renderer):
    """Renders the sections of a Worker's context that follow its assignment."""

    def _notes(
        self,
        record: LaneRecord,
        briefing: Briefing | None,
        files: Tree | None,
        room: int,
        proposal: str = "",
    ) -> str:
        """Render both sections within `room`.

        `files` are outlined, if given, and their functions that `proposal` names are shown.
        """
        pieces: list[object] = [*record.reports, record.failure, record.carried_out, record.toolbox]
        if briefing:
            pieces += [briefing.diagnostics.feedback, briefing.profile, files, proposal]
        # The judge's metrics are the one piece that is not counted above.
        each = (room - _HEADINGS_SIZE) // (sum(map(bool, pieces)) + 1)
        if each < _SMALLEST_PIECE:
            return ""
        sections = [self._record_section(record, each)]
        if briefing:
            sections.append(self._briefing_section(briefing, files, proposal, each))
        return clip("\n\n".join(filter(None, sections)), room)

    def _record_section(self, record: LaneRecord, each: int) -> str:
        if not (record.reports or record.failure or record.carried_out or record.toolbox):
            return ""

        def diff(change: LaneChange | None) -> str:
            if change is None:
                return ""
            text = self._diff(change.before, change.after, min(each, _DIFF_SIZE))
            return _REPEATED_NAMES.sub(r"\1", text)

        failed, change = record.failure or (None, None)
        return self._section(
            "memory",
            reports=record.reports,
            carried_out=diff(record.carried_out),
            failed=failed,
            failed_change=diff(change),
            tools=_tool_list(record.toolbox or Tree(), min(each, _TOOL_LIST_SIZE)),
            quote_size=min(each, _QUOTE_SIZE),
        )

    def _briefing_section(
        self, briefing: Briefing, files: Tree | None, proposal: str, each: int
    ) -> str:
        profile = briefing.profile
        return self._section(
            "briefing",
            briefing=briefing,
            profile=self._profile(profile, files or self.task.seed, each),
            named_code=self._named_code(files, proposal, min(each, _CODE_SIZE)) if files else "",
            outline=self._outline(files, min(each, _OUTLINE_SIZE)) if files else "",
            quote_size=min(each, _QUOTE_SIZE),
        )

    def _named_code(self, files: Tree, proposal: str, room: int) -> str:
        """Show the editable functions that a proposal names, which spares a call to read them."""
        shown = Selection(files, self.task.is_editable, room, to_edit=True)
        for place in Places(files).mentioned(proposal):
            if place.lines and self.task.is_editable(place.path):
                shown.add(place)
        return shown.text

    def _outline(self, files: Tree, room: int) -> str:
        """Outline the files, leading with the task's `focus` and what may be edited."""
        editable = [path for path in files if self.task.is_editable(path)]
        first = editable if len(editable) < len(files) / 2 else []
        focus = GitIgnoreSpec.from_lines(self.task.spec.focus)
        return outline(files, room, [*focus.match_files(files), *first])

    def _section(self, name: str, **values: object) -> str:
        return "".join(self.templates.render(name, **values)).strip()


def _tool_list(tools: Tree, room: int) -> str:
    """List a toolbox's files by name and size. Their content is for the Worker to read."""
    entries: list[str] = []
    for path, file in tools.items():
        entry = f"{quote(path, 80)} ({len(file.content)} bytes)"
        if (room := room - size_of(entry) - 2) < 20:
            return ", ".join([*entries, f"and {len(tools) - len(entries)} more"])
        entries.append(entry)
    return ", ".join(entries)
