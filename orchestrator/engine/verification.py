"""`Verifier` chooses what to verify, and then measures it afresh beside the seed."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

import anyio

from evaluators.task_spec import TaskSpec
from orchestrator.config.verify import FEWEST_ROUNDS, ROUNDS, uses_proxy
from orchestrator.engine.judge_model import ModelUnavailable
from orchestrator.engine.leaders import leaders_of, settle_leaders
from orchestrator.engine.scorer import Scorer
from orchestrator.search.lanes import SEED, Candidate
from orchestrator.search.scores import Purpose
from orchestrator.search.verification import (
    BASELINE,
    CannotVerify,
    ChangeFromSeed,
    Rounds,
    Verification,
    why_no_fraction_of,
)
from orchestrator.store.run.history import History
from orchestrator.store.run.verifications import latest_seq

_MOST_CANDIDATES = 3


class Verifier:
    """One verification. The rounds that give its figure all come after the choice of candidate."""

    def __init__(
        self,
        scorer: Scorer,
        acceptance_lock: anyio.Lock,
        rounds: int | None,
        show: Callable[[str], object],
        seconds: float = math.inf,
    ) -> None:
        """Prepare to take `rounds`, or as many as fit in `seconds`. `show` is told of each step."""
        self._scorer = scorer
        self._acceptance_lock = acceptance_lock
        self._rounds = rounds
        self._show = show
        self._has_proxy = uses_proxy(scorer.task.spec)
        self._deadline = anyio.current_time() + seconds

    async def verify(self, candidate: int | None = None) -> tuple[Verification, int]:
        """Verify a candidate, or else the leaders. Also return the seq of that choice."""
        if candidate is None:
            await self._settle_leaders()
        chosen, rounds, as_of = await self._choose_and_measure(candidate)
        if candidate is None and await self._promote_winner(rounds):
            chosen, rounds, as_of = await self._choose_and_measure(candidate)
        if rounds is None:
            seed = await self._scorer.store.read(History.best)
            return Verification.of_unbeaten_seed(seed.score), as_of
        quoted, *leaders = rounds.changes_from_seed()
        wall = (
            await self._in_wall_time(chosen[0]) if self._has_proxy and not quoted.failure else None
        )
        return Verification(**vars(quoted), wall=wall, leaders=leaders), as_of

    async def _settle_leaders(self) -> None:
        if await self._scorer.store.read(partial(leaders_of, self._scorer.task.spec)):
            self._show("continuing the undecided duels")
            with self._share_of_time(1 / 3):
                await settle_leaders(self._scorer, self._acceptance_lock)

    async def _choose_and_measure(
        self, candidate: int | None
    ) -> tuple[list[Candidate], Rounds | None, int]:
        await self._scorer.score_holdouts()  # of a leader that was promoted as its time ran out
        spec = self._scorer.task.spec
        chosen, as_of = await self._scorer.store.read(
            lambda history: (_choose(spec, history, candidate), latest_seq(history))
        )
        share = 0.5 if self._has_proxy else 1
        return chosen, await self._take_rounds(chosen, "verify", share) if chosen else None, as_of

    async def _promote_winner(self, rounds: Rounds | None) -> bool:
        """Go on with the duel of a leader that beat the best in these rounds; return if it won."""
        scorer = self._scorer
        best = await scorer.store.read(History.best)
        if rounds is None or (leader := rounds.winner_over(best.id, scorer.objective)) is None:
            return False
        self._show(f"candidate {leader} looks better than the best, so their duel goes on")
        taken = count()
        with self._share_of_time(1 / 3):
            await settle_leaders(
                scorer, self._acceptance_lock, lambda: next(taken) >= len(rounds), only=leader
            )
        return (await scorer.store.read(History.best)).id == leader

    async def _in_wall_time(self, candidate: Candidate) -> ChangeFromSeed:
        try:
            rounds = await self._take_rounds([candidate], "verify-wall", share=1)
            return rounds.changes_from_seed()[0]
        except CannotVerify as why:  # the figure in the search's measure stands
            return ChangeFromSeed(candidate.id, 0, failure=f"not measured, as {why}")

    async def _take_rounds(
        self, candidates: Sequence[Candidate], purpose: Purpose, share: float
    ) -> Rounds:
        """Take the rounds, within a share of the time left unless the fewest need more."""
        scorer, in_wall_time = self._scorer, purpose == "verify-wall"
        settings = scorer.task.spec.evaluator
        varies = in_wall_time or (settings.noisy and settings.measure != "instructions")
        wanted = self._rounds or (ROUNDS if varies else FEWEST_ROUNDS)
        sides = {each.id: each for each in candidates}
        sides[BASELINE] = await scorer.store.read(lambda history: history.candidate(SEED))
        rounds = Rounds([each.id for each in candidates], random.Random())
        share_ends = self._share_of_time(share).deadline
        with anyio.CancelScope(deadline=self._deadline):
            while len(rounds) < wanted and not rounds.has_failed:
                if len(rounds) >= FEWEST_ROUNDS and anyio.current_time() > share_ends:
                    break
                self._show(f"round {len(rounds) + 1} of {wanted}" + " in wall time" * in_wall_time)
                order = rounds.next_order()
                try:
                    evaluations = await scorer.measure_together([sides[n] for n in order], purpose)
                except ModelUnavailable:
                    if len(rounds) < FEWEST_ROUNDS:
                        raise
                    break
                rounds.add(dict(zip(order, evaluations, strict=True)))
        if len(rounds) < FEWEST_ROUNDS and not rounds.has_failed:
            raise CannotVerify(
                f"verify.time allowed {len(rounds)} rounds, and an interval needs {FEWEST_ROUNDS}; "
                "`sla verify` has no limit on time"
            )
        return rounds

    def _share_of_time(self, share: float) -> anyio.CancelScope:
        return anyio.move_on_after(share * (self._deadline - anyio.current_time()))


def require_verifiable(history: History, candidate: int | None) -> None:
    """Raise `CannotVerify` if the seed or the candidate has no score to start from."""
    if history.evaluation(SEED) is None:
        raise CannotVerify("the run has not scored its seed yet")
    if why := why_no_fraction_of(history.candidate(SEED).score):
        raise CannotVerify(why)
    if candidate is None:
        return
    found = history.candidate(candidate)
    if found.disqualified:
        raise CannotVerify(f"candidate {candidate} is disqualified")
    if found.score is None and not found.held:
        raise CannotVerify(f"candidate {candidate} has no score; `sla show` says why")


def _choose(spec: TaskSpec, history: History, candidate: int | None) -> list[Candidate]:
    """Return the candidates to measure. The first is the one whose figure will be quoted."""
    require_verifiable(history, candidate)
    if candidate is not None:
        return [history.candidate(candidate)]
    leaders = [history.best(), *leaders_of(spec, history)]
    return [each for each in leaders if each.id != SEED][:_MOST_CANDIDATES]
