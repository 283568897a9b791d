"""These notes tell a report's reader how a result was verified, and what to hold against it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from orchestrator.store.read.status import RunStatus
from orchestrator.store.read.summary import RunSummary

Tone = Literal["good", "plain", "warn", "bad"]


class VerificationNote(NamedTuple):
    """One row of a report's verification section."""

    tone: Tone
    subject: str
    text: str


def verification(summary: RunSummary) -> list[VerificationNote]:
    """Return the notes on a run's sandbox, its best score and its history."""
    return [*_sandbox_notes(summary), *_score_notes(summary), *_history_notes(summary)]


def _sandbox_notes(summary: RunSummary) -> Iterator[VerificationNote]:
    sandbox = summary.status.sandbox
    if summary.status.integrity == "shared":
        text = "Shared: candidates ran where the judge does, so one could have forged its score."
        yield VerificationNote("bad", "Judge", text)
    elif sandbox == "none":
        text = "In a process of its own, but with no sandbox to protect it."
        yield VerificationNote("bad", "Judge", text)
    else:
        text = "Sealed: it ran apart from candidates, and never loaded their code."
        yield VerificationNote("good", "Judge", text)
    for start in summary.isolations:
        name, _, gaps = start.removeprefix("sandbox: ").partition(".")
        if name == "none":
            text = "None: agents and candidates could reach the judge."
            yield VerificationNote("bad", "Sandbox", text)
        else:
            yield VerificationNote("warn" if gaps else "good", "Sandbox", f"{name}.{gaps}")


def _score_notes(summary: RunSummary) -> Iterator[VerificationNote]:
    status = summary.status
    if status.best_candidate is None:
        yield VerificationNote("warn", "Score", "No candidate is valid.")
        return
    if note := status.verification_note:
        yield VerificationNote(_tone_of(status), "Change", f"{note[0].upper()}{note[1:]}.")
    judge = f"by judge version {summary.judge_version}"
    if status.best_repeats:
        spread = "" if status.best_spread is None else f", spread {status.best_spread:.2g}"
        text = f"From {status.best_repeats} fresh measurements{spread}, {judge}."
        yield VerificationNote("good", "Score", text)
    elif summary.noisy:
        text = f"Measured once, {judge}, although the task is noisy."
        yield VerificationNote("warn", "Score", text)
    else:
        text = f"Measured once, {judge}. The task is not marked noisy."
        yield VerificationNote("plain", "Score", text)
    if status.holdout_score is not None:
        seed = summary.seed_holdout
        beside = "" if seed is None else f" The seed scores {seed:.8g} there."
        text = f"{status.holdout_score:.8g}, on a split that decided nothing and no agent saw."
        yield VerificationNote("plain", "Holdout", text + beside)
    elif summary.has_holdout:
        text = "The task has one, but the best has no score on it."
        yield VerificationNote("warn", "Holdout", text)
    else:
        text = "The task has none, so overfitting would not show."
        yield VerificationNote("plain", "Holdout", text)
    if summary.lineage[-1].review == "approved":
        text = "The best is past the task's bound; a person approved it."
        yield VerificationNote("warn", "Bound", text)
    elif summary.bound is not None:
        yield VerificationNote("good", "Bound", f"Within the task's bound of {summary.bound:.8g}.")


def _tone_of(status: RunStatus) -> Tone:
    """Return "good" only for a verification whose whole interval is a gain."""
    found = status.verification
    if found is None:
        return "warn"
    if found.low is None or found.high is None:
        return "bad"
    is_gain = found.high < 0 if status.direction == "minimize" else found.low > 0
    return "good" if is_gain else "warn"


def _history_notes(summary: RunSummary) -> Iterator[VerificationNote]:
    status = summary.status
    if status.held:
        text = f"Scores past the bound that await review, and are left out: {len(status.held):,}."
        yield VerificationNote("warn", "Held", text)
    if status.estimated_tokens:
        text = f"{status.estimated_tokens:,} tokens are upper bounds, for want of a usage report."
        yield VerificationNote("warn", "Spend", text)
    if status.truncated_contexts:
        text = f"{status.truncated_contexts:,} left out part of the task or the code."
        yield VerificationNote("warn", "Contexts", text)
    if summary.parent_run:
        text = f"Of {summary.parent_run}; the curves and the spend include what it inherited."
        yield VerificationNote("plain", "Fork", text)
    own = [step for step in summary.lineage if step.origin == "person"]
    if own:
        ids = ", ".join(str(step.candidate) for step in own)
        text = f"The winning lineage has work that the spend did not buy: candidate {ids}."
        yield VerificationNote("warn", "By a person", text)
    for event in summary.caveats:
        yield VerificationNote("warn", event.kind.replace("-", " ").capitalize(), event.detail)
    if summary.caveats_left_out:
        text = f"{summary.caveats_left_out:,} earlier events of such kinds are in v_events."
        yield VerificationNote("warn", "More", text)
