"""Runs the demo: a short real run on the local model, whose result is then measured again."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from orchestrator.api.check import check
from orchestrator.api.records import Records
from orchestrator.api.run import run_with_progress
from orchestrator.config.load import read_config
from orchestrator.engine.run import LiveProgress
from orchestrator.store.read.status import RunStatus

SPEED_UP_SOUGHT = 5
_REPEATS = 3


@dataclass(frozen=True)
class Verified:
    """The median times of the seed and the best, measured alternately after the model stops."""

    seed_seconds: float
    best_seconds: float

    @property
    def speed_up(self) -> float:
        return self.seed_seconds / self.best_seconds


def run_demo(
    name: str | None, db: str | None, overrides: Sequence[str], progress: LiveProgress
) -> tuple[RunStatus, Verified | None]:
    """Run the demo, and return its status and, if the best could be measured again, the times."""
    config, _ = read_config("demo", overrides)
    task, sandbox = config.task, config.sandbox.kind
    seed_seconds = check(task, sandbox=sandbox, quick=True).score
    target = [f"budget.target={json.dumps(seed_seconds / SPEED_UP_SOUGHT)}"] if seed_seconds else []
    status = run_with_progress(progress, "demo", name=name, db=db, overrides=[*target, *overrides])
    if status.status != "finished" or not status.best_candidate:
        return status, None

    progress.doing = "measuring the seed and the best again"
    with Records(db) as records, tempfile.TemporaryDirectory() as folder:
        records.export(status.run, folder)
        scores = [
            check(task, candidate, sandbox=sandbox, quick=True).score
            for _ in range(_REPEATS)
            for candidate in (None, Path(folder))
        ]
    valid = [score for score in scores if score is not None]
    if len(valid) < len(scores):
        return status, None
    return status, Verified(median(valid[0::2]), median(valid[1::2]))
