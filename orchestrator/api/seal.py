"""Settling, on its seed, how an imported task's evaluator is run."""

from collections.abc import Sequence
from pathlib import Path

import structlog

from evaluators.formats.convert import NO_STATEMENT, SealingDecision, choice_of, with_choice
from evaluators.formats.load import judge_paths
from evaluators.formats.seal import choose
from evaluators.task import Task
from orchestrator.concurrency import block_on
from orchestrator.config.run import SandboxConfig
from orchestrator.engine.scratch import scratch_folder
from orchestrator.engine.startup.environment import confined_environment

# So that the runs of one experiment share a judge, even where noise could tip the choice.
_choices: dict[str, SealingDecision] = {}
log = structlog.get_logger()


def decide_sealing(task: Task, sandbox: SandboxConfig, hidden: Sequence[Path]) -> Task:
    """Any other task is given back as it is."""

    async def on_the_seed() -> SealingDecision:
        log.info("trying the evaluator on the seed, to see whether it can be sealed")
        secrets = [*(judge_paths(task.folder) if task.folder else ()), *hidden]
        with scratch_folder() as scratch:
            return await choose(task, await confined_environment(sandbox, task, scratch, secrets))

    choice = choice_of(task)
    if choice is None or choice.is_final:
        return task
    if task.files.digest not in _choices:
        _choices[task.files.digest] = block_on(on_the_seed)
    return with_choice(task, _choices[task.files.digest])


def import_warnings(task: Task) -> list[str]:
    warnings = [_sharing(task)] if task.spec.evaluator.integrity == "shared" else []
    if task.description.startswith(NO_STATEMENT):
        warnings.append(
            "The folder has no statement of the goal, so agents have only the seed to go by. "
            "Give one as imported.task.description."
        )
    return warnings


def _sharing(task: Task) -> str:
    choice = choice_of(task)
    cause = f", since {choice.cause}" if choice and choice.cause else ""
    return (
        f"The evaluator shares a sandbox with the candidate{cause}. A candidate can read it and "
        "forge its score, so read the best one before you believe it."
    )
