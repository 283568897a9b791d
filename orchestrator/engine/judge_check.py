"""Checks the judge on the incumbent before a candidate is blamed for a failure."""

import re
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol

import anyio
import structlog

from evaluators.judge.result import Evaluation
from orchestrator.engine.control import Stop
from orchestrator.search.lanes import SEED, Candidate
from orchestrator.search.scores import Purpose, split_for
from orchestrator.store.run.scores import Reference
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from orchestrator.text import clip

REASON = "judge"  # of the pause
BROKEN_EVENT = "judge-broken"
_EVALUATIONS_PER_CHECK = 4
_MOST_CHECKS_SAVED = 3
_TRIES_OF_INCUMBENT = 3  # it may be one that fails at times
_CRASHES_REMEMBERED = 100
_WITHDRAWN = Evaluation(
    "error",
    feedback="The machine could not run this evaluation.",
    log="The earlier result is withdrawn, since the judge was found broken soon after it.",
)
log = structlog.get_logger()


class JudgeBroken(Exception):
    """The judge cannot score now, whatever the candidate. The message is for people only."""

    @property
    def stop(self) -> Stop:
        cure = (
            "No candidate is blamed for it. Restore what the task needs and use `sla resume`, "
            "or fix the judge and use `sla rescore`"
        )
        return Stop("paused", REASON, f"{self}. {cure}")


class Evaluate(Protocol):
    """A function that evaluates a candidate, and stores nothing."""

    def __call__(
        self, candidate: Candidate, purpose: Purpose, seed: int, *, rebuild: bool = False
    ) -> Awaitable[Evaluation]: ...


class JudgeCheck:
    """Decides whether a failure is the candidate's, by trying files that are known to work.

    Its evaluations are not stored. A failure that points at the judge is always checked, and other
    failures share an allowance of checks, which grows with each evaluation.
    """

    def __init__(self, store: RunStore, judge_version: str, evaluate: Evaluate) -> None:
        self.fault: JudgeBroken | None = None  # once found, it holds until the run starts again
        self.on_fault: Callable[[], None] = lambda: None
        self._store = store
        self._judge_version = judge_version
        self._evaluate = evaluate
        self._lock = anyio.Lock()
        self._allowance: float = _MOST_CHECKS_SAVED
        self._passed_at: dict[tuple[str, bool], float] = {}  # by split, and whether it rebuilt
        self._unchecked: dict[Candidate, Evaluation] = {}  # failures since the last check
        self._candidates_crashes: deque[str] = deque(maxlen=_CRASHES_REMEMBERED)

    def require_no_fault(self) -> None:
        if self.fault:
            raise JudgeBroken(str(self.fault))

    def set_fault(self, fault: JudgeBroken) -> None:
        """Have no more candidates scored until the run starts again."""
        self.fault = self.fault or fault
        self.on_fault()

    async def verdict(
        self, candidate: Candidate, purpose: Purpose, seed: int, evaluation: Evaluation
    ) -> tuple[int, Evaluation]:
        """Return the seed and the evaluation that count for a candidate, or raise JudgeBroken."""
        self._allowance = min(self._allowance + 1 / _EVALUATIONS_PER_CHECK, _MOST_CHECKS_SAVED)
        if evaluation.status == "valid":
            return seed, evaluation
        self.require_no_fault()
        if self._allowance < 1 and purpose == "first" and not self._points_at_judge(evaluation):
            self._unchecked[candidate] = evaluation
            return seed, evaluation
        has_passed = await self.check(purpose, after=evaluation)
        if has_passed and evaluation.judge_crashed:
            return await self._try_again(candidate, purpose, seed, evaluation)
        return seed, evaluation

    async def check_remaining(self) -> None:
        """Make the check that the latest failures have gone without, if they have."""
        if failures := list(self._unchecked.values()):
            await self.check(after=max(failures, key=lambda failure: failure.build_failed))

    async def check(self, purpose: Purpose = "first", after: Evaluation | None = None) -> bool:
        """Try the judge on the incumbent, and raise JudgeBroken if it fails.

        Returns False if there is nothing to try it on that could explain the failure `after`.
        """
        asked, split = time.monotonic(), split_for(purpose)
        rebuild = bool(after and after.build_failed)
        async with self._lock:
            self.require_no_fault()
            if self._passed_at.get((split, rebuild), 0) > asked:
                return True
            reference = await self._store.read(lambda h: h.reference(self._judge_version, purpose))
            if reference is None or not (reference.is_valid or not after or _is_fault(after)):
                return False
            started, covered = time.monotonic(), list(self._unchecked.items())
            self._spend()
            await self._try_reference(reference, purpose, rebuild)
            self._passed_at[split, rebuild] = self._passed_at[split, False] = started
            for candidate, failure in covered:
                if split == "search" and (rebuild or not failure.build_failed):
                    del self._unchecked[candidate]
            return True

    def _points_at_judge(self, evaluation: Evaluation) -> bool:
        if evaluation.judge_crashed and evaluation.answers:
            return _kind_of_crash(evaluation) not in self._candidates_crashes
        return _is_fault(evaluation)

    def _spend(self) -> None:
        self._allowance = max(self._allowance - 1, -1)

    async def _try_reference(self, reference: Reference, purpose: Purpose, rebuild: bool) -> None:
        candidate = reference.candidate
        purpose = purpose if purpose == "holdout" else "first"  # a judge may check less in a repeat
        name = "the seed" if candidate.id == SEED else f"candidate {candidate.id}"
        for _ in range(_TRIES_OF_INCUMBENT):
            found = await self._evaluate(candidate, purpose, reference.seed, rebuild=rebuild)
            if found.status == "valid" or not (reference.is_valid or _is_fault(found)):
                return
            if found.is_out_of_bounds:  # the judge works, and a search ends up close to a bound
                log.warning(f"{name} was valid, but not when measured again", cause=_cause(found))
                return
            if _is_fault(found):
                break
        where = " on the holdout split" if purpose == "holdout" else ""
        await self._fail(f"the judge cannot score {name}{where} as it did before", found)

    async def _try_again(
        self, candidate: Candidate, purpose: Purpose, seed: int, crash: Evaluation
    ) -> tuple[int, Evaluation]:
        """Repeat an evaluation in which the judge crashed, in case the fault has passed.

        The new result counts only if the candidate gives the same answers to the same inputs, so
        one that is wrong at random gains nothing.
        """
        self._spend()
        if not crash.answers:
            seed = secrets.randbits(31)
        again = await self._evaluate(candidate, purpose, seed)
        if again.judge_crashed and not again.answers:
            await self._fail("the judge crashes before it has heard from the candidate", again)
        if again.judge_crashed:
            self._candidates_crashes.append(_kind_of_crash(again))
        elif again.status != "error" and again.answers.startswith(crash.answers):
            note = "This is try 2: the judge crashed in the first, by no fault of the candidate."
            return seed, replace(again, log=f"{note}\n\n{again.log}".strip())
        return seed, crash if crash.answers else again

    async def _fail(self, what: str, evaluation: Evaluation) -> None:
        """Record that the judge is broken, withdraw the unchecked failures, and raise."""
        self.set_fault(JudgeBroken(f"{what}: {_cause(evaluation)}"))
        unchecked = list(self._unchecked)
        report = "\n".join(filter(None, [f"{what}.", evaluation.feedback, evaluation.log]))

        def record(tx: Transaction) -> None:
            tx.add_event(BROKEN_EVENT, report)
            for candidate in {candidate.id: candidate for candidate in unchecked}.values():
                tx.add_measurement(candidate, _WITHDRAWN, self._judge_version, "first", seed=0)

        log.warning(str(self.fault))
        await self._store.write(record)
        self.require_no_fault()


def _is_fault(evaluation: Evaluation) -> bool:
    """Return whether the judge or the machine failed, so that the judge gave no result."""
    return evaluation.judge_crashed or evaluation.status == "error"


def _kind_of_crash(evaluation: Evaluation) -> str:
    return re.sub(r"\d+", "0", _judges_log(evaluation))


def _judges_log(evaluation: Evaluation) -> str:
    return evaluation.log.partition("The candidate's output:")[0].strip()


def _cause(evaluation: Evaluation) -> str:
    """Say in one line why an evaluation gave no score."""
    lines = _judges_log(evaluation).splitlines()
    cause = lines[-1] if lines and _is_fault(evaluation) else evaluation.feedback
    return clip(" ".join(cause.split()), 400, unit="chars").rstrip(".")
