"""Defines the routes that start and change runs. Each answers with what came of it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Depends, Request
from pydantic import Field, StrictInt

from evaluators.settings import Count
from orchestrator.api import control, run
from orchestrator.server.dependencies import Body, Location, RunName, require_token

router = APIRouter(prefix="/api", tags=["changing"])
_HARMLESS_SETTING = re.compile(r"(budget\.[a-z]+|workers\.(count|trials))=")


@dataclass(frozen=True)
class Result:
    run: str
    result: str


class Settings(Body):
    overrides: list[str] = Field(default=[], description="`KEY=VALUE`, as for `--set`.")

    def allowed_for(self, request: Request) -> list[str]:
        """Return the overrides, requiring the token unless they only change limits.

        Most other settings can run a command or send a key elsewhere.
        """
        if not all(map(_HARMLESS_SETTING.match, self.overrides)):
            require_token(request)
        return self.overrides


class Submission(Settings):
    config: str | dict[str, Any] = Field(
        description="The settings themselves, or the path of their file on the daemon's machine."
    )
    name: RunName | None = None


class OfRun(Body):
    run: RunName


class Change(OfRun, Settings):
    pass


class Steering(OfRun):
    text: str


class Withdrawal(OfRun):
    number: int = Field(ge=1, le=2**62)


class Reconciliation(OfRun):
    estimated: StrictInt | str = Field(description="The tokens that those calls really used.")


class Fork(Change):
    name: RunName
    at_epoch: int | None = Field(default=None, ge=0, le=2**62)
    at_tokens: Literal[0] | Count | None = None
    carry_disqualifications: bool = Field(
        default=False, description="Also apply the disqualifications made after that point."
    )


class OfCandidate(OfRun):
    candidate: int | str


class Disqualification(OfCandidate):
    reason: str = ""


class Rescoring(OfRun):
    task: Path | None = Field(default=None, description="Default: the run's own task folder.")
    failed: bool = Field(
        default=False, description="Only failed and invalid candidates, with the same judge."
    )


@router.post("/submit", dependencies=[Depends(require_token)])
def submit(db: Location, body: Submission) -> Result:
    """Queue a new run."""
    name = run.submit(body.config, name=body.name, db=db, overrides=body.overrides)
    return Result(name, "queued")


@router.post("/resume")
def resume(request: Request, db: Location, body: Change) -> Result:
    """Queue a run that exists. A larger budget extends a finished one.

    The result is `queued`, or else a sentence that names the limits that leave no room.
    """
    return Result(body.run, run.resubmit(body.run, db=db, overrides=body.allowed_for(request)))


@router.post("/pause")
def pause(db: Location, body: OfRun) -> Result:
    """Start nothing new, and let running trials finish."""
    return Result(body.run, control.pause(body.run, db=db))


@router.post("/stop")
def stop(db: Location, body: OfRun) -> Result:
    """End the run now. What Workers have saved is still scored."""
    return Result(body.run, control.stop(body.run, db=db))


@router.post("/steer")
def steer(db: Location, body: Steering) -> Result:
    """Add guidance that every later Advisor sees."""
    return Result(body.run, control.steer(body.run, body.text, db=db))


@router.post("/withdraw")
def withdraw(db: Location, body: Withdrawal) -> Result:
    """Take back the guidance with that number."""
    return Result(body.run, control.withdraw(body.run, body.number, db=db))


@router.post("/set")
def change_settings(request: Request, db: Location, body: Change) -> Result:
    """Change the budget or `workers.count`, also of a live run."""
    return Result(body.run, control.change_settings(body.run, body.allowed_for(request), db=db))


@router.post("/reconcile")
def reconcile(db: Location, body: Reconciliation) -> Result:
    """Replace the estimated charges by the provider's own figure."""
    return Result(body.run, control.reconcile(body.run, body.estimated, db=db))


@router.post("/fork")
def fork(request: Request, db: Location, body: Fork) -> Result:
    """A new, paused run from an earlier state. `resume` starts it."""
    forked = run.fork(
        body.run,
        name=body.name,
        at_epoch=body.at_epoch,
        at_tokens=body.at_tokens,
        overrides=body.allowed_for(request),
        carry_disqualifications=body.carry_disqualifications,
        db=db,
    )
    return Result(forked.run, f"{forked.run} is paused: {forked.stop_detail}")


@router.post("/disqualify")
def disqualify(db: Location, body: Disqualification) -> Result:
    """Remove a candidate and its descendants from the search."""
    result = control.disqualify(body.run, body.candidate, reason=body.reason, db=db)
    return Result(body.run, result)


@router.post("/approve")
def approve(db: Location, body: OfCandidate) -> Result:
    """Accept a score that is held because it is past the task's bound."""
    return Result(body.run, control.approve(body.run, body.candidate, db=db))


@router.post("/rescore", dependencies=[Depends(require_token)])
def rescore(db: Location, body: Rescoring) -> Result:
    """Score every candidate again with a fixed judge. Unless the run is live, this waits."""
    return Result(body.run, control.rescore(body.run, task=body.task, failed=body.failed, db=db))
