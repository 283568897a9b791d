"""`Scorer`, which has the judge evaluate candidates and stores the results."""

import secrets
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from statistics import median
from weakref import WeakValueDictionary

import anyio
import structlog

from evaluators.environment.environment import Environment
from evaluators.files.outputs import carried_differ
from evaluators.files.tree import Tree
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.profile import ProfileResult
from evaluators.judge.result import Evaluation, EvaluatorProtocol, finite
from evaluators.machine.hardware_id import local_hardware_kind
from evaluators.task import Task
from orchestrator.engine.counter_pin import CounterPin
from orchestrator.engine.judge_check import JudgeBroken, JudgeCheck
from orchestrator.engine.judge_model import JudgeModel, ModelUnavailable
from orchestrator.engine.long_jobs import LongJob, LongJobs
from orchestrator.engine.scratch import require_disk_space
from orchestrator.engine.turns import Turns
from orchestrator.errors import InputError, first_of
from orchestrator.search.change import without_stalls
from orchestrator.search.lanes import SEED, Candidate
from orchestrator.search.objective import Objective
from orchestrator.search.scores import VERIFYING, Purpose, Sample, ScoreEstimate, split_for
from orchestrator.store.run.history import History, Trial
from orchestrator.store.run.revision import replace_bests
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from orchestrator.text import number
from sandbox import SandboxError

SEED_REPEATS = 6
ROUNDS_AMONG_SUBMISSIONS = 3  # the fewest in which one stall is outvoted
_TRIES_ON_MACHINE_FAULT = 3
log = structlog.get_logger()


class Scorer:
    """Scores a run's candidates, here or on a cluster, and stores each measurement."""

    def __init__(
        self,
        task: Task,
        environment: Environment,
        store: RunStore,
        workers: int = 0,
        remote: EvaluatorProtocol | None = None,
        jobs: LongJobs | None = None,
        model: JudgeModel | None = None,
    ) -> None:
        """Keep the builds of the best, and of the retained candidates of that many `workers`."""
        self.task = task
        self.objective = Objective.of(task.spec)
        self.store = store
        self.jobs = jobs or LongJobs()
        self.seed_repeats = min(SEED_REPEATS, task.spec.evaluator.max_repeats + 2)
        self._evaluator = remote or Evaluator(task, environment, model=model)
        self._counter = CounterPin(store, task.judge_version)
        # A cluster has a limit of its own, on each node.
        is_paired_here = task.spec.evaluator.noisy and not remote
        self.turns = Turns(task.spec.evaluator.concurrency if is_paired_here else None)
        self._builds = environment.builds
        self.workers = workers
        self._scratch = environment.scratch
        self._by_tree: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()
        self._holdout_lock = anyio.Lock()
        self._hardware: str | None = None
        self._is_scoring_seed = False  # then there is nothing to check the judge against
        self.judge_check = JudgeCheck(store, task.judge_version, self._evaluate)

    async def score_trial(self, trial: Trial) -> tuple[Trial, Evaluation]:
        """Score a trial's submissions, and choose the best valid one, or else the last.

        Returns the trial with that one as its `candidate`, and its evaluation.
        """
        submitted = await self.store.read(lambda history: history.submissions(trial))
        evaluations = {candidate.id: await self.score(candidate) for candidate in submitted}
        if len(submitted) > 1:
            submitted = await self.store.read(lambda history: history.submissions(trial))
            if self.task.spec.evaluator.noisy:
                submitted = await self._scored_side_by_side(submitted)
        chosen = submitted[0]
        for candidate in submitted[1:]:
            ties = evaluations[candidate.id].metrics, evaluations[chosen.id].metrics
            if chosen.score is None or self.objective.better(candidate.score, chosen.score, ties):
                chosen = candidate
        return replace(trial, candidate=chosen.id), evaluations[chosen.id]

    async def score(self, candidate: Candidate) -> Evaluation:
        """Give a candidate its first estimate. A tree that has been scored is not scored again."""
        lock = self._by_tree.setdefault(candidate.tree, anyio.Lock(fast_acquire=True))
        async with lock:
            known, estimate = await self.store.read(
                lambda history: (history.evaluation(candidate.id), history.estimate(candidate.id))
            )
            if known is None or known.status == "error":
                return await self.measure(
                    candidate,
                    "first",
                    lambda tx, new: self._set_first_estimate(
                        tx, candidate, ScoreEstimate(new.score)
                    ),
                )
            if estimate is None:
                reused = await self.store.read(lambda h: h.estimate_of_twin(candidate))
                start = reused or ScoreEstimate(known.score)
                await self.store.write(lambda tx: self._set_first_estimate(tx, candidate, start))
            return known

    async def preview(self, tree: Tree) -> Evaluation:
        """Evaluate files that are no candidate, and store nothing."""
        known = await self.store.read(
            lambda h: h.evaluation_of_tree(tree.digest, self.task.judge_version)
        )
        if known and known.status != "error":
            return known
        async with self.turns.take():
            return await self._evaluate_tree(tree, "first", secrets.randbits(31))

    async def try_together(self, trees: Sequence[Tree]) -> list[Evaluation]:
        """Evaluate files afresh, as `repeat_together` does but with every check. Store nothing."""
        return await self._in_one_round([partial(self._evaluate_tree, t, "first") for t in trees])

    async def repeat(self, candidate: Candidate) -> Evaluation:
        """Measure a candidate again, and refine its estimate."""
        [evaluation] = await self.repeat_together([candidate])
        return evaluation

    async def repeat_together(self, candidates: Sequence[Candidate]) -> list[Evaluation]:
        """Measure candidates again, one straight after another and with one `candidate.seed`."""
        return await self._in_one_round(
            [partial(self._measure, c, "repeat", then=partial(self._refine, c)) for c in candidates]
        )

    async def measure_together(
        self, candidates: Sequence[Candidate], purpose: Purpose
    ) -> list[Evaluation]:
        """Measure candidates as `repeat_together` does, but leave their estimates as they are."""
        return await self._in_one_round([partial(self._measure, c, purpose) for c in candidates])

    async def measure(
        self,
        candidate: Candidate,
        purpose: Purpose,
        then: Callable[[Transaction, Evaluation], None] | None = None,
    ) -> Evaluation:
        """Take and store one new measurement. `then` runs in the transaction that stores it.

        If the judge is broken, this raises JudgeBroken and stores none.
        """
        async with self.turns.take():
            return await self._measure(candidate, purpose, secrets.randbits(31), then)

    async def _in_one_round(
        self, steps: Sequence[Callable[..., Awaitable[Evaluation]]]
    ) -> list[Evaluation]:
        """Take evaluations in one turn, with one seed and on one node."""
        seed, done = secrets.randbits(31), list[Evaluation]()
        async with self.turns.take():
            for evaluate in steps:
                done.append(await evaluate(seed, node=done[-1].node if done else ""))
        return done

    async def _measure(
        self,
        candidate: Candidate,
        purpose: Purpose,
        seed: int,
        then: Callable[[Transaction, Evaluation], None] | None = None,
        node: str = "",
    ) -> Evaluation:
        self.judge_check.require_no_fault()
        evaluation = await self._evaluate(candidate, purpose, seed, node=node)
        # A verification has its own check of the judge: the seed, in the same round.
        if not self._is_scoring_seed and purpose not in VERIFYING:
            seed, evaluation = await self.judge_check.verdict(candidate, purpose, seed, evaluation)
        if not evaluation.node:
            evaluation = replace(evaluation, hardware=await self.own_hardware())
        if candidate.id == SEED and purpose == "first":
            check_seed(self.task, evaluation)

        def record(tx: Transaction) -> None:
            tx.add_measurement(candidate, evaluation, self.task.judge_version, purpose, seed)
            if then:
                then(tx, evaluation)

        await self.store.write(record)
        return evaluation

    async def score_seed(self) -> Evaluation:
        """Score the seed, and learn how much scores vary, once for each version of the judge."""
        seed = await self.store.read(lambda history: history.candidate(SEED))
        self._is_scoring_seed = True
        with self.jobs.track("measuring the seed") as job:
            job.stage = "its first evaluation"
            first = await self.score(seed)
            if first.score is not None and not await self.store.read(History.noise_samples):
                first = await self._sample_noise(seed, first, job)
        self._is_scoring_seed = False
        return first

    async def score_holdouts(self) -> None:
        """Score every new best on the holdout split, also one that a crash left unscored.

        A broken judge leaves them for the next start.
        """
        if self.task.spec.evaluator.holdout:
            async with self._holdout_lock:
                with suppress(JudgeBroken):
                    for best in await self.store.read(History.bests_without_holdout):
                        await self.measure(best, "holdout")

    async def profile(self, candidate: Candidate) -> ProfileResult:
        """Run the task's `profile` on a candidate, where evaluations run. Nothing is stored."""
        tree = await self.store.read(lambda history: history.tree(candidate.tree))
        return await self._evaluator.profile(tree)

    async def own_hardware(self) -> str:
        """Return this machine's kind, as it is stored with measurements."""
        if self._hardware is None:
            ask = partial(local_hardware_kind, with_gpus=bool(self.task.spec.evaluator.gpus))
            self._hardware = await anyio.to_thread.run_sync(ask)
        return self._hardware

    async def _evaluate(
        self,
        candidate: Candidate,
        purpose: Purpose,
        seed: int,
        *,
        rebuild: bool = False,
        node: str = "",
    ) -> Evaluation:
        tree = await self.store.read(lambda history: history.tree(candidate.tree))
        return await self._evaluate_tree(tree, purpose, seed, rebuild=rebuild, node=node)

    async def _evaluate_tree(
        self, tree: Tree, purpose: Purpose, seed: int, *, rebuild: bool = False, node: str = ""
    ) -> Evaluation:
        """Evaluate files, and try again after a fault of the machine. Nothing is stored."""
        if self.task.spec.evaluator.build:
            self._builds.incumbents = await self.store.read(lambda h: h.incumbents(self.workers))
        repeat = purpose not in ("first", "holdout") and await self.store.read(
            lambda history: history.has_passed(tree.digest, self.task.judge_version)
        )
        evaluate = partial(self._evaluator.evaluate, tree, seed=seed)
        if node:
            evaluate = partial(evaluate, node=node)
        if purpose == "verify-wall":
            evaluate = partial(evaluate, measure="wall")
        for tries_left in reversed(range(_TRIES_ON_MACHINE_FAULT)):
            with self._noting_unavailable_model():
                evaluation = await self._counter.apply(
                    partial(evaluate, split=split_for(purpose), rebuild=rebuild, repeat=repeat)
                )
            if evaluation.status != "valid":
                require_disk_space(self._scratch)  # else it stays unscored until the run is resumed
            if evaluation.status != "error" or not tries_left:
                break
            await anyio.sleep(0.5)
        return evaluation

    @contextmanager
    def _noting_unavailable_model(self) -> Iterator[None]:
        """Treat a model that cannot be called as a broken judge, which blames no candidate."""
        try:
            yield
        except Exception as error:
            if not isinstance(fault := first_of(error), ModelUnavailable):
                raise
            self.judge_check.set_fault(fault)
            raise fault from None

    async def _scored_side_by_side(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the candidates with scores that can be compared, since they were interleaved."""
        valid = list({each.tree: each for each in candidates if each.score is not None}.values())
        if len(valid) < 2:
            return list(candidates)
        scores: dict[Candidate, list[float]] = {each: [] for each in valid}
        for _ in range(ROUNDS_AMONG_SUBMISSIONS):
            valid = [each for each in reversed(valid) if each in scores]
            for each, evaluation in zip(valid, await self.repeat_together(valid), strict=True):
                if evaluation.score is not None:
                    scores[each].append(evaluation.score)
                    continue
                del scores[each]
                if evaluation.status != "error":  # what works only at times is not valid
                    withdraw = partial(
                        Transaction.set_estimate, candidate=each.id, estimate=ScoreEstimate(None)
                    )
                    await self.store.write(withdraw)
        return [replace(c, score=median(scores[c]) if c in scores else None) for c in candidates]

    def _refine(self, candidate: Candidate, tx: Transaction, evaluation: Evaluation) -> None:
        """Update a candidate's estimate after a repeat, unless a rescore is yet to give it one."""
        estimate, version = tx.estimate(candidate.id), self.task.judge_version
        if not estimate or None in (estimate.score, evaluation.score):
            return
        if version == tx.judge_version():
            count = estimate.repeats.count + 1
            tx.set_estimate(
                candidate.id, tx.estimate_from_repeats(candidate.tree, version, estimate, count)
            )

    def _set_first_estimate(
        self, tx: Transaction, candidate: Candidate, estimate: ScoreEstimate
    ) -> None:
        if estimate.held_if_past_bound(self.objective).review == "held":
            hold(tx, candidate.id, estimate)
        else:
            tx.set_estimate(candidate.id, estimate)
        if candidate.id == SEED and estimate.score is not None:
            tx.set_best(tx.candidate(SEED))

    async def _sample_noise(
        self, seed: Candidate, evaluation: Evaluation, job: LongJob
    ) -> Evaluation:
        """Repeat the seed, and return its `evaluation`, or a repeat that breaches a constraint."""
        first = evaluation.score
        assert first is not None
        so_far = f"it scored {first:.6g} in {evaluation.seconds:.1f} s"
        if self.task.spec.evaluator.noisy:
            repeats = []
            for done in range(self.seed_repeats):
                job.stage = f"{so_far}; repeat {done + 1} of {self.seed_repeats}, for its noise"
                repeats.append(repeat := await self.repeat(seed))
                if await self._invalidate_seed(repeat):
                    return repeat
            scores = without_stalls([each.score for each in repeats if each.score is not None])
            if scores:
                await self.store.write(Transaction.refresh_seed_in_bests)
        else:
            job.stage = f"{so_far}; one repeat, to see that it scores the same"
            repeat = await self.measure(seed, "repeat")
            if await self._invalidate_seed(repeat):
                return repeat
            outputs = await self.store.read(lambda history: history.outputs(seed.tree))
            # A program that found another construction is no sign of a noisy judge.
            is_same = not carried_differ(outputs, repeat.files, self.task.spec.carry)
            again = repeat.score if is_same else first
            scores = [first] if again is None else [first, again]
            if again != first:
                warning = (
                    f"the seed scored {number(first)} and then {number(again)}, but the task is "
                    "not marked noisy, so luck will pass for progress. Set evaluator.noisy: true"
                )
                log.warning(warning)
                await self.store.write(lambda tx: tx.add_event("unmarked-noise", warning))
        await self.store.write(
            lambda tx: tx.add_noise_samples([Sample.of(scores)], self.task.judge_version)
        )
        return evaluation

    async def _invalidate_seed(self, repeat: Evaluation) -> bool:
        """Take the seed's score away if a repeat breaches a constraint, and return whether it did.

        A seed that passed by luck would outrank candidates that keep to the constraints. Once the
        search has begun, only a person revises scores.
        """
        if not repeat.is_out_of_bounds or await self.store.read(History.last_epoch) > 0:
            return False

        def record(tx: Transaction) -> None:
            tx.add_measurement(tx.candidate(SEED), repeat, self.task.judge_version, "first", seed=0)
            tx.set_estimate(SEED, ScoreEstimate(None))
            replace_bests(tx, [])

        await self.store.write(record)
        return True


def hold(tx: Transaction, candidate: int, estimate: ScoreEstimate) -> None:
    """Withhold a score that is past the task's bound until a person approves it."""
    tx.set_estimate(candidate, replace(estimate, review="held"))
    tx.add_event("held", f"candidate {candidate} scored {number(estimate.score)}, past the bound")
    log.warning("a score past the task's bound is held for review", candidate=candidate)


def tie_break_warnings(task: Task, evaluation: Evaluation) -> list[str]:
    """Return a warning for each tie-break for which a valid evaluation has no number."""
    return [
        f"The judge's metrics have no number for the tie-break {each.metric!r}. A candidate "
        "without one loses a tie to any that has one."
        for each in task.spec.tie_breaks
        if evaluation.status == "valid" and finite(evaluation.metrics.get(each.metric)) is None
    ]


def check_seed(task: Task, evaluation: Evaluation) -> None:
    """Refuse a judge that cannot score the seed, since it would waste the whole budget."""
    if evaluation.status == "error":
        raise SandboxError(f"the seed could not be scored: {evaluation.log or evaluation.feedback}")
    if evaluation.judge_crashed:
        raise InputError(f"the judge of {task.spec.name} crashed on the seed:\n{evaluation.log}")
    if evaluation.unreported:
        raise InputError(
            f"the constraints of {task.spec.name} name {evaluation.unreported}, which its judge "
            f"did not give for the seed; its metrics are: {', '.join(evaluation.metrics) or 'none'}"
        )
    if Objective.of(task.spec).is_past_bound(evaluation.score):
        raise InputError(
            f"the seed of {task.spec.name} scores {number(evaluation.score)}, past the task's "
            f"`bound` of {number(task.spec.bound)}; fix the bound or the judge"
        )
