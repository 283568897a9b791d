"""Letting a Worker hear the judge during its trial, a bounded number of times."""

import json
from dataclasses import dataclass, replace

from evaluators.edit_rules import CheckedFiles
from orchestrator.engine.run import Run
from orchestrator.search.lanes import Candidate, Lane
from orchestrator.store.run.history import Trial
from orchestrator.store.run.transaction import Transaction


@dataclass
class Submissions:
    run: Run
    lane: Lane
    trial: Trial  # its `candidate` is the latest submission
    left: int

    def add(self, tx: Transaction, submission: CheckedFiles) -> Trial:
        """Commits a snapshot, unless it is the lane's own tree or the trial has it already."""
        known = [self.lane.candidate, *tx.submissions(self.trial)]
        trial = tx.open_trial(self.trial.id)
        if submission.tree.digest in {candidate.tree for candidate in known}:
            return trial
        candidate = tx.add_candidate(submission.tree, self.lane, trial.rank, trial.id)
        return replace(trial, candidate=candidate)

    async def judge(self, submission: CheckedFiles) -> str:
        """The answer for the Worker: what it would have been told after the trial, as JSON."""
        if not self.left:
            return self._answer("refused", "no submissions are left in this trial")
        if submission.violation:
            return self._answer("invalid", submission.violation)
        if submission.tree.digest == self.lane.candidate.tree:
            return self._answer("unchanged", "change something first")

        def commit(tx: Transaction) -> Candidate:
            tx.set_work(self.add(tx, submission), report="")
            return next(c for c in tx.submissions(self.trial) if c.tree == submission.tree.digest)

        candidate = await self.run.store.write(commit)
        if candidate.disqualified:
            return self._answer("invalid", "these files, or those they build on, are disqualified")
        evaluation = await self.run.scorer.score(candidate)
        self.left -= evaluation.status != "error"
        score = (await self.run.store.read(lambda h: h.candidate(candidate.id))).score
        if evaluation.status == "valid" and score is None:
            return self._answer("held", "this score is not accepted without a person's review")
        feedback = "; ".join(filter(None, [evaluation.feedback, *submission.notes]))
        return self._answer(evaluation.status, feedback, score=score, metrics=evaluation.metrics)

    def _answer(self, outcome: str, feedback: str, **measured: object) -> str:
        answer = {"outcome": outcome, **measured, "feedback": feedback}
        return json.dumps(answer | {"submissions_left": self.left}, ensure_ascii=False)
