"""This part of `History` reads what a lane remembers: its earlier trials and its toolbox."""

from typing import NamedTuple

from orchestrator.search.lanes import Candidate, Lane, Outcome
from orchestrator.store.run.scores import Scores
from orchestrator.store.schema import search as t

_MOST_STEPS_TO_A_TRIAL = 100  # from a merge or a tuned candidate, back through first parents


class LaneStep(NamedTuple):
    """One trial of a lane, with the candidate that it started from and the one that it gave."""

    trial: int
    parent: int
    candidate: int | None
    outcome: Outcome
    has_report: bool


class LaneMemory(Scores):
    """Reads a lane's own trials, and the toolboxes that came with candidates."""

    def steps_of(self, lane: Lane, count: int) -> list[LaneStep]:
        """Return up to `count` of the trials that counted since a lane began, latest first."""
        steps, trial = list[LaneStep](), lane.last_trial
        while trial is not None and len(steps) < count:
            row = self._one(t.trials, id=trial)
            outcome = Outcome(row.outcome)
            steps.append(LaneStep(trial, row.parent, row.candidate, outcome, bool(row.report)))
            trial = row.previous
        return steps

    def start_of_assignment(self, lane: Lane) -> Candidate:
        """Return the candidate that the first trial of a lane's assignment started from."""
        epoch, worker = lane.assignment.epoch, lane.assignment.worker
        first = self._find(t.trials, ("number",), 1, epoch=epoch, worker=worker)
        return self.candidate(first[0].parent) if first else lane.candidate

    def toolbox_of(self, candidate: int) -> str | None:
        """Return the toolbox that a candidate's trial left.

        A candidate that no Worker made has its first parent's.
        """
        for _ in range(_MOST_STEPS_TO_A_TRIAL):
            if (trial := self._one(t.candidates, id=candidate).trial) is not None:
                row = self._latest(t.toolboxes, trial=trial)
                return row.tree if row else None
            if (parent := self.parent_of(candidate)) is None:
                break
            candidate = parent
        return None
