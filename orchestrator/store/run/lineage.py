"""These parts of `History` read a run's gains and merges, and the statistics of its directions."""

import re
from dataclasses import fields
from typing import Any

from sqlalchemy import Row, Select, func, select, text

from orchestrator.search.evidence import (
    MOST_DIRECTIONS,
    MOST_OFFERS,
    MOST_OLD_DIRECTIONS,
    DirectionStats,
    UnassignedCandidate,
)
from orchestrator.search.lanes import NO_WORKER, SEED, Candidate, TrialKey
from orchestrator.search.merges import (
    MOST_GAINS,
    LostGain,
    base_of,
    is_gain,
    largest_first,
    unmerged_chains,
)
from orchestrator.search.objective import Objective
from orchestrator.store.run.duels import Duels
from orchestrator.store.run.rows import RowReader
from orchestrator.store.schema import search as t

_ID = re.compile(r"\d{1,17}", re.ASCII)
_RECENT_CANDIDATES = 5000  # searched for an ancestor; more than an epoch adds
_MOST_STEPS_BACK = 500  # to where two candidates parted
# Enough to leave some when the recent ones have been taken out.
_RANKED = MOST_DIRECTIONS + 2 * MOST_OLD_DIRECTIONS


class Lineage(Duels):
    """Reads which gains the best lacks, and the merges and users' candidates that challenge it."""

    def lost_gains(self, objective: Objective) -> list[LostGain]:
        """Return the gains that the best lacks, largest first.

        A gain is left out if a merge showed that the best's files contain it anyway.
        """
        parents = self._unmerged_gains()
        if not parents:
            return []
        found = self.candidates({*parents, *parents.values()})
        duels = self.duel_records(parents)
        chains = unmerged_chains(
            {
                one: old
                for one, old in parents.items()
                if is_gain(objective, found[one], found[old], self.metrics_of, duels.get(one))
            }
        )
        # A revision may have taken away the best, or the judge, that a merge failed against.
        revised = self._revised_at()
        tried = [row for row in self._find_each(t.offers, "gain", chains) if row.seq > revised]
        merges = {row.gain: self._outcome(row) for row in sorted(tried, key=lambda row: row.seq)}
        lost = [LostGain(found[tip], found[base], merges.get(tip)) for tip, base in chains.items()]
        return largest_first(objective, [gain for gain in lost if gain.merge != "contained"])

    def is_recorded_gain(self, candidate: Candidate) -> bool:
        return self._gain_row(candidate) is not None

    def gain_over(self, candidate: Candidate) -> int | None:
        """Return the ancestor that a candidate was confirmed to beat, if there is one."""
        row = self._gain_row(candidate)
        return row.parent if row and row.candidate == candidate.id else None

    def base_of(self, candidate: int) -> int:
        """Return the ancestor at which the change that led to a candidate began.

        That is the one before the gains that the best lacks, or else the candidate's parent.
        """
        parents = self._unmerged_gains()
        return (
            base_of(parents, candidate)
            if candidate in parents
            else self.parent_of(candidate) or SEED
        )

    def contains(self, whole: Candidate, part: Candidate) -> bool:
        """Return whether `whole` descends from `part`, or from files that a merge found it in.

        A merge carries over only gains, so it leaves out a first step that lost ground.
        """
        offers = self._find(t.offers, gain=part.id)
        holders = {part.id, *(row.onto for row in offers if self._outcome(row) == "contained")}
        ancestors = self._with_ancestors(whole.id, max(min(holders), whole.id - _RECENT_CANDIDATES))
        return not ancestors.isdisjoint(holders) and self._left_only_by_gains(whole.id, part.id)

    def _left_only_by_gains(self, line: int, branch: int) -> bool:
        """Return whether `branch` is among `line`'s first parents, or left them by gains alone."""
        ours: int | None = line
        for _ in range(_MOST_STEPS_BACK):
            if ours is None or ours == branch:
                break
            if ours > branch:  # a parent's id is below its child's
                ours = self.parent_of(ours)
            elif gain := self._gain_row(self.candidate(branch)):
                branch = gain.parent
            else:
                break
        return ours == branch

    def _gain_row(self, candidate: Candidate) -> Row[Any] | None:
        epoch, worker, number = candidate.rank
        return next(iter(self._find(t.gains, epoch=epoch, worker=worker, number=number)), None)

    def epoch_found(self, best: Candidate) -> int:
        """Return the epoch in which a candidate became the best.

        With rolling epochs or an undecided duel, that may be long after its own epoch.
        """
        of = t.epochs.c
        later = select(of.epoch, of.best).where(self._visible(t.epochs), of.epoch > best.rank.epoch)
        found = best.rank.epoch
        for epoch, opened_with in self.connection.execute(later.order_by(of.epoch)).all():
            if opened_with == best.id:
                break
            found = epoch
        return found

    def named(self, name: str) -> int | None:
        """Return the id of the candidate with this name, if it is the seed or has a score."""
        found = self.candidate_named(name)
        return found.id if found and (found.score is not None or found.id == SEED) else None

    def candidate_named(self, name: str) -> Candidate | None:
        """Return the candidate that `seed`, `best`, an id or a label such as `3.1.2` names.

        Of a trial's several submissions, its label names the one that counted.
        """
        if name in ("seed", "best"):
            return self.best() if name == "best" else self.candidate(SEED)
        found = int(name) if _ID.fullmatch(name) else None
        if rank := TrialKey.of_label(name):
            found = row.candidate if (row := self._row_at(rank)) else None
        return None if found is None else self.candidates([found]).get(found)

    def trial_named(self, name: str) -> int | None:
        """Return the id of the trial that an id or a label names. A label names its last try."""
        if (rank := TrialKey.of_label(name)) and rank.worker != NO_WORKER:
            return row.id if (row := self._row_at(rank)) else None
        return int(name) if _ID.fullmatch(name) and self._find(t.trials, id=int(name)) else None

    def open_offers(self) -> list[UnassignedCandidate]:
        """Return the merges and users' candidates that have no outcome yet, in order."""
        waiting = self._offers(self._rows(t.offers).where(self._not_yet(t.offers.c.end_seq)))
        return sorted(waiting, key=lambda offer: offer.rank)

    def latest_offers(self) -> list[UnassignedCandidate]:
        """Return the latest merges and users' candidates that the judge has scored."""
        of = t.offers.c
        latest = self._rows(t.offers).order_by(of.epoch.desc(), of.number.desc())
        offers = self._offers(latest.limit(MOST_OFFERS * 10))
        scored = [o for o in offers if o.candidate and o.outcome not in (None, "error")]
        return [offer for offer in scored if not offer.is_tuned][:MOST_OFFERS]

    def offer_made_in(self, seq: int) -> UnassignedCandidate:
        """Return the merge or user's candidate that the transaction `seq` added."""
        return self._offers(self._rows(t.offers).where(t.offers.c.seq == seq))[0]

    def merges_scored(self, epoch: int) -> int:
        """Return how many merges of an epoch gave a candidate to score."""
        of = t.offers.c
        merges = (self._visible(t.offers), of.epoch == epoch, of.gain.is_not(None))
        return self.connection.execute(select(func.count(of.candidate)).where(*merges)).scalar_one()

    def best_changed_at(self) -> int:
        """Return the seq of the latest new best or revision. A new judge is a revision."""
        latest = self._find(t.bests, ("-seq", "-position"), 1)
        return max(latest[0].seq if latest else 0, self._revised_at())

    def _revised_at(self) -> int:
        """Return the seq of the latest revision, or -1 if there has been none."""
        row = self._latest(t.revisions)
        return int(row.seq) if row else -1

    def _unmerged_gains(self) -> dict[int, int]:
        """Map each recent gain that is not among the best's ancestors to its parent."""
        of = t.gains.c
        latest = self._rows(t.gains).order_by(of.epoch.desc(), of.worker.desc(), of.number.desc())
        gains = {r.candidate: r.parent for r in self.connection.execute(latest.limit(MOST_GAINS))}
        in_best = self._best_and_ancestors(min(gains)) if gains else set()
        return {gain: parent for gain, parent in gains.items() if gain not in in_best}

    def _row_at(self, rank: TrialKey) -> Row[Any] | None:
        """Return the latest trial with this key, or the offer if it has no Worker."""
        if rank.worker == NO_WORKER:
            return self._latest(t.offers, epoch=rank.epoch, number=rank.trial)
        rows = self._find(t.trials, epoch=rank.epoch, worker=rank.worker, number=rank.trial)
        return max(rows, key=lambda row: row.seq, default=None)

    def _offers(self, query: Select[Any]) -> list[UnassignedCandidate]:
        rows = self.connection.execute(query).all()
        ids = {each for row in rows for each in (row.onto, row.gain, row.candidate)} - {None}
        found = self.candidates(ids) if ids else {}
        duels = self.duel_records({row.candidate for row in rows} - {None})
        return [
            UnassignedCandidate(
                TrialKey(row.epoch, NO_WORKER, row.number),
                found[row.onto],
                found.get(row.gain),
                found.get(row.candidate),
                self._outcome(row),
                duels.get(row.candidate),
            )
            for row in rows
        ]

    def _outcome(self, offer: Row[Any]) -> str | None:
        return offer.outcome if self._has_happened(offer.end_seq) else None


class Directions(RowReader):
    """Reads how the trials of each direction have fared."""

    def tally(self, direction: str) -> DirectionStats | None:
        row = self._latest(t.tallies, direction=direction)
        return row and _stats_of(row)

    def recent_direction_stats(self) -> list[DirectionStats]:
        current, latest = self._current_tallies(), t.tallies.c.last_epoch
        newest = current.order_by(latest.desc()).limit(MOST_DIRECTIONS)
        rows = self.connection.execute(newest).all()
        if len(rows) == MOST_DIRECTIONS:
            # Take the oldest epoch whole and sort here, since databases order ties differently.
            rows = self.connection.execute(current.where(latest >= rows[-1].last_epoch)).all()
        ordered = sorted(rows, key=lambda row: (-row.last_epoch, row.direction))
        return [_stats_of(row) for row in ordered[:MOST_DIRECTIONS]]

    def dead_ends(self) -> list[DirectionStats]:
        """Return the directions that have mostly failed, the most tried first."""
        dead = self._current_tallies().where(text(t.DEAD_END))
        return self._ranked_tallies(dead, "not_better", descending=True)

    def best_directions(self, minimize: bool) -> list[DirectionStats]:
        scored = self._current_tallies().where(t.tallies.c.best_score.is_not(None))
        return self._ranked_tallies(scored, "best_score", descending=not minimize)

    def _ranked_tallies(
        self, query: Select[Any], by: str, descending: bool
    ) -> list[DirectionStats]:
        columns = [t.tallies.c[name] for name in (by, "last_epoch", "direction")]
        order = [column.desc() if descending else column.asc() for column in columns]
        return [
            _stats_of(r) for r in self.connection.execute(query.order_by(*order).limit(_RANKED))
        ]

    def _current_tallies(self) -> Select[Any]:
        return self._rows(t.tallies).where(self._not_yet(t.tallies.c.replaced_seq))


def _stats_of(row: Row[Any]) -> DirectionStats:
    return DirectionStats(
        **{field.name: getattr(row, field.name) for field in fields(DirectionStats)}
    )
