"""Tries the task that `sla init` has just written, and says what to change if its seed fails."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import anyio

from evaluators.files.tree import File, Tree
from evaluators.formats.load import judge_paths, load_task
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from evaluators.settings import InputError
from evaluators.task import Task
from orchestrator.concurrency import block_on
from orchestrator.config.run import SandboxConfig
from orchestrator.engine.scratch import scratch_folder
from orchestrator.engine.startup.environment import confined_environment
from orchestrator.scaffold.advice import advice
from orchestrator.store.database import default_files
from sandbox import SandboxError

_SETUP_SECONDS, _EVALUATION_SECONDS = 600, 120
_BROKEN = b'\n)( this is valid in no language "\n'
_UNUSED = (
    "The benchmark still passes when every editable file is broken, so it may be measuring an "
    "installed or prebuilt copy. Check --editable, and that the build fails on an error."
)


@dataclass(frozen=True)
class SeedCheck:
    """What came of one try at setting up and scoring a new task's seed."""

    outcome: Literal["scored", "failed", "unfinished"]
    score: float | None = None
    metrics: dict[str, Any] = field(default_factory=dict)
    message: str = ""  # why there is no score
    advice: list[str] = field(default_factory=list)


def try_seed(folder: Path, project: Path) -> SeedCheck:
    """Run the task's setup and score its seed, giving up on what takes minutes."""
    task = load_task(str(folder.absolute()), Path.cwd())

    async def attempt() -> SeedCheck:
        with scratch_folder() as scratch:
            hidden = [*judge_paths(folder.absolute()), *default_files()]
            with anyio.move_on_after(_SETUP_SECONDS) as deadline:
                environment = await confined_environment(SandboxConfig(), task, scratch, hidden)
            if deadline.cancelled_caught:
                return _unfinished("Setup", _SETUP_SECONDS)
            return await _score(Evaluator(task, environment), task, project)

    try:
        return block_on(attempt)
    except InputError as error:
        return _failed(str(error), task, project)
    except SandboxError as error:
        return SeedCheck("unfinished", message=f"This machine cannot try the commands: {error}")


async def _score(evaluator: Evaluator, task: Task, project: Path) -> SeedCheck:
    evaluation = await _evaluate(evaluator, task.seed)
    if evaluation is None:
        return _unfinished("The evaluation", _EVALUATION_SECONDS)
    if evaluation.status != "valid":
        is_explained = evaluation.status != "error" and not evaluation.judge_crashed
        return _failed(evaluation.feedback if is_explained else evaluation.log, task, project)
    editable = (
        path for path, file in task.seed.items() if task.is_editable(path) and file.mode != "link"
    )
    broken = Tree({**task.seed, **{path: File(_BROKEN, task.seed[path].mode) for path in editable}})
    unused = await _evaluate(evaluator, broken, skip_tests=True)
    doubts = [_UNUSED] if unused and unused.status == "valid" else []
    return SeedCheck("scored", evaluation.score, evaluation.metrics, advice=doubts)


async def _evaluate(
    evaluator: Evaluator, tree: Tree, skip_tests: bool = False
) -> Evaluation | None:
    with anyio.move_on_after(_EVALUATION_SECONDS):
        return await evaluator.evaluate(tree, seed=secrets.randbits(31), repeat=skip_tests)
    return None


def _failed(output: str, task: Task, project: Path) -> SeedCheck:
    return SeedCheck("failed", message=output, advice=advice(output, task, project))


def _unfinished(step: str, seconds: float) -> SeedCheck:
    message = (
        f"{step} had not ended after {seconds:g} s, and was stopped. `sla check` waits for it."
    )
    return SeedCheck("unfinished", message=message)
