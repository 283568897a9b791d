"""This part of `History` reads candidates, and what the current judge has made of them."""

import json
from collections.abc import Collection, Sequence
from statistics import median
from typing import Any, NamedTuple

from sqlalchemy import Row, literal_column, select, text

from evaluators.files.outputs import with_carried
from evaluators.files.tree import Tree
from evaluators.judge.result import Evaluation
from orchestrator.search.change import without_stalls
from orchestrator.search.lanes import NO_WORKER, SEED, Candidate, TrialKey
from orchestrator.search.scores import (
    REPEATS_IN_A_SCORE,
    SAMPLES_POOLED,
    VERIFYING,
    Purpose,
    Sample,
    ScoreEstimate,
)
from orchestrator.store.run.rows import RowReader
from orchestrator.store.schema import search as t
from orchestrator.store.schema.views import EDGES, FENCED_EDGES

_BESTS_AWAITING_HOLDOUT = 20  # the latest; a crash can leave only a few
_LATEST_FIRST = ("-seq", "-position")
# A parent's id is below its child's, so the walk can stop at `lowest`.
_ANCESTORS = """
    WITH RECURSIVE walk (ancestor) AS (
        SELECT CAST(:start AS bigint)
        UNION
        SELECT p.parent FROM walk CROSS JOIN {edges} walk.ancestor > :lowest
    ) SELECT ancestor FROM walk"""


class Reference(NamedTuple):
    """A candidate on which to check the judge, with the seed of a measurement that it has had."""

    candidate: Candidate
    seed: int
    is_valid: bool  # if not, all that is known is that the judge did not crash on it


class Scores(RowReader):
    """Reads a run's candidates, with their estimates, evaluations and outputs."""

    def judge_version(self) -> str:
        row = self._latest(t.settings)
        assert row is not None
        return str(row.judge_version)

    def candidate(self, candidate: int) -> Candidate:
        return self._candidate(self._one(t.candidates, id=candidate))

    def candidates(self, ids: Collection[int]) -> dict[int, Candidate]:
        earliest_first = sorted(
            self._find_each(t.estimates, "candidate", ids), key=lambda row: row.seq
        )
        estimates = {row.candidate: estimate_of(row) for row in earliest_first}
        return {
            row.id: candidate_of(
                row,
                estimates.get(row.id, ScoreEstimate(None)),
                self._has_happened(row.disqualified_seq),
            )
            for row in self._find_each(t.candidates, "id", ids)
        }

    def estimate(self, candidate: int) -> ScoreEstimate | None:
        row = self._latest(t.estimates, candidate=candidate)
        return estimate_of(row) if row else None

    def best(self) -> Candidate:
        """Return the best candidate, or the seed if none is valid yet."""
        latest = self._latest_bests(1)
        return self.candidate(latest[0] if latest else SEED)

    def trees_back_from(self, candidate: Candidate, generations: int) -> list[Tree]:
        """Return the candidate's tree, then those of its nearest first parents."""
        trees, current = [self.tree(candidate.tree)], candidate.id
        while len(trees) <= generations and (parent := self.parent_of(current)) is not None:
            current = parent
            trees.append(self.tree(self._one(t.candidates, id=current).tree))
        return trees

    def parent_of(self, candidate: int) -> int | None:
        edge = self._latest(t.parents, candidate=candidate, position=0)
        return edge.parent if edge else None

    def evaluation(self, candidate: int) -> Evaluation | None:
        """Return the first evaluation of a candidate's tree, whose feedback agents see."""
        return self.evaluation_of_tree(
            self._one(t.candidates, id=candidate).tree, self.judge_version()
        )

    def evaluation_of_tree(
        self, tree: str, judge_version: str, purpose: Purpose = "first"
    ) -> Evaluation | None:
        """Return a tree's evaluation without its output files, which `outputs` returns."""
        row = self._measurement(tree, judge_version, purpose)
        return evaluation_of(row) if row else None

    def metrics_of(self, tree: str, judge_version: str | None = None) -> dict[str, Any]:
        """Return the metrics of a tree's first evaluation, which are those that break ties."""
        evaluation = self.evaluation_of_tree(tree, judge_version or self.judge_version())
        return evaluation.metrics if evaluation else {}

    def has_passed(self, tree: str, judge_version: str) -> bool:
        """Return whether this judge found a tree valid when it checked it in full."""
        row = self._measurement(tree, judge_version, "first")
        return row is not None and row.status == "valid"

    def evaluation_since(self, tree: str, seq: int) -> Evaluation | None:
        """Return a tree's evaluation, if it was stored after the transaction `seq`."""
        row = self._measurement(tree, self.judge_version(), "first")
        return evaluation_of(row) if row and row.seq > seq else None

    def reference(self, judge_version: str, purpose: Purpose) -> Reference | None:
        """Return the latest best that this judge has scored on the purpose's split, or the seed."""
        is_holdout = purpose == "holdout"
        for number in [*self._latest_bests(_BESTS_AWAITING_HOLDOUT), SEED]:
            candidate = self.candidate(number)
            row = self._measurement(
                candidate.tree, judge_version, purpose if is_holdout else "first"
            )
            if row and (row.status == "valid" or (number == SEED and not is_holdout)):
                return Reference(candidate, row.seed, row.status == "valid")
        return None

    def outputs(self, tree: str, purpose: Purpose = "first") -> Tree:
        row = self._measurement(tree, self.judge_version(), purpose)
        return self.tree(row.files) if row and row.files else Tree()

    def with_carried_outputs(self, tree: str, carry: Sequence[str]) -> Tree:
        """Return a tree with the carried files that earned its score, as children start from it."""
        files = self.tree(tree)
        row = self._measurement(tree, self.judge_version(), "first") if carry else None
        if row is None or row.status != "valid" or row.files is None:
            return files
        return with_carried(files, Tree({**files, **self.tree(row.files)}), carry)

    def estimate_of_twin(self, candidate: Candidate) -> ScoreEstimate | None:
        """Return the estimate of the candidate under which the same tree was first evaluated."""
        first = self._measurement(candidate.tree, self.judge_version(), "first")
        return self.estimate(first.candidate) if first else None

    def earliest_twin(self, candidate: Candidate) -> TrialKey | None:
        """Return the trial that first gave the same tree, if that was before this candidate."""
        [first] = self._find(t.candidates, ("epoch", "worker", "number"), 1, tree=candidate.tree)
        rank = _rank_of(first)
        return rank if rank < candidate.rank else None

    def is_banned(self, tree: str) -> bool:
        return self._latest(t.bans, tree=tree) is not None

    def banned_trees(self) -> list[str]:
        """Return the trees that people have disqualified, earliest first."""
        return [row.tree for row in self._find(t.bans, ("seq",))]

    def held(self) -> list[int]:
        """Return the ids of the candidates that await review."""
        # As a literal, or the database cannot see that its partial index applies.
        ever = self._rows(t.estimates).where(t.estimates.c.review == literal_column("'held'"))
        ids = sorted({row.candidate for row in self.connection.execute(ever)})
        return [candidate for candidate in ids if self.candidate(candidate).held]

    def estimate_from_repeats(
        self, tree: str, judge_version: str, estimate: ScoreEstimate, count: int | None = None
    ) -> ScoreEstimate:
        """Return an estimate updated from a tree's latest repeats, of which it has had `count`."""
        keys = {"tree": tree, "judge_version": judge_version, "purpose": "repeat"}
        rows = self._find(t.measurements, ("-seq",), REPEATS_IN_A_SCORE if count else None, **keys)
        scores = [row.score for row in rows if row.score is not None]
        if not scores or estimate.score is None:
            return estimate
        latest, first = scores[:REPEATS_IN_A_SCORE], self._measurement(tree, judge_version, "first")
        if len(latest) < 3 and first and first.score is not None:
            # Two scores cannot show which of them is a stall.
            usual = without_stalls([*latest, first.score])
            latest = [score for score in latest if score in usual]
        return estimate.with_repeats(latest, count or len(scores))

    def seconds_to_measure(self, tree: str, judge_version: str) -> float:
        """Return how long a tree's latest measurements usually took, or 0 if it has had none."""
        rows = self._find(
            t.measurements, ("-seq",), 5, tree=tree, judge_version=judge_version, purpose="repeat"
        )
        first = self._measurement(tree, judge_version, "first")
        return float(median(row.seconds for row in rows) if rows else first.seconds if first else 0)

    def noise_samples(self, judge_version: str | None = None) -> list[Sample]:
        version = judge_version or self.judge_version()
        rows = self._find(t.noise_samples, _LATEST_FIRST, SAMPLES_POOLED, judge_version=version)
        return [Sample(row.size, row.mean, row.squares) for row in rows]

    def bests_without_holdout(self) -> list[Candidate]:
        """Return the recent bests whose holdout evaluation is missing or ended in an error."""
        version = self.judge_version()
        bests = map(self.candidate, reversed(self._latest_bests(_BESTS_AWAITING_HOLDOUT)))
        results = {best: self.evaluation_of_tree(best.tree, version, "holdout") for best in bests}
        return [best for best, result in results.items() if not result or result.status == "error"]

    def _measurement(self, tree: str, judge_version: str, purpose: Purpose) -> Row[Any] | None:
        return self._latest(t.measurements, tree=tree, judge_version=judge_version, purpose=purpose)

    def _latest_bests(self, count: int) -> list[int]:
        current = self._find(t.bests, _LATEST_FIRST, count, before="replaced_seq")
        return [row.candidate for row in current]

    def _best_and_ancestors(self, lowest: int) -> set[int]:
        return self._with_ancestors(self.best().id, lowest)

    def _with_ancestors(self, start: int, lowest: int) -> set[int]:
        edges = f"{FENCED_EDGES} WHERE" if self._scope.on_postgres else f"{EDGES} AND"
        walk = text(
            _ANCESTORS.format(edges=edges.replace("c.run_id", "(SELECT CAST(:run AS integer))"))
        )
        values = {"run": self.run_id, "start": start, "lowest": lowest}
        return set(self.connection.scalars(walk, values))

    def _candidate(self, row: Row[Any]) -> Candidate:
        estimate = self.estimate(row.id) or ScoreEstimate(None)
        return candidate_of(row, estimate, self._has_happened(row.disqualified_seq))


def hardware_of_scores(reader: RowReader, judge_version: str) -> str | None:
    """Return the hardware on which this judge gave its latest score, if it has given one."""
    of = t.measurements.c
    query = select(of.hardware).where(
        of.run_id == reader.run_id,
        of.judge_version == judge_version,
        of.status == "valid",
        of.purpose.not_in(VERIFYING),  # no score of the search depends on those
    )
    return reader.connection.scalar(query.order_by(of.seq.desc()).limit(1)) or None


def candidate_of(row: Row[Any], estimate: ScoreEstimate, disqualified: bool) -> Candidate:
    score = None if disqualified else estimate.standing
    held = estimate.review == "held" and not disqualified
    return Candidate(row.id, row.tree, score, _rank_of(row), row.direction, disqualified, held)


def estimate_of(row: Row[Any]) -> ScoreEstimate:
    repeats = Sample()
    if row.repeats and row.score is not None:
        repeats = Sample(row.repeats, row.score, (row.spread or 0) ** 2 * (row.repeats - 1))
    return ScoreEstimate(row.score, repeats, row.review)


def evaluation_of(row: Row[Any]) -> Evaluation:
    return Evaluation(
        status=row.status,
        score=row.score,
        metrics=json.loads(row.metrics),
        feedback=row.feedback,
        seconds=row.seconds,
        log=row.log,
    )


def _rank_of(row: Row[Any]) -> TrialKey:
    return TrialKey(row.epoch, row.worker or (NO_WORKER if row.number else 0), row.number)
