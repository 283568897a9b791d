"""Holds an open trial, and answers its Worker's submissions to the judge."""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from evaluators.edit_rules import CheckedFiles
from evaluators.files.tree import Tree
from orchestrator.agents.base import AgentRequest, AgentResult, EndReason
from orchestrator.engine.comparison import compare_with_start
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.run import AgentSlot, Run
from orchestrator.search.contexts.builder import Context
from orchestrator.search.early_finish import says_done
from orchestrator.search.lanes import Candidate, Lane
from orchestrator.search.toolbox import bounded
from orchestrator.store.run.history import Trial
from orchestrator.store.run.transaction import Transaction


@dataclass
class OpenTrial:
    """A trial that has no outcome yet, with the point that it started from."""

    lane: Lane
    trial: Trial
    tree: Tree  # the lane's files, which the edit rules compare with
    resume_from: Tree | None = field(default=None, kw_only=True)  # an earlier attempt's files

    @property
    def initial_files(self) -> Tree:
        return self.tree if self.resume_from is None else self.resume_from

    def is_worth_keeping(self, files: CheckedFiles) -> bool:
        """Return whether a Worker that was cut off had done anything to these files.

        Untouched files can differ from the lane's candidate, if the judge's outputs were carried
        in. Their gain would hide that the Worker never got to work.
        """
        return files.tree.digest not in (self.tree.digest, self.initial_files.digest)

    def add_submission(self, tx: Transaction, files: CheckedFiles) -> Trial:
        """Store files as a candidate of the trial, unless the lane or the trial has them already.

        Returns the trial with its latest submission as its `candidate`.
        """
        known = [self.lane.candidate, *tx.submissions(self.trial)]
        trial = tx.open_trial(self.trial.id)
        if files.tree.digest in {candidate.tree for candidate in known}:
            return trial
        candidate = tx.add_candidate(files.tree, self.lane, trial.rank, trial.id)
        return replace(trial, candidate=candidate)

    def trials_freed_by(self, work: AgentResult) -> int | None:
        """Return how many trials the assignment has left, if the Worker says that it is done."""
        return None

    def close(self, tx: Transaction, work: AgentResult) -> AgentResult:
        """Store this kind of trial's own records with its snapshot, and return the final work."""
        return work


@dataclass
class ActiveTrial(OpenTrial, ABC):
    """Holds a trial while its Worker works. `PlainTrial` and `RunbookTrial` extend it."""

    run: Run
    submissions_used: int = field(default=0, kw_only=True)
    toolbox: Tree | None = field(default=None, kw_only=True)  # as it was last stored

    @abstractmethod
    async def run_agent(self) -> AgentResult:
        """Let the Worker work until it is done or cut off."""

    def is_suspended(self, work: AgentResult) -> bool:
        """Return whether the trial stays open, to be continued later."""
        return False

    @property
    def slot(self) -> AgentSlot:
        return self.run.workers[self.trial.rank.worker]

    def request(self, context: Context) -> AgentRequest:
        """Return the request for an invocation of this trial's Worker."""
        rank = self.trial.rank._asdict()
        variables = {f"SLA_{name.upper()}": str(number) for name, number in rank.items()}
        return AgentRequest(
            self.slot.config, context, variables, self.tree, self.resume_from, toolbox=self.toolbox
        )

    def trials_freed_by(self, work: AgentResult) -> int | None:
        config = self.run.config
        if config.may_finish_early and work.reason == EndReason.DONE and says_done(work.reply):
            return max(config.workers.trials - self.trial.rank.trial, 0)
        return None

    async def save_toolbox(self, found: Tree) -> None:
        """Store the lane's toolbox, if it keeps one and that has changed."""
        if self.toolbox is not None and found.changes_from(self.toolbox):
            tools = bounded(found, self.toolbox)  # once more, since a node may have sent it
            await self.run.store.write(lambda tx: tx.set_toolbox(self.trial, tools))
            self.toolbox = tools

    def show_progress(self, stage: str = "") -> None:
        activity = self.run.progress.workers[self.trial.rank.worker]
        activity.direction = self.lane.assignment.direction
        activity.doing = f"trial {self.trial.rank.trial}{stage and f': {stage}'}"

    @property
    def judge(self) -> Callable[[CheckedFiles, bool], Awaitable[str]] | None:
        """The function behind the Worker's `submit` and `compare`, if the run allows them."""
        return self._judge if self.run.submissions else None

    @property
    def _submissions_left(self) -> int:
        return max(self.run.submissions - self.submissions_used, 0)

    async def _judge(self, files: CheckedFiles, compare: bool) -> str:
        """Score files in mid-trial. Return, as JSON, what the Worker would be told after it."""
        if not self._submissions_left:
            return self._answer("refused", "no submissions are left in this trial")
        if files.violation:
            return self._answer("invalid", files.violation)
        if files.tree.digest == self.lane.candidate.tree:
            return self._answer("unchanged", "change something first")

        def commit(tx: Transaction) -> Candidate:
            tx.set_submission(self.add_submission(tx, files))
            return next(c for c in tx.submissions(self.trial) if c.tree == files.tree.digest)

        candidate = await self.run.store.write(commit)
        if candidate.disqualified:
            return self._answer("invalid", "these files, or those they build on, are disqualified")
        try:
            evaluation = await self.run.scorer.score(candidate)
        except JudgeBroken:
            return self._answer("error", "the judge is out of order; these files are scored later")
        self.submissions_used += evaluation.status != "error"
        score = (await self.run.store.read(lambda h: h.candidate(candidate.id))).score
        if evaluation.status == "valid" and score is None:
            return self._answer("held", "this score is not accepted without a person's review")
        feedback = "; ".join(filter(None, [evaluation.feedback, *files.notes]))
        measured: dict[str, object] = {"score": score, "metrics": evaluation.metrics}
        if compare and score is not None:
            measured |= await compare_with_start(
                self.run.scorer, candidate.id, self.lane.candidate.id
            )
        return self._answer(evaluation.status, feedback, **measured)

    def _answer(self, outcome: str, feedback: str, **measured: object) -> str:
        answer = {"outcome": outcome, **measured, "feedback": feedback}
        return json.dumps(answer | {"submissions_left": self._submissions_left}, ensure_ascii=False)
