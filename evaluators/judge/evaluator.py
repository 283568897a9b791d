"""The evaluator scores a tree, with the judge in one sandbox and the candidate in another.

The two never talk directly: this process passes on the judge's requests.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from functools import partial

import anyio

from evaluators.commands import for_judge
from evaluators.concurrency import renewable, together
from evaluators.environment.compile_caches import warning_of_compiles
from evaluators.environment.environment import Environment
from evaluators.errors import InputError, first_of
from evaluators.evaluator_spec import Stage
from evaluators.files.outputs import require_carried
from evaluators.files.tree import File, Tree
from evaluators.judge.baseline import Baseline, BaselineFailed
from evaluators.judge.build import BuildFailed, build_again, built
from evaluators.judge.candidate_process import (
    MAX_OUTPUT,
    CandidateEnded,
    CandidateProcess,
    Launched,
)
from evaluators.judge.channel import BadMessage, ChannelClosed, ProgramChannel
from evaluators.judge.constraints import within_constraints
from evaluators.judge.fault_injection import FaultInjector
from evaluators.judge.full_disk import judge_watch, with_disk_checked
from evaluators.judge.instructions import InstructionCounters
from evaluators.judge.interruptions import uninterrupted
from evaluators.judge.limiter import EvaluationLimiter, EvaluationSlot
from evaluators.judge.model_access import (
    ModelCalls,
    ModelProvider,
    clock_stopped_in_calls,
    with_model,
)
from evaluators.judge.pipes import Pipes, named_pipes, with_pipes
from evaluators.judge.profile import ProfileResult, run_profile
from evaluators.judge.protocol import JudgeInputs, serve_judge
from evaluators.judge.result import COUNTED_BY, MAX_FEEDBACK, CountedBy, Evaluation
from evaluators.machine.hardware_id import usable_cores
from evaluators.task import Task
from evaluators.task_fields import Direction, Measure
from evaluators.text import clip
from sandbox import OutOfDisk, descriptors
from sandbox.base import Gpu, SandboxError, SandboxSpec

_LAUNCH_TIMEOUT = 60.0
_EXIT_TIMEOUT = 1.0


class Evaluator:
    """The runner of one task's judge on this machine."""

    def __init__(
        self,
        task: Task,
        environment: Environment,
        injector: FaultInjector | None = None,
        model: ModelProvider | None = None,
    ) -> None:
        """Prepare to score candidates. An `injector` corrupts their answers, to test the judge.

        A task with `evaluator.model_access` needs a `model`.
        """
        self._model = model
        self._injector = injector
        self._task = task
        self._environment = environment
        self._settings = task.spec.evaluator
        self._limiter = EvaluationLimiter(task, environment)
        self._counters = InstructionCounters(environment)

    async def evaluate(
        self,
        tree: Tree,
        *,
        split: str = "search",
        seed: int,
        rebuild: bool = False,
        measure: Measure | None = None,
        repeat: bool = False,
        counted_by: CountedBy | None = None,
        node: str = "",  # only a cluster has a choice
    ) -> Evaluation:
        """Wait for a slot, build the tree, and run each stage and then the full evaluation.

        A fault of the machine is returned with the status `error`, not raised. With `rebuild`, the
        build runs even if it is cached. `measure` takes the place of the task's, and `repeat` tells
        the judge that these files have passed it before. Instructions are `counted_by` that alone.
        """
        measure = measure or self._settings.measure or "wall"
        spec = self._task.spec
        inputs = JudgeInputs(
            split, seed, measure, repeat, counted_by, spec.deciding_metrics, for_judge(spec)
        )
        async with self._limiter.slot() as slot:

            async def attempt() -> Evaluation:
                started = slot.seconds
                try:
                    build_and_run = partial(self._build_and_run, tree, slot, inputs, rebuild)
                    evaluation = await with_disk_checked(build_and_run, self._environment.disk)
                except* (SandboxError, OSError) as faults:
                    feedback = "The machine could not run this evaluation."
                    if descriptors.ran_out(faults):
                        feedback = f"{feedback} {descriptors.explanation()}."
                    log = clip(str(first_of(faults)), MAX_OUTPUT, unit="chars")
                    evaluation = Evaluation("error", feedback=feedback, log=log)
                return replace(evaluation, seconds=slot.seconds - started)

            return await uninterrupted(attempt)

    async def profile(self, tree: Tree) -> ProfileResult:
        """Run the task's `profile`. It takes an evaluation's slot, so that it disturbs none."""
        async with self._limiter.slot() as slot:
            return await run_profile(tree, self._task, self._environment, slot.gpus)

    async def _build_and_run(
        self, tree: Tree, slot: EvaluationSlot, inputs: JudgeInputs, rebuild: bool
    ) -> Evaluation:
        try:
            if rebuild:
                await build_again(tree, self._task, self._environment, slot.gpus)
            async with built(tree, self._task, self._environment, slot.gpus):
                evaluation = await self._run_with_model(tree, slot, inputs)
        except BuildFailed as failure:
            return Evaluation("failed", feedback=str(failure), build_failed=True)
        if inputs.measure != (self._settings.measure or "wall"):
            return evaluation  # the bounds are for figures in the task's own measure
        return within_constraints(evaluation, self._task.spec, repeat=inputs.repeat)

    async def _run_with_model(
        self, tree: Tree, slot: EvaluationSlot, inputs: JudgeInputs
    ) -> Evaluation:
        """Run the stages, with access to the model if the task asks for it."""
        if not self._settings.model_access:
            return await self._run_stages(tree, slot, inputs)
        if self._model is None:
            raise InputError(
                f"the evaluations of {self._task.spec.name} call a model; name one with --model"
            )
        return await self._model.metered(
            lambda calls: self._run_stages(tree, slot, replace(inputs, calls=calls))
        )

    def _calls_of(self, side: str, inputs: JudgeInputs) -> ModelCalls | None:
        return inputs.calls if self._settings.model_access in (side, "both") else None

    async def _run_stages(
        self, tree: Tree, slot: EvaluationSlot, inputs: JudgeInputs
    ) -> Evaluation:
        answers = ""
        for stage in self._settings.stages:
            checked = await self._run_stage(tree, slot, inputs, stage)
            answers += checked.answers
            if stopped := _stage_failure(stage, checked, self._task.spec.direction, inputs.split):
                return replace(stopped, answers=answers)
        full = await self._run_stage(tree, slot, inputs, None)
        return replace(full, answers=answers + full.answers)

    async def _run_stage(
        self, tree: Tree, slot: EvaluationSlot, inputs: JudgeInputs, stage: Stage | None
    ) -> Evaluation:
        """Run one stage, or the full evaluation if `stage` is None, in new sandboxes."""
        timeout = (stage.timeout if stage else None) or self._settings.timeout
        async with (
            named_pipes(self._environment.scratch, wanted=self._settings.pipes) as pipes,
            together(
                self._open_judge(slot.gpus, inputs, pipes),
                self._open_candidate(tree, slot.gpus, inputs, self._injector, pipes),
            ) as (judge, candidate),
            renewable(lambda: self._open_baseline(slot.gpus, inputs)) as start_baseline,
            slot.measuring(),
        ):
            baseline = Baseline(start_baseline, timeout)
            evaluation = await self._measure(judge, candidate, baseline, inputs, stage, timeout)
        return self._with_output(evaluation, judge, candidate, baseline.process)

    @asynccontextmanager
    async def _open_judge(
        self, gpus: Sequence[Gpu], inputs: JudgeInputs, pipes: Pipes
    ) -> AsyncIterator[ProgramChannel]:
        environment = self._environment
        files = {f"private/{path}": file for path, file in self._task.private.items()}
        limits, gpus = self._settings.generous_limits, gpus if self._settings.judge_gpus else ()
        calls = self._calls_of("judge", inputs)
        async with (
            judge_watch(environment.disk) as watch,
            environment.workspace(Tree({**files, "public": File(b"../public", "link")})) as folder,
            environment.backend.open(
                with_model(
                    with_pipes(environment.spec(folder, limits=limits, gpus=gpus), pipes),
                    calls,
                    is_judge=True,
                )
            ) as sandbox,
            watch.enforce(sandbox.storage),
        ):
            if self._settings.command:
                argv = [*environment.program("sla_command"), *self._settings.command]
            else:
                argv = [*environment.program("sla_judge"), self._settings.python]
            yield ProgramChannel(await sandbox.start(argv))

    @asynccontextmanager
    async def _open_candidate(
        self,
        tree: Tree,
        gpus: Sequence[Gpu],
        inputs: JudgeInputs,
        injector: FaultInjector | None,
        pipes: Pipes,
    ) -> AsyncIterator[CandidateProcess]:
        calls = self._calls_of("candidate", inputs)
        async with renewable(lambda: self._launch_candidate(tree, gpus, pipes, calls)) as launch:
            yield CandidateProcess(
                self._task,
                tree,
                await launch(),
                launch,
                self._counters,
                inputs.counted_by,
                injector,
            )

    @asynccontextmanager
    async def _open_baseline(
        self, gpus: Sequence[Gpu], inputs: JudgeInputs
    ) -> AsyncIterator[CandidateProcess]:
        seed = self._task.seed
        try:
            async with (
                built(seed, self._task, self._environment, gpus),
                self._open_candidate(seed, gpus, inputs, None, {}) as process,
            ):
                yield process
        except ExceptionGroup as group:
            raise _of_baseline(first_of(group)) from None
        except OutOfDisk as ending:
            raise _of_baseline(ending) from None

    @asynccontextmanager
    async def _launch_candidate(
        self, tree: Tree, gpus: Sequence[Gpu], pipes: Pipes, calls: ModelCalls | None
    ) -> AsyncIterator[Launched]:
        """Start the candidate's program in a new sandbox, and freeze it once it is ready."""
        environment = self._environment.for_scoring
        limits = self._settings.limits
        async with (
            environment.disk.watch() as watch,
            environment.candidate_workspace(tree) as folder,
            environment.backend.open(
                replace(
                    _with_saved_pythonpath(
                        with_model(
                            with_pipes(environment.spec(folder, limits=limits, gpus=gpus), pipes),
                            calls,
                            is_judge=False,
                        )
                    ),
                    writable_image=bool(environment.workdir),
                )
            ) as sandbox,
            watch.enforce(sandbox.storage),
        ):
            stopwatch = sandbox.stopwatch()
            argv = environment.program("sla_candidate")
            channel = ProgramChannel(await sandbox.start(argv, env={"PYTHONPATH": ""}))
            try:
                with anyio.fail_after(_LAUNCH_TIMEOUT):
                    await channel.receive()
            except (ChannelClosed, BadMessage, TimeoutError):
                printed = clip(channel.process.stderr, MAX_OUTPUT, unit="chars")
                raise SandboxError(f"The task's Python did not start. {printed}") from None
            await stopwatch.stop()  # the launch is not the candidate's work
            with warning_of_compiles(sandbox.home) if gpus else nullcontext():
                yield Launched(folder, sandbox, stopwatch, channel)

    async def _measure(
        self,
        judge: ProgramChannel,
        candidate: CandidateProcess,
        baseline: Baseline,
        inputs: JudgeInputs,
        stage: Stage | None,
        timeout: float,
    ) -> Evaluation:
        """Serve the judge within the timeout, and decide whose fault any failure is."""
        with anyio.move_on_after(timeout) as deadline:
            try:
                serving = partial(baseline.serving, deadline)
                async with clock_stopped_in_calls(inputs.calls, lambda: (deadline, baseline.limit)):
                    evaluation = await serve_judge(judge, candidate, serving, inputs, stage)
                if evaluation.status == "valid" and inputs.split == "search" and not stage:
                    require_carried(evaluation.files, self._task.spec.carry)
            except CandidateEnded as ending:
                return Evaluation("failed", feedback=str(ending))
            except BaselineFailed as failure:
                feedback = "The seed failed as the judge's baseline, so there is no verdict."
                return Evaluation("error", feedback=feedback, log=f"The baseline failed. {failure}")
            except BadMessage as mistake:
                return _judge_fault(f"The judge made a mistake: {mistake}")
            except ChannelClosed:
                ended = await judge.process.wait()
                cause = f"its limit on {ended.limit}" if ended.limit else f"exit {ended.returncode}"
                return _judge_fault(f"The judge ended without a result ({cause}).")
        if inputs.calls and self._has_overrun(candidate, timeout):
            feedback = (
                f"The candidate ran out of time (the limit is {timeout:g} s). The clock stops "
                "while it waits for the model, but that is no extra time to compute in."
            )
            return Evaluation("failed", feedback=feedback)
        if not deadline.cancelled_caught:
            with anyio.move_on_after(_EXIT_TIMEOUT):  # for the last of its output
                await judge.process.wait()
            return evaluation
        if candidate.running or candidate.seconds > timeout / 2:
            feedback = f"The candidate ran out of time (the limit is {timeout:g} s)."
            return Evaluation("failed", feedback=feedback)
        setting = "the stage's timeout" if stage else "evaluator.timeout"
        return _judge_fault(
            f"The judge did not finish within {setting} ({timeout:g} s), "
            f"of which the candidate took {candidate.seconds:.2f} s."
        )

    def _has_overrun(self, candidate: CandidateProcess, timeout: float) -> bool:
        """Return whether a candidate has computed more than all its cores could in `timeout`."""
        cores = self._task.spec.environment.cpus or usable_cores()
        return min(candidate.seconds, candidate.cpu_seconds / cores) > timeout

    def _with_output(
        self,
        evaluation: Evaluation,
        judge: ProgramChannel,
        candidate: CandidateProcess,
        baseline: CandidateProcess | None,
    ) -> Evaluation:
        """Add what each side printed to the log, and the candidate's to feedback if allowed."""
        output, feedback = candidate.output, evaluation.feedback
        if output and self._settings.show_output:
            shown = clip(output, MAX_FEEDBACK, unit="chars")
            feedback = f"{feedback}\nThe candidate's output:\n{shown}"
        printed = clip(judge.process.stderr, MAX_OUTPUT, unit="chars").strip()
        outputs = {"judge": printed, "candidate": output, "baseline": baseline and baseline.output}
        sections = [f"The {side}'s output:\n{text}" for side, text in outputs.items() if text]
        log = "\n\n".join(filter(None, [evaluation.log, *sections]))
        if counted_by := candidate.counted_by or (baseline and baseline.counted_by):
            evaluation = replace(evaluation, metrics={**evaluation.metrics, COUNTED_BY: counted_by})
        return replace(evaluation, feedback=feedback.strip(), log=log, answers=candidate.answers)


def _of_baseline(error: BaseException) -> BaseException:
    """Return an error in the baseline's sandbox as one that cannot pass for the candidate's."""
    return SandboxError(f"the baseline {error}") if isinstance(error, OutOfDisk) else error


def _stage_failure(
    stage: Stage, checked: Evaluation, direction: Direction, split: str
) -> Evaluation | None:
    """Return the candidate's result if it stops at this stage, or None if it goes on.

    A stage's score is never the candidate's.
    """
    if checked.status != "valid":
        return replace(checked, feedback=f"Stopped at stage {stage.name!r}. {checked.feedback}")
    # Thresholds spare the search its weak candidates; on the holdout, a weak score is the finding.
    if split != "search" or stage.threshold is None or checked.score is None:
        return None
    at_least = direction == "maximize"
    if checked.score >= stage.threshold if at_least else checked.score <= stage.threshold:
        return None
    feedback = (
        f"Stopped at stage {stage.name!r}. The candidate works, but scored {checked.score:.10g} "
        f"there and needs {'at least' if at_least else 'at most'} {stage.threshold:.10g} to go on. "
        f"{checked.feedback}"
    )
    return replace(checked, status="invalid", score=None, feedback=feedback.strip())


def _with_saved_pythonpath(spec: SandboxSpec) -> SandboxSpec:
    """Copy PYTHONPATH to SLA_PYTHONPATH.

    PYTHONPATH may lead to the candidate's files, so the candidate's program starts without it, and
    restores it itself.
    """
    templates = spec.env_templates
    copy = {"SLA_PYTHONPATH": templates.get("PYTHONPATH", "$PYTHONPATH")}
    return replace(spec, env_templates={**templates, **copy})


def _judge_fault(log: str) -> Evaluation:
    feedback = "The judge could not score this candidate; check the form of its answers."
    log = clip(log, 1000, unit="chars")
    return Evaluation("invalid", feedback=feedback, log=log, judge_crashed=True)
