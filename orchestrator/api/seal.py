"""Decides whether an imported task's evaluator can be sealed, by trying it on the seed."""

from collections.abc import Sequence
from pathlib import Path

import structlog

from evaluators.formats.convert import (
    NO_STATEMENT,
    SealingDecision,
    sealing_of,
    timing_warnings,
    with_sealing,
)
from evaluators.formats.load import judge_paths
from evaluators.formats.seal import choose_sealing
from evaluators.task import Task
from orchestrator.concurrency import block_on
from orchestrator.config.run import SandboxConfig
from orchestrator.engine.scratch import scratch_folder
from orchestrator.engine.startup.environment import confined_environment

# Cached by task, so that an experiment's runs share a judge even if noise could tip the decision.
_decisions: dict[str, SealingDecision] = {}
log = structlog.get_logger()


def decide_sealing(task: Task, sandbox: SandboxConfig, hidden: Sequence[Path]) -> Task:
    """Return an imported task with its sealing decided, and any other task unchanged."""

    async def try_on_seed() -> SealingDecision:
        log.info("trying the evaluator on the seed, to see whether it can be sealed")
        secrets = [*(judge_paths(task.folder) if task.folder else ()), *hidden]
        with scratch_folder() as scratch:
            return await choose_sealing(
                task, await confined_environment(sandbox, task, scratch, secrets)
            )

    decision = sealing_of(task)
    if decision is None or decision.is_final:
        return task
    if task.files.digest not in _decisions:
        _decisions[task.files.digest] = block_on(try_on_seed)
    return with_sealing(task, _decisions[task.files.digest])


def import_warnings(task: Task) -> list[str]:
    """Return warnings about a shared or timed evaluator, or a missing statement of the goal."""
    warnings = [_shared_sandbox_warning(task)] if task.spec.evaluator.integrity == "shared" else []
    warnings += timing_warnings(task)
    if task.description.startswith(NO_STATEMENT):
        warnings.append(
            "The folder has no statement of the goal, so agents have only the seed to go by. "
            "Give one as imported.task.description."
        )
    return warnings


def _shared_sandbox_warning(task: Task) -> str:
    decision = sealing_of(task)
    cause = f", since {decision.cause}" if decision and decision.cause else ""
    return (
        f"The evaluator shares a sandbox with the candidate{cause}. A candidate can read it and "
        "forge its score, so read the best one before you believe it."
    )
