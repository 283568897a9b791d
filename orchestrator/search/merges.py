"""These functions find the gains that the best candidate lacks, and merge them into it.

The three-way merge does not use merge3, which is under the GPL while sla is not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from evaluators.files.tree import File, Tree
from orchestrator.search.duel import DuelRecord, Verdict
from orchestrator.search.lanes import Candidate
from orchestrator.search.objective import MetricsOf, Objective

_MOST_LINES = 20_000  # comparing can take quadratic time
_PLANS_OFFERED = 3
_DWARFING_LEAD = 10  # times the gain
MOST_GAINS = 200  # the latest; older ones would rarely apply to the best any more


class Conflict(Exception):
    """Two changes cannot be merged automatically."""


@dataclass(frozen=True)
class LostGain:
    """A chain of improvements, from `base` to `tip`, that the best candidate lacks."""

    tip: Candidate
    base: Candidate
    merge: str | None = None  # what came of trying to merge it


def base_of(lost: Mapping[int, int], candidate: int) -> int:
    """Return the candidate from which a chain of gains began.

    `lost` maps each gain that the best lacks to its parent.
    """
    while candidate in lost:
        candidate = lost[candidate]
    return candidate


def unmerged_chains(lost: Mapping[int, int]) -> dict[int, int]:
    """Map the last candidate of each chain of gains to the chain's base."""
    return {tip: base_of(lost, tip) for tip in lost.keys() - lost.values()}


def is_gain(
    objective: Objective,
    candidate: Candidate,
    parent: Candidate,
    metrics_of: MetricsOf,
    duel: DuelRecord | None = None,
) -> bool:
    """Return whether a candidate beats its parent, by its duel or else by their current scores.

    A person may have changed the scores since the trial.
    """
    if duel and None not in (candidate.score, parent.score):
        return duel.verdict == Verdict.WON
    return parent.score is not None and objective.beats(candidate, parent, metrics_of)


def largest_first(objective: Objective, lost: Sequence[LostGain]) -> list[LostGain]:
    def size(gain: LostGain) -> float:
        assert gain.tip.score is not None
        assert gain.base.score is not None
        return objective.gain(gain.tip.score, gain.base.score)

    return sorted(lost, key=lambda gain: (-size(gain), gain.tip.rank))


def still_relevant(
    objective: Objective,
    lost: Sequence[LostGain],
    progress: Sequence[tuple[int, float | None]],
    best: float | None,
) -> list[LostGain]:
    """Return the gains that the best has not long passed.

    `progress` has the best score as each recent epoch opened. A gain that the best has passed is
    offered in three plans, or in only one once the best's lead dwarfs it.
    """

    def is_relevant(gain: LostGain) -> bool:
        tip, base = gain.tip.score, gain.base.score
        later = (score for epoch, score in progress if epoch > gain.tip.rank.epoch)
        plans = sum(not objective.better(tip, score) for score in later)
        if not plans or tip is None or base is None or best is None:
            return True
        is_dwarfed = objective.gain(best, tip) > _DWARFING_LEAD * objective.gain(tip, base)
        return plans < _PLANS_OFFERED and not is_dwarfed

    return list(filter(is_relevant, lost))


def worth_showing(largest: Sequence[LostGain], count: int) -> list[LostGain]:
    """Pick `count` gains from a list that has the largest first: half by size, half by age.

    Size alone will not do, since a run's early gains tend to dwarf all later ones.
    """
    by_age = count // 2
    first, rest = largest[: count - by_age], largest[count - by_age :]
    latest = sorted(rest, key=lambda gain: gain.tip.rank, reverse=True)[:by_age]
    return [*first, *(gain for gain in rest if gain in latest)]


def merged(base: Tree, ours: Tree, theirs: Tree) -> Tree:
    """Return `ours` with the change from `base` to `theirs` applied, or raise Conflict."""
    files = dict(ours)
    for path in theirs.changes_from(base):
        if file := _merged_file(base.get(path), ours.get(path), theirs.get(path)):
            files[path] = file
        else:
            files.pop(path, None)
    return Tree(files)


class _Edit(NamedTuple):
    """A replacement for the base's lines from `start` to before `end`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def _merged_file(base: File | None, ours: File | None, theirs: File | None) -> File | None:
    if ours in (base, theirs):
        return theirs
    if not (base and ours and theirs) or None in (base.text, ours.text, theirs.text):
        raise Conflict
    versions = [file.content.splitlines(keepends=True) for file in (base, ours, theirs)]
    if max(map(len, versions)) > _MOST_LINES:
        raise Conflict
    mode = ours.mode if theirs.mode == base.mode else theirs.mode
    return File(b"".join(_merged_lines(*versions)), mode)


def _merged_lines(base: list[bytes], ours: list[bytes], theirs: list[bytes]) -> list[bytes]:
    """Merge three versions of a file's lines.

    As in git, two different edits conflict unless an unchanged line lies between them.
    """
    lines: list[bytes] = []
    done = None
    for edit in sorted(_edits(base, ours) | _edits(base, theirs)):
        if done is not None and edit.start <= done:
            raise Conflict
        lines += [*base[done : edit.start], *edit.lines]
        done = edit.end
    return lines + base[done:]


def _edits(base: list[bytes], changed: list[bytes]) -> set[_Edit]:
    return {
        _Edit(start, end, tuple(changed[first:last]))
        for kind, start, end, first, last in SequenceMatcher(None, base, changed).get_opcodes()
        if kind != "equal"
    }
