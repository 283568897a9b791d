"""Runs the demo: a short real run on the local model, whose result is then verified."""

import json
from collections.abc import Sequence
from contextlib import suppress

from orchestrator.api.check import check
from orchestrator.api.records import Records
from orchestrator.api.run import run_with_progress
from orchestrator.api.verify import verify
from orchestrator.config.load import read_config
from orchestrator.engine.run import LiveProgress
from orchestrator.errors import InputError
from orchestrator.store.read.status import RunStatus

SPEED_UP_SOUGHT = 5


def run_demo(
    name: str | None, db: str | None, overrides: Sequence[str], progress: LiveProgress
) -> RunStatus:
    """Run the demo, and verify its best even if the settings name a task that is not noisy."""
    config, _ = read_config("demo", overrides)
    task, sandbox = config.task, config.sandbox.kind
    seed_seconds = check(task, sandbox=sandbox, quick=True).score
    target = [f"budget.target={json.dumps(seed_seconds / SPEED_UP_SOUGHT)}"] if seed_seconds else []
    status = run_with_progress(progress, "demo", name=name, db=db, overrides=[*target, *overrides])
    if status.status != "finished" or not status.best_candidate or status.verification_note:
        return status
    with suppress(InputError):  # the seed has no score to compare with
        verify(status.run, db=db)
    with Records(db) as records:
        return records.status(status.run)


def verified_speed_up(status: RunStatus) -> float | None:
    """Return how many times as fast as the seed the best is, if that has been verified."""
    found = status.verification
    if found is None or found.change is None or found.change <= -1:
        return None
    return 1 / (1 + found.change)
