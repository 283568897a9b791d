"""A context is the text that one invocation sees: a pure function of state, of bounded size."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from evaluators.evaluator_spec import EvaluatorSpec
from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.config.run import ContextConfig
from orchestrator.search.contexts.advisor import AdvisorContexts
from orchestrator.search.contexts.detail import COMPACT_DETAIL, FULL_DETAIL
from orchestrator.search.contexts.excerpt import Clues
from orchestrator.search.contexts.lane_notes import Briefing, Facilities, LaneNotes, LaneRecord
from orchestrator.search.contexts.objectives import standings
from orchestrator.search.contexts.renderer import NO_CODE, Context, ContextLimits
from orchestrator.search.early_finish import DONE_LINE
from orchestrator.search.evidence import (
    Evidence,
    FinishedTrial,
    UnfinishedWork,
)
from orchestrator.search.lanes import Lane
from orchestrator.search.objective import Metrics
from orchestrator.search.practices.rules import (
    ActivePractice,
    bytes_needed,
)
from orchestrator.search.toolbox import MOST_TOOLS, TOOLBOX_SIZE
from orchestrator.text import BYTES_PER_TOKEN, clip, size_of

__all__ = ["Context", "ContextBuilder", "ContextLimits"]

SMALLEST_CONTEXT = 2000
_COMPACT_UP_TO_TOKENS = 12_000


@dataclass(frozen=True)
class PeerState:
    """What a Worker is shown of the others, where the search does not isolate it."""

    evidence: Evidence
    trees: Mapping[int, Tree]  # that the other Workers hold


@dataclass(frozen=True)
class ContextBuilder(AdvisorContexts, LaneNotes):
    """The builder of one run's contexts.

    In its methods, `trees` is always a candidate's files, then those of its near ancestors.
    """

    def for_worker(
        self,
        limits: ContextLimits,
        lane: Lane,
        previous: FinishedTrial | None,
        trees: Sequence[Tree],
        *,
        has_tools: bool,
        port: tuple[Tree, Tree] | None = None,
        company: PeerState | None = None,
        practices: Sequence[ActivePractice] = (),
        unfinished: UnfinishedWork | None = None,
        ported: Tree | None = None,
        facilities: Facilities | None = None,
        record: LaneRecord | None = None,
        briefing: Briefing | None = None,
        metrics: Mapping[str, Metrics] | None = None,
    ) -> Context:
        """Build a Worker's context for one trial.

        `port` is a change to show: the files before it, and after. `ported` is the lane's files
        with that change, if the trial starts from those. `metrics` are those of the candidates,
        by name, whose standing on the constraints and tie-breaks it is told.
        """
        facilities = facilities or Facilities(self.task.spec.evaluator.submissions)
        record, own = record or LaneRecord(), trees[0]
        trees = trees if ported is None else [ported, *trees]
        name = "worker" if has_tools else "rewrite-compact" if limits.compact else "rewrite"
        port_size = limits.size // (
            5 if ported is None else 25
        )  # an applied one is only to be read
        values = {
            "lane": lane,
            "proposal": clip(lane.assignment.proposal, limits.size // 8),
            "previous": previous,
            "quote_size": min(4000, limits.size // 16),
            "only_file": only_editable_file(self.task, trees[0]) if not has_tools else None,
            "port": self._diff(*port, port_size) if port else "",
            "port_applied": ported is not None,
            "company": self._peers(company, own, limits.size // 4) if company else "",
            **asdict(facilities),
            "done_line": DONE_LINE,
            "has_moved": record.has_moved,
            "has_toolbox": record.toolbox is not None,
            "toolbox_limits": f"{MOST_TOOLS} files and {TOOLBOX_SIZE >> 20} MiB",
            "judge_limits": _judge_limits(self.task.spec.evaluator) if briefing else "",
            "allowance": _allowance(briefing) if briefing and has_tools else "",
            "notes": "",
        }
        # This is added outside the templates, so that a user's cannot drop it unseen.
        notice = self._unfinished(unfinished, own, limits.size // 4) if unfinished else ""
        notice = standings(self.task.spec, metrics or {}) + notice
        limits = replace(limits, size=limits.size - size_of(notice))
        if has_tools:
            bare = self._fit(name, values, limits, (), ())
            room = limits.size - size_of(bare.text) - bytes_needed(practices) - len("\n\n")
            files = unfinished.files if unfinished else trees[0]
            values["notes"] = self._notes(record, briefing, files, room, lane.assignment.proposal)
        elif not limits.compact:  # most of its room is for the code
            values["notes"] = self._notes(record, briefing, None, limits.size // 6)
        clues = Clues(
            assignment=lane.assignment.proposal,
            profile=briefing.profile.output if briefing and briefing.profile else "",
            reports="\n".join(trial.report for trial in reversed(record.reports)),
            to_edit=True,
        )
        context = self._fit(name, values, limits, () if has_tools else trees, practices, clues)
        return replace(context, rest=context.rest + notice)

    def _unfinished(self, work: UnfinishedWork, parent: Tree, max_bytes: int) -> str:
        """Render the section that tells a Worker of the files that it takes over."""
        changes = self._diff(parent, work.files, max_bytes // 2)
        values = {"work": work, "changes": changes, "quote_size": min(2000, max_bytes // 8)}
        return "\n" + clip("".join(self.templates.render("unfinished", **values)), max_bytes)

    def _peers(self, peers: PeerState, own: Tree, max_bytes: int) -> str:
        """Render the other Workers' results and changes within `max_bytes`."""
        each = max_bytes // 2 // max(len(peers.trees), 1)
        changes = {w: self._diff(own, tree, each) for w, tree in peers.trees.items()}
        for detail in FULL_DETAIL + COMPACT_DETAIL:
            values = detail.of(peers.evidence) | {"changes": changes}
            if size_of(text := self._render("company", values, "", NO_CODE).rest) <= max_bytes:
                break
        return clip(text.strip(), max_bytes)


def _judge_limits(judge: EvaluatorSpec) -> str:
    memory = f"{judge.memory >> 20:,} MiB of memory"
    gpus = f", with {judge.gpus} GPU{'s' * (judge.gpus > 1)}" if judge.gpus else ""
    stages = "".join(
        f"; its stage `{stage.name}` has {duration(stage.timeout)}"
        for stage in judge.stages
        if stage.timeout
    )
    time = f"{duration(judge.timeout)} for a whole evaluation"
    return f"{time}, {memory} and {judge.processes:,} processes{gpus}{stages}"


def _allowance(briefing: Briefing) -> str:
    time = duration(briefing.seconds)
    if briefing.tokens is None:
        return f"{time} for this trial"
    return (
        f"{time} and {briefing.tokens:,} tokens for this trial. Each call counts the whole "
        "conversation again, so keep outputs short and do several things in one call"
    )


def duration(seconds: float) -> str:
    """Return a time in the words that agents are told."""
    return f"{seconds // 60:.0f} minutes" if seconds >= 300 else f"{seconds:.3g} seconds"


def limits_for(config: ContextConfig, input_tokens: int | None) -> ContextLimits:
    """Return the limits of a context for one model.

    `input_tokens` is what the model's window leaves for a prompt, where that is known.
    """
    if input_tokens is None:
        return ContextLimits(config.size, config.form == "compact")
    size = min(config.size, max(int(input_tokens * BYTES_PER_TOKEN), SMALLEST_CONTEXT))
    is_small = input_tokens <= _COMPACT_UP_TO_TOKENS
    return ContextLimits(size, config.form == "compact" or (config.form == "auto" and is_small))


def only_editable_file(task: Task, tree: Tree) -> str | None:
    """Return the one editable file, which a reply means when it names none.

    In an empty seed, that file may not exist yet.
    """
    paths = [path for path in tree if task.is_editable(path)]
    named = [p.lstrip("/") for p in task.spec.editable if not re.search(r"[*?\[!]|/$", p)]
    only = paths or (named if len(task.spec.editable) == 1 else [])
    return only[0] if len(only) == 1 else None
