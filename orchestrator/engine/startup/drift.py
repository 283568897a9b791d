"""Warns when a run goes on after its data, its interpreter or its machine has changed."""

import shlex

import structlog
from anyio import to_thread

from evaluators.environment.fingerprint import combined_digest, fingerprints
from evaluators.machine.hardware_id import may_be_timed
from evaluators.task import Task
from orchestrator.engine.scorer import Scorer
from orchestrator.store.run.scores import hardware_of_scores
from orchestrator.store.run_store import RunStore

log = structlog.get_logger()


async def record_fingerprints(task: Task, store: RunStore, run: str) -> None:
    """Record what the task reads from the machine, and warn if that has changed.

    The warning comes at every start, until the scores are all of the same data again.
    """
    parts = await to_thread.run_sync(fingerprints, task)
    if not parts:
        return
    await store.write(lambda tx: tx.add_event("fingerprint", "\n".join(map(str, parts))))
    if combined_digest(parts) != task.fingerprint:
        warning = (
            f"something in {', '.join(str(part.path) for part in parts)} has changed since this "
            "run's scores were measured, so new ones may not compare with them. "
            f"`sla rescore {shlex.quote(run)}` measures every candidate again"
        )
        log.warning(warning)
        await store.write(lambda tx: tx.add_event("environment-changed", warning))


async def warn_of_other_hardware(scorer: Scorer) -> None:
    """Warn if earlier scores were measured on another kind of machine than this one.

    A run on a cluster waits for the right kind of node instead.
    """
    task, store, own = scorer.task, scorer.store, await scorer.own_hardware()
    earlier = await store.read(lambda history: hardware_of_scores(history, task.judge_version))
    if may_be_timed(task.spec.evaluator) and earlier not in (None, own):
        warning = (
            f"this run's scores were measured on {earlier}, and new ones will be on {own}; "
            "if they are times, they do not compare"
        )
        log.warning(warning)
        await store.write(lambda tx: tx.add_event("hardware-changed", warning))
