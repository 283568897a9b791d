"""These parts of `History` and `Transaction` read and store duels."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Row, exists, func, select

from orchestrator.search.change import Pair, ScoreChange
from orchestrator.search.duel import Duel, DuelRecord, Verdict
from orchestrator.search.lanes import Candidate
from orchestrator.store.run.rows import RowWriter
from orchestrator.store.run.scores import Scores
from orchestrator.store.schema import search as t

_RECENT_DUELS = 200  # in which leaders are looked for
_MOST_UNDECIDED_STEPS = 50


class Duels(Scores):
    """Reads how candidates have fared in duels."""

    def rounds_between(self, challenger: str, incumbent: str, judge_version: str) -> list[Pair]:
        """Return the scores of all the rounds that two trees have had, earliest first."""
        rows = self._find(
            t.duels,
            ("seq",),
            tree=challenger,
            incumbent_tree=incumbent,
            judge_version=judge_version,
        )
        return [(ours, theirs) for row in rows for ours, theirs in json.loads(row.pairs)]

    def duel_records(self, candidates: Collection[int]) -> dict[int, DuelRecord]:
        """Return each candidate's first won duel under this judge, or else its first duel."""
        rows = self._find_each(t.duels, "candidate", candidates) if candidates else ()
        if not rows:
            return {}
        version, chosen = self.judge_version(), dict[int, Row[Any]]()
        for row in sorted(rows, key=lambda row: row.seq):
            if row.judge_version == version:
                old = chosen.get(row.candidate)
                is_first_win = old and row.verdict == Verdict.WON != old.verdict
                if old is None or old.incumbent == row.incumbent or is_first_win:
                    chosen[row.candidate] = row
        incumbents = self.candidates({row.incumbent for row in chosen.values()})
        return {
            candidate: _record_of(row, incumbents[row.incumbent])
            for candidate, row in chosen.items()
        }

    def duel_record(self, candidate: int) -> DuelRecord | None:
        return self.duel_records([candidate]).get(candidate)

    def before_undecided_steps(self, candidate: int) -> int:
        """Return the candidate, or if its duel is undecided, its nearest ancestor whose is not."""
        for _ in range(_MOST_UNDECIDED_STEPS):
            record, parent = self.duel_record(candidate), self.parent_of(candidate)
            if not record or record.verdict != Verdict.UNDECIDED or parent is None:
                break
            candidate = parent
        return candidate

    def before_tie_breaks(self, candidate: Candidate, judge_version: str) -> Candidate:
        """Return the candidate, or if it won by the tie-breaks, the one whose score it matched.

        That is followed back to a candidate that got its place by its score.
        """
        seen = {candidate.id}
        while True:
            won = {"judge_version": judge_version, "verdict": Verdict.WON.value}
            row = self._latest(t.duels, candidate=candidate.id, **won)
            if row is None or row.is_ahead or row.incumbent in seen:
                return candidate
            if (matched := self.candidate(row.incumbent)).score is None:
                return candidate
            candidate = matched
            seen.add(matched.id)

    def undecided_leaders(self) -> list[Candidate]:
        """Return the candidates that may be better than the best, the latest first.

        They are those that lanes hold and those that were ahead in a recent duel, unless the best
        has beaten them, contains them, or is ahead of them.
        """
        best, rows = self.best(), self._recent_duels()
        held = {
            lane.candidate for w in self._workers() if (lane := self._latest(t.lanes, worker=w))
        }
        sides = self.candidates(held | {c for row in rows for c in (row.candidate, row.incumbent)})
        ahead, against_best = dict.fromkeys(held, True), {}
        for row in reversed(rows):
            if row.incumbent_tree == best.tree:
                against_best[row.tree] = row.is_ahead
            if sides[row.incumbent].score is not None:  # losing to a cheat says nothing
                ahead[row.candidate] = row.is_ahead
        if not sides:
            return []
        settled = self._best_and_ancestors(min(sides)) | set(self._latest_bests(_RECENT_DUELS))
        trees = {sides[each].tree for each in settled if each in sides} | {best.tree}
        leaders = {
            each.tree: each
            for each in (sides[number] for number in sorted(ahead, reverse=True))
            if each.score is not None and against_best.get(each.tree, ahead[each.id])
        }
        return [leader for tree, leader in leaders.items() if tree not in trees]

    def _recent_duels(self) -> Sequence[Row[Any]]:
        """Return the last row of each of this judge's recent duels, the latest first."""
        of, later = t.duels.c, t.duels.alias()
        same = (later.c[key] == of[key] for key in ("run_id", "candidate", "incumbent"))
        goes_on = exists().where(*same, later.c.judge_version == of.judge_version)
        goes_on = goes_on.where(later.c.seq > of.seq, ~self._not_yet(later.c.seq))
        query = self._rows(t.duels).where(of.judge_version == self.judge_version(), ~goes_on)
        return self.connection.execute(query.order_by(of.seq.desc()).limit(_RECENT_DUELS)).all()

    def _workers(self) -> range:
        most = select(func.max(t.lanes.c.worker)).where(self._visible(t.lanes))
        return range(1, (self.connection.scalar(most) or 0) + 1)


class DuelWriter(RowWriter):
    """Stores the rounds of duels."""

    def add_rounds(
        self,
        challenger: Candidate,
        incumbent: Candidate,
        judge_version: str,
        duel: Duel,
        new: Sequence[Pair],
    ) -> None:
        """Store the `new` rounds of a duel, with how it stands after all its rounds."""
        change = duel.change
        self._insert(
            t.duels,
            candidate=challenger.id,
            incumbent=incumbent.id,
            tree=challenger.tree,
            incumbent_tree=incumbent.tree,
            judge_version=judge_version,
            pairs=json.dumps(list(new)),
            rounds=len(duel.pairs),
            verdict=duel.verdict.value,
            is_ahead=duel.is_ahead,
            change=change and change.change,
            low=change and change.low,
            high=change and change.high,
        )


def _record_of(row: Row[Any], incumbent: Candidate) -> DuelRecord:
    change = None if row.change is None else ScoreChange(row.change, row.low, row.high, row.rounds)
    return DuelRecord(incumbent.rank, Verdict(row.verdict), row.is_ahead, change)
