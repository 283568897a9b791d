"""Runs a postmortem on the failed trials of a Harbor job, and writes what it proposes to a file.

The model is shown what the agents saw and did, and each reward, but nothing else of a verifier's.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from evaluators.files.tree import Tree
from evaluators.settings import InputError
from orchestrator.api.postmortem import ask_for_findings, parse_options
from orchestrator.api.practices import as_yaml
from orchestrator.concurrency import block_on
from orchestrator.config.run import ContextConfig
from orchestrator.search.contexts.builder import Context
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.practices.postmortem import (
    INDEPENDENT_FAILURES,
    MOST_FAILURES,
    PostmortemFinding,
    fitted_context,
    independent,
    read_findings,
)
from orchestrator.store.call_file import CallFile
from orchestrator.text import clean

RECORDS_FOLDER = "sla"  # in the folder of each trial, and of the job for its postmortems
RECORD = "attempt.json"
TRANSCRIPT = "transcript.txt"
_CHECKS_PER_TRIAL = 3
_TRANSCRIPT_END = 4000


class AttemptRecord(BaseModel):
    """What the agent for Harbor records of its attempt at a task."""

    instruction: str
    practices: str = ""  # as the Worker was shown them
    phase: str = ""
    ended: str = "interrupted"
    resumes: int = 0
    fault: str | None = None
    report: str = ""
    blocked: list[tuple[str, str, str]] = Field(default_factory=list)  # phase, check and output


class _Verdict(BaseModel):
    rewards: dict[str, float] | None = None


class _TrialResult(BaseModel):
    """What is read of Harbor's `result.json`."""

    task_name: str
    verifier_result: _Verdict | None = None

    @property
    def reward(self) -> float | None:
        """The reward of that name, or else the lowest, or None if there is none."""
        rewards = (self.verifier_result and self.verifier_result.rewards) or {}
        return rewards.get("reward", min(rewards.values(), default=None))


@dataclass(frozen=True)
class JobFailure:
    """A failed trial of a Harbor job."""

    trial: int  # as the model cites it
    name: str
    task: str
    reward: float
    record: AttemptRecord
    transcript: str

    @property
    def blocked(self) -> Sequence[tuple[str, str, str]]:
        return self.record.blocked[-_CHECKS_PER_TRIAL:]

    @property
    def origins(self) -> set[Hashable]:
        return {self.task}


@dataclass(frozen=True)
class JobPostmortem:
    """The result of a postmortem on a job."""

    failures: int
    tokens: int = 0
    findings: list[PostmortemFinding] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    folder: Path | None = None  # with the context, the reply, the call and the proposals


def job_postmortem(
    job: Path, model: str | dict[str, Any], tokens: int | str, usd: str | None, below: float
) -> JobPostmortem:
    """Sort the recurring failures of a job's trials, whose rewards are `below`, into gaps."""
    options, failures = parse_options(model, tokens, usd), _failures(job, below)
    if (tasks := len(independent(failures))) < INDEPENDENT_FAILURES:
        why = f"failures on {INDEPENDENT_FAILURES} tasks are needed, and the job has {tasks}"
        return JobPostmortem(len(failures), refusals=[why])
    folders = (job / RECORDS_FOLDER / f"postmortem-{number}" for number in count(1))
    folder = next(each for each in folders if not each.exists())
    ledger, shown = CallFile(folder / "calls.jsonl"), list[JobFailure]()
    lines = (line for failure in failures for line in failure.record.practices.splitlines())
    known = list(dict.fromkeys(line[2:] for line in lines if line.startswith("- ")))

    async def begin(size: int) -> tuple[Context, int]:
        context, shown[:] = fitted_context(
            Templates(Tree()), "job-postmortem", failures, known, size, lambda *_: {}
        )
        folder.mkdir(parents=True)
        (folder / "context.md").write_text(context.text, encoding="utf-8")
        return context, 1

    assert options.model
    reply = block_on(
        partial(ask_for_findings, options.model, options, ledger, begin, ContextConfig())
    )
    (folder / "reply.md").write_text(clean(reply.text), encoding="utf-8")
    findings, refusals = read_findings(reply.text, shown)
    _write_proposals(folder, findings, {f.trial: f.name for f in shown}, job.resolve().name)
    return JobPostmortem(len(shown), reply.tokens, findings, refusals + reply.refusals, folder)


def _failures(job: Path, below: float) -> list[JobFailure]:
    """Return the job's failed trials, one for each task first. A provider's fault is no failure."""
    records = sorted(job.glob(f"*/{RECORDS_FOLDER}/{RECORD}"))
    if not records:
        raise InputError(f"{job} is not the folder of a job that sla's agent for Harbor worked on")
    found: list[JobFailure] = []
    for file in records:
        trial, log = file.parents[1], file.with_name(TRANSCRIPT)
        if not (trial / "result.json").exists():  # it is still running
            continue
        try:
            record = AttemptRecord.model_validate_json(file.read_bytes())
            result = _TrialResult.model_validate_json((trial / "result.json").read_bytes())
        except ValidationError as error:
            raise InputError(f"{trial}: its records cannot be read: {error}") from None
        if result.reward is not None and result.reward < below and not record.fault:
            end = log.read_text("utf-8", "replace")[-_TRANSCRIPT_END:] if log.exists() else ""
            number, task = len(found) + 1, result.task_name
            found.append(JobFailure(number, trial.name, task, result.reward, record, end))
    first = independent(found)
    return [*first, *(each for each in found if each not in first)][:MOST_FAILURES]


def _write_proposals(
    folder: Path, findings: Sequence[PostmortemFinding], names: dict[int, str], job: str
) -> None:
    """Write the practices as `sla practices import` reads them, and the checks for a runbook."""
    practices, checks = [], []
    for each in findings:
        trials = ", ".join(names[trial] for trial in each.trials)
        evidence = f"Trials {trials} of the Harbor job {job}: {each.cause}"
        if each.practice:
            scope = {"phase": each.phase} if each.phase else {}
            practices.append(
                {"name": each.name, "text": each.practice, **scope, "evidence": evidence}
            )
        else:
            checks.append({"name": each.name, "run": each.check, "reason": evidence})
    for name, key, found in (
        ("practices", "practices", practices),
        ("checks", "before_transfer", checks),
    ):
        if found:
            (folder / f"{name}.yaml").write_text(as_yaml({key: found}), encoding="utf-8")
