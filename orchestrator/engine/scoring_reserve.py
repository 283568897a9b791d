"""Keeps enough of the budget from agents to score what they leave, where scoring calls a model."""

from collections import deque
from dataclasses import dataclass
from typing import Self

from orchestrator.config.verify import ROUNDS, VerifyConfig, needs_verifying
from orchestrator.engine.scorer import ROUNDS_AMONG_SUBMISSIONS, Scorer
from orchestrator.gateway import Gateway
from orchestrator.store.run.past_spend import RECENT_EVALUATIONS, SpendReader

_PER_WORKER = 2  # its last files, and a submission or a checkpoint
_SPARE = 3  # for a check of the judge, and since a call reserves more than it takes


@dataclass
class ScoringReserve:
    """Keeps what the evaluations at a run's end would cost, each at the highest recent cost."""

    gateway: Gateway
    scorer: Scorer
    verify: VerifyConfig
    recent: deque[tuple[int, float]]  # each evaluation's tokens and dollars

    @classmethod
    async def open(cls, gateway: Gateway, scorer: Scorer, verify: VerifyConfig) -> Self:
        """Set the reserve by the run's stored evaluations."""
        earlier = await scorer.store.read(
            lambda h: SpendReader(h.connection, h.content, h.run_id).evaluations()
        )
        reserve = cls(gateway, scorer, verify, deque(earlier, RECENT_EVALUATIONS))
        reserve._update()
        return reserve

    def note(self, tokens: int, usd: float) -> None:
        """Take in what one more evaluation has cost."""
        self.recent.append((tokens, usd))
        self._update()

    def _update(self) -> None:
        if self.recent:
            count, (tokens, usd) = self._evaluations_at_the_end(), zip(*self.recent, strict=True)
            self.gateway.keep_for_scoring(count * max(tokens), count * max(usd))

    def _evaluations_at_the_end(self) -> int:
        """Return how many evaluations may follow the agents' last call."""
        spec, verify = self.scorer.task.spec, self.verify
        choice = ROUNDS_AMONG_SUBMISSIONS * spec.evaluator.submissions
        repeats = 2 * spec.evaluator.max_repeats + choice if spec.evaluator.noisy else 0
        verification = 2 * (verify.rounds or ROUNDS) if verify.auto and needs_verifying(spec) else 0
        per_worker = _PER_WORKER + spec.evaluator.holdout + repeats
        return self.scorer.workers * per_worker + verification + _SPARE
