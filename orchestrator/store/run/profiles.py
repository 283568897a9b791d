"""Stores what the task's `profile` command printed for each best candidate.

A profile belongs to a tree under one version of the task, so a rescore leaves none in force.
"""

from typing import Any

from sqlalchemy import Row

from evaluators.judge.profile import ProfileResult
from orchestrator.search.evidence import Profile
from orchestrator.search.lanes import SEED, Candidate
from orchestrator.store.run.rows import RowWriter
from orchestrator.store.run.scores import Scores
from orchestrator.store.schema import search as t

_MOST_GENERATIONS = 30  # so that a search for an ancestor costs the same however long the run
_MOST_BESTS_WAITING = 4


class ProfileReader(Scores):
    """The part of `History` that reads profiles."""

    def profile(self, candidate: Candidate) -> Profile | None:
        """Return the candidate's profile, or else that of its nearest ancestor that has one."""
        if not self._find(t.profiles, limit=1):
            return None
        task, current = self._task_digest(), candidate
        for generations in range(_MOST_GENERATIONS + 1):
            if (row := self._profile_row(task, current)) and row.output:
                return Profile(row.output, current, generations)
            if (parent := self.parent_of(current.id)) is None:
                break
            current = self.candidate(parent)
        return None

    def bests_without_profile(self) -> list[Candidate]:
        """Return the bests since the last one that was profiled, earliest first.

        While no candidate is valid, the seed stands for the best.
        """
        task, waiting = self._task_digest(), list[Candidate]()
        for best in map(self.candidate, self._latest_bests(_MOST_BESTS_WAITING) or [SEED]):
            if self._profile_row(task, best):
                break
            waiting.insert(0, best)
        return waiting

    def _profile_row(self, task: str, candidate: Candidate) -> Row[Any] | None:
        return self._latest(t.profiles, task=task, tree=candidate.tree)

    def _task_digest(self) -> str:
        row = self._latest(t.settings)
        assert row is not None
        return str(row.task)


class ProfileWriter(ProfileReader, RowWriter):
    """The part of `Transaction` that writes profiles."""

    def add_profile(self, candidate: Candidate, result: ProfileResult) -> None:
        """Store a profile. A failed one is stored without output, so that it is not run again."""
        self._insert(
            t.profiles, task=self._task_digest(), tree=candidate.tree, output=result.output
        )
